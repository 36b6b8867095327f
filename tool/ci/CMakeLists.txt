memlift_clang_library(memliftCi Baseline.cpp Changes.cpp Excerpts.cpp Scope.cpp Suggestions.cpp)
target_link_libraries(memliftCi PUBLIC memliftFix)
