// The executor alone, for tests: `run-ptx PTX SCRIPT` runs each line of SCRIPT that holds
//   LAUNCH: KERNEL GRID BLOCK WORD...
// under several schedules, and prints each different outcome. A shape is `X`, `XxY` or `XxYxZ`. A word is
//   an argument:  an integer, `hex:BYTES`, or a buffer: `zeros(WORDS)`, `iota(WORDS)`, `ones(FLOATS)`, `bytes(HEX)`,
//                 which `+N` after it moves N bytes off its boundary, or `multicast(N)`, which maps buffer N
//   an option:    `shared=N`, `cluster=SHAPE`, `steps=N`, `set=VARIABLE=HEX`, `tolerate`, `least-alignment`,
//                 `allow=BYTES`, `order-free-sums`, `audit`, `original=KERNEL` (audits it as that kernel's rewrite)
//   a question:   `show=N` or `hex=N` (buffer N), `touched=N`, `variables`, `writes` (of shared memory),
//                 `reads` (of global memory), `facts`, `counts`, `speed`, `wavefronts` (actual/ideal, by line),
//                 `traffic` (sectors/round trips, by line)
#include "tool/verify/cpu/Executor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <ctime>

using namespace llvm;
using namespace memlift;
using namespace memlift::cpu;

namespace {

struct Request {
  StringRef Kernel;
  KernelFacts Facts;
  Launch Given;
  Schedule Plan;
  StringRef Original;
  std::vector<std::vector<bool>> Allowed;
  std::vector<std::pair<StringRef, StringRef>> Questions;
};

template <class Outcome> auto check(Outcome Given) { return ExitOnError("run-ptx: ")(std::move(Given)); }

int64_t number(StringRef Text) {
  int64_t Value = 0;
  if (Text.getAsInteger(0, Value))
    check(createStringError("not a number: " + Text));
  return Value;
}

Dim3 shape(StringRef Text) {
  SmallVector<StringRef> Sides;
  Text.split(Sides, 'x');
  Sides.resize(3, "1");
  return {unsigned(number(Sides[0])), unsigned(number(Sides[1])), unsigned(number(Sides[2]))};
}

Bytes bytes(StringRef Hex) {
  const std::string Raw = fromHex(Hex);
  return {Raw.begin(), Raw.end()};
}

void addBuffer(StringRef Word, Launch &Given) {
  const auto [Builder, Rest] = Word.split('(');
  const auto [Inside, Skew] = Rest.split(")");
  Buffer Made{"arg" + std::to_string(Given.Arguments.size()),
              Builder == "bytes" ? bytes(Inside) : Bytes(4 * number(Inside)),
              Skew.empty() ? 0 : unsigned(number(Skew.drop_front()))};
  for (size_t Index = 0; (Builder == "iota" || Builder == "ones") && Index < Made.Data.size() / 4; ++Index)
    support::endian::write32le(&Made.Data[4 * Index], Builder == "iota" ? Index : bit_cast<uint32_t>(1.0F));
  if (Builder == "multicast")
    Made = {.Name = Made.Name, .Replicas = {{{0, unsigned(number(Inside))}}}};
  Given.Arguments.push_back({Bytes(8), {{0, unsigned(Given.Buffers.size())}}});
  Given.Buffers.push_back(std::move(Made));
}

void addWord(StringRef Word, Request &Asked) {
  Launch &Given = Asked.Given;
  const auto [Key, Value] = Word.split('=');
  if (Word.contains('(')) {
    addBuffer(Word, Given);
  } else if (Word.consume_front("hex:")) {
    Given.Arguments.push_back({bytes(Word)});
  } else if (!isAlpha(Word[0])) {
    Bytes Data(8);
    support::endian::write64le(Data.data(), number(Word));
    if (Given.Arguments.size() < Asked.Facts.ParameterBytes.size())
      Data.resize(Asked.Facts.ParameterBytes[Given.Arguments.size()]);
    Given.Arguments.push_back({Data});
  } else if (Key == "shared") {
    Given.SharedBytes = number(Value);
  } else if (Key == "cluster") {
    Given.Cluster = shape(Value);
  } else if (Key == "steps") {
    Asked.Plan.StepLimit = number(Value);
  } else if (Key == "set") {
    Given.Variables.push_back({Value.split('=').first.str(), bytes(Value.split('=').second)});
  } else if (Key == "tolerate") {
    Asked.Plan.Tolerate = {Hazard::SameValueWrites, Hazard::WithinWarp, Hazard::UninitialisedValue};
  } else if (Key == "audit" || Key == "original") {
    Asked.Plan.Audit = true;
    Asked.Original = Value;
  } else if (Key == "order-free-sums") {
    Asked.Plan.OrderFreeSums = true;
  } else if (Key == "least-alignment") {
    Asked.Plan.LeastAlignment = true;
  } else if (Key == "allow") {
    Asked.Allowed.emplace_back(number(Value), true);
    Asked.Plan.Allowed = &Asked.Allowed;
  } else {
    Asked.Plan.CountWavefronts |= Key == "wavefronts";
    Asked.Plan.CountTraffic |= Key == "traffic";
    Asked.Questions.emplace_back(Key, Value);
  }
}

/// Only the lines outside the toolkit's headers, which differ between releases.
std::string lines(const SourceChain &Chain) {
  std::vector<std::string> Own;
  for (const SourceLine &At : Chain)
    if (sys::path::extension(At.File) == ".cu")
      Own.push_back(std::to_string(At.Line));
  return join(Own, "<");
}

std::string describe(const Fault &Problem) {
  constexpr const char *Kinds[] = {"unmodelled", "step-limit", "bad-launch", "out-of-bounds",
                                   "misaligned", "in-flight",  "race",       "uninitialised",
                                   "deadlock",   "protocol",   "trap"};
  return formatv("{0} at [{1}] with [{2}]: {3}", Kinds[unsigned(Problem.What)], lines(Problem.Where),
                 lines(Problem.Other), Problem.Message);
}

void answer(StringRef Key, StringRef Value, const Request &Asked, const Run &Done, raw_ostream &Out) {
  if (Key == "show") {
    const Bytes &Data = Done.Buffers.at(number(Value));
    for (size_t At = 0; At + 4 <= Data.size(); At += 4)
      Out << ' ' << int32_t(support::endian::read32le(&Data[At]));
  } else if (Key == "hex") {
    Out << ' ' << toHex(Done.Buffers.at(number(Value)));
  } else if (Key == "touched") {
    Out << ' ';
    for (const bool Flag : Done.Touched.at(number(Value)))
      Out << (Flag ? '#' : '.');
  } else if (Key == "variables" || Key == "facts") {
    if (Key == "facts")
      Out << formatv(" static={0} dynamic={1} threads={2} cluster={3}", Asked.Facts.StaticSharedBytes,
                     Asked.Facts.UsesDynamicShared, Asked.Facts.MaxThreads,
                     Asked.Facts.DependsOnLaunchCluster ? "launch" : utostr(Asked.Facts.Cluster.volume()));
    for (const Variable &One : Key == "facts" ? Asked.Facts.Variables : Done.Variables)
      Out << ' ' << One.Name << '=' << toHex(One.Data);
  } else if (Key == "writes" || Key == "reads") {
    for (const MemoryUse &One : Done.Uses)
      if (One.Effects & (Key == "writes" ? MemoryUse::WritesShared : MemoryUse::ReadsGlobal)) {
        const bool OnlyFills = One.What == MemoryUse::Kind::AsyncCopy && !(One.Effects & MemoryUse::ReadsGlobal);
        Out << (One.What == MemoryUse::Kind::Plain || OnlyFills ? " plain" : " async") << One.Bytes << '['
            << lines(One.Where) << ']';
      }
  } else if (Key == "wavefronts") {
    std::map<unsigned, Wavefronts> ByLine;
    for (const auto &[Chain, Count] : Done.SharedTraffic)
      ByLine[Chain.back().Line] += Count;
    for (const Wavefronts &Count : make_second_range(ByLine))
      Out << ' ' << Count.Actual << '/' << Count.Ideal;
  } else if (Key == "traffic") {
    std::map<unsigned, GlobalTraffic> ByLine;
    for (const auto &[Chain, Count] : Done.Traffic)
      ByLine[Chain.back().Line] += Count;
    for (const GlobalTraffic &Count : make_second_range(ByLine))
      Out << ' ' << Count.Sectors << '/' << Count.RoundTrips;
  } else if (Key == "counts") {
    Out << formatv(" barriers={0} dynamic={1} async={2}", Done.Barriers, Done.DynamicSharedUsed, Done.UsedAsync);
  } else if (Key != "speed") {
    check(createStringError("unknown word: " + Key));
  }
}

std::string outcome(const Module &Code, const Request &Asked) {
  const std::clock_t Start = std::clock();
  const Run Done = Code.run(Asked.Kernel, Asked.Given, Asked.Plan);
  const double Seconds = double(std::clock() - Start) / CLOCKS_PER_SEC;
  if (Done.Failure)
    return describe(*Done.Failure);
  std::string Text = "ok";
  raw_string_ostream Out(Text);
  for (const Fault &Problem : Done.Tolerated)
    Out << ", tolerating " << describe(Problem);
  for (const Fault &Problem : Done.Lapses)
    Out << (Problem.Excuse == Hazard::CustomaryOrder ? ", by custom despite " : ", despite ") << describe(Problem);
  for (const std::string &Printed : Done.Printed)
    Out << " <" << Printed << '>';
  for (const auto &[Key, Value] : Asked.Questions) {
    answer(Key, Value, Asked, Done, Out);
    if (Key == "speed")
      Out << formatv(" {0} steps in {1:f3} ms of CPU time, {2:f0} million a second", Done.Steps, Seconds * 1e3,
                     Done.Steps / Seconds / 1e6);
  }
  return Text;
}

void runLine(const Module &Code, StringRef Line) {
  SmallVector<StringRef> Words;
  SplitString(Line, Words);
  if (Words.size() < 3)
    check(createStringError("a launch needs a kernel, a grid and a block"));
  Request Asked{Words[0], Code.facts(Words[0]).value_or(KernelFacts()), {"", shape(Words[1]), shape(Words[2])}};
  for (const StringRef Word : drop_begin(Words, 3))
    addWord(Word, Asked);
  using enum Schedule::Landing;
  using enum Schedule::Order;
  Precedent Shown;
  if (!Asked.Original.empty()) {
    for (const Schedule::Order Threads : {Forward, Backward}) {
      Asked.Plan.Threads = Threads;
      const Run Done = Code.run(Asked.Original, Asked.Given, Asked.Plan);
      if (Done.Failure)
        check(createStringError("the original fails: " + describe(*Done.Failure)));
      Shown.add(Done.Shown);
    }
    Asked.Plan.Original = &Shown;
  }
  std::vector<std::string> Seen;
  for (const auto &[Copies, Threads] :
       {std::pair(Late, Forward), {Early, Backward}, {Late, Shuffled}, {Early, Forward}}) {
    Asked.Plan.Copies = Copies;
    Asked.Plan.Threads = Threads;
    if (const std::string Text = outcome(Code, Asked); !is_contained(Seen, Text))
      outs() << Asked.Kernel << (Seen.empty() ? ": " : " also: ") << Seen.emplace_back(Text) << "\n";
  }
}

std::unique_ptr<MemoryBuffer> contents(StringRef Path) {
  return check(errorOrToExpected(MemoryBuffer::getFileOrSTDIN(Path)));
}

} // namespace

int main(int Count, char **Arguments) {
  if (Count != 3)
    check(createStringError("usage: run-ptx PTX SCRIPT"));
  const Module Code = check(Module::parse(contents(Arguments[1])->getBuffer()));
  const auto Script = contents(Arguments[2]);
  for (const StringRef Line : split(Script->getBuffer(), '\n'))
    if (Line.contains("LAUNCH:"))
      runLine(Code, Line.split("LAUNCH:").second);
  outs() << "done\n";
}
