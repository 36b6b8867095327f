file(GLOB sources CONFIGURE_DEPENDS *.cpp)
memlift_clang_library(memliftFix ${sources})
target_link_libraries(memliftFix PUBLIC memliftProject)
