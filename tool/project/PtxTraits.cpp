// In: a file's PTX. Out: what its kernels need of a launch, apart from the figures that ptxas reports.
#include "tool/project/Resources.h"

#include "tool/verify/cpu/Syntax.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace memlift {
namespace {

using cpu::Statement;
using cpu::Term;

/// What the driver supplies. None of it waits for a block, or limits a kernel's registers.
constexpr StringLiteral SystemCalls[] = {"vprintf", "__assertfail", "malloc", "free"};

bool names(const Term &Operand, function_ref<bool(StringRef)> IsWanted) {
  return (!Operand.Symbol.empty() && IsWanted(Operand.Symbol)) ||
         any_of(Operand.Items, [&](const Term &Item) { return names(Item, IsWanted); });
}

bool has(const Statement &Step, std::initializer_list<StringRef> Qualifiers) {
  return any_of(drop_begin(Step.Words),
                [&](StringRef Word) { return is_contained(Qualifiers, Word.split("::").first); });
}

bool writes(const Statement &Step, StringRef Register) {
  return !Step.Operands.empty() && Step.Operands.front().Form != Term::Address &&
         names(Step.Operands.front(), [&](StringRef Name) { return Name == Register; });
}

/// One routine's own statements.
class RoutineCode {
public:
  explicit RoutineCode(const cpu::Routine &Code) {
    std::vector<cpu::Location> Places(1);
    Parsed = cpu::parseBody(Code, Places);
    for (const auto &[At, Step] : enumerate(Parsed.Statements))
      if (Step.Words.front() == "bra" && !Step.Operands.empty())
        if (const std::optional<size_t> To = labelOf(Step); To && *To <= At)
          Loops.emplace_back(*To, At + 1);
  }

  ArrayRef<Statement> statements() const { return Parsed.Statements; }

  /// The shortest stretch round the statement that a branch goes back over. Empty if it is in no loop.
  ArrayRef<Statement> loopAround(size_t At) const {
    ArrayRef<Statement> Shortest;
    for (const auto &[Begin, End] : Loops)
      if (Begin <= At && At < End && (Shortest.empty() || End - Begin < Shortest.size()))
        Shortest = statements().slice(Begin, End - Begin);
    return Shortest;
  }

  /// Whether the statement could show a thread that another block has got somewhere, if it ran again and again.
  bool canPoll(size_t At) const {
    const Statement &Step = Parsed.Statements[At];
    if (!is_contained({"ld", "atom"}, Step.Words.front()) || has(Step, {"shared", "local", "param", "const", "nc"}) ||
        Step.Operands.size() < 2)
      return false;
    const ArrayRef<Statement> Loop = loopAround(At);
    const auto Varies = [&](const Term &Operand) {
      return any_of(Loop, [&](const Statement &Other) { return writes(Other, Operand.Symbol); });
    };
    if (Step.Words.front() == "atom")
      return isPollingAtomic(Step, Varies);
    if (has(Step, {"volatile", "relaxed", "acquire", "mmio", "cv"}))
      return true;
    // A compiler leaves any other load of one address in its loop only if it is told to, as by a fence.
    const auto Forces = [](const Statement &Other) {
      return is_contained({"membar", "fence", "nanosleep"}, Other.Words.front());
    };
    return !Loop.empty() && (has(Step, {"cg"}) || any_of(Loop, Forces)) && !Varies(Step.Operands[1]);
  }

private:
  std::optional<size_t> labelOf(const Statement &Branch) const {
    for (uint32_t Scope = Branch.Scope;; Scope = Parsed.Parents[Scope]) {
      if (const auto Found = Parsed.Labels.find({Scope, Branch.Operands.front().Symbol}); Found != Parsed.Labels.end())
        return Found->second;
      if (!Scope)
        return std::nullopt;
    }
  }

  /// An update that is tried again until it succeeds, or one that takes a ticket, waits for nobody.
  bool isPollingAtomic(const Statement &Step, function_ref<bool(const Term &)> Varies) const {
    const StringRef Result = Step.Operands.front().Symbol;
    const auto Reads = [&](const Statement &Other) {
      return !Other.Operands.empty() && any_of(drop_begin(Other.Operands), [&](const Term &Operand) {
        return names(Operand, [&](StringRef Name) { return Name == Result; });
      });
    };
    if (Step.Operands.size() < 3 || none_of(Parsed.Statements, Reads))
      return false;
    const Term &Value = Step.Operands[2];
    if (has(Step, {"cas"}))
      return Value.Form != Term::Name || !Varies(Value) || Value.Symbol == Step.Operands.back().Symbol;
    if (has(Step, {"add", "inc", "dec"}))
      return Value.Form != Term::Name && !Value.Value;
    return has(Step, {"exch"}) || Value.Form != Term::Name || !Varies(Value);
  }

  cpu::Body Parsed;
  std::vector<std::pair<size_t, size_t>> Loops;
};

struct Traits {
  bool UsesDynamicShared = false, CallsUnseen = false;
  bool CanPoll = false; ///< It would wait, if it were called in a loop.
  bool Waits = false;
};

class Reader {
public:
  explicit Reader(const cpu::PtxFile &File) : File(File) {}

  /// A routine that calls itself finds what is known of it so far.
  Traits of(const cpu::Routine &Code) {
    if (const auto [Entry, New] = Known.try_emplace(Code.Name); !New)
      return Entry->second;
    Traits Own;
    const RoutineCode Text(Code);
    for (const auto &[At, Step] : enumerate(Text.statements())) {
      const Traits Callee = Step.Words.front() == "call" ? calledBy(Step) : Traits{.CanPoll = Text.canPoll(At)};
      Own.UsesDynamicShared |= Callee.UsesDynamicShared;
      Own.CallsUnseen |= Callee.CallsUnseen;
      Own.CanPoll |= Callee.CanPoll;
      Own.Waits |= Callee.Waits || (Callee.CanPoll && !Text.loopAround(At).empty());
      for (const Term &Operand : Step.Operands) {
        Own.UsesDynamicShared |= names(Operand, [&](StringRef Name) { return isDynamicShared(Name); });
        // Cooperative groups find the grid's barrier through these two.
        Own.Waits |= Operand.Symbol == "%envreg1" || Operand.Symbol == "%envreg2";
      }
    }
    return Known[Code.Name] = Own;
  }

private:
  bool isDynamicShared(StringRef Name) const {
    const auto Found = File.Variables.find(Name);
    return Found != File.Variables.end() && Found->second.Where == cpu::Space::Shared && Found->second.External;
  }

  Traits calledBy(const Statement &Call) {
    const auto Target = find_if(Call.Operands, [](const Term &Operand) { return Operand.Form == Term::Name; });
    const StringRef Name = Target == Call.Operands.end() ? "" : Target->Symbol;
    if (is_contained(SystemCalls, Name))
      return {};
    if (const auto Found = File.RoutineByName.find(Name);
        Found != File.RoutineByName.end() && File.Routines[Found->second].Text)
      return of(File.Routines[Found->second]);
    return {.UsesDynamicShared = true, .CallsUnseen = true, .Waits = true};
  }

  const cpu::PtxFile &File;
  StringMap<Traits> Known;
};

} // namespace

Error addPtxTraits(std::string Ptx, std::map<std::string, Resources> &Functions) {
  cpu::blankComments(Ptx);
  Expected<cpu::PtxFile> File = cpu::parseFile(Ptx);
  if (!File)
    return File.takeError();
  Reader Routines(*File);
  for (const cpu::Routine &Code : File->Routines) {
    if (!Code.IsKernel || !Code.Text)
      continue;
    const Traits Found = Routines.of(Code);
    Resources &Into = Functions[demangle(Code.Name)];
    Into.Symbol = Code.Name;
    if (const std::optional<Dim3> Bounds = Code.RequiredBlock ? Code.RequiredBlock : Code.MaxBlock)
      Into.MaxThreads = Bounds->volume();
    Into.UsesDynamicShared = Found.UsesDynamicShared;
    Into.CallsUnseen = Found.CallsUnseen;
    Into.WaitsForGrid = Found.Waits;
  }
  return Error::success();
}

} // namespace memlift
