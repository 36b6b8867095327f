// The report for a person: diagnostics as Clang prints them, then the table of kernels, then the totals.
#include "tool/cli/Report.h"

#include "support/Paths.h"
#include "tool/cli/Listing.h"
#include "tool/project/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Unicode.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace memlift {
namespace {

struct Severity {
  StringLiteral Name;
  raw_ostream::Colors Colour;
};
constexpr Severity AsError{"error", raw_ostream::RED}, AsWarning{"warning", raw_ostream::MAGENTA},
    AsRemark{"remark", raw_ostream::BLUE}, AsNote{"note", raw_ostream::CYAN};

constexpr size_t MaxQuotedLine = 400, TabWidth = 8;

size_t widthOf(StringRef Text) {
  int Width = sys::unicode::columnWidthUTF8(Text);
  return Width < 0 ? Text.size() : Width;
}

/// Source text as a terminal can show it: valid UTF-8, with spaces for tabs and no control characters.
std::string printable(StringRef Bytes) {
  std::string Text;
  for (char Letter : asUtf8(Bytes))
    if (Letter == '\t')
      Text.append(TabWidth - widthOf(Text) % TabWidth, ' ');
    else
      Text += isASCII(Letter) && !isPrint(Letter) ? ' ' : Letter;
  return Text;
}

/// With its source, if another has a kernel of that name.
template <class Row> std::string nameAmong(const Row &One, ArrayRef<Row> All) {
  bool Ambiguous =
      any_of(All, [&](const Row &Other) { return Other.Check.Kernel == One.Check.Kernel && Other.Unit != One.Unit; });
  return One.Check.Kernel + (Ambiguous ? " (" + shownPath(One.Unit) + ")" : "");
}

std::string launchCount(StringRef Device, size_t Count) {
  return formatv(" ({0}, {1} launch{2})", Device, Count, Count == 1 ? "" : "es");
}

class Printer {
public:
  /// Sources stand in for the files that `fix` has replaced.
  Printer(raw_ostream &Out, FileTexts Sources) : Out(Out), Sources(std::move(Sources)) {
    Out.enable_colors(Out.has_colors() && sys::Process::GetEnv("NO_COLOR").value_or("").empty());
  }

  void problem(Severity Level, const Problem &Failure) {
    diagnostic(Level, Failure.Where, Failure.Message);
    for (const Note &Cause : Failure.Notes)
      diagnostic(AsNote, Cause.Where, Cause.Message);
  }

  void finding(const Finding &Site) {
    problem(Site.State == Status::Fixable ? AsWarning : AsRemark,
            {Site.Where, messageOf(Site) + " [" + Site.Rule + "]", Site.Notes});
  }

  void verdict(const Assessment &Row, const Options &Given) {
    const KernelVerdict &Check = Row.Check;
    const bool ListsLaunches = Check.Inferred && !Check.LinesSuffice;
    if (Row.WithheldFor || (Check.Result == Verdict::Same && Check.Notes.empty() && !ListsLaunches))
      return;
    heading(Check.Result == Verdict::Wrong  ? AsError
            : Check.Result == Verdict::Same ? AsRemark
                                            : AsWarning,
            Row.Where, verdictMessage(Row, Given));
    for (const Note &Cause : Check.Notes) {
      heading(AsNote, Cause.Where, Cause.Message);
      // A line of memlift's own rewrite is not the line that the file has there.
      if (!Given.Against.empty())
        quote(Cause.Where);
    }
    if (!ListsLaunches)
      return;
    heading(AsNote, {}, "launches were inferred; to keep or change them, paste these lines into the file:");
    for (const std::string &Launch : Check.Launches)
      Out << "// memlift-launch: " << Launch << '\n';
  }

  void verdict(const LoneVerdict &Check) {
    using enum LoneVerdict::Kind;
    if (Check.Result == Clean && Check.Notes.empty())
      return;
    heading(Check.Result == Faulty  ? AsError
            : Check.Result == Clean ? AsRemark
                                    : AsWarning,
            Check.Where, verdictMessage(Check));
    for (const Note &Cause : Check.Notes)
      diagnostic(AsNote, Cause.Where, Cause.Message);
  }

  void table(ArrayRef<LoneAssessment> Kernels) {
    using enum LoneVerdict::Kind;
    std::vector<std::vector<std::string>> Lines{{"kernel, run alone", "arch", "verdict"}};
    for (const LoneAssessment &Row : Kernels) {
      Lines.push_back({nameAmong(Row, Kernels), Row.Arch.name(), Row.Check.resultName().str()});
      if (Row.Check.Result == Clean)
        Lines.back().back() += launchCount("cpu", Row.Check.Launches.size());
    }
    columns(Lines, [&](size_t Index) {
      const LoneVerdict::Kind Result = Kernels[Index].Check.Result;
      return colourOf(Result == Clean ? Verdict::Same : Result == Faulty ? Verdict::Wrong : Verdict::Unchecked);
    });
  }

  static std::string change(const Wavefronts &Before, const Wavefronts &After) {
    if (!After.Actual)
      return formatv("{0} ({1} in excess) before these accesses moved", Before.Actual, Before.excess());
    return formatv("{0} -> {1} (in excess: {2} -> {3})", Before.Actual, After.Actual, Before.excess(), After.excess());
  }

  static std::string change(const GlobalTraffic &Before, const GlobalTraffic &After) {
    return formatv("{0} -> {1} sectors, {2} -> {3} round trips", Before.Sectors, After.Sectors, Before.RoundTrips,
                   After.RoundTrips);
  }

  template <class Count> void tally(const Assessment &Row, StringRef What, const Tally<Count> &Both) {
    heading(AsRemark, Row.Where,
            formatv("{0} of '{1}', counted on the CPU: {2}", What, Row.Check.Kernel, change(Both.Before, Both.After))
                .str());
    for (const auto &Each : Both.Lines)
      diagnostic(AsNote, Each.Where, change(Each.Before, Each.After));
    heading(AsNote, {}, "the launch was " + Both.Launch);
  }

  void counts(const Assessment &Row) {
    if (Row.Check.Conflicts && !Row.Withheld)
      tally(Row, "shared-memory wavefronts", *Row.Check.Conflicts);
    if (Row.Check.Traffic && !Row.Withheld && !Row.Rules.empty())
      tally(Row, "global-memory traffic", Row.Check.Traffic->Counts);
  }

  void table(ArrayRef<Assessment> Kernels) {
    bool Timed = any_of(Kernels, [](const Assessment &Row) { return Row.Check.Speedup; });
    std::vector<std::vector<std::string>> Lines{
        {"kernel", "rule", "arch", "registers", "shared bytes", "resident blocks"}};
    if (Timed)
      Lines.front().emplace_back("measured speed-up");
    Lines.front().emplace_back("verdict");
    for (const Assessment &Row : Kernels)
      Lines.push_back(cells(Row, Kernels, Timed));
    columns(Lines, [&](size_t Index) { return colourOf(Kernels[Index].Check.Result); });
  }

  void tuned(const Report &Done) {
    for (const tuning::Subject &Kernel : Done.Tuned)
      if (!Kernel.Reason.empty())
        diagnostic(AsWarning, Kernel.Where, "'" + Kernel.Name + "' is not tuned: " + Kernel.Reason);
    columns(tuningTable(Done), [&](size_t Index) {
      return Done.Tuned[Index].Result == tuning::Speed::Faster ? raw_ostream::GREEN : raw_ostream::SAVEDCOLOR;
    });
    if (!Done.TimedOn.empty())
      Out << "Timed on " << printable(Done.TimedOn) << ", in interleaved runs, with L2 flushed before each.\n";
  }

private:
  /// The first line holds the headings. Colour is for the last cell of each of the others.
  void columns(ArrayRef<std::vector<std::string>> Lines, function_ref<raw_ostream::Colors(size_t)> Colour) {
    std::vector<size_t> Widths(Lines.front().size());
    for (const std::vector<std::string> &Line : Lines)
      for (auto [Width, Cell] : zip_equal(Widths, Line))
        Width = std::max(Width, widthOf(Cell));
    Out << '\n';
    for (auto [Index, Line] : enumerate(Lines)) {
      if (!Index)
        Out.changeColor(raw_ostream::SAVEDCOLOR, /*Bold=*/true);
      for (auto [Width, Cell] : zip(Widths, drop_end(Line)))
        (Out << Cell).indent(Width - widthOf(Cell) + 2);
      if (Index)
        Out.changeColor(Colour(Index - 1));
      (Out << Line.back()).resetColor() << '\n';
    }
    Out << '\n';
  }

  static raw_ostream::Colors colourOf(Verdict Result) {
    return Result == Verdict::Same ? raw_ostream::GREEN : Result == Verdict::Wrong ? AsError.Colour : AsWarning.Colour;
  }

  static std::vector<std::string> cells(const Assessment &Row, ArrayRef<Assessment> All, bool Timed) {
    auto Change = [&](function_ref<std::optional<unsigned>(const Footprint &)> Figure) {
      auto Spell = [&](const std::optional<Footprint> &Cost) {
        return Cost && Figure(*Cost) ? utostr(*Figure(*Cost)) : "?";
      };
      return Spell(Row.Before) + " -> " + Spell(Row.After);
    };
    std::vector<std::string> Cells{nameAmong(Row, All),
                                   Row.Rules.empty() ? "-" : join(Row.Rules, ","),
                                   Row.Arch.name(),
                                   Change([](const Footprint &Cost) { return Cost.Used.Registers; }),
                                   Change([](const Footprint &Cost) { return Cost.Used.SharedBytes; }),
                                   Change([](const Footprint &Cost) { return Cost.ResidentBlocks; })};
    if (Timed)
      Cells.push_back(Row.Check.Speedup ? formatv("{0:F2}x", *Row.Check.Speedup).str() : "-");
    Cells.push_back(verdictName(Row.Check.Result).str());
    if (Row.Check.Result == Verdict::Same)
      Cells.back() += launchCount(Row.Check.Device, Row.Check.Launches.size());
    if (Row.Withheld)
      Cells.back() += ", withheld";
    if (Row.WithheldFor)
      Cells.back() += formatv(" for {0} on {1}", Row.WithheldFor->causeName(), Row.WithheldFor->Arch.name());
    return Cells;
  }

  void diagnostic(Severity Level, const Location &Where, StringRef Message) {
    auto [First, Rest] = Message.split('\n');
    heading(Level, Where, First);
    quote(Where);
    if (!Rest.empty()) // What another program said.
      for (StringRef Line : split(Rest, '\n'))
        Out << "  " << printable(Line) << '\n';
  }

  void heading(Severity Level, const Location &Where, StringRef Message) {
    Out.changeColor(raw_ostream::SAVEDCOLOR, /*Bold=*/true) << (Where.File.empty() ? "memlift" : shownPath(Where.File));
    if (Where.Line)
      Out << ':' << Where.Line;
    if (Where.Line && Where.Column)
      Out << ':' << Where.Column;
    (Out << ": ").changeColor(Level.Colour, /*Bold=*/true) << Level.Name << ": ";
    Out.resetColor();
    if (Level.Name != AsNote.Name)
      Out.changeColor(raw_ostream::SAVEDCOLOR, /*Bold=*/true);
    (Out << Message).resetColor() << '\n';
  }

  ArrayRef<StringRef> linesOf(const std::string &File) {
    auto [Source, Unread] = Sources.try_emplace(File);
    if (Unread)
      Source->second = readOrEmpty(File);
    auto [Lines, Unsplit] = SourceLines.try_emplace(File);
    if (Unsplit)
      StringRef(Source->second).split(Lines->second, '\n');
    return Lines->second;
  }

  void quote(const Location &Where) {
    if (!Where.Line)
      return;
    ArrayRef<StringRef> All = linesOf(Where.File);
    StringRef Line = Where.Line <= All.size() ? All[Where.Line - 1].rtrim() : "";
    if (Line.empty() || Line.size() > MaxQuotedLine)
      return;
    Out << formatv("{0,5} | ", Where.Line) << printable(Line) << '\n';
    if (!Where.Column)
      return;
    Out.indent(std::max<size_t>(5, utostr(Where.Line).size())) << " | ";
    Out.indent(widthOf(printable(Line.take_front(Where.Column - 1))));
    (Out.changeColor(raw_ostream::GREEN, /*Bold=*/true) << '^').resetColor() << '\n';
  }

  raw_ostream &Out;
  FileTexts Sources;
  std::map<std::string, SmallVector<StringRef, 0>> SourceLines;
};

} // namespace

void printProblems(const Report &Done) {
  outs().flush();
  Printer Trouble(errs(), Done.Found.Sources);
  for (const Problem &Warning : Done.Trouble.Warnings)
    Trouble.problem(AsWarning, Warning);
  for (const Problem &Failure : Done.Trouble.Errors)
    Trouble.problem(AsError, Failure);
}

void printText(const Report &Done, const Options &Given) {
  raw_ostream &Out = Given.Diff ? errs() : outs();
  if (Done.Patch)
    outs() << *Done.Patch;
  Printer Main(Out, Done.Found.Sources);

  for (const Finding *Site : listedFindings(Done, Given))
    Main.finding(*Site);
  for (const std::string &Sentence : unlistedMessages(Done, Given))
    Main.problem(AsRemark, {{}, Sentence});
  const std::vector<Assessment> Kernels = rankedKernels(Done, Given);
  for (const Assessment &Row : Kernels) {
    Main.verdict(Row, Given);
    Main.counts(Row);
  }
  for (const LoneAssessment &Row : Done.Alone)
    Main.verdict(Row.Check);

  printProblems(Done);

  if (!Kernels.empty())
    Main.table(Kernels);
  if (!Done.Alone.empty())
    Main.table(Done.Alone);
  if (!Done.Tuned.empty())
    Main.tuned(Done);
  for (const std::string &Line : {Done.Summary, leftAloneMessage(Done, Given)})
    if (!Line.empty())
      Out << Line << '\n';
}

} // namespace memlift
