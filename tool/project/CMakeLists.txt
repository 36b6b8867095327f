set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS NvccDeclarations.cuh)
file(READ NvccDeclarations.cuh declarations)
file(CONFIGURE OUTPUT NvccDeclarations.inc CONTENT "R\"cuda(@declarations@)cuda\"\n" @ONLY)

# Only its reader of `.clang-tidy` is linked in.
find_library(MEMLIFT_TIDY_LIBRARY libclangTidy.a HINTS ${LLVM_LIBRARY_DIRS} REQUIRED NO_DEFAULT_PATH)

memlift_clang_library(
  memliftProject
  Assessment.cpp
  Chevrons.cpp
  ClangFlags.cpp
  Command.cpp
  Compile.cpp
  ComputedIncludes.cpp
  DeviceHeader.cpp
  Dialect.cpp
  Draft.cpp
  Format.cpp
  IncludeScan.cpp
  Launchable.cpp
  Losses.cpp
  Meanings.cpp
  Mirror.cpp
  NvccFlags.cpp
  Padding.cpp
  Parse.cpp
  Paths.cpp
  Process.cpp
  Progress.cpp
  PtxLines.cpp
  PtxTraits.cpp
  Resources.cpp
  Selection.cpp
  Survey.cpp
  TidyConfig.cpp
  Toolkit.cpp
  Unit.cpp
  Vetting.cpp
  Workbench.cpp
  Write.cpp)
target_link_libraries(memliftProject PUBLIC memliftRules memliftVerify ${MEMLIFT_TIDY_LIBRARY} memliftClang)
target_include_directories(memliftProject PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(memliftProject PUBLIC MEMLIFT_VERSION="${PROJECT_VERSION}"
                           PRIVATE MEMLIFT_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang++")
