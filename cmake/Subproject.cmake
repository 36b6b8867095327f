# What another project gets from FetchContent or add_subdirectory: the same as from find_package(memlift).
#
# memlift is a tool that runs on the host, so it has a build of its own. That keeps the project's flags, such as
# PyTorch's choice of C++ ABI, out of memlift, and memlift's languages, packages and install rules out of the project.
include(ExternalProject)
include(${CMAKE_CURRENT_LIST_DIR}/MemliftLint.cmake)

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/install)
ExternalProject_Add(
  memlift
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
  BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/build
  CMAKE_ARGS -DCMAKE_INSTALL_PREFIX=${prefix} -DCMAKE_INSTALL_MESSAGE=LAZY -DCMAKE_BUILD_TYPE=Release
             -DCMAKE_CONFIGURATION_TYPES=Release -DMEMLIFT_BUILD_TESTS=OFF --no-warn-unused-cli ${MEMLIFT_CMAKE_ARGS}
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --config Release
  # A DESTDIR that is meant for the project's own install would send memlift there.
  INSTALL_COMMAND ${CMAKE_COMMAND} -E env --unset=DESTDIR ${CMAKE_COMMAND} --install . --config Release
  BUILD_ALWAYS ON
  EXCLUDE_FROM_ALL ON
  USES_TERMINAL_BUILD ON)

add_executable(memlift::memlift IMPORTED GLOBAL)
set_target_properties(memlift::memlift PROPERTIES IMPORTED_LOCATION ${prefix}/bin/memlift)
add_dependencies(memlift::memlift memlift)
