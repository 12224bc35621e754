cmake_minimum_required(VERSION 3.25)
project(pipeline LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(ingot REQUIRED COMPONENTS graph)
endif()
find_package(xtensor REQUIRED)

add_executable(make_pipeline make_pipeline.cpp)
target_link_libraries(make_pipeline PRIVATE ingot::graph)

set(digits ${CMAKE_CURRENT_SOURCE_DIR}/../digits/digits.onnx)
add_custom_command(OUTPUT reader.hpp COMMAND make_pipeline ${digits} . DEPENDS make_pipeline ${digits})
add_custom_target(reader_header DEPENDS reader.hpp)

add_executable(read_digit read_digit.cpp)
add_dependencies(read_digit reader_header)
target_compile_features(read_digit PRIVATE cxx_std_20)
target_include_directories(read_digit SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(read_digit PRIVATE ingot::runtime xtensor)
