# What `cmake --install` and CPack put where. The parts find each other by relative paths, so the layout is fixed.

install(TARGETS memlift EXPORT memliftTargets DESTINATION bin)
install(TARGETS memlift-runner DESTINATION bin)
install(TARGETS memlift-tidy DESTINATION lib)
set(llvm_users memlift memlift-tidy)
# It is left out where LLVM lacks clangd's libraries.
if(TARGET memlift-clangd)
  install(TARGETS memlift-clangd DESTINATION bin)
  list(APPEND llvm_users memlift-clangd)
endif()
# The first folder lets the tarball be unpacked into a prefix that has its own LLVM, such as a conda environment.
set_target_properties(${llvm_users} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${LLVM_LIBRARY_DIRS}"
                                               BUILD_WITH_INSTALL_RPATH ON)
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${LLVM_INSTALL_PREFIX} llvm_in_checkout)
if(llvm_in_checkout)
  install(CODE "message(NOTICE [[memlift needs the LLVM in ${LLVM_INSTALL_PREFIX}: keep that folder.]])")
endif()

# The whole header, as `memlift init` writes it.
set(header ${PROJECT_BINARY_DIR}/share/memlift/memlift.cuh)
add_custom_command(
  OUTPUT ${header}
  COMMAND ${CMAKE_COMMAND} -E make_directory initialised
  COMMAND memlift init initialised > /dev/null
  COMMAND ${CMAKE_COMMAND} -E rename initialised/memlift.cuh ${header}
  DEPENDS memlift VERBATIM)
add_custom_target(memliftHeader ALL DEPENDS ${header})
# Not under include/, where it would stand in for a copy that a project forgot to commit.
install(FILES ${header} DESTINATION share/memlift)
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/memlift/include DESTINATION share/memlift)

install(DIRECTORY docs/ DESTINATION share/doc/memlift)
install(FILES LICENSE DESTINATION share/doc/memlift RENAME copyright)
# Diagnostics link to the rules' pages, also when they come from the build folder.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/doc)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${PROJECT_BINARY_DIR}/share/doc/memlift SYMBOLIC)

set(completions ${PROJECT_BINARY_DIR}/completion)
file(MAKE_DIRECTORY ${completions})
foreach(shell bash zsh fish)
  add_custom_command(OUTPUT ${completions}/${shell} COMMAND memlift completion ${shell} > ${completions}/${shell}
                     DEPENDS memlift VERBATIM)
endforeach()
add_custom_target(memliftCompletion ALL DEPENDS ${completions}/bash ${completions}/zsh ${completions}/fish)
install(FILES ${completions}/bash DESTINATION share/bash-completion/completions RENAME memlift)
install(FILES ${completions}/fish DESTINATION share/fish/vendor_completions.d RENAME memlift.fish)
# Under /usr, Debian's zsh looks in the second alone.
install(FILES ${completions}/zsh DESTINATION share/zsh/site-functions RENAME _memlift)
install(FILES ${completions}/zsh DESTINATION share/zsh/vendor-completions RENAME _memlift)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(memliftConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(EXPORT memliftTargets NAMESPACE memlift:: DESTINATION lib/cmake/memlift)
install(FILES cmake/memliftConfig.cmake cmake/MemliftLint.cmake ${PROJECT_BINARY_DIR}/memliftConfigVersion.cmake
        DESTINATION lib/cmake/memlift)

set(CPACK_GENERATOR TGZ)
# A .deb can depend only on Debian's LLVM.
if(LLVM_INSTALL_PREFIX STREQUAL /usr/lib/llvm-22)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_FILE_NAME memlift-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The memlift project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "source-to-source optimiser for the copies and stores of CUDA C++ kernels")
set(CPACK_PACKAGE_DESCRIPTION
    "memlift rewrites kernels to use asynchronous copies, compiles the result with
the project's own nvcc command, and checks it against the original. It comes
with a clangd and a clang-tidy module. It needs a CUDA toolkit, and no GPU.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /\\.toolchain/ ${PROJECT_BINARY_DIR}/)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# clang-22 brings Clang's CUDA headers. dpkg-shlibdeps does not name LLVM. CUDA is seldom installed through dpkg.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-22, libllvm22")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-tidy-22, cuda-toolkit, pre-commit")
include(CPack)
