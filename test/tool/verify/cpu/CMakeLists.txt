add_executable(run-ptx RunPtx.cpp)
target_link_libraries(run-ptx PRIVATE memliftCpu)
target_compile_options(run-ptx PRIVATE -O1)
