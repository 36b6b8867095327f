#include "rules/edit/OverlapTest.h"

#include "rules/analysis/Lookup.h"
#include "rules/analysis/Paths.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// A single value repeats its parts for each use, so a longer one is declared part by part.
constexpr size_t MostLetters = 20000;

/// Text for a term that has a single value, or nothing if it has a range of them.
std::optional<std::string> spellSingle(const Ranges &Bounds, unsigned Number, bool IsAlone = false) {
  const RangeTerm &Each = Bounds.Terms[Number];
  SmallVector<std::string, 2> Parts;
  for (const unsigned Operand : Each.Operands) {
    const std::optional<std::string> Part = spellSingle(Bounds, Operand, Each.What != RangeTerm::Operator);
    if (!Part || Part->size() > MostLetters)
      return std::nullopt;
    Parts.push_back(*Part);
  }
  const auto Enclosed = [&](const std::string &Text) {
    return llvm::all_of(Text, [](char Letter) { return llvm::isAlnum(Letter) || Letter == '_' || Letter == '.'; })
               ? Text
               : "(" + Text + ")";
  };
  const auto Subscripted = [&]() -> std::optional<std::string> {
    const RangeTerm &Sum = Bounds.Terms[Each.Operands[0]];
    if (Sum.What != RangeTerm::Operator || Sum.Word != "+")
      return std::nullopt;
    return Enclosed(*spellSingle(Bounds, Sum.Operands[0], true)) + "[" + *spellSingle(Bounds, Sum.Operands[1], true) +
           "]";
  };
  const auto Named = [&]() -> std::optional<std::string> {
    const RangeTerm &Address = Bounds.Terms[Each.Operands[0]];
    return Address.What == RangeTerm::Value && Address.Word.starts_with('&') ? Address.Word.substr(1) : Subscripted();
  };
  switch (Each.What) {
  case RangeTerm::Value:
    return Each.Word;
  case RangeTerm::Operator:
    return Parts[0] + " " + Each.Word + " " + Parts[1];
  case RangeTerm::Converted:
    if (Each.Type.empty())
      return std::nullopt;
    [[fallthrough]];
  case RangeTerm::Variable:
    if (!Each.Type.empty() && (Each.Type != "int" || !llvm::all_of(Parts[0], llvm::isDigit) || Parts[0].size() > 9))
      return "(" + Each.Type + ")" + Enclosed(Parts[0]);
    [[fallthrough]];
  case RangeTerm::Enclosed:
    return IsAlone ? Parts[0] : Enclosed(Parts[0]);
  case RangeTerm::Pointee:
    return Named().value_or("*" + Enclosed(Parts[0]));
  case RangeTerm::Member:
    return "&" + (Named() ? *Named() + "." : Enclosed(Parts[0]) + "->") + Each.Word;
  default:
    return std::nullopt;
  }
}

/// Whether the test only adds ranges, and multiplies them by single values.
bool isLinear(const Ranges &Bounds) {
  llvm::SetVector<unsigned> Used;
  for (const auto *Pairs : {&Bounds.Apart, &Bounds.ApartOrSame})
    for (const auto &[Write, Others] : *Pairs) {
      Used.insert(Write);
      Used.insert_range(Others);
    }
  for (const auto &Others : llvm::make_second_range(Bounds.Watched))
    Used.insert_range(Others);
  const auto IsSingle = [&](unsigned Number) { return spellSingle(Bounds, Number).has_value(); };
  for (size_t Next = 0; Next < Used.size(); ++Next) {
    const RangeTerm &Each = Bounds.Terms[Used[Next]];
    if (IsSingle(Used[Next]))
      continue;
    if (llvm::is_contained({RangeTerm::Either, RangeTerm::Minimum, RangeTerm::Maximum}, Each.What) ||
        (Each.What == RangeTerm::Converted && Each.Type.empty()) ||
        (Each.What == RangeTerm::Operator && Each.Word != "+" && Each.Word != "-" &&
         (Each.Word != "*" || llvm::none_of(Each.Operands, IsSingle))))
      return false;
    Used.insert_range(Each.Operands);
  }
  return true;
}

class TestWriter {
public:
  /// A pipeline's test is made of ranges. A thread's loop is short, so its test is made of sweeps where they will do.
  TestWriter(Program &Unit, const Node &Loop, const Ranges &Bounds, StringRef Indentation, bool IsForThread)
      : Unit(Unit), Loop(Loop), Bounds(Bounds), Indentation(Indentation), IsForThread(IsForThread),
        Sweeps(IsForThread && isLinear(Bounds)), Kind(Sweeps ? "sweep" : "range") {}

  /// Separator joins the parts of the condition.
  OverlapTest run(StringRef Separator) {
    SmallVector<std::string> Tests;
    for (const unsigned Entry : Bounds.Entries)
      Tests.push_back(*spellSingle(Bounds, Entry));
    for (const unsigned Factor : Bounds.NonZero)
      Tests.push_back(*spellSingle(Bounds, Factor) + " != 0");
    for (const auto &[Function, Pairs] : {std::pair(IsForThread ? "are_disjoint" : "are_apart", &Bounds.Apart),
                                          std::pair("are_disjoint_or_same", &Bounds.ApartOrSame)})
      for (const auto &[Write, Reads] : *Pairs) {
        SmallVector<unsigned> Pointers = {Write};
        Pointers.append(Reads.begin(), Reads.end());
        Tests.push_back(call(Function, Pointers));
      }
    OverlapTest Made;
    Made.Condition = Tests.empty() ? "true" : llvm::join(Tests, Separator);
    std::map<std::string, std::string> Declared;
    for (const auto &[Access, Others] : Bounds.Watched) {
      const std::string Value = call("bytes_of", Others.getArrayRef());
      const auto [Known, IsNew] = Declared.try_emplace(Value);
      if (IsNew) {
        Known->second =
            Unit.freshName("others", *Loop.In->Function,
                           formatv("{0}/{1}", Loop.Source->getBeginLoc().getRawEncoding(), Declared.size()));
        Lines += formatv("{0}const auto {1} = {2};\n", Indentation, Known->second, Value);
      }
      Made.Watches[Access] = Known->second;
    }
    Made.Lines = Lines;
    return Made;
  }

private:
  std::string call(const llvm::Twine &Function, ArrayRef<unsigned> Arguments) {
    std::string Text = ("memlift::" + Function + "(").str();
    llvm::ListSeparator Comma;
    for (const unsigned Each : Arguments)
      Text += StringRef(Comma).str() + spellAlone(Each);
    return Text + ")";
  }

  std::string declare(unsigned Number) {
    if (const auto Known = Names.find(Number); Known != Names.end())
      return Known->second;
    const RangeTerm &Variable = Bounds.Terms[Number];
    const std::string Value = spellAlone(Variable.Operands.front());
    const std::string Name =
        Unit.freshName(Variable.Word + "_range", *Loop.In->Function,
                       formatv("{0}/{1}", Loop.Source->getBeginLoc().getRawEncoding(), Names.size()));
    Lines += formatv("{0}const {1} {2} = {3};\n", Indentation,
                     Variable.Type.empty() ? "auto" : "memlift::" + Kind + "<" + Variable.Type + ">", Name, Value);
    return Names[Number] = Name;
  }

  std::string spellAlone(unsigned Number) {
    if (const std::optional<std::string> Single = IsForThread ? spellSingle(Bounds, Number, true) : std::nullopt)
      return *Single;
    const RangeTerm &Each = Bounds.Terms[Number];
    return Each.What == RangeTerm::Enclosed ? spellAlone(Each.Operands.front()) : spell(Number);
  }

  std::string spell(unsigned Number) {
    if (const std::optional<std::string> Single = IsForThread ? spellSingle(Bounds, Number) : std::nullopt)
      return *Single;
    const RangeTerm &Each = Bounds.Terms[Number];
    switch (Each.What) {
    case RangeTerm::Value:
      return Each.Word;
    case RangeTerm::ThreadIndex:
      return Sweeps ? "memlift::sweeps_below<unsigned>(0, blockDim." + Each.Word + ", 1)"
                    : "memlift::range_below(blockDim." + Each.Word + ")";
    case RangeTerm::Operator: {
      const std::string Left = spell(Each.Operands[0]);
      return Left + " " + Each.Word + " " + spell(Each.Operands[1]);
    }
    case RangeTerm::Enclosed:
      return "(" + spell(Each.Operands[0]) + ")";
    case RangeTerm::Converted:
      return call(Each.Type.empty() ? "range_of" : Kind + "<" + Each.Type + ">", Each.Operands);
    case RangeTerm::Variable:
      return declare(Number);
    case RangeTerm::Counter: {
      const StringRef Way = llvm::StringSwitch<StringRef>(Each.Word)
                                .Case("<", "below")
                                .Case("<=", "up_to")
                                .Case(">", "above")
                                .Default("down_to");
      return call((Sweeps ? "sweeps_" : "counts_") + Way + "<" + Each.Type + ">", Each.Operands);
    }
    case RangeTerm::Trips:
      return call(Sweeps ? "steps_of" : "trips_of", Each.Operands);
    case RangeTerm::Either:
      return call("either_of", Each.Operands);
    case RangeTerm::Minimum:
      return call("min_of", Each.Operands);
    case RangeTerm::Maximum:
      return call("max_of", Each.Operands);
    case RangeTerm::Span:
      return call("span_of", Each.Operands);
    case RangeTerm::Pointee:
    case RangeTerm::Member:
      return *spellSingle(Bounds, Number);
    }
    llvm_unreachable("a term of no kind");
  }

  Program &Unit;
  const Node &Loop;
  const Ranges &Bounds;
  StringRef Indentation;
  const bool IsForThread, Sweeps;
  const std::string Kind;
  std::string Lines;
  std::map<unsigned, std::string> Names;
};

bool isWritten(const KernelModel &Model, const Object &Memory) {
  return llvm::any_of(accessesOf(Model, Memory), [](const Node *Access) { return Access->What == Node::Write; });
}

/// A compiler may move a restricted pointer's loads across a barrier, and so past another thread's store.
bool isReadBack(const KernelModel &Model, const Object &Memory) {
  return isWritten(Model, Memory) && llvm::any_of(accessesOf(Model, Memory), [](const Node *Access) {
           return Access->What == Node::Read && !Access->Atomic;
         });
}

/// `__restrict__` keeps a pointer's memory apart from all other memory of the kernel, unless neither is written.
bool saysOnly(const KernelModel &Model, const Object &Memory, ArrayRef<Clash> Assumed) {
  return llvm::all_of(objectsOf(Model, nullptr), [&](const Object *Other) {
    const auto IsPair = [&](const Clash &Each) {
      return (Each.Write->touches(Memory) && Each.Read->touches(*Other)) ||
             (Each.Read->touches(Memory) && Each.Write->touches(*Other));
    };
    return Other == &Memory || Other->Restrict || (Other->Where != Space::Global && Other->Where != Space::Unknown) ||
           accessesOf(Model, *Other).empty() || (!isWritten(Model, Memory) && !isWritten(Model, *Other)) ||
           llvm::any_of(Assumed, IsPair);
  });
}

} // namespace

std::string spellOverlapTest(Program &Unit, const Node &Loop, const Ranges &Bounds, StringRef Result,
                             StringRef Indentation) {
  const std::string Head = formatv("{0}const bool {1} = ", Indentation, Result);
  const std::string Margin = Indentation.str() + std::string(Head.size() - Indentation.size(), ' ');
  const OverlapTest Made = TestWriter(Unit, Loop, Bounds, Indentation, false).run(" &&\n" + Margin);
  return Made.Lines + Head + Made.Condition + ";\n";
}

OverlapTest spellOverlapTest(Program &Unit, const Node &Statement, const Ranges &Bounds, StringRef Indentation) {
  return TestWriter(Unit, Statement, Bounds, Indentation, true).run(" && ");
}

std::string spellPointer(const Ranges &Bounds, unsigned Pointer) { return *spellSingle(Bounds, Pointer, true); }

void declareRestrict(const SourceText &Source, const KernelModel &Model, const Node &Loop, ArrayRef<Clash> Assumed,
                     EditList &Edits) {
  const FunctionDecl &Kernel = Model.kernel();
  // Code that memlift does not see may use the pointers too, and some hosts mangle the qualifier into the name.
  const auto IsUnseen = [&](const ParmVarDecl *Parameter) {
    return !Parameter->getType()->isArithmeticType() &&
           hiddenNamesIn(Model.frames().front()).contains(Parameter->getName());
  };
  // A wait anywhere in the kernel may be for another kernel's writes.
  const auto MayWait = [](const Node &Step) {
    return Step.isAccess() && synchronises(Step) && !Step.onlyTouches(Space::Shared) && !isReduction(Step);
  };
  if (Loop.In->Caller || findSync(Model, Model.root().span(), {Node::Opaque, Node::Async, Node::Fence}) ||
      findNode(Model, Model.root().span(), MayWait) || llvm::any_of(Kernel.parameters(), IsUnseen) ||
      writtenFormOf(&Kernel).getPreviousDecl())
    return;
  for (const auto &[Write, Read] : Assumed)
    for (const Object *Memory : llvm::concat<Object *const>(Write->Targets, Read->Targets))
      if (const auto *Parameter = dyn_cast<ParmVarDecl>(Memory->Decl);
          Parameter && !Memory->Restrict && isa<PointerType>(Parameter->getType().getTypePtr()) &&
          Parameter->getOriginalType()->isPointerType() && Parameter->getLocation().isFileID() &&
          !isReadBack(Model, *Memory) && saysOnly(Model, *Memory, Assumed)) {
        const TextRange Name = Source.extent(Parameter->getLocation());
        Edits.replace(Name, "__restrict__ " + Source.text(Name));
      }
}

} // namespace memlift
