# Each test file is a program of its own, so that one can be built and run alone:
#   kernels/NAME.cpp     test_NAME_VARIANT, where VARIANT is an instruction set, with or without _sanitized
#   threads/NAME.cpp     test_threads_NAME, under the thread sanitizer
#   translator/NAME.cpp  test_translator_NAME
# Plain `ctest` runs the quick set. The target full_tests builds the rest, and `ctest -C Full` runs all.
find_package(Catch2 3 REQUIRED)
find_package(xtensor REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/InstructionSets.cmake)

add_custom_target(quick_tests)
add_custom_target(full_tests)
add_dependencies(full_tests quick_tests)

add_library(test_settings INTERFACE)
target_compile_features(test_settings INTERFACE cxx_std_20)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE ingot::runtime Catch2::Catch2WithMain xtensor)
# Tests spend far longer in the compiler than running.
target_compile_options(test_settings INTERFACE -O1 -UNDEBUG)

function(add_test_program target source speed)
  add_executable(${target} ${source})
  add_dependencies(${speed}_tests ${target})
  if(speed STREQUAL "quick")
    add_test(NAME ${target} COMMAND ${target})
  else()
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
    add_test(NAME ${target} COMMAND ${target} CONFIGURATIONS Full)
  endif()
endfunction()

# Kernels

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")

function(add_kernel_tests variant speed)
  set(flags ${ARGN})
  add_library(headers_${variant} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  target_link_libraries(headers_${variant} PUBLIC test_settings)
  target_compile_options(headers_${variant} PRIVATE ${flags})
  target_precompile_headers(headers_${variant} PRIVATE precompiled.hpp)
  foreach(source IN LISTS kernel_sources)
    cmake_path(GET source STEM name)
    set(target test_${name}_${variant})
    add_test_program(${target} ${source} ${speed})
    target_link_libraries(${target} PRIVATE test_settings)
    target_compile_options(${target} PRIVATE ${flags})
    target_link_options(${target} PRIVATE ${flags})
    target_precompile_headers(${target} REUSE_FROM headers_${variant})
  endforeach()
endfunction()

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -Og)
ingot_host_instruction_sets(instruction_sets)
list(GET instruction_sets -1 widest)
foreach(isa IN LISTS instruction_sets)
  ingot_instruction_set_flags(${isa} flags)
  # The quick set builds the narrowest vectors and the widest, and leaves the others to the tests of whole models. The
  # sanitizers go to the instruction set without masked loads and stores, which they cannot see into.
  set(plain full)
  set(sanitized full)
  if(isa MATCHES "sse2|neon")
    set(sanitized quick)
  elseif(isa STREQUAL widest)
    set(plain quick)
  endif()
  add_kernel_tests(${isa} ${plain} ${flags})
  add_kernel_tests(${isa}_sanitized ${sanitized} ${flags} ${sanitizers})
endforeach()

# Threads

file(GLOB thread_sources CONFIGURE_DEPENDS threads/*.cpp)
foreach(source IN LISTS thread_sources)
  cmake_path(GET source STEM name)
  add_test_program(test_threads_${name} ${source} quick)
  target_link_libraries(test_threads_${name} PRIVATE test_settings)
  target_compile_options(test_threads_${name} PRIVATE -fsanitize=thread)
  target_link_options(test_threads_${name} PRIVATE -fsanitize=thread)
endforeach()

# Translator

file(GLOB support_sources CONFIGURE_DEPENDS translator/support/*.cpp)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources} ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_support PUBLIC test_settings ingot_translator)

file(GLOB translator_sources CONFIGURE_DEPENDS translator/*.cpp)
foreach(source IN LISTS translator_sources)
  cmake_path(GET source STEM name)
  add_test_program(test_translator_${name} ${source} quick)
  target_link_libraries(test_translator_${name} PRIVATE test_support)
endforeach()

add_subdirectory(fuzz)

# The graph API

add_library(graph_test_support STATIC EXCLUDE_FROM_ALL graph/support/four_ways.cpp)
target_link_libraries(graph_test_support PUBLIC test_settings ingot::graph ingot_translator)
target_include_directories(graph_test_support PRIVATE ${PROJECT_SOURCE_DIR})

file(GLOB graph_sources CONFIGURE_DEPENDS graph/*.cpp)
set_source_files_properties(${graph_sources} PROPERTIES COMPILE_OPTIONS -O0)
foreach(source IN LISTS graph_sources)
  cmake_path(GET source STEM name)
  add_test_program(test_graph_${name} ${source} quick)
  target_link_libraries(test_graph_${name} PRIVATE graph_test_support)
  # ONNX Runtime is loaded from there.
  set_target_properties(test_graph_${name} PROPERTIES BUILD_RPATH ${library_folder})
endforeach()
