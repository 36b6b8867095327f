add_executable(
  memlift
  Bundle.cpp
  Fix.cpp
  JsonFormat.cpp
  Lint.cpp
  Main.cpp
  Options.cpp
  Pairs.cpp
  Report.cpp
  TextFormat.cpp
  Tune.cpp
  TuningFormat.cpp
  Verify.cpp)
target_link_libraries(memlift PRIVATE memliftTune)
# Its time goes to the compilers that it runs.
memlift_use_llvm_headers(memlift)
