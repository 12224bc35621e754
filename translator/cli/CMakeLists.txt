find_package(CLI11 REQUIRED)

# report/ and cli/ are one unit, since each would otherwise compile the JSON library.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/translator/report/*.cpp *.cpp)
add_executable(ingot ${sources})
set_target_properties(ingot PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_precompile_headers(ingot REUSE_FROM ingot_translator)
target_link_libraries(ingot PRIVATE ingot_translator CLI11::CLI11)
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The program finds the headers relative to itself, so the build folder is laid out like an installation.
find_path(XSIMD_HEADERS xsimd/xsimd.hpp HINTS ${xsimd_INCLUDE_DIRS} REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/share/ingot/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/ingot ${PROJECT_BINARY_DIR}/include/ingot SYMBOLIC)
file(CREATE_LINK ${XSIMD_HEADERS}/xsimd ${PROJECT_BINARY_DIR}/share/ingot/include/xsimd SYMBOLIC)
