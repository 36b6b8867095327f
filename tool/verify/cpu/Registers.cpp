// Where registers hold values. nvcc gives every value of an unrolled loop its own, and reusing rows keeps a block's
// registers in the cache.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {

constexpr uint64_t MaxFlowBits = 1 << 30;

namespace {

struct Lifetime {
  static constexpr uint32_t Unseen = ~uint32_t(0);
  uint32_t Run = Unseen; ///< The run of code, from one branch target to the next, where it first appears.
  uint32_t LastUse = 0;
  bool Confined = false; ///< It is written before it is read, and appears in no other run.
  uint32_t Assigned = Unseen;
};

} // namespace

static std::vector<Lifetime> findLifetimes(const std::deque<Instruction> &Code, Slot Registers) {
  std::vector<bool> IsTarget(Code.size());
  for (const Instruction &I : Code)
    if (I.Code == Op::Branch)
      IsTarget[I.Index] = true;
  std::vector<Lifetime> Lives(Registers);
  uint32_t Run = 0, Pc = 0;
  auto Note = [&](Slot Register, bool Written) {
    if (Register & ConstantBit)
      return;
    Lifetime &Life = Lives[Register];
    if (Life.Run == Lifetime::Unseen)
      Life = {Run, Pc, Written};
    Life.Confined &= Life.Run == Run;
    Life.LastUse = Pc;
  };
  for (const Instruction &I : Code) {
    Run += IsTarget[Pc];
    for (const Slot Register : I.In)
      Note(Register, false);
    for (const Slot Register : I.Out)
      Note(Register, true);
    ++Pc;
  }
  return Lives;
}

uint32_t packRegisters(std::deque<Instruction> &Code, Slot Registers) {
  std::vector<Lifetime> Lives = findLifetimes(Code, Registers);
  Lives[FrameSlot].Assigned = FrameSlot;
  uint32_t Rows = FrameSlot + 1, Pc = 0;
  std::vector<uint32_t> Free;
  for (Instruction &I : Code) {
    // Rows are freed after the whole instruction, so a result never shares one with another register's input.
    SmallVector<uint32_t> Ended;
    for (Slot &Register : concat<Slot>(I.In, I.Out)) {
      if (Register & ConstantBit)
        continue;
      Lifetime &Life = Lives[Register];
      if (Life.Assigned == Lifetime::Unseen && Life.Confined && !Free.empty()) {
        Life.Assigned = Free.back();
        Free.pop_back();
      } else if (Life.Assigned == Lifetime::Unseen) {
        Life.Assigned = Rows++;
      }
      if (Life.Confined && Life.LastUse == Pc) {
        Life.Confined = false;
        Ended.push_back(Life.Assigned);
      }
      Register = Life.Assigned;
    }
    append_range(Free, Ended);
    ++Pc;
  }
  return Rows;
}

std::vector<Slot> findUndefinedRows(const std::deque<Instruction> &Code, uint32_t Rows) {
  // By branch target: the rows that may be unwritten on the way there.
  DenseMap<uint32_t, BitVector> Arriving;
  BitVector Undefined(Rows);
  for (bool Again = true; std::exchange(Again, false);) {
    BitVector Unwritten(Rows, true);
    Unwritten.reset(FrameSlot);
    for (const auto &[Pc, I] : enumerate(Code)) {
      if (const auto Joins = Arriving.find(Pc); Joins != Arriving.end())
        Joins->second = Unwritten |= Joins->second;
      for (const Slot Source : I.In)
        if (!(Source & ConstantBit) && Unwritten[Source])
          Undefined.set(Source);
      for (const Slot Target : I.Out)
        Unwritten.reset(Target);
      if (I.Code == Op::Branch) {
        // Following every row is slower, but as exact.
        if (uint64_t(Arriving.size()) * Rows > MaxFlowBits) {
          Undefined.set(FrameSlot + 1, Rows);
          Again = false;
          break;
        }
        BitVector &There = Arriving[I.Index];
        Again |= I.Index <= Pc && Unwritten.test(There);
        There |= Unwritten;
      }
      if (!fallsThrough(I) || I.Code == Op::Unmodelled)
        Unwritten.reset();
    }
  }
  std::vector<Slot> Found;
  for (const unsigned Register : Undefined.set_bits())
    Found.push_back(Register);
  return Found;
}

} // namespace memlift::cpu
