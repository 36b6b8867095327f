file(GLOB parts CONFIGURE_DEPENDS */*.cuh)
memlift_embed(HeaderParts.inc device/memlift.cuh.in ${parts})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
memlift_clang_library(memliftRules ${sources})
target_include_directories(memliftRules PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
