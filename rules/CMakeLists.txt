set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS device/memlift.cuh)
file(READ device/memlift.cuh MEMLIFT_DEVICE_HEADER)
file(CONFIGURE OUTPUT DeviceHeader.inc CONTENT "R\"memlift(@MEMLIFT_DEVICE_HEADER@)memlift\"" @ONLY)

memlift_clang_library(memliftRules
  Knobs.cpp
  Occupancy.cpp
  Planner.cpp
  analysis/Alignment.cpp
  analysis/Arithmetic.cpp
  analysis/CopySite.cpp
  analysis/CountedLoop.cpp
  analysis/Definitions.cpp
  analysis/Dependence.cpp
  analysis/Effects.cpp
  analysis/Handover.cpp
  analysis/Intrinsics.cpp
  analysis/LowerCalls.cpp
  analysis/LowerExpressions.cpp
  analysis/Lowering.cpp
  analysis/Model.cpp
  analysis/Names.cpp
  analysis/Overlap.cpp
  analysis/Pieces.cpp
  analysis/Polynomial.cpp
  analysis/Program.cpp
  analysis/Ragged.cpp
  analysis/Sampling.cpp
  analysis/Slice.cpp
  analysis/TileLoop.cpp
  analysis/Widening.cpp
  analysis/Window.cpp
  async-copy/AsyncCopy.cpp
  async-copy/WaitPoint.cpp
  edit/CallTreeEdits.cpp
  edit/CopyHints.cpp
  edit/EditList.cpp
  edit/Expressions.cpp
  edit/Pruning.cpp
  edit/SourceText.cpp
  edit/WideText.cpp
  pad-tile/Banks.cpp
  pad-tile/Instructions.cpp
  pad-tile/Layout.cpp
  pad-tile/PadTile.cpp
  pad-tile/Rewrite.cpp
  pad-tile/Trace.cpp
  pipeline/Barriers.cpp
  pipeline/Pipeline.cpp
  pipeline/Registers.cpp
  pipeline/Rewrite.cpp
  pipeline/Stages.cpp
  pipeline/Unrolling.cpp)
target_include_directories(memliftRules PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
