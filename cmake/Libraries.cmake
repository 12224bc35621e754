# Gets the libraries of environment.yml the way ./dev does.
include_guard(GLOBAL)

if(EXISTS ${PROJECT_SOURCE_DIR}/.env)
  set(default_libraries ${PROJECT_SOURCE_DIR}/.env)
else()
  set(default_libraries ${PROJECT_BINARY_DIR}/libraries)
endif()
set(INGOT_LIBRARIES ${default_libraries} CACHE PATH "Where INGOT_FETCH_LIBRARIES installs the libraries")

# Adds them to CMAKE_PREFIX_PATH.
function(ingot_provide_libraries)
  if(INGOT_FETCH_LIBRARIES)
    find_program(INGOT_PYTHON python3 REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    # pip's isolated builds set PYTHONPATH, to hide all that the script would install for itself.
    execute_process(
      COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${INGOT_PYTHON} ${PROJECT_SOURCE_DIR}/tools/environment.py
              ${INGOT_LIBRARIES}
      COMMAND_ERROR_IS_FATAL ANY)
    list(PREPEND CMAKE_PREFIX_PATH ${INGOT_LIBRARIES})
    set(CMAKE_PREFIX_PATH ${CMAKE_PREFIX_PATH} PARENT_SCOPE)
  endif()
endfunction()
