#include "tool/verify/cpu/Banks.h"

#include "tool/verify/cpu/Machine.h"

using namespace llvm;

namespace memlift::cpu {

constexpr unsigned Banks = 32, BankBytes = 4;

Wavefronts wavefrontsOf(const Row &Offsets, Mask Members, unsigned Size) {
  // A wavefront carries a word from each bank, so wide accesses are served by half or quarter warps.
  const unsigned WordsEach = divideCeil(Size, BankBytes), LanesAtOnce = Banks / WordsEach;
  Wavefronts Result;
  for (unsigned First = 0; First < WarpSize; First += LanesAtOnce) {
    SmallVector<uint64_t, Banks> Words;
    std::array<uint8_t, Banks> Depth{};
    for (const unsigned Lane : Lanes{Members & maskTrailingOnes<Mask>(LanesAtOnce) << First})
      for (uint64_t Word = Offsets[Lane] / BankBytes, End = Word + WordsEach; Word < End; ++Word)
        if (!is_contained(Words, Word)) {
          Words.push_back(Word);
          ++Depth[Word % Banks];
        }
    Result += {*max_element(Depth), !Words.empty()};
  }
  return Result;
}

/// A bad address is left out, for the access itself to report.
void Machine::countRequest(Space Where, Row Addresses, Mask Members, unsigned Size) {
  if (Where != Space::Generic && Where != Space::Shared && Where != Space::Cluster)
    return;
  for (const unsigned Lane : Lanes{Members}) {
    const bool IsShared = Where != Space::Generic || Addresses[Lane] >> address::RegionShift == address::Shared;
    const uint32_t Address = Addresses[Lane] & address::WithinBlock;
    const unsigned Index = (Address >> address::VariableShift) - 1;
    if (IsShared && Index < SharedVariables.size())
      Addresses[Lane] = SharedVariables[Index].Offset + (Address - SharedVariables[Index].Address);
    else
      Members &= ~(Mask(1) << Lane);
  }
  if (Members)
    Served[P->Pc] += wavefrontsOf(Addresses, Members, Size);
}

void Machine::countAccess(const Instruction &I, Space Where, Mask Members, unsigned Size) {
  Row Addresses = in(I.In[0]);
  for (uint64_t &Address : Addresses)
    Address += I.Offset;
  countRequest(Where, Addresses, Members, Size);
}

void Machine::collectWavefronts() {
  for (const auto &[Pc, Count] : enumerate(Served))
    if (Count.Actual)
      Result.SharedTraffic[K.certainChain(Pc)] += Count;
}

} // namespace memlift::cpu
