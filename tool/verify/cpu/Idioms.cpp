// Ordinary code that would look faulty one instruction at a time.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t MaxStructureBytes = 128;

/// A loop round atomicCAS starts from a plain load, and so does a test that saves an atomicMax. Either may be stale.
static void markGuesses(std::deque<Instruction> &Code) {
  DenseMap<uint64_t, Slot> Constants;
  for (const Instruction &I : Code)
    if (I.IsMove && I.In[0] & ConstantBit)
      Constants[I.Out[0]] = I.In[0];
  // The scopes of the later atomics, by their address and by the register that they compare with.
  std::map<std::tuple<Slot, uint64_t, unsigned>, Scope> ByAddress;
  std::map<Slot, Scope> ByValue;
  for (Instruction &I : reverse(Code)) {
    if (I.IsMove && ByValue.contains(I.Out[0]))
      ByValue[I.In[0]] = ByValue[I.Out[0]];
    if (I.Code != Op::Load && I.Code != Op::Atomic)
      continue;
    const std::tuple Address(Constants.lookup_or(I.In[0], I.In[0]), I.Offset, I.Ty.bytes() * I.Out.size());
    if (I.Code == Op::Atomic && (I.Variant == Compares || I.Variant == Bounds))
      ByAddress[Address] = I.Reach;
    if (I.Code == Op::Atomic && I.Variant == Compares)
      ByValue[I.In[1]] = I.Reach;
    if (I.Strong || I.NonCoherent || I.Where == Space::Parameter || I.Where == Space::Local)
      continue;
    I.Strong = ByAddress.contains(Address) || ByValue.contains(I.Out[0]);
    if (I.Strong)
      I.Reach = ByAddress.contains(Address) ? ByAddress[Address] : ByValue[I.Out[0]];
  }
}

/// The copy of a structure is a few loads of adjacent bytes from one place in the source.
static void markStructures(std::deque<Instruction> &Code) {
  auto Group = [](const Instruction *I) { return std::pair(I->In[0], I->Location); };
  auto End = [](const Instruction *I) { return I->Offset + I->Ty.bytes() * I->Out.size(); };
  std::vector<Instruction *> Loads;
  for (Instruction &I : Code)
    if (I.Code == Op::Load && I.Where != Space::Global)
      Loads.push_back(&I);
  sort(Loads, [&](const Instruction *A, const Instruction *B) {
    return std::pair(Group(A), int64_t(A->Offset)) < std::pair(Group(B), int64_t(B->Offset));
  });
  for (ArrayRef<Instruction *> Left = Loads; !Left.empty();) {
    size_t Count = 1;
    while (Count < Left.size() && Group(Left[Count]) == Group(Left[0]) && Left[Count]->Offset == End(Left[Count - 1]))
      ++Count;
    const uint64_t First = Left[0]->Offset, Last = End(Left[Count - 1]);
    for (Instruction *I : Left.take_front(Last - First <= MaxStructureBytes ? Count : 0)) {
      I->Before = I->Offset - First;
      I->After = Last - End(I);
    }
    Left = Left.drop_front(Count);
  }
}

/// nvcc writes `atom` for a reduction too.
static void markReductions(std::deque<Instruction> &Code, Slot Registers) {
  std::vector<bool> IsRead(Registers);
  for (const Instruction &I : Code)
    for (const Slot Source : I.In)
      if (!(Source & ConstantBit))
        IsRead[Source] = true;
  for (Instruction &I : Code)
    I.Discards = I.Code == Op::Atomic && !I.Acquires && !IsRead[I.Out[0]];
}

void markIdioms(std::deque<Instruction> &Code, Slot Registers) {
  markGuesses(Code);
  markStructures(Code);
  markReductions(Code, Registers);
}

} // namespace memlift::cpu
