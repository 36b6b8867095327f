// Writes runs as memlift::load_run and memlift::blank_run, or under a test as memlift::with_runs.
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/OverlapTest.h"
#include "rules/edit/RunText.h"
#include "rules/streams/RunMoves.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// Indents the lines after the first, but for blank ones and directives in the first column.
std::string indented(StringRef Text, StringRef Level) {
  std::string Result;
  for (const auto &[At, Letter] : llvm::enumerate(Text)) {
    Result += Letter;
    if (Letter == '\n' && At + 1 < Text.size() && !StringRef("#\r\n").contains(Text[At + 1]))
      Result += Level;
  }
  return Result;
}

Snippet marked(const std::string &Text, const SiteProof &Needs) {
  Snippet Site = Text;
  Site.Sites.push_back({0, unsigned(Text.size()), Needs});
  return Site;
}

class RunWriter {
public:
  RunWriter(Planning &Plan, const KernelModel &Model, const Node &First, const RunPolicy &Policy, EditList &Edits)
      : Unit(Plan.Unit), Source(Plan.Source), Model(Model), Policy(Policy), Edits(Edits),
        Level(Source.levelOf(*First.In->Function)), NeedsBraces(!isa<CompoundStmt>(First.Parent->Source)) {}

  std::optional<Reason> write(ArrayRef<RunGroup> Groups) {
    SmallVector<NamedRun> Named;
    for (const RunGroup &Group : Groups)
      for (const Run &Each : Group.Runs) {
        if (!Source.statement(*Each.First) || !Source.statement(*Each.Last))
          return writtenByMacro(Each.First->location());
        const std::string Owner = "run " + std::to_string(Each.lowest().Place->getBeginLoc().getRawEncoding());
        Named.push_back({&Each, Unit.freshName(stemOf(Each) + "_run", *Each.First->In->Function, Owner),
                         *spellFirstElement(Model, Source, Each, Group.NeedsTest ? *Group.First : *Each.First)});
      }
    EditList Inner(Source);
    if (std::optional<Reason> Why = substituteRuns(Model, Source, Named, Inner))
      return Why;

    const TextRange Start = *Source.statement(*Groups.front().First);
    Margin = Source.indentation(*Groups.front().First->Source);
    if (NeedsBraces && !Source.startsLine(Start))
      Margin += Level;
    if (NeedsBraces)
      open(Start);
    ArrayRef<NamedRun> Left = Named;
    for (const RunGroup &Group : Groups) {
      const ArrayRef<NamedRun> Own = Left.take_front(Group.Runs.size());
      Left = Left.drop_front(Own.size());
      if (Group.NeedsTest) {
        putUnderTest(Group, Own, Inner);
        continue;
      }
      for (const NamedRun &Each : Own)
        declare(Each);
    }
    Edits.append(Inner);
    if (NeedsBraces)
      Edits.insertAfter(Start, "\n" + Source.indentation(*Groups.front().First->Parent->Source) + "}");
    return std::nullopt;
  }

private:
  /// The brace goes at the end of the line before, unless that has a comment or a directive.
  void open(TextRange Statement) {
    const StringRef Before = Source.buffer(Statement.File).take_front(Statement.Begin).rtrim();
    const StringRef Line = Before.rsplit('\n').second;
    if (Line.contains("//") || Line.contains('#'))
      Edits.insertBefore(Statement, "{\n" + Margin);
    else
      Edits.replace({Statement.File, unsigned(Before.size()), Statement.Begin}, " {\n" + Margin);
  }

  /// Puts lines before a statement, of which the first has no margin yet and the last no end.
  void insertBefore(TextRange Statement, const Snippet &Lines) {
    if (NeedsBraces)
      Edits.insertBefore(
          Statement,
          Lines + ("\n" + (Source.text(Statement).starts_with("#") ? Source.indentation(Statement).str() : Margin)));
    else
      Edits.insertLinesBefore(Statement, Margin, Snippet(Margin) + Lines + "\n");
  }

  std::string spellCall(StringRef Verb, const NamedRun &Each) const {
    return formatv("memlift::{0}_{1}<{2}{3}>({4})", Verb, Policy.Noun, spellLength(Source, *Each.Elements),
                   Policy.MoreArguments, Each.FirstElement);
  }

  void declare(const NamedRun &Each) {
    const Run &Elements = *Each.Elements;
    const std::string Text = formatv("auto {0} = {1};", Each.Name, spellCall(Elements.Loads ? "load" : "blank", Each));
    insertBefore(*Source.statement(*Elements.First), Elements.Loads ? marked(Text, Policy.Load) : Text);
    if (!Elements.Stores)
      return;
    const Snippet Store = marked(Each.Name + ".write_back();", Policy.Store);
    if (NeedsBraces)
      Edits.insertAfter(*Source.statement(*Elements.Last), Snippet("\n" + Margin) + Store);
    else
      Edits.insertStatementAfter(*Source.statement(*Elements.Last), Margin, Store);
  }

  void putUnderTest(const RunGroup &Group, ArrayRef<NamedRun> Runs, EditList &Inner) {
    const TextRange Whole = Source.statement(*Group.First)->through(*Source.statement(*Group.Last));
    const OverlapTest Test = spellOverlapTest(Unit, *Group.First, Group.Test, Margin);
    if (!Test.Lines.empty())
      insertBefore(Whole, StringRef(Test.Lines).trim());
    SmallVector<std::string> Conditions, Arguments, Parameters;
    for (const NamedRun &Each : Runs) {
      const Run &Elements = *Each.Elements;
      for (const auto &Guard : Elements.Guards)
        if (const std::string Text = *spellGuard(Model, Source, Elements, Guard); !llvm::is_contained(Conditions, Text))
          Conditions.push_back(Text);
      Arguments.push_back(spellCall(!Elements.Stores ? "read" : Elements.Loads ? "updated" : "written", Each));
      Parameters.push_back("auto " + Each.Name);
    }
    if (Conditions.empty() || Test.Condition != "true")
      Conditions.push_back(Test.Condition);
    Arguments.insert(Arguments.begin(), llvm::join(Conditions, " &&\n" + Margin + Level + Level));
    const std::string Body = indented(Inner.render(Whole).Text, Level), Continued = ",\n" + Margin + Level + Level;
    const bool KeepsColumn = Body.starts_with("#") && Source.indentation(Whole).empty();
    Inner.erase(Whole);
    // A pragma in the first column has no margin before it.
    const std::string Lead = KeepsColumn && !NeedsBraces ? Margin : "";
    Edits.replace(Whole, marked(formatv("{0}memlift::with_{7}s({1}{2}[&]({3}) {{\n{4}{5}\n{6}});", Lead,
                                        llvm::join(Arguments, Continued), Continued, llvm::join(Parameters, ", "),
                                        KeepsColumn ? "" : Margin + Level, Body, Margin, Policy.Noun),
                                Runs.front().Elements->Loads ? Policy.Load : Policy.Store));
  }

  Program &Unit;
  const SourceText &Source;
  const KernelModel &Model;
  const RunPolicy &Policy;
  EditList &Edits;
  const std::string Level;
  const bool NeedsBraces; ///< The one statement is an arm or a loop's body.
  std::string Margin;
};

} // namespace

std::optional<Reason> writeRuns(Planning &Plan, const KernelModel &Model, ArrayRef<RunGroup> Groups,
                                const RunPolicy &Policy, EditList &Edits) {
  return RunWriter(Plan, Model, *Groups.front().First, Policy, Edits).write(Groups);
}

} // namespace memlift
