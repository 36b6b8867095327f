add_executable(check-arithmetic CheckArithmetic.cpp)
target_link_libraries(check-arithmetic PRIVATE memliftRules)
target_compile_options(check-arithmetic PRIVATE -O1 -fPIC)
target_precompile_headers(check-arithmetic REUSE_FROM memliftClangHeaders)
