# Gets the libraries of environment.yml the way ./dev does.
include_guard(GLOBAL)

if(EXISTS ${PROJECT_SOURCE_DIR}/.env)
  set(default_libraries ${PROJECT_SOURCE_DIR}/.env)
else()
  set(default_libraries ${PROJECT_BINARY_DIR}/libraries)
endif()
set(INGOT_LIBRARIES ${default_libraries} CACHE PATH "Where INGOT_FETCH_LIBRARIES installs the libraries")

# Adds them to CMAKE_PREFIX_PATH, and sets INGOT_XSIMD_INCLUDE_DIR. Without `for_translator`, fetches only xsimd.
function(ingot_provide_libraries for_translator)
  if(INGOT_FETCH_LIBRARIES)
    if(NOT for_translator)
      set(listing --listing ${PROJECT_SOURCE_DIR}/tools/runtime-environment.yml)
    endif()
    find_program(INGOT_PYTHON python3 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    # pip's isolated builds set PYTHONPATH, to hide all that the script would install for itself.
    execute_process(
      COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${INGOT_PYTHON} ${PROJECT_SOURCE_DIR}/tools/environment.py
              ${INGOT_LIBRARIES} ${listing}
      COMMAND_ERROR_IS_FATAL ANY)
    list(PREPEND CMAKE_PREFIX_PATH ${INGOT_LIBRARIES})
    set(CMAKE_PREFIX_PATH ${CMAKE_PREFIX_PATH} PARENT_SCOPE)
  endif()
  find_path(INGOT_XSIMD_INCLUDE_DIR xsimd/xsimd.hpp PATH_SUFFIXES include REQUIRED NO_CMAKE_FIND_ROOT_PATH)
endfunction()
