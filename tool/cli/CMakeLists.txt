add_executable(
  memlift
  Bundle.cpp
  CiFlags.cpp
  DumpModel.cpp
  Fix.cpp
  GitHubFormat.cpp
  JsonFormat.cpp
  Lint.cpp
  Listing.cpp
  Main.cpp
  Options.cpp
  Pairs.cpp
  PlanningFlags.cpp
  Report.cpp
  SarifFormat.cpp
  TextFormat.cpp
  Tune.cpp
  TuningFlags.cpp
  TuningFormat.cpp
  Verify.cpp)
target_link_libraries(memlift PRIVATE memliftCi memliftSetup memliftTune)
# The cache tells builds apart by it.
target_link_options(memlift PRIVATE LINKER:--build-id=sha1)
# Its time goes to the compilers that it runs.
memlift_use_llvm_headers(memlift)
