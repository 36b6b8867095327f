add_library(memliftCpu STATIC
  Banks.cpp
  Barriers.cpp
  Clock.cpp
  Collectives.cpp
  Conversion.cpp
  Copies.cpp
  DecodeMatrix.cpp
  DecodeMemory.cpp
  DecodeSynchronisation.cpp
  Decoder.cpp
  Doubts.cpp
  Executor.cpp
  Faults.cpp
  Flags.cpp
  Fusion.cpp
  GlobalRaces.cpp
  History.cpp
  Idioms.cpp
  Integer.cpp
  Interpreter.cpp
  Layout.cpp
  Lexer.cpp
  Linker.cpp
  Machine.cpp
  Matrix.cpp
  Mbarriers.cpp
  Memory.cpp
  Multicast.cpp
  Numbers.cpp
  Ordering.cpp
  Points.cpp
  Precedent.cpp
  Print.cpp
  Races.cpp
  Real.cpp
  Registers.cpp
  Repeats.cpp
  Selection.cpp
  Syntax.cpp
  Taint.cpp
  Waits.cpp)
target_link_libraries(memliftCpu PUBLIC memliftLLVM)
# A product that the host fused into a sum would not be the one that PTX asks for.
target_compile_options(memliftCpu PRIVATE -ffp-contract=off -fno-math-errno)
# The decoder may not drop a modifier that it takes.
target_compile_options(memliftCpu PRIVATE -Werror=unused-result)
target_precompile_headers(memliftCpu PRIVATE <deque> <map> <llvm/ADT/DenseMap.h> <llvm/ADT/StringMap.h>
                          <llvm/Support/Error.h> <llvm/Support/FormatVariadic.h>)
