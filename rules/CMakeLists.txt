set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS device/memlift.cuh)
file(READ device/memlift.cuh MEMLIFT_DEVICE_HEADER)
file(CONFIGURE OUTPUT DeviceHeader.inc CONTENT "R\"memlift(@MEMLIFT_DEVICE_HEADER@)memlift\"" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
memlift_clang_library(memliftRules ${sources})
target_include_directories(memliftRules PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
