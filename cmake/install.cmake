# `cmake --install`, the files for find_package() and pkg-config, and CPack.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/minirt)

install(DIRECTORY include/minirt TYPE INCLUDE)
if(MINIRT_APPS)
  install(TARGETS minirt_cli)
endif()
if(MINIRT_DNNL)
  install(TARGETS minirt_dnnl LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT dnnl)
endif()

# The static library has a file of its own, since only it needs other packages to be found.
install(TARGETS minirt_shared minirt_plugin EXPORT minirt-targets)
install(TARGETS minirt_static EXPORT minirt-static-targets)
foreach(targets minirt-targets minirt-static-targets)
  install(EXPORT ${targets} NAMESPACE minirt:: DESTINATION ${package_folder})
  # The build folder is a package too, so that a plugin can be built without installing.
  export(EXPORT ${targets} NAMESPACE minirt:: FILE ${PROJECT_BINARY_DIR}/${targets}.cmake)
endforeach()
if(Protobuf_CONFIG)
  set(protobuf_search CONFIG)
else()
  set(protobuf_search MODULE)
endif()
configure_file(cmake/minirt-config.cmake.in minirt-config.cmake @ONLY)
write_basic_package_version_file(minirt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/minirt-config.cmake ${PROJECT_BINARY_DIR}/minirt-config-version.cmake
        DESTINATION ${package_folder})

# The paths are relative to the .pc file, so that a tarball works wherever it is unpacked.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# Requires.private would make even users of the shared library install protobuf's headers.
set(pc_private_libraries -lprotobuf-lite)
find_package(PkgConfig QUIET)
if(Protobuf_CONFIG AND PKG_CONFIG_FOUND)
  pkg_check_modules(MINIRT_PROTOBUF_PC QUIET protobuf-lite)
  list(APPEND pc_private_libraries ${MINIRT_PROTOBUF_PC_LDFLAGS})
endif()
if(MINIRT_CUDA)
  list(APPEND pc_private_libraries -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lrt)
endif()
list(JOIN pc_private_libraries " " pc_private_libraries)
configure_file(cmake/minirt.pc.in minirt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/minirt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES LICENSE TYPE DOC)
install(FILES third_party/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party)
foreach(package libprotobuf-dev libonnx-dev libxsimd-dev nlohmann-json3-dev libcli11-dev libstb-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third_party RENAME ${package}.txt OPTIONAL)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_VENDOR minirt)
  set(CPACK_PACKAGE_CONTACT "The minirt project")
  set(CPACK_PACKAGE_DESCRIPTION "The library, its headers for C and C++, and the command minirt.")
  set(CPACK_PACKAGE_FILE_NAME minirt-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_SUGGESTS "libprotobuf-dev, zlib1g-dev")
  # The provider is a package of its own, so that only those who want it get oneDNN.
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_UNSPECIFIED_PACKAGE_NAME minirt)
  set(CPACK_DEBIAN_DNNL_PACKAGE_DEPENDS "minirt (= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_DNNL_DESCRIPTION "The module that `--provider dnnl` loads.")
  include(CPack)
endif()
