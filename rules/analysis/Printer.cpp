#include "rules/analysis/Printer.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Pattern.h"
#include "rules/analysis/Profile.h"
#include "rules/analysis/Slice.h"
#include "rules/cost/Printer.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

constexpr StringRef Spaces[] = {"local", "shared", "global", "constant", "unknown"};

class Printer {
public:
  Printer(Arithmetic &Values, llvm::raw_ostream &Out) : Values(Values), Model(Values.model()), Out(Out) {}

  void print() {
    for (const Frame &Each : llvm::drop_begin(Model.frames()))
      if (!isLibrarys(&Each))
        Out << "  frame " << *Each.Function << " in " << *Each.Caller->Function
            << (Each.IsSummary ? "; summary\n" : "\n");
    for (const Object &Each : Model.objects()) {
      if (isLibrarys(Each.Owner))
        continue;
      Out << "  " << Spaces[int(Each.Where)] << ' ' << Each.name() << (Each.Restrict ? "; restrict" : "")
          << (Each.Dynamic ? "; dynamic" : "") << (Each.Escaped ? "; escaped" : "");
      list("points to", Each.Contents, std::mem_fn(&Object::name));
      Out << '\n';
    }
    tree(Model.root(), 1);
    // Describing a symbol can add others.
    for (size_t Done = 0; Done < Unnamed.size(); ++Done)
      symbol(Unnamed[Done]);
  }

private:
  bool isLibrarys(const Frame *In) const {
    return In && Model.context().getSourceManager().isInSystemHeader(In->Function->getLocation());
  }

  void list(StringRef Label, const auto &Items, auto Spell) {
    if (!Items.empty())
      Out << "; " << Label << ' ' << llvm::join(llvm::map_to_vector(Items, Spell), ", ");
  }

  std::string lineOf(const Node &Step) const {
    return llvm::utostr(Model.context().getSourceManager().getExpansionLineNumber(Step.location()));
  }

  void lines(StringRef Label, const auto &Nodes) {
    std::set<std::string, decltype([](StringRef One, StringRef Other) { return One.compare_numeric(Other) < 0; })>
        Lines;
    for (const Node *Each : Nodes)
      Lines.insert(lineOf(*Each));
    list(Label, Lines, std::identity());
  }

  std::string nameOf(unsigned Number) {
    const Arithmetic::Symbol &Each = Values.symbol(Number);
    if (const VarDecl *Variable = Each.Argument ? Each.Argument : Each.Address)
      return (Each.Argument ? "" : "&") + Variable->getNameAsString();
    if (!Each.Register.empty())
      return Each.Register;
    Unnamed.insert(Number);
    return "$" + llvm::utostr(llvm::find(Unnamed, Number) - Unnamed.begin());
  }

  std::string text(const Polynomial &Value) {
    std::string Sum;
    for (const auto &[Symbols, Factor] : Value.terms()) {
      auto Factors = llvm::map_to_vector(Symbols, [&](unsigned Number) { return nameOf(Number); });
      if (Factor != 1 || Factors.empty())
        Factors.insert(Factors.begin(), llvm::itostr(Factor));
      Sum += (Sum.empty() ? "" : " + ") + llvm::join(Factors, "*");
    }
    if (Value.overflowed())
      return "?";
    return (Sum.empty() ? "0" : Sum) + (Value.isExact() ? "" : formatv(" mod 2^{0}", Value.knownBits()).str());
  }

  void symbol(unsigned Number) {
    const Arithmetic::Symbol &Each = Values.symbol(Number);
    const Operation Made = operationOf(Values, Number);
    Out << "  " << nameOf(Number);
    list(Made.Operands.size() == 3 ? "?:" : BinaryOperator::getOpcodeStr(Made.Opcode), Made.Operands,
         [&](const Polynomial &Operand) { return text(Operand); });
    if (Each.Origin)
      list("from", Each.Origin->Targets, std::mem_fn(&Object::name));
    Out << (Each.Loop ? "; changes in " + lineOf(*Each.Loop) : "");
    Out << (Each.Start ? "; start " + text(*Each.Start) : "");
    Out << (Each.Step ? "; step " + text(*Each.Step) : "") << '\n';
  }

  void address(const Node &Step) {
    static constexpr StringRef Inputs[] = {"thread",  "block shape", "block x",  "block y", "block z",
                                           "cluster", "grid shape",  "argument", "data"};
    const Polynomial Address = Values.address(Step);
    const Pattern Varies = patternOf(Values, Address, Step.enclosingLoop());
    Out << "; at " << text(Address);
    Out << "; base " << text(Varies.Base);
    list("by thread", Varies.ByThread, [&](const Polynomial &Scale) { return text(Scale); });
    if (Step.enclosingLoop())
      Out << "; by trip " << (Varies.ByTrip ? text(*Varies.ByTrip) : "irregular");
    const auto IsInput = [&](size_t Bit) { return inputsOf(Values, Address) >> Bit & 1; };
    list("made of", llvm::filter_to_vector(llvm::seq(std::size(Inputs)), IsInput),
         [](size_t Bit) { return Inputs[Bit]; });
  }

  void surroundings(const Node &Step) {
    if (Step.What == Node::Write)
      lines("fed by", loadsFeeding(Model, Step));
    lines("decided by", llvm::map_range(decisionsOn(Model, &Step, Model.root()), std::mem_fn(&Decision::Guard)));
    if (Step.What == Node::Write && Step.touches(Space::Shared)) {
      lines("window before", effectsIn(Model, windowBefore(Model, Step)));
      lines("window after", effectsIn(Model, windowAfter(Model, Step)));
      for (const Stretch &Each : sinceLastBarrier(Model, Step))
        lines(Each.Carrier ? "since barrier, round " + lineOf(*Each.Carrier) + ":" : "since barrier",
              effectsIn(Model, Each.Nodes));
    }
    if (const Region Loop{Step.enclosingLoop()}; Loop.Whole) {
      Slice Needed(Model, Loop);
      Needed.add(Step);
      lines("slice", Needed.Members);
      list("live on entry", Needed.LiveOnEntry, std::mem_fn(&Object::name));
    }
  }

  void describe(const Node &Step) {
    static constexpr StringRef Kinds[] = {"sequence", "branch",  "loop",      "switch", "call",  "jump",   "read",
                                          "write",    "barrier", "warp-sync", "fence",  "async", "output", "opaque"};
    Out << lineOf(Step) << ' ' << Kinds[Step.What];
    for (const Object *Target : Step.Targets)
      Out << ' ' << (Step.isMemoryAccess() ? Spaces[int(Target->Where)].str() + ' ' : "") << Target->name();
    if (Step.Callee)
      Out << ' ' << *Step.Callee->Function;
    Out << (Step.Volatile ? "; volatile" : "") << (Step.Atomic ? "; atomic" : "");
    if (Step.Target)
      Out << "; target " << Kinds[Step.Target->What] << ' ' << lineOf(*Step.Target);
    if (llvm::is_contained({Node::Branch, Node::Loop, Node::Switch}, Step.What))
      Out << (isUniform(Model, decisionOf(Step)) ? "; uniform" : "; divergent");
    if (Step.What == Node::Barrier)
      Out << (isReachedTogether(Model, Step, 3) ? "; uniform" : "; divergent");
    if (Step.isMemoryAccess()) {
      if (Step.Place)
        address(Step);
      surroundings(Step);
    } else if (Step.What == Node::Read && Step.Targets.size() == 1) {
      const ReachingWrites Seen = reachingWrites(Model, Step, *Step.Targets.front());
      lines("sees", Seen.Writes);
      lines("carried by", Seen.CarriedBy);
    }
  }

  /// A sequence has a line only as a part of a branch, a loop or a switch. What a library does to its locals has none.
  void tree(const Node &Step, unsigned Depth) {
    static constexpr StringRef Parts[][4] = {{"if", "then", "else"}, {"init", "while", "body", "step"}, {"on", "body"}};
    const bool IsInternal = Step.What == Node::Jump || (Step.isAccess() && !Step.isMemoryAccess());
    if (Step.What != Node::Sequence && !(IsInternal && isLibrarys(Step.In))) {
      Out.indent(2 * Depth++);
      describe(Step);
      Out << '\n';
    }
    const bool HasParts = Step.What >= Node::Branch && Step.What <= Node::Switch;
    for (const auto [Index, Child] : llvm::enumerate(Step.Children)) {
      if (HasParts && (Child->What != Node::Sequence || !Child->Children.empty()))
        Out.indent(2 * Depth) << Parts[Step.What - Node::Branch][Index] << '\n';
      tree(*Child, Depth + HasParts);
    }
  }

  Arithmetic &Values;
  const KernelModel &Model;
  llvm::raw_ostream &Out;
  llvm::SetVector<unsigned> Unnamed;
};

void printLaunch(const ExpectedLaunch &Launch, const FunctionDecl &Kernel, llvm::raw_ostream &Out) {
  Out << "  launch";
  for (const auto &[Label, Shape] : {std::pair("grid", Launch.Grid), {"block", Launch.Block}})
    if (Shape)
      Out << formatv("; {0} {1}x{2}x{3}", Label, Shape->X, Shape->Y, Shape->Z);
  if (Launch.DynamicShared)
    Out << "; dynamic bytes " << Launch.DynamicShared;
  for (const auto &[Given, Formal] : llvm::zip(Launch.Arguments, Kernel.parameters())) {
    if (Given.Value)
      Out << "; " << *Formal << " = " << *Given.Value;
    if (Given.Bytes)
      Out << "; " << *Formal << " has " << *Given.Bytes << " bytes";
  }
  Out << '\n';
}

} // namespace

void printKernel(Kernel &In, llvm::raw_ostream &Out) {
  const KernelModel &Model = In.Model;
  const auto PrintAll = [&] {
    Printer(In.Values, Out).print();
    for (const Workload &Each : *workloadsOf(In))
      printWorkload(Each, Out);
  };
  Out << "kernel ";
  Model.kernel().getNameForDiagnostic(Out, Model.context().getPrintingPolicy(), /*Qualified=*/true);
  Out << '\n';
  for (const ExpectedLaunch &Each : In.Expected)
    printLaunch(Each, Model.kernel(), Out);
  if (Model.unsupported())
    Out << "  not analysed: " << Model.unsupported()->Text << '\n';
  else if (withinBudget(PrintAll))
    Out << "\n  not analysed further: " << overBudget().Text << '\n';
}

} // namespace memlift
