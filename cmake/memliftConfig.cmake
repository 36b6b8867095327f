# What find_package(memlift) loads: the program as memlift::memlift, and memlift_add_lint_target.
include(${CMAKE_CURRENT_LIST_DIR}/memliftTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/MemliftLint.cmake)
