cmake_minimum_required(VERSION 3.25)
project(ingot VERSION 0.2.0 DESCRIPTION "Translates ONNX models into C++17" LANGUAGES CXX)

option(INGOT_BUILD_TRANSLATOR "Build the translator; the runtime alone needs no library" ON)
option(INGOT_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_FETCH_LIBRARIES "Install the libraries from conda-forge, rather than look for them" ON)

include(cmake/AddModel.cmake)
include(cmake/Libraries.cmake)

add_library(ingot_runtime INTERFACE)
add_library(ingot::runtime ALIAS ingot_runtime)
target_compile_features(ingot_runtime INTERFACE cxx_std_17)
target_include_directories(ingot_runtime INTERFACE ${PROJECT_SOURCE_DIR}/include)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Subproject.cmake)
  return()
endif()

if(INGOT_BUILD_TRANSLATOR)
  ingot_provide_libraries()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  add_compile_options(-Wall -Wextra)

  # The libraries may need a newer libstdc++ than the compiler's, and it lies beside them.
  find_package(Protobuf CONFIG REQUIRED)
  get_target_property(protobuf_library protobuf::libprotobuf LOCATION)
  cmake_path(GET protobuf_library PARENT_PATH library_folder)
  link_directories(${library_folder})

  add_subdirectory(translator)
  add_subdirectory(graph)

  if(INGOT_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
    add_subdirectory(examples)
  endif()
endif()

include(cmake/Install.cmake)
