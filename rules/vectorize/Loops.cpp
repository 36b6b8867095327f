// A thread's loop whose counter walks through adjacent elements: a row of its own, or its share of a grid-stride loop.
#include "rules/analysis/Alignment.h"
#include "rules/analysis/Elements.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Pattern.h"
#include "rules/vectorize/Sites.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::vectors {
namespace {

using llvm::formatv;

constexpr StringRef BatchKnob = "batch", PiecesKnob = "pieces";
constexpr unsigned PlainestBatch = 16, PlainestPieces = 2, LeastBatch = 4;
/// For the elements in flight. The plainest variant stays within half of them.
constexpr unsigned MostRegisters = 96;

unsigned bytesOf(const KernelModel &Model, QualType Type) {
  return Model.context().getTypeSizeInChars(Type).getQuantity();
}

/// Whether adding 1 to the symbol, which is all that the loop changes of the address, gives the next element. The
/// header tests that the index does not wrap round.
bool follows(Arithmetic &Values, const Polynomial &Address, unsigned Counter, unsigned Bytes, const Node &Loop) {
  return !Address.overflowed() && Address.knownBits() >= 32 &&
         !changesIn(Values, Address - Polynomial::symbol(Counter) * int64_t(Bytes), Loop);
}

Polynomial addressOf(Arithmetic &Values, const ThreadLoop &Loop, const LoopStream &Stream) {
  const StreamUse &First = Stream.Uses.front();
  return Values.evaluate(*First.Text.Written, *Loop.Whole->In, Values.model().node(First.Nodes.End));
}

bool isDense(Arithmetic &Values, const ThreadLoop &Loop, const LoopStream &Stream) {
  const unsigned Counter = Values.headOf(counterOf(Values.model(), *Loop.Whole, Loop.Header), *Loop.Whole);
  return Stream.IsPlace &&
         follows(Values, addressOf(Values, Loop, Stream), Counter, bytesOf(Values.model(), Stream.Type), *Loop.Whole);
}

bool stepsByOne(Arithmetic &Values, const Node &Loop, const Trips &Header) {
  return !Header.Down && stepOf(Values, Loop, Header) == 1;
}

/// As the loop over a tail has.
bool hasFewerTrips(Arithmetic &Values, const Node &Loop, const Trips &Header, int64_t Than) {
  return Values.isNonNegative(Polynomial(Than - 1) - distanceOf(Values, Loop, Header).unwrapped(),
                              Values.guardsOf(Loop));
}

bool wants(Kernel &In, const Node &Loop, const Node &Access) {
  if (!Access.Place || synchronises(Access) || !Access.Size || Access.Align >= WideBytes)
    return false;
  const Polynomial Address = In.Values.address(Access);
  const std::vector<unsigned> Symbols = Address.symbols();
  const auto Counter = llvm::find_if(Symbols, [&](unsigned Number) {
    const Arithmetic::Symbol &Each = In.Values.symbol(Number);
    return Each.Loop == &Loop && Each.Variable && follows(In.Values, Address, Number, Access.Size, Loop);
  });
  if (Counter == Symbols.end())
    return false;
  const OrReason<Trips> Header = matchTrips(In, Loop);
  if (In.Values.symbol(*Counter).Step == Polynomial(1))
    return !Header || (Header->Count ? *Header->Count * Access.Size > MostRunBytes
                                     : !hasFewerTrips(In.Values, Loop, *Header, LeastBatch));
  return Access.What == Node::Write && Header && !Header->Down && startsAtThread(In.Values, Loop, *Header);
}

struct WideLoop {
  Batching Planned;
  bool IsDealt = false;
  SmallVector<const LoopStream *, 4> Wide = {};

  /// The trips that a thread takes in a row, as detail::dealt_width has it.
  unsigned dealt() const {
    unsigned Width = WideBytes;
    for (const LoopStream *Each : Wide)
      Width = std::min(Width, WideBytes / pieceOf(bytesOf(Planned.In.Model, Each->Type)));
    return Width;
  }
  unsigned wideRegisters(unsigned Trips) const {
    unsigned Bytes = 0;
    for (const LoopStream *Each : Wide)
      Bytes += Each->IsRead ? Trips * bytesOf(Planned.In.Model, Each->Type) : 0;
    return llvm::divideCeil(Bytes, 4);
  }
  unsigned tripsOf(unsigned Knob) const { return IsDealt ? Knob * dealt() : Knob; }

  std::optional<Reason> check(unsigned Knob, unsigned Registers) const {
    const unsigned Trips = tripsOf(Knob);
    if (!IsDealt && hasFewerTrips(Planned.In.Values, *Planned.Loop.Whole, Planned.Loop.Header, Trips))
      return Reason{formatv("it has fewer than {0} trips", Trips)};
    if (wideRegisters(Trips) + Trips * Planned.registersPerTrip() > Registers)
      return Reason{formatv("the loads of {0} trips would take more than {1} registers", Trips, Registers)};
    if (Trips * unrolledNodesOf(Planned.In, Planned.Loop.Whole->body()) > MaxUnrolledNodes)
      return Reason{formatv("its body is too long to be unrolled {0} times", Trips)};
    return std::nullopt;
  }
};

/// Returns why the first stream that is left stays narrow.
std::optional<Reason> claimDense(WideLoop &Found) {
  Batching &Planned = Found.Planned;
  Arithmetic &Values = Planned.In.Values;
  const ThreadLoop &Loop = Planned.Loop;
  std::optional<Reason> FirstWhy;
  for (const LoopStream &Each : Loop.Streams) {
    // A store under a condition stays as it is.
    if (!isDense(Values, Loop, Each) || !(Each.IsRead || Each.IsAlwaysWritten))
      continue;
    // Threads that are dealt a piece start at a multiple of it, and so do those of a batch.
    const Polynomial First = patternOf(Values, addressOf(Values, Loop, Each), Loop.Whole).First;
    std::optional<Reason> Why;
    if (!Found.IsDealt && !mayBeAligned(Values, First, WideBytes))
      Why = {"a wider access has to be aligned, and its first element is so in some threads at most",
             Each.first().location(), "the access is here"};
    else if (!isPlainData(Each.Type, Values.model().context()))
      Why = {"its element has padding, or is more than plain data", Each.first().location(), "the access is here"};
    else
      Why = Planned.claim(Each, {Stream::Wide, Each.IsAlwaysWritten && Each.IsRead ? "wide_update" : "wide_place",
                                 Each.IsAlwaysWritten, WideBytes});
    if (!Why)
      Found.Wide.push_back(&Each);
    else if (!FirstWhy || (Found.IsDealt && !Each.Writes.empty()))
      FirstWhy = Why;
  }
  return FirstWhy;
}

/// Any other access would be spread over more sectors than it is now, and a store might meet another trip's.
std::optional<Reason> checkRest(const WideLoop &Found, const std::optional<Reason> &Left) {
  const KernelModel &Model = Found.Planned.In.Model;
  const ThreadLoop &Loop = Found.Planned.Loop;
  for (const Node *Access : effectsIn(Model, repeated(*Loop.Whole))) {
    const auto Takes = [&](const ClaimedStream &Each) { return llvm::is_contained(Each.Writes, Access); };
    if (Access->What == Node::Write && llvm::none_of(Found.Planned.claims(), Takes))
      return Left.value_or(Loop.Others.contains(Access)
                               ? Loop.Others.find(Access)->second
                               : Reason{"it has a store that is under a condition, or not to the element of its index",
                                        Access->location(), "the store is here"});
    if (Access->enclosingLoop() != Loop.Whole && !Access->onlyTouches(Space::Constant))
      return Reason{"a loop in it uses memory", Access->location(), "here"};
  }
  return std::nullopt;
}

OrReason<WideLoop> match(Planning &Plan, const Occurrence &Site) {
  const OrReason<const ThreadLoop *> Matched = threadLoopOf(Plan, Site);
  if (!Matched)
    return Matched.reason();
  const ThreadLoop &Loop = **Matched;
  Kernel &In = *Site.In;
  if (Loop.CarriesAddresses || !Loop.Header.MoreSteps.empty() || Loop.Header.Down)
    return Reason{"its addresses do not follow from its counter alone, as that counts up"};
  if (Loop.Sync)
    return Reason{"its threads wait for each other", Loop.Sync->location(), "here"};
  if (const std::optional<Reason> Why = checkArrays(In, Loop))
    return *Why;
  WideLoop Found = {Batching(Plan, In, Loop), !stepsByOne(In.Values, *Loop.Whole, Loop.Header)};
  Found.Planned.ForBlock = Found.IsDealt;
  if (Found.IsDealt && !startsAtThread(In.Values, *Loop.Whole, Loop.Header))
    return Reason{"neither its trips nor its threads take adjacent elements"};
  if (const std::optional<Reason> Why = Found.IsDealt ? checkDealing(In, Loop) : std::nullopt)
    return *Why;

  const std::optional<Reason> Left = claimDense(Found);
  if (const std::optional<Reason> Why = Found.IsDealt ? checkRest(Found, Left) : std::nullopt)
    return *Why;
  if (Found.Wide.empty())
    return Left.value_or(Loop.Others.empty() ? Reason{"it does not use its adjacent elements in every trip"}
                                             : Loop.Others.front().second);
  Found.Planned.letOthersJoin();
  Found.Planned.Holds.push_back([Loop = &Loop, Wide = Found.Wide, IsDealt = Found.IsDealt](Arithmetic &Values) {
    // The header itself tests the step.
    return llvm::all_of(Wide, [&](const LoopStream *Each) { return isDense(Values, *Loop, *Each); }) &&
           (!IsDealt || startsAtThread(Values, *Loop->Whole, Loop->Header));
  });
  return Found;
}

Proposal describe(const WideLoop &Found, unsigned Knob, Detail Wanted) {
  Batching Planned = Found.Planned;
  const unsigned Trips = Found.tripsOf(Knob), InPiece = Found.IsDealt ? Found.dealt() : Trips;
  Planned.Driver = formatv("in_{0}_batches<{1}>", Found.IsDealt ? "dealt" : "wide", Knob);
  Planned.Batch = {.Trips = Trips, .Dealt = Found.IsDealt ? InPiece : 1};
  SiteProof &Proof =
      Planned.Proofs.emplace_back(proofOf(Found.IsDealt || !Found.Wide.front()->IsRead ? Node::Write : Node::Read));
  Proof.Manner += Found.IsDealt ? " that are apart, and two trips in every thread of a block"
                                : formatv(" that are apart, and {0} trips", Trips).str();
  Proposal Answer = Planned.propose(Wanted);
  for (Stream &Each : Answer.Makes.Streams)
    if (Each.By == Stream::Wide)
      Each.Bytes = pieceOf(InPiece * Planned.In.Model.node(Each.Access).Size);
  Answer.Makes.AddedRegisters += Found.wideRegisters(Trips);
  Answer.Makes.Tests += Found.Wide.size();
  Answer.RestsOn.StepsPointers = true;
  if (Found.IsDealt) {
    Answer.RestsOn.StaysInWindow = false;
    Answer.RestsOn.ChangesThreads = Answer.RestsOn.OrdersAll = Answer.RestsOn.HandsOver = true;
    // All that it does goes to another thread, in any build.
    Answer.RestsOn.RepeatsText = true;
  }
  Answer.Summary = Found.IsDealt
                       ? "loop can give each thread 16 adjacent bytes at a time"
                       : formatv("loop can move the adjacent elements of {0} trips in wide pieces", Trips).str();
  return Answer;
}

} // namespace

const Object &counterOf(const KernelModel &Model, const Node &Loop, const Trips &Header) {
  return **llvm::find_if(objectsOf(Model, Loop.In),
                         [&](const Object *Each) { return Each->Decl == Header.Named->getCanonicalDecl(); });
}

void findLoops(Planning &Plan, Kernel &In) {
  findThreadLoops(Plan, In, [&](const Node &Loop, const Node &Access) { return wants(In, Loop, Access); });
}

void proposeLoop(Planning &Plan, ArrayRef<Occurrence> Site) {
  const auto Refuse = [&](const Reason &Why) {
    std::vector<Proposal> Answers;
    for (const Occurrence &Each : Site)
      Answers.push_back(refusal(Each, Why));
    return Answers;
  };
  std::vector<WideLoop> All;
  for (const Occurrence &Each : Site) {
    const OrReason<WideLoop> Found = match(Plan, Each);
    if (!Found)
      return Plan.settle(Refuse(Found.reason()));
    All.push_back(*Found);
  }

  const bool IsDealt = All.front().IsDealt;
  const StringRef Name = IsDealt ? PiecesKnob : BatchKnob;
  const auto Check = [&](unsigned Knob, unsigned Registers) -> std::optional<Reason> {
    for (const WideLoop &Each : All)
      if (std::optional<Reason> Why = Each.check(Knob, Registers))
        return Why;
    return std::nullopt;
  };
  unsigned Plainest = IsDealt ? PlainestPieces : PlainestBatch;
  while (Plainest > (IsDealt ? 1 : LeastBatch) && Check(Plainest, MostRegisters / 2))
    Plainest /= 2;
  const auto Propose = [&](Knobs Given, Detail Wanted) {
    const unsigned Knob = Given.number(Name).value_or(Plainest);
    Given.offer(Name, llvm::Twine(Knob));
    std::vector<Proposal> Answers;
    if (const std::optional<Reason> Why = Check(Knob, MostRegisters))
      return Wanted == Detail::Text ? Refuse(*Why) : Answers;
    for (const WideLoop &Each : All)
      Answers.emplace_back(describe(Each, Knob, Wanted)).Knobs = Given.Offered;
    return Answers;
  };
  const Knobs Given = Plan.knobsAt(Site.front().At->location());
  Plan.choose(Given, {KnobGroup{{Name}}}, Plan.write(Given, Propose), Propose);
}

} // namespace memlift::vectors
