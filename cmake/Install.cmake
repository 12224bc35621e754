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
configure_file(LICENSE ${share}/ingot/licenses/ingot.txt COPYONLY)
configure_file(licenses/xsimd.txt ${share}/ingot/licenses/xsimd.txt COPYONLY)

install(DIRECTORY include/ingot DESTINATION include)
install(DIRECTORY ${INGOT_XSIMD_INCLUDE_DIR}/xsimd DESTINATION share/ingot/include)
install(DIRECTORY ${share}/ingot/cmake ${share}/ingot/licenses DESTINATION share/ingot)
install(DIRECTORY ${share}/pkgconfig DESTINATION share)
install(DIRECTORY docs/ DESTINATION share/doc/ingot)

if(INGOT_BUILD_TRANSLATOR)
  install(TARGETS ingot RUNTIME DESTINATION bin)
  install(TARGETS ingot_graph ingot_translator ARCHIVE DESTINATION lib/ingot COMPONENT graph EXCLUDE_FROM_ALL)
  install(DIRECTORY graph/include/ingot DESTINATION include COMPONENT graph EXCLUDE_FROM_ALL)
endif()
# Libraries that the system provides are the system's to keep.
if(INGOT_BUILD_TRANSLATOR AND INGOT_FETCH_LIBRARIES)
  set_target_properties(ingot PROPERTIES INSTALL_RPATH $ORIGIN/../lib/ingot)
  install(CODE "set(program \"$<TARGET_FILE:ingot>\")\nset(libraries \"${INGOT_LIBRARIES}\")\nset(strip \"${CMAKE_STRIP}\")")
  install(SCRIPT cmake/BundleLibraries.cmake)
endif()

set(CPACK_GENERATOR TGZ)
string(TOLOWER ingot-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_PACKAGE_FILE_NAME)
set(CPACK_STRIP_FILES ON)
include(CPack)
