find_package(ONNX 1.22 REQUIRED)
find_package(flatbuffers REQUIRED)
find_package(fmt REQUIRED)
find_package(miniz REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(reproc++ REQUIRED)

# Compiles the sources below some folders as one unit, since instantiating the standard library takes longer than their
# own code. So the names in a unit's unnamed namespaces must differ.
function(compile_together unit)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE files ${patterns})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${unit})
endfunction()

# Writes `function`, which calls add_NAME_`kind` of every NAME.cpp below `folder` that has no header, so that a new file
# needs no entry anywhere.
function(list_registrations folder kind scope table function)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    cmake_path(REPLACE_EXTENSION file hpp OUTPUT_VARIABLE header)
    if(EXISTS ${header})
      continue()
    endif()
    string(APPEND declarations "void add_${name}_${kind}(${table}&);\n")
    string(APPEND calls "  add_${name}_${kind}(table);\n")
  endforeach()
  file(CONFIGURE OUTPUT ${function}.cpp CONTENT "namespace ${scope} {
class ${table};
${declarations}void ${function}([[maybe_unused]] ${table}& table) {
${calls}}
}
")
  target_sources(ingot_translator PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/translator/(cli|report)/")
add_library(ingot_translator STATIC ${sources})
set_target_properties(ingot_translator PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
# A later line takes its folders from an earlier one. Each unit is small enough for an edit to build within a minute.
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ir)
compile_together(ops ops)
compile_together(ops_of_layers ops/dense ops/integer ops/ml ops/text)
compile_together(frontend frontend)
compile_together(onnx_file frontend/common frontend/onnx/custom frontend/onnx/file)
compile_together(onnx_ops frontend/onnx/ops)
compile_together(onnx_ops_of_layers frontend/onnx/ops/attention frontend/onnx/ops/ml frontend/onnx/ops/nn
                 frontend/onnx/ops/quantized)
compile_together(lower lower target)
foreach(stage passes plan emit weights run quantize)
  compile_together(${stage} ${stage})
endforeach()
compile_together(streaming passes/streaming)
compile_together(tflite frontend/tflite)
list_registrations(frontend/onnx/ops ops ingot::translator Operators add_all_ops)
list_registrations(frontend/tflite/ops rules ingot::translator::tflite Rules add_all_rules)
list_registrations(emit/layers layers ingot::translator Emitters add_all_layers)

set(schema ${CMAKE_CURRENT_SOURCE_DIR}/frontend/tflite/schema.fbs)
set(schema_folder ${CMAKE_CURRENT_BINARY_DIR}/schema)
# Written while configuring, so that the linter finds it in a tree that has not been built.
get_target_property(flatc flatbuffers::flatc LOCATION)
execute_process(COMMAND ${flatc} --cpp --scoped-enums -o ${schema_folder} ${schema} COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
target_include_directories(ingot_translator SYSTEM PRIVATE ${schema_folder})
# Its library has nothing that reading a file needs, but for parsing numbers in another locale.
target_compile_definitions(ingot_translator PUBLIC $<BUILD_INTERFACE:FLATBUFFERS_LOCALE_INDEPENDENT=0>)

target_compile_features(ingot_translator PUBLIC cxx_std_20)
target_include_directories(ingot_translator PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# A cross build has libraries of its own for the first five, so their headers must be found first. It reads the others
# from the host's headers alone.
target_link_libraries(ingot_translator PUBLIC ingot::runtime ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf reproc++
                                              miniz::miniz nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
if(CMAKE_CROSSCOMPILING)
  target_link_libraries(ingot_translator PUBLIC fmt::fmt-header-only)
else()
  target_link_libraries(ingot_translator PUBLIC fmt::fmt)
  target_include_directories(ingot_translator SYSTEM
                             PRIVATE $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
endif()
# More optimisation doubles the time to build and hardly speeds up a translation. The program's own sources only read
# flags and print reports.
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(ingot_translator
                         PUBLIC $<BUILD_INTERFACE:$<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,ingot>,-Og,-O1>>)
endif()

target_precompile_headers(ingot_translator PRIVATE precompiled.hpp)

add_subdirectory(cli)
