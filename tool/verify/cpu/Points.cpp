// Says what an instruction may do to memory, whether or not it runs.
#include "tool/verify/cpu/Kernel.h"

using namespace llvm;

namespace memlift::cpu {

std::pair<MemoryUse::Kind, unsigned> kindAndBytes(const Instruction &I) {
  using enum MemoryUse::Kind;
  switch (I.Code) {
  case Op::Load:
    return {Plain, I.Out.size() * I.Ty.bytes()};
  case Op::Store:
    return {I.Variant ? HintedStore : Plain, (I.In.size() - 1) * I.Ty.bytes()};
  case Op::StoreMulticast:
    return {MulticastStore, (I.In.size() - 1) * I.Ty.bytes()};
  case Op::Copy:
    return {AsyncCopy, I.Index};
  case Op::BulkCopy:
    return {BulkCopy, 0};
  case Op::BulkPrefetch:
    return {Plain, 128}; // A line of L2.
  case Op::StoreAsync:
    return {AsyncStore, (I.In.size() - 2) * I.Ty.bytes()};
  default:
    return {Plain, 0};
  }
}

static uint8_t effectsIn(Space Where, bool Writes) {
  const uint8_t Global = Writes ? MemoryUse::WritesGlobal : MemoryUse::ReadsGlobal;
  const uint8_t Shared = Writes ? MemoryUse::WritesShared : MemoryUse::ReadsShared;
  switch (Where) {
  case Space::Generic:
    return Global | Shared;
  case Space::Global:
  case Space::Constant:
    return Global;
  case Space::Shared:
  case Space::Cluster:
    return Shared;
  default:
    return 0;
  }
}

static uint8_t possibleEffects(const Instruction &I) {
  switch (I.Code) {
  case Op::Load:
    return effectsIn(I.Where, false);
  case Op::Store:
  case Op::StoreAsync:
  case Op::StoreMulticast:
  case Op::Atomic:
    return effectsIn(I.Where, true);
  case Op::Copy:
    return MemoryUse::ReadsGlobal | MemoryUse::WritesShared;
  case Op::BulkCopy:
    return effectsIn(I.as<Space>(), false) | effectsIn(I.Where, true);
  case Op::BulkPrefetch:
    return MemoryUse::ReadsGlobal;
  case Op::Matrix:
    if (is_contained({MatrixOp::Transpose, MatrixOp::Multiply}, I.as<MatrixOp>()))
      return 0;
    return effectsIn(I.Where, is_contained({MatrixOp::StoreRows, MatrixOp::StoreFragment}, I.as<MatrixOp>()));
  case Op::Unmodelled:
    return effectsIn(Space::Generic, false) | effectsIn(Space::Generic, true);
  default:
    return 0;
  }
}

std::vector<Point> pointsOf(const Kernel &Code) {
  std::vector<Point> Points;
  for (const auto &[Pc, I] : enumerate(Code.Code)) {
    const bool IsBranch = I.Code == Op::Branch && !I.In.empty();
    const uint8_t Effects = possibleEffects(I);
    if (!IsBranch && !Effects)
      continue;
    const auto [What, Size] = kindAndBytes(I);
    SourceChain Where = Code.certainChain(Pc);
    const bool Placed = !Where.empty() && Where.size() == Code.chain(Pc).size() &&
                        all_of(Where, [](const SourceLine &Frame) { return Frame.Line != 0; });
    Points.push_back({uint32_t(Pc), IsBranch, Placed, {std::move(Where), What, Effects, Size}});
  }
  return Points;
}

} // namespace memlift::cpu
