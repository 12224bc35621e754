# The examples are built by hand, as their READMEs say. These targets give the linter and editors their flags.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${generated}/digits.hpp ${generated}/digits.h ${generated}/digits.cpp
  COMMAND ingot compile ${CMAKE_CURRENT_SOURCE_DIR}/digits/digits.onnx -o ${generated} --c-api --quiet
  DEPENDS ingot digits/digits.onnx)
add_custom_command(
  OUTPUT ${generated}/whistles.hpp ${generated}/whistles.h ${generated}/whistles.cpp
  COMMAND ingot compile ${CMAKE_CURRENT_SOURCE_DIR}/firmware/whistles.onnx -o ${generated} --c-api --optimize size --quiet
  DEPENDS ingot firmware/whistles.onnx)
add_custom_target(generated_headers DEPENDS ${generated}/digits.hpp ${generated}/whistles.hpp)

add_executable(example_digits EXCLUDE_FROM_ALL digits/main.cpp)
add_dependencies(example_digits generated_headers)
target_include_directories(example_digits SYSTEM PRIVATE ${generated})
target_link_libraries(example_digits PRIVATE ingot::runtime)

add_custom_command(
  OUTPUT ${generated}/tones.hpp
  COMMAND ingot compile ${CMAKE_CURRENT_SOURCE_DIR}/streaming/tones.onnx -o ${generated} --quiet --dim samples=1..256
          --state next_history=history --state next_power=power
  DEPENDS ingot streaming/tones.onnx)
add_custom_target(streaming_header DEPENDS ${generated}/tones.hpp)
add_dependencies(generated_headers streaming_header)

add_executable(example_streaming EXCLUDE_FROM_ALL streaming/main.cpp)
add_dependencies(example_streaming generated_headers)
target_include_directories(example_streaming SYSTEM PRIVATE ${generated})
target_link_libraries(example_streaming PRIVATE ingot::runtime)

add_subdirectory(pipeline EXCLUDE_FROM_ALL)
add_dependencies(generated_headers reader_header)
add_dependencies(quick_tests read_digit)
add_test(NAME example_pipeline COMMAND read_digit)
set_tests_properties(example_pipeline PROPERTIES PASS_REGULAR_EXPRESSION "a 0, with a confidence of (0.9|1)")
