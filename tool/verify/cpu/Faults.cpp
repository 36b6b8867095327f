// Words a fault: which thread, which memory, and for a deadlock, what is missing.
#include "tool/verify/cpu/Machine.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::cpu {

bool Machine::report(Fault Problem) {
  if (isLapse(Problem.Excuse) && overlooks(Problem.Excuse))
    return true;
  if (isLapse(Problem.Excuse) && !Plan.Original) {
    // Races are allowed buffer by buffer.
    if (Problem.Excuse != Hazard::GlobalRace) {
      Overlooked |= 1U << unsigned(Problem.Excuse);
      Result.Shown.Lapses.insert(Problem.Excuse);
    }
    Result.Lapses.push_back(std::move(Problem));
    return true;
  }
  if (Problem.Excuse == Hazard::None || !is_contained(Plan.Tolerate, Problem.Excuse)) {
    if (!Result.Failure)
      Result.Failure = std::move(Problem);
    return false;
  }
  if (none_of(Result.Tolerated, [&](const Fault &Known) { return Known.Excuse == Problem.Excuse; }))
    Result.Tolerated.push_back(std::move(Problem));
  return true;
}

Fault Machine::faultHere(Kind What, const Twine &Message, std::optional<uint32_t> OtherPc, Hazard Excuse) const {
  Fault Problem{What, Message.str(), {}, OtherPc ? K.chain(*OtherPc) : SourceChain(), Excuse};
  if (P) {
    Problem.Where = K.chain(P->Pc);
    for (const Activation &Caller : reverse(ArrayRef(P->Callers).take_back(8)))
      append_range(Problem.Where, K.chain(Caller.Pc));
  }
  return Problem;
}

bool Machine::fail(Kind What, const Twine &Message, std::optional<uint32_t> OtherPc, Hazard Excuse) {
  return report(faultHere(What, Message, OtherPc, Excuse));
}

bool Machine::failInShared(Kind What, const Twine &Message) {
  Fault Problem = faultHere(What, Message, {}, Hazard::None);
  Problem.InShared = true;
  return report(std::move(Problem));
}

bool Machine::conflict(Kind What, const Twine &Message, uint32_t OtherPc, bool InShared, bool BothWrite,
                       Hazard Excuse) {
  Fault Problem = faultHere(What, Message, OtherPc, Excuse);
  Problem.InShared = InShared;
  Problem.BothWrite = BothWrite;
  return report(std::move(Problem));
}

std::string Machine::unfencedBefore(const Instruction &Write, const std::string &Writer) {
  return Write.Code == Op::BulkCopy
             ? "with no fence.proxy.async before a bulk copy by " + Writer + " overwrites it"
             : "with no fence.proxy.alias before " + Writer + " overwrites it through a multicast address";
}

/// As many coordinates as the shape has dimensions.
static std::string coordinates(Dim3 At, Dim3 Shape) {
  if (Shape.Z > 1)
    return formatv("({0}, {1}, {2})", At.X, At.Y, At.Z);
  return Shape.Y > 1 ? formatv("({0}, {1})", At.X, At.Y).str() : std::to_string(At.X);
}

std::string Machine::threadName(Stamp Who) const {
  const unsigned Threads = WarpsPerBlock * WarpSize, Index = Who.Agent % Threads;
  const Dim3 Shape = Given.Block;
  std::string Name =
      "thread " + coordinates({Index % Shape.X, Index / Shape.X % Shape.Y, Index / Shape.X / Shape.Y}, Shape);
  const uint64_t Number = Who.Cluster == Stamp::Here ? C->Number : clusterNumber(Who.Cluster);
  if (Given.Grid.volume() > 1)
    Name += " of block " + coordinates(blockPosition(Number, Who.Agent / Threads), Given.Grid);
  return Name;
}

std::string Machine::sharedName(uint64_t Offset) const {
  for (const SharedVariable &Variable : SharedVariables)
    if (Offset + 3 >= Variable.Offset && Offset < Variable.Offset + Variable.Size)
      return formatv("byte {0} of shared '{1}'", std::max<int64_t>(Offset - Variable.Offset, 0), Variable.Name);
  return "shared memory";
}

std::string Machine::placeName(const Place &At) const {
  if (At.Owner)
    return sharedName(At.Offset) + (At.Owner == B ? "" : " in block " + coordinates(At.Owner->Position, Given.Grid));
  return At.Within ? formatv("byte {0} of '{1}'", At.Offset, At.Within->Name).str()
                   : formatv("byte {0} of local memory", At.Offset).str();
}

/// A thread that waits on an mbarrier or for its warp is more likely the cause than those at a barrier behind it.
void Machine::reportDeadlock() {
  auto Blame = [&](const Path &One) {
    const Op Code = K.Code[One.Pc].Code;
    return Code == Op::Mbarrier ? 3 : Code == Op::Collective || Code == Op::Matrix ? 2 : 1;
  };
  for (const auto &Group : Resident)
    for (Warp &Member : Group->Warps)
      for (Path &One : Member.Paths)
        if (One.Members && (!P || Blame(One) > Blame(*P))) {
          C = Group.get();
          W = &Member;
          P = &One;
        }
  B = W->Owner;
  Registers = &W->Registers[P->FirstRow];
  const Instruction &I = K.Code[P->Pc];
  const unsigned Lane = *Lanes{P->Members};
  const std::string Who = threadName(thread(Lane)) + " waits for ever ";
  Place At;
  if (const Mbarrier *Barrier = I.Code == Op::Mbarrier ? findMbarrier(I.Where, in(I.In[0])[Lane], Lane, At) : nullptr) {
    const std::string On = Who + "on the mbarrier at " + placeName(At);
    if (Barrier->Pending)
      fail(Kind::Deadlock,
           On + formatv(": its phase {0} lacks {1} of {2} arrivals", Barrier->Phase, Barrier->Pending,
                        Barrier->Expected),
           Barrier->InitPc);
    else
      fail(Kind::Deadlock,
           On + formatv(": the transaction count is wrong, with {0} bytes {1} than expected", std::abs(Barrier->Bytes),
                        Barrier->Bytes > 0 ? "fewer copied" : "more copied"),
           Barrier->LastExpectPc ? Barrier->LastExpectPc : Barrier->InitPc);
    return;
  }
  std::optional<uint32_t> Elsewhere;
  for (const Warp &Member : C->Warps)
    for (const Path &One : Member.Paths)
      if (One.Members && One.Pc != P->Pc && !Elsewhere)
        Elsewhere = One.Pc;
  fail(Kind::Deadlock,
       Who + (I.Code == Op::Barrier       ? "at a barrier that too few threads reach"
              : I.Code == Op::ClusterWait ? "at a cluster barrier that some threads never reach"
                                          : "for lanes of its warp that never reach the instruction"),
       Elsewhere);
}

} // namespace memlift::cpu
