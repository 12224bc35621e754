find_package(ONNX 1.22 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(xtensor REQUIRED)

# Writes `function`, which calls add_NAME_`kind` of every NAME.cpp in `folder`, so that a new file needs no entry anywhere.
function(list_registrations folder kind table function)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    string(APPEND declarations "void add_${name}_${kind}(${table}&);\n")
    string(APPEND calls "  add_${name}_${kind}(table);\n")
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp CONTENT "namespace ingot::translator {
class ${table};
${declarations}void ${function}([[maybe_unused]] ${table}& table) {
${calls}}
}
")
  target_sources(ingot_translator PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/translator/(cli|graph)/[^/]*$")
add_library(ingot_translator STATIC ${sources})
list_registrations(import/ops ops Operators add_all_ops)
list_registrations(emit/layers layers Emitters add_all_layers)

target_compile_features(ingot_translator PUBLIC cxx_std_20)
target_include_directories(ingot_translator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(ingot_translator PUBLIC ingot::runtime fmt::fmt nlohmann_json::nlohmann_json xtensor ONNX::onnx
                                              ONNX::onnx_proto protobuf::libprotobuf ${CMAKE_DL_LIBS})
# More optimisation doubles the time to build and hardly speeds up a translation.
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(ingot_translator PUBLIC $<BUILD_INTERFACE:-O1>)
endif()

add_subdirectory(cli)

# This saves a third of a first build, but defeats a compiler cache.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(ingot_translator PRIVATE <algorithm> <cmath> <filesystem> <functional> <map> <memory>
                            <numeric> <optional> <set> <span> <stdexcept> <string> <unordered_map> <vector>)
endif()
add_subdirectory(graph)
