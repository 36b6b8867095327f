#include "tool/verify/Leeway.h"

#include "rules/cost/Occupancy.h"
#include "tool/verify/infer/Prober.h"

using namespace llvm;

namespace memlift::checking {

/// Above any one tile. The second is for kernels that the first gives too much work.
constexpr int64_t LargeSizes[] = {16384, 1024};

Leeway::Leeway(CpuDevice &Cpu, const PairedKernel &Subject, ArrayRef<GivenLaunch> Given)
    : Original(Cpu.original()),
      StaticShared(Cpu.rewritten().facts(Subject.Builds.front().Rewritten->Symbol)->StaticSharedBytes),
      Subject(Subject), Given(Given) {
  const ArrayRef<Parameter> Parameters = Subject.Source->Parameters;
  for (const Input &Each : Cpu.stagedTables(Subject))
    if (const size_t Argument = Each.Part.Argument; Each.Variable.empty() && Argument < Parameters.size() &&
                                                    Parameters[Argument].Type->What == DataType::Kind::Pointer)
      Tables.insert(Argument);
}

/// The product of the integer arguments, or 0 if any is not above that.
int64_t Leeway::volume(const LaunchLine &Line) const {
  uint64_t Points = 1;
  for (const auto &[Each, Value] : zip(Subject.Source->Parameters, Line.Arguments))
    if (Each.Type->isInteger())
      Points = SaturatingMultiply<uint64_t>(Points, std::max<int64_t>(Value.Value.Integer, 0));
  return std::min<uint64_t>(Points, INT64_MAX);
}

/// Whether the launch lines give it an element for each point of an image or a box, corners included.
bool Leeway::spansDomain(size_t Argument) const {
  return count_if(Subject.Source->Parameters, [](const Parameter &Each) { return Each.Type->isInteger(); }) > 1 &&
         !Given.empty() && all_of(Given, [&](const GivenLaunch &Each) {
           const Term &Stated = Each.Line.Arguments[Argument];
           return Stated.makesBuffer() && Stated.Count == volume(Each.Line);
         });
}

/// What a buffer holds even on a launch that gives the original nothing to do: an element for each point of a domain
/// that is all border, or as many as ever if the size that is 0 has no bearing on it.
int64_t Leeway::idleLength(const LaunchLine &Line, size_t Argument) const {
  if (const int64_t Points = volume(Line))
    return Points;
  const InferenceOptions Options{.Given = {Line}};
  Prober Runner(Subject, Original, Options, &Line);
  Runner.StepLimit = CpuStepLimit;
  Runner.AllowSameValueWrites = true;
  const auto LengthAt = [&](int64_t Size) -> std::optional<int64_t> {
    Trial Values = Runner.pattern();
    for (const auto &[Index, Each] : enumerate(Runner.slots()))
      if (Each.isCount() && Values.number(Index) <= 0)
        Values = Values.with(Index, Size);
    const Probe Done = Runner.run(Values, Prober::Reject::Faulty);
    if (Done.Clean)
      for (const auto &[Each, Use] : zip(Runner.slots(), Done.Uses))
        if (Each.Argument == Argument)
          return Use.Elements;
    return std::nullopt;
  };
  for (const int64_t Size : LargeSizes)
    if (const std::optional<int64_t> Length = LengthAt(Size))
      return Length == LengthAt(1) ? *Length : 0;
  return 0;
}

bool Leeway::admit(const Outcome &Stray, const PreparedLaunch &Prepared, Attempt &Made, Terms &How) {
  const auto [Buffer, Byte] = Stray.Needed;
  const auto Owners = make_filter_range(seq(Made.Line.Arguments.size()), [&](size_t Index) {
    return Made.Line.Arguments[Index].makesBuffer() &&
           any_of(Prepared.Plain.Arguments[Index].Pointers, [&](const Pointer &Each) { return Each.Buffer == Buffer; });
  });
  if (Owners.empty() || Byte >= MaxBufferBytes)
    return false;
  const size_t Argument = *Owners.begin();
  const int64_t Size = Prepared.Origins[Buffer].Element->Size, Element = Byte / Size;
  int64_t Length = 0;
  if (Tables.contains(Argument))
    Length = alignTo(4 * (Element + 1), 256);
  else if (spansDomain(Argument))
    Length = volume(Made.Line);
  else if (Stray.OriginalIdle)
    Length = idleLength(Made.Line, Argument);
  if (Length <= Element)
    return false;
  if (int64_t &Count = Made.Line.Arguments[Argument].Count; !Made.Given && Count <= Element) {
    Count = std::min(Length, MaxBufferBytes / Size + 1);
    Made.Text = printLaunchLine(Made.Line);
    How.Whole.insert(Buffer);
    if (Given.empty() && Tables.contains(Argument))
      Guessed.insert(Argument);
    return true;
  }
  return How.Whole.insert(Buffer).second;
}

bool Leeway::hostSizesSharedMemory() const {
  const ArrayRef<LaunchSite> Sites = Subject.Source->Sites;
  return !Original.facts(Subject.Original->Symbol)->UsesDynamicShared &&
         all_of(Sites, [](const LaunchSite &Site) { return !Site.SharedBytes.value_or(0); }) &&
         (any_of(Sites, [](const LaunchSite &Site) { return !Site.SharedBytes; }) ||
          any_of(Given, [](const GivenLaunch &Each) { return Each.Line.SharedBytes; }));
}

bool Leeway::giveSharedMemory(unsigned Bytes, Attempt &Made) const {
  if (StaticShared + Bytes > SharedMemoryLimit)
    return false;
  Made.Line.SharedBytes = std::min<uint64_t>(alignTo(4 * Bytes, 1024), SharedMemoryLimit - StaticShared);
  Made.Text = printLaunchLine(Made.Line);
  return true;
}

bool Leeway::outgrowsTable(const LaunchLine &Line) const {
  return !Given.empty() && any_of(Tables, [&](size_t Argument) {
    return all_of(Given, [&](const GivenLaunch &Each) {
      const Term &Stated = Each.Line.Arguments[Argument];
      const Term &Now = Line.Arguments[Argument];
      return Stated.makesBuffer() && (Now.What == Term::Kind::Alias || Stated.Count < Now.Count);
    });
  });
}

} // namespace memlift::checking
