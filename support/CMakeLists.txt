file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(memliftSupport STATIC ${sources})
target_link_libraries(memliftSupport PUBLIC memliftLLVM)
memlift_use_llvm_headers(memliftSupport)
