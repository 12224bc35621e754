find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ingot ${sources})
compile_by_folder(ingot ${sources})
target_precompile_headers(ingot PRIVATE ../precompiled.hpp)
target_link_libraries(ingot PRIVATE ingot_translator CLI11::CLI11)
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The program finds the headers relative to itself, so the build folder is laid out like an installation.
find_path(XSIMD_HEADERS xsimd/xsimd.hpp HINTS ${xsimd_INCLUDE_DIRS} REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include ${PROJECT_BINARY_DIR}/share/ingot/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/ingot ${PROJECT_BINARY_DIR}/include/ingot SYMBOLIC)
file(CREATE_LINK ${XSIMD_HEADERS}/xsimd ${PROJECT_BINARY_DIR}/share/ingot/include/xsimd SYMBOLIC)
