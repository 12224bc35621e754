# The component `graph` of an installation: the translator as a library, and what it was built with.
include(CMakeFindDependencyMacro)
find_dependency(Protobuf CONFIG)
find_dependency(ONNX 1.22)
find_dependency(fmt)
find_dependency(reproc++)

if(NOT TARGET ingot::graph)
  cmake_path(SET _ingot_graph_prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../../)
  # They may need a newer libstdc++ than the compiler's, and it lies beside them.
  get_target_property(_ingot_graph_protobuf protobuf::libprotobuf LOCATION)
  cmake_path(GET _ingot_graph_protobuf PARENT_PATH _ingot_graph_libraries)

  add_library(ingot::graph STATIC IMPORTED)
  set_target_properties(ingot::graph PROPERTIES IMPORTED_LOCATION ${_ingot_graph_prefix}lib/ingot/libingot_graph.a)
  target_compile_features(ingot::graph INTERFACE cxx_std_20)
  target_include_directories(ingot::graph INTERFACE ${_ingot_graph_prefix}include)
  target_link_directories(ingot::graph INTERFACE ${_ingot_graph_libraries})
  foreach(_ingot_graph_library ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf fmt::fmt
                               reproc++ ${CMAKE_DL_LIBS})
    list(APPEND _ingot_graph_linked $<LINK_ONLY:${_ingot_graph_library}>)
  endforeach()
  target_link_libraries(ingot::graph INTERFACE ${_ingot_graph_prefix}lib/ingot/libingot_translator.a
                                               ${_ingot_graph_linked})
endif()
