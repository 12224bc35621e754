# Runs when installing. Copies the shared libraries that `program` takes from the folder `libraries`, and the licences
# of all that went into it.
set(destination "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

if(POLICY CMP0207)
  cmake_policy(SET CMP0207 NEW)
endif()
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libdl|libpthread|librt)\\.so" "^/usr/lib/" "^/System/")
file(MAKE_DIRECTORY "${destination}/lib/ingot")
foreach(library IN LISTS needed)
  # Under the name that the loader asks for, since a wheel cannot hold links.
  get_filename_component(name "${library}" NAME)
  execute_process(COMMAND "${strip}" -x -o "${destination}/lib/ingot/${name}" "${library}"
                  COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_PREFIX}/lib/ingot/${name}")
endforeach()

set(licenses "${CMAKE_INSTALL_PREFIX}/share/ingot/licenses")
set(summary "The translator contains or loads these conda-forge packages. Generated code needs none of them.\n\n")
foreach(package cli11 flatbuffers fmt libabseil libgcc libonnx libprotobuf libstdcxx libzlib miniz nlohmann_json reproc
                reproc-cpp xtensor xtl)
  file(GLOB record "${libraries}/conda-meta/${package}-[0-9]*.json")
  file(READ "${record}" metadata)
  foreach(key version license extracted_package_dir)
    string(JSON ${key} GET "${metadata}" ${key})
  endforeach()
  string(APPEND summary "${package} ${version}: ${license}\n")
  file(GLOB texts "${extracted_package_dir}/info/licenses/*" "${extracted_package_dir}/share/licenses/*/*")
  if(NOT texts)
    message(WARNING "conda's package cache no longer has the licence of ${package}; add it before you redistribute")
  endif()
  file(INSTALL ${texts} DESTINATION "${licenses}/${package}" MESSAGE_NEVER)
endforeach()
file(WRITE "${destination}/share/ingot/licenses/translator.txt" "${summary}")
