// Parted lanes meet again because the path with the lowest address goes first. That works only if every block of code
// stands before those it leads to and every loop is in one piece, and nvcc puts rare blocks and loop exits anywhere.
#include "tool/verify/cpu/Decoder.h"

using namespace llvm;

namespace memlift::cpu {

namespace {

constexpr uint32_t NoBlock = ~uint32_t(0);

struct CodeBlock {
  uint32_t Begin = 0, End = 0;
  uint32_t Target = NoBlock, Next = NoBlock; ///< Where it branches, and where it falls through.
  uint32_t Rank = NoBlock;                   ///< In reverse post-order.
  uint32_t Loop = NoBlock;                   ///< The head of the innermost loop round it, other than itself.
  uint32_t Outermost = NoBlock;              ///< A short cut up the chain of Loop.
  SmallVector<uint32_t, 2> Predecessors, Nested;
};

} // namespace

bool fallsThrough(const Instruction &I) {
  return I.Code == Op::Branch ? !I.In.empty() : I.Code != Op::Return && I.Code != Op::Exit && I.Code != Op::Trap;
}

static std::vector<CodeBlock> findBlocks(const std::deque<Instruction> &Code) {
  std::vector<uint32_t> BlockAt(Code.size() + 1, NoBlock);
  BlockAt[0] = 0;
  for (const auto &[Pc, I] : enumerate(Code)) {
    if (I.Code == Op::Branch)
      BlockAt[I.Index] = 0;
    if (I.Code == Op::Branch || !fallsThrough(I))
      BlockAt[Pc + 1] = 0;
  }
  std::vector<CodeBlock> Blocks;
  for (uint32_t Pc = 0; Pc < Code.size(); ++Pc) {
    if (BlockAt[Pc] != NoBlock) {
      BlockAt[Pc] = Blocks.size();
      Blocks.push_back({Pc});
    }
    Blocks.back().End = Pc + 1;
  }
  for (CodeBlock &One : Blocks) {
    const Instruction &Last = Code[One.End - 1];
    One.Target = Last.Code == Op::Branch ? BlockAt[Last.Index] : NoBlock;
    One.Next = fallsThrough(Last) ? BlockAt[One.End] : NoBlock;
  }
  return Blocks;
}

/// Returns the blocks that can be reached, in reverse post-order.
static std::vector<uint32_t> rankBlocks(std::vector<CodeBlock> &Blocks) {
  std::vector<uint32_t> Order;
  std::vector<std::pair<uint32_t, unsigned>> Stack = {{0, 0}};
  Blocks[0].Rank = 0;
  while (!Stack.empty()) {
    const uint32_t At = Stack.back().first;
    const unsigned Edge = Stack.back().second++;
    if (Edge == 2) {
      Order.push_back(At);
      Stack.pop_back();
    } else if (const uint32_t To = Edge ? Blocks[At].Next : Blocks[At].Target; To != NoBlock) {
      Blocks[To].Predecessors.push_back(At);
      if (std::exchange(Blocks[To].Rank, 0) == NoBlock)
        Stack.emplace_back(To, 0);
    }
  }
  std::reverse(Order.begin(), Order.end());
  for (const auto &[Rank, At] : enumerate(Order))
    Blocks[At].Rank = Rank;
  return Order;
}

/// A loop is what leads to a backward edge without passing its head. Inner loops are found first.
static void findLoops(std::vector<CodeBlock> &Blocks, ArrayRef<uint32_t> Order) {
  for (const uint32_t Head : reverse(Order)) {
    auto Work = Blocks[Head].Predecessors;
    while (!Work.empty()) {
      const uint32_t Start = Work.pop_back_val();
      uint32_t At = Start;
      while (Blocks[At].Outermost != NoBlock)
        At = Blocks[At].Outermost;
      if (At != Start)
        Blocks[Start].Outermost = At;
      if (Blocks[At].Rank <= Blocks[Head].Rank)
        continue;
      Blocks[At].Loop = Blocks[At].Outermost = Head;
      append_range(Work, Blocks[At].Predecessors);
    }
  }
}

void layOutBlocks(std::deque<Instruction> &Code) {
  std::vector<CodeBlock> Blocks = findBlocks(Code);
  const std::vector<uint32_t> Ranked = rankBlocks(Blocks);
  findLoops(Blocks, Ranked);
  SmallVector<uint32_t, 2> Work, Order;
  for (const uint32_t At : reverse(Ranked))
    (Blocks[At].Loop == NoBlock ? Work : Blocks[Blocks[At].Loop].Nested).push_back(At);
  while (!Work.empty()) {
    Order.push_back(Work.pop_back_val());
    append_range(Work, Blocks[Order.back()].Nested);
  }

  std::deque<Instruction> Placed;
  std::vector<uint32_t> Starts(Blocks.size());
  for (const auto &[Position, At] : enumerate(Order)) {
    const CodeBlock &One = Blocks[At];
    const uint32_t Follower = Position + 1 < Order.size() ? Order[Position + 1] : NoBlock;
    Starts[At] = Placed.size();
    std::move(Code.begin() + One.Begin, Code.begin() + One.End, std::back_inserter(Placed));
    if (One.Target != NoBlock)
      Placed.back().Index = One.Target;
    if (One.Next != NoBlock && One.Next != Follower)
      Placed.push_back({.Code = Op::Branch, .Index = One.Next, .Location = Placed.back().Location});
  }
  for (Instruction &I : Placed)
    if (I.Code == Op::Branch)
      I.Index = Starts[I.Index];
  Code = std::move(Placed);
}

} // namespace memlift::cpu
