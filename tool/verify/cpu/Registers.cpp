// nvcc gives every value of an unrolled loop its own register. Reusing rows keeps a block's registers in the cache.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {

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

} // namespace memlift::cpu
