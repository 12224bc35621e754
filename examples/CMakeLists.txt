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

add_custom_command(
  OUTPUT ${generated}/overdrive.hpp
  COMMAND ingot compile ${CMAKE_CURRENT_SOURCE_DIR}/effect/overdrive.onnx -o ${generated} --quiet --stream time=1..256
  DEPENDS ingot effect/overdrive.onnx)
add_custom_target(effect_header DEPENDS ${generated}/overdrive.hpp)
add_dependencies(generated_headers effect_header)

find_path(SNDFILE_INCLUDE_DIR sndfile.hh)
find_library(SNDFILE_LIBRARY sndfile)
if(SNDFILE_INCLUDE_DIR AND SNDFILE_LIBRARY)
  add_executable(example_effect EXCLUDE_FROM_ALL effect/main.cpp)
  add_dependencies(example_effect effect_header)
  target_include_directories(example_effect SYSTEM PRIVATE ${generated} ${SNDFILE_INCLUDE_DIR})
  target_link_libraries(example_effect PRIVATE ingot::runtime ${SNDFILE_LIBRARY})
endif()

# A tiny model with the ports of the real one stands in for it.
add_custom_command(
  OUTPUT ${generated}/chat.hpp
  COMMAND ingot compile ${PROJECT_SOURCE_DIR}/tests/docs/chat.onnxtxt -o ${generated} --quiet --dim sequence_length=1..4
          --dim past_sequence_length=0..7 --state present.*=past_key_values.* --output "logits[:, -1]"
  DEPENDS ingot ../tests/docs/chat.onnxtxt
  VERBATIM)
add_custom_target(chat_header DEPENDS ${generated}/chat.hpp)
add_dependencies(generated_headers chat_header)

add_executable(example_chat EXCLUDE_FROM_ALL chat/generate.cpp)
add_dependencies(example_chat chat_header)
target_include_directories(example_chat SYSTEM PRIVATE ${generated})
target_link_libraries(example_chat PRIVATE ingot::runtime)
add_dependencies(quick_tests example_chat)
add_test(NAME example_chat COMMAND example_chat 2 0 0 1 1 0)
set_tests_properties(example_chat PROPERTIES PASS_REGULAR_EXPRESSION "^1\n0\n1\n0\n.*the cache is full")

add_subdirectory(pipeline EXCLUDE_FROM_ALL)
add_dependencies(generated_headers reader_header)
add_dependencies(quick_tests read_digit)
add_test(NAME example_pipeline COMMAND read_digit)
set_tests_properties(example_pipeline PROPERTIES PASS_REGULAR_EXPRESSION "a 0, with a confidence of (0.9|1)")
