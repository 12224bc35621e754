find_package(CLI11 REQUIRED)

# report/ and cli/ are one unit, since each would otherwise compile the JSON library.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/translator/report/*.cpp *.cpp)
add_executable(ingot ${sources})
set_target_properties(ingot PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_precompile_headers(ingot REUSE_FROM ingot_translator)
target_link_libraries(ingot PRIVATE ingot_translator CLI11::CLI11)
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(MINGW)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    message(FATAL_ERROR "This compiler's std::filesystem may misread paths with letters beyond ASCII; use g++ 13 or later")
  endif()
  enable_language(RC)
  target_sources(ingot PRIVATE windows.rc)
  # The stack is as large as Linux's, and the program needs none of the compiler's libraries.
  target_link_options(ingot PRIVATE -static LINKER:--stack,8388608)
endif()

# The program finds the headers relative to itself, so the build folder is laid out like an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/ingot ${PROJECT_BINARY_DIR}/include/ingot SYMBOLIC)
