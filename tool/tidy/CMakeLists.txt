# What memlift-tidy.so and memlift-clangd share.
memlift_clang_library(memliftTidy Advice.cpp Database.cpp Frontend.cpp Includers.cpp Module.cpp Prologue.cpp)
# Two archives alone: clang-tidy has its own library in it already, and nothing here checks a rewrite.
target_link_libraries(memliftTidy PUBLIC $<TARGET_FILE:memliftProject> $<TARGET_FILE:memliftVerify> memliftCache
                                         memliftRules ${CMAKE_DL_LIBS})

# Another program's parse cannot be given files that exist only in memory.
configure_file(../project/NvccDeclarations.cuh ${PROJECT_BINARY_DIR}/share/memlift/include/NvccDeclarations.cuh COPYONLY)
configure_file(FirstCuda.h.in ${PROJECT_BINARY_DIR}/share/memlift/include/first/cuda.h COPYONLY)

add_library(memlift-tidy MODULE Plugin.cpp)
set_target_properties(memlift-tidy PROPERTIES PREFIX "")
target_link_libraries(memlift-tidy PRIVATE memliftTidy)
add_dependencies(memlift-tidy memliftProject)
memlift_use_llvm_headers(memlift-tidy)
