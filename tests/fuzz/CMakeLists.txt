# Each NAME.cpp is the libFuzzer program fuzz_NAME. `./dev fuzz` builds them with clang, in a tree of its own where the
# translator is instrumented too.
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_compile_features(fuzz_${name} PRIVATE cxx_std_20)
  target_link_libraries(fuzz_${name} PRIVATE $<IF:$<STREQUAL:${name},weight_file>,ingot::runtime,ingot_translator>)
endforeach()
