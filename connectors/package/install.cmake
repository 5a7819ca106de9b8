# What `cmake --install` gives: the program, its manual, and the library with the files that let other builds find it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS rowbridge)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES connectors/monitor/alerts.yml DESTINATION ${CMAKE_INSTALL_DOCDIR}/connectors/monitor)

# The program writes these from its table of commands.
add_custom_command(OUTPUT rowbridge.1 rowbridge.bash DEPENDS rowbridge
    COMMAND rowbridge help --man > rowbridge.1
    COMMAND rowbridge completion bash > rowbridge.bash)
add_custom_target(shell_files ALL DEPENDS rowbridge.1 rowbridge.bash)
install(FILES ${PROJECT_BINARY_DIR}/rowbridge.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/rowbridge.bash RENAME rowbridge
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(TARGETS rowbridge_library EXPORT rowbridge INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(CMAKE_PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/rowbridge)
install(EXPORT rowbridge NAMESPACE rowbridge:: FILE rowbridge-config.cmake DESTINATION ${CMAKE_PACKAGE_DIR})
write_basic_package_version_file(rowbridge-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rowbridge-config-version.cmake DESTINATION ${CMAKE_PACKAGE_DIR})

file(RELATIVE_PATH LIBDIR_TO_INCLUDEDIR ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/rowbridge.pc.in rowbridge.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rowbridge.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
