cmake_minimum_required(VERSION 3.21)
project(whistles C CXX)

find_program(INGOT ingot REQUIRED)
execute_process(COMMAND ${INGOT} config --cflags OUTPUT_VARIABLE ingot_flags COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(ingot_flags UNIX_COMMAND "${ingot_flags}")

set(model ${PROJECT_SOURCE_DIR}/whistles.onnx)
add_custom_command(
  OUTPUT whistles.h whistles.hpp whistles.cpp
  COMMAND ${INGOT} compile ${model} -o ${PROJECT_BINARY_DIR} --c-api --optimize size --max-ram 4KiB
  DEPENDS ${model} ${INGOT}
  VERBATIM)

add_executable(whistles.elf main.c audio.c board.c ${PROJECT_BINARY_DIR}/whistles.cpp)
target_compile_features(whistles.elf PRIVATE c_std_11 cxx_std_17)
target_include_directories(whistles.elf PRIVATE ${PROJECT_BINARY_DIR})
target_compile_definitions(whistles.elf PRIVATE INGOT_WEIGHTS_SECTION=".weights")
target_compile_options(whistles.elf PRIVATE -O2 -Wall -Wextra -Wdouble-promotion -ffunction-sections -fdata-sections)
set_source_files_properties(${PROJECT_BINARY_DIR}/whistles.cpp PROPERTIES
  COMPILE_OPTIONS "${ingot_flags};-fno-exceptions;-fno-rtti")

# The C driver links, and CMake adds no C++ library.
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
set_target_properties(whistles.elf PROPERTIES LINKER_LANGUAGE C LINK_DEPENDS ${PROJECT_SOURCE_DIR}/mps2-an386.ld)
target_link_options(whistles.elf PRIVATE -nostartfiles -Wl,--gc-sections -T${PROJECT_SOURCE_DIR}/mps2-an386.ld)
target_link_libraries(whistles.elf PRIVATE m)
