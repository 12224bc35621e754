# What find_package(ingot) loads, from PREFIX/share/ingot/cmake.
cmake_path(SET _ingot_prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../../)

if(NOT TARGET ingot::runtime)
  add_library(ingot::runtime INTERFACE IMPORTED)
  target_compile_features(ingot::runtime INTERFACE cxx_std_17)
  target_include_directories(ingot::runtime INTERFACE ${_ingot_prefix}include ${_ingot_prefix}share/ingot/include)
endif()
if(EXISTS ${_ingot_prefix}bin/ingot)
  set_property(GLOBAL PROPERTY INGOT_HOST_TRANSLATOR ${_ingot_prefix}bin/ingot)
endif()
unset(_ingot_prefix)

include(${CMAKE_CURRENT_LIST_DIR}/AddModel.cmake)
