file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(memliftCache STATIC ${sources})
target_link_libraries(memliftCache PUBLIC memliftSupport ${CMAKE_DL_LIBS})
memlift_use_llvm_headers(memliftCache)
