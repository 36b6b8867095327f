add_executable(run-ptx RunPtx.cpp)
target_link_libraries(run-ptx PRIVATE memliftCpu)
memlift_use_llvm_headers(run-ptx)
