# ingot_add_model, which docs/cmake.md describes.
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/InstructionSets.cmake)

# The program, and what must be built before it can run.
function(_ingot_find_translator program dependencies)
  get_property(found GLOBAL PROPERTY INGOT_HOST_TRANSLATOR)
  if(INGOT_TRANSLATOR)
    set(found ${INGOT_TRANSLATOR})
  elseif(NOT found)
    find_program(INGOT_TRANSLATOR ingot NO_CMAKE_FIND_ROOT_PATH DOC "The ingot program, built for this machine")
    if(NOT INGOT_TRANSLATOR)
      message(FATAL_ERROR "ingot_add_model: there is no translator; set INGOT_TRANSLATOR to the ingot program")
    endif()
    set(found ${INGOT_TRANSLATOR})
  endif()
  set(${program} ${found} PARENT_SCOPE)
  set(${dependencies} ${found} $<TARGET_NAME_IF_EXISTS:ingot_host_translator> PARENT_SCOPE)
endfunction()

function(ingot_add_model target)
  set(switches C_API C_EXECUTOR PORTABLE STRIP)
  set(single NAME SIGNATURE OPTIMIZE PRECISION STREAM CACHE_TYPE WEIGHTS MAX_ITERATIONS)
  set(repeated SHAPE DIM CONST STATE INPUT OUTPUT BOUND)
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches};DEBUGGABLE" "MODEL;INSTRUCTION_SET;${single}" "${repeated};OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ingot_add_model(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "ingot_add_model(${target}): no value follows ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "ingot_add_model(${target}): give the .onnx or .tflite file with MODEL")
  elseif(NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "ingot_add_model(${target}): generated code is C++; add CXX to the project's LANGUAGES")
  endif()
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER ${target} arg_NAME)
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL NORMALIZE)

  set(flags "")
  foreach(keyword IN LISTS switches single repeated)
    string(TOLOWER --${keyword} flag)
    string(REPLACE _ - flag ${flag})
    if(NOT keyword IN_LIST switches)
      list(TRANSFORM arg_${keyword} PREPEND ${flag}= OUTPUT_VARIABLE words)
      list(APPEND flags ${words})
    elseif(arg_${keyword})
      list(APPEND flags ${flag})
    endif()
  endforeach()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.ingot)
  set(stem ${folder}/${arg_NAME})
  set(sources "")
  set(other_files ${stem}.hpp)
  if(arg_C_API OR arg_C_EXECUTOR)
    list(APPEND sources ${stem}.cpp)
    list(APPEND other_files ${stem}.h)
  endif()
  if(arg_PORTABLE)
    list(APPEND sources ${stem}_1_baseline.cpp ${stem}_2_avx2.cpp ${stem}_3_avx512.cpp)
  endif()
  if(arg_WEIGHTS STREQUAL "source")
    list(APPEND sources ${stem}_weights.cpp)
  elseif(arg_WEIGHTS STREQUAL "file")
    list(APPEND other_files ${stem}.weights)
  endif()

  # Layers that the header's users would compile get a library of their own in a Debug build. The header of a custom
  # operator may be on the include path of those users alone.
  if(NOT (arg_DEBUGGABLE OR arg_C_API OR arg_C_EXECUTOR OR arg_PORTABLE OR arg_OPTIONS MATCHES "--custom-ops"))
    set(layers_source ${stem}_layers.cpp)
    list(APPEND flags --layers-source)
  endif()
  set(is_gnu_like $<AND:$<CXX_COMPILER_ID:GNU,Clang,AppleClang>,$<NOT:$<BOOL:${MSVC}>>>)
  set(optimizes_debug $<AND:$<CONFIG:Debug>,${is_gnu_like},$<NOT:$<BOOL:${arg_DEBUGGABLE}>>>)

  # Files that come out the same keep their timestamps and cause no recompiling, so the stamp records the run.
  _ingot_find_translator(translator dependencies)
  add_custom_command(
    OUTPUT ${folder}/stamp
    BYPRODUCTS ${sources} ${layers_source} ${other_files}
    COMMAND ${translator} compile ${arg_MODEL} -o ${folder} --quiet ${flags} ${arg_OPTIONS}
            --depfile ${folder}/stamp.d --depfile-target ${folder}/stamp
    COMMAND ${CMAKE_COMMAND} -E touch ${folder}/stamp
    DEPENDS ${arg_MODEL} ${dependencies}
    DEPFILE ${folder}/stamp.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Translating the model ${target}"
    VERBATIM)
  add_custom_target(${target}_translate DEPENDS ${folder}/stamp)

  if(sources)
    add_library(${target} STATIC ${sources})
    target_compile_options(${target} PRIVATE $<$<OR:$<AND:$<CONFIG:>,${is_gnu_like}>,${optimizes_debug}>:-O2>)
    set(scope PUBLIC)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()
  add_dependencies(${target} ${target}_translate)
  target_include_directories(${target} ${scope} ${folder})
  target_link_libraries(${target} ${scope} ingot::runtime)
  if(arg_WEIGHTS STREQUAL "file")
    set_target_properties(${target} PROPERTIES INGOT_WEIGHT_FILE ${stem}.weights)
  endif()

  if(layers_source)
    add_library(${target}_layers STATIC EXCLUDE_FROM_ALL ${layers_source})
    set_target_properties(${target}_layers PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target}_layers PRIVATE -O2)
    target_link_libraries(${target}_layers PRIVATE ${target})
    string(TOUPPER ${arg_NAME}_LINKS_LAYERS macro)
    target_compile_definitions(${target} INTERFACE $<BUILD_INTERFACE:$<${optimizes_debug}:${macro}>>)
    target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:$<${optimizes_debug}:${target}_layers>>)
  endif()

  # Link-time optimisation reads large weights when linking, where a path that a prefix map has changed leads nowhere.
  string(TOUPPER ${arg_NAME}_WEIGHTS_PATH macro)
  if(arg_WEIGHTS STREQUAL "source")
    target_compile_definitions(${target} PRIVATE "${macro}=\"${stem}_weights.cpp.weights\"")
  elseif(arg_C_API OR arg_C_EXECUTOR)
    target_compile_definitions(${target} PRIVATE "${macro}=\"${stem}.hpp.weights\"")
  else()
    target_compile_definitions(${target} ${scope} "${macro}=\"${stem}.hpp.weights\"")
  endif()

  if(DEFINED arg_INSTRUCTION_SET)
    ingot_instruction_set_flags(${arg_INSTRUCTION_SET} isa_flags)
    # Behind the C ABI the layers are compiled here. Otherwise they are compiled wherever the header is used.
    if(arg_C_API OR arg_C_EXECUTOR)
      set(scope PRIVATE)
    endif()
    target_compile_options(${target} ${scope} "$<$<COMPILE_LANGUAGE:CXX>:${isa_flags}>")
  endif()
endfunction()
