# For add_subdirectory and FetchContent. The translator is a build of its own, so that it runs on the host whatever the
# project is compiled for, and its libraries never meet the project's.

if(INGOT_BUILD_TRANSLATOR AND NOT INGOT_TRANSLATOR)
  set(host_build ${PROJECT_BINARY_DIR}/host)
  set(settings
      -DINGOT_BUILD_TESTS:BOOL=OFF
      -DINGOT_FETCH_LIBRARIES:BOOL=${INGOT_FETCH_LIBRARIES}
      -DINGOT_LIBRARIES:PATH=${INGOT_LIBRARIES}
      "-DCMAKE_CXX_COMPILER_LAUNCHER:STRING=${CMAKE_CXX_COMPILER_LAUNCHER}")
  if(NOT CMAKE_CROSSCOMPILING)
    list(APPEND settings -DCMAKE_CXX_COMPILER:FILEPATH=${CMAKE_CXX_COMPILER})
  endif()

  include(ExternalProject)
  ExternalProject_Add(
    ingot_host_translator
    SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${host_build}
    CMAKE_CACHE_ARGS ${settings} "-DCMAKE_PREFIX_PATH:STRING=${CMAKE_PREFIX_PATH}"
    BUILD_ALWAYS ON
    BUILD_BYPRODUCTS ${host_build}/bin/ingot
    INSTALL_COMMAND ""
    EXCLUDE_FROM_ALL ON
    USES_TERMINAL_BUILD ON)
  set_property(GLOBAL PROPERTY INGOT_HOST_TRANSLATOR ${host_build}/bin/ingot)
endif()
