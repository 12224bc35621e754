# An installation can be moved as a whole. Its layout is fixed, since the translator finds the headers by it, and the
# build folder has the same one.
include(CMakePackageConfigHelpers)

set(share ${PROJECT_BINARY_DIR}/share)
foreach(script ingotConfig AddModel Graph InstructionSets)
  configure_file(cmake/${script}.cmake ${share}/ingot/cmake/${script}.cmake COPYONLY)
endforeach()
write_basic_package_version_file(${share}/ingot/cmake/ingotConfigVersion.cmake COMPATIBILITY AnyNewerVersion
                                 ARCH_INDEPENDENT)
configure_file(cmake/ingot.pc.in ${share}/pkgconfig/ingot.pc @ONLY)
configure_file(web/runtime.js ${share}/ingot/web/runtime.js COPYONLY)
configure_file(LICENSE ${share}/ingot/licenses/ingot.txt COPYONLY)

install(DIRECTORY include/ingot DESTINATION include)
install(DIRECTORY ${share}/ingot/cmake ${share}/ingot/licenses ${share}/ingot/web DESTINATION share/ingot)
install(DIRECTORY ${share}/pkgconfig DESTINATION share)
install(DIRECTORY docs/ DESTINATION share/doc/ingot)

if(INGOT_BUILD_TRANSLATOR)
  install(TARGETS ingot RUNTIME DESTINATION bin)
  install(TARGETS ingot_graph ingot_translator ARCHIVE DESTINATION lib/ingot COMPONENT graph EXCLUDE_FROM_ALL)
  install(DIRECTORY graph/include/ingot DESTINATION include COMPONENT graph EXCLUDE_FROM_ALL)
endif()
set(INGOT_LICENSES "" CACHE PATH "A folder with the licences of libraries that were linked statically")
if(INGOT_LICENSES)
  install(DIRECTORY ${INGOT_LICENSES}/ DESTINATION share/ingot/licenses)
endif()
# Libraries that the system provides are the system's to keep.
if(INGOT_BUILD_TRANSLATOR AND INGOT_FETCH_LIBRARIES)
  set_target_properties(ingot PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/../lib/ingot)
  install(CODE "set(program \"$<TARGET_FILE:ingot>\")\nset(libraries \"${INGOT_LIBRARIES}\")\nset(strip \"${CMAKE_STRIP}\")")
  install(SCRIPT cmake/BundleLibraries.cmake)
endif()

set(CPACK_GENERATOR TGZ)
string(TOLOWER ingot-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
set(CPACK_STRIP_FILES ON)
include(CPack)
