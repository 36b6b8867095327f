add_library(memliftTune STATIC Building.cpp Measuring.cpp Planning.cpp Ranking.cpp Record.cpp Search.cpp)
target_link_libraries(memliftTune PUBLIC memliftFix)
# Its time goes to the compilers that it runs.
memlift_use_llvm_headers(memliftTune)
