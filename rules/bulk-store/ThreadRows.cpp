#include "rules/bulk-store/ThreadRows.h"

#include "rules/analysis/CountedLoop.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/model/Captures.h"
#include "rules/model/Names.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift::stores {
namespace {

using llvm::formatv;

/// By hand, rows of 128 bytes gained much and rows of 16 lost much. Nothing between them has been timed.
constexpr int64_t ShortestRow = 128;

/// `for (int k = 0; k < Length; ++k) out[first + k] = value;`
struct ThreadRow {
  const Node *Store, *Loop;
  const VarDecl *Counter;
  const Expr *Length;
  int64_t Bytes;
};

/// The address of the row's first element, if each trip stores to the next and no index wraps.
std::optional<Polynomial> startOf(Arithmetic &Values, const Node &Store, const Node &Loop) {
  const Polynomial Start = inTrips(Values, Values.address(Store)) - Values.counter(Loop) * Store.Size;
  return !Start.isExact() || Start.overflowed() || changesIn(Values, Start, Loop) ? std::nullopt : std::optional(Start);
}

std::optional<ThreadRow> match(Kernel &In, const Node &Store) {
  const ASTContext &Context = In.Model.context();
  const Node *Loop = Store.What == Node::Write && !Store.In->Caller ? Store.enclosingLoop() : nullptr;
  if (!Loop || !Store.isMemoryAccess() || !Store.onlyTouches(Space::Global) || !Store.Value ||
      !isa_and_nonnull<ArraySubscriptExpr>(Store.Place) || !Store.Place->getType()->isArithmeticType())
    return std::nullopt;
  const auto *Test = dyn_cast_or_null<BinaryOperator>(Loop->condition().Source);
  const auto Length =
      Test && Test->getOpcode() == BO_LT ? Test->getRHS()->getIntegerConstantExpr(Context) : std::nullopt;
  const int64_t Bytes = Length && Length->getActiveBits() < 32 ? Length->getExtValue() * Store.Size : 0;
  const std::optional<CountedLoop> Header = Bytes >= ShortestRow ? matchCountedLoop(In.Model, *Loop) : std::nullopt;
  if (!Header || Header->Step || !isa<DeclStmt>(Loop->init().Source))
    return std::nullopt;
  const auto *Zero = dyn_cast<IntegerLiteral>(Header->Start->IgnoreImpCasts());
  const auto *Compared = dyn_cast<DeclRefExpr>(Test->getLHS()->IgnoreImpCasts());
  if (!Zero || Zero->getValue() != 0 || !Zero->getLocation().isFileID() || !Compared ||
      Compared->getDecl() != Header->Counter || Context.getTypeSize(Header->Counter->getType()) < 32)
    return std::nullopt;
  const std::optional<Polynomial> Start = startOf(In.Values, Store, *Loop);
  if (!Start || !(coordinatesOf(In.Values, *Start) & MadeOf::ThreadIndex))
    return std::nullopt;
  return ThreadRow{&Store, Loop, Header->Counter, Test->getRHS(), Bytes};
}

uint64_t sharedBytesOf(const Kernel &In, const ThreadRow &Row) {
  return In.Demand.Threads * (Row.Bytes / WideBytes | 1) * WideBytes;
}

std::optional<Reason> checkKernel(const Kernel &In, const ThreadRow &Row) {
  if (const Node *Step = findNode(In.Model, In.Model.root().span(), synchronises))
    return Reason{
        formatv("the kernel has {0}, which may order a thread's row with other threads", describeEffect(*Step)),
        Step->location(), "it is here"};
  if (Row.Bytes % WideBytes)
    return Reason{"its rows are not made of the 16-byte pieces that a bulk copy moves"};
  if (In.HasUnseenShared || !sharedObjectsOf(In.Model).empty())
    return Reason{"a row for each thread would take shared memory, of which the kernel uses some already"};
  if (In.Demand.SharedBytes + sharedBytesOf(In, Row) > SharedMemoryLimit)
    return Reason{
        formatv("rows for {0} threads would pass the 48 KB limit on static shared memory", In.Demand.Threads)};
  if (llvm::any_of(In.Taken, [&](const Node *Step) { return Step->contains(*Row.Loop) || Row.Loop->contains(*Step); }))
    return Reason{"another rewrite has its loop"};
  return std::nullopt;
}

/// Whether a number can stand for the variable wherever the code names it.
bool usesOnlyValue(const Stmt *Code, const VarDecl &Variable) {
  const auto IsVariable = [&](const Stmt *Part) {
    const auto *Name = dyn_cast<DeclRefExpr>(Part);
    return Name && Name->getDecl() == &Variable;
  };
  const auto *Cast = dyn_cast_or_null<ImplicitCastExpr>(Code);
  if (!Code || (Cast && Cast->getCastKind() == CK_LValueToRValue && IsVariable(Cast->getSubExpr()->IgnoreParens())))
    return true;
  return !IsVariable(Code) && !isa<LambdaExpr>(Code) &&
         llvm::all_of(Code->children(), [&](const Stmt *Part) { return usesOnlyValue(Part, Variable); });
}

std::optional<Reason> checkLoop(const KernelModel &Model, const ThreadRow &Row, std::optional<Reason> &Assumption) {
  const Node &Store = *Row.Store, &Loop = *Row.Loop;
  const auto *Assignment = dyn_cast_or_null<BinaryOperator>(Store.Source);
  if (!Assignment || Assignment->getOpcode() != BO_Assign || Store.statementIn(*Store.In)->Source != Assignment ||
      Store.Align < Store.Size)
    return Reason{"the store is not a plain assignment with a statement of its own"};
  if (!runsOnceIn(Model, Store, Loop.body()) || findNode(Model, Loop.span(), [&](const Node &Step) {
        return Step.What == Node::Jump && Step.Target->contains(Loop);
      }))
    return Reason{"a condition or a jump may leave a gap in the row"};
  const auto IsChanged = [&](const Object *Local) {
    const auto IsOutside = [&](const Node *Write) { return !Store.Address.contains(Write->Index); };
    return Local->Decl != Row.Counter && llvm::any_of(writesIn(Model, Loop.span(), *Local), IsOutside);
  };
  const auto Varies = [&](const Node &Read) {
    return Read.isMemoryAccess() || (Read.What == Node::Read && llvm::any_of(Read.Targets, IsChanged));
  };
  if (!isPure(Model, Store.Address) || findNode(Model, Store.Address, Varies) ||
      !usesOnlyValue(Store.Place, *Row.Counter) || llvm::any_of(mentionsIn(Store.Place), [&](const Mention &Use) {
        return Use.Decl != Row.Counter && isDeclaredIn(*Use.Decl, *Loop.Source);
      }))
    return Reason{"the row's place cannot be spelled before the loop; index it by the loop's own counter"};
  if (llvm::any_of(mentionsIn(Row.Length), [&](const Mention &Use) { return Use.Decl == Row.Counter; }))
    return Reason{"the row's length cannot be spelled before the loop, since it names the counter"};
  if (std::optional<Reason> Why = checkLambdaBody(*Loop.Source, *Loop.In->Function))
    return Why;
  for (const Node &Other : Model.nodes(Loop)) {
    if (&Other == &Store || !Other.isMemoryAccess() || !mayAlias(Store, Other))
      continue;
    Reason Why = {"the loop may use the row while it is still in shared memory", Other.location(),
                  "this access may overlap it; if it never does, give each a __restrict__ pointer of its own"};
    if (!aliasOnlyByArguments(Store, Other))
      return Why;
    Assumption = Assumption.value_or(Why);
  }
  return std::nullopt;
}

/// Whether no other access of the kernel, and no other run of the loop, may touch the row.
bool isExclusive(const KernelModel &Model, const ThreadRow &Row) {
  return !Row.Loop->enclosingLoop() && !findNode(Model, Model.root().span(), [&](const Node &Other) {
    return &Other != Row.Store && Other.isMemoryAccess() && mayAlias(*Row.Store, Other);
  });
}

OrReason<EditList> rewrite(Program &Unit, const SourceText &Source, const Kernel &In, const ThreadRow &Row) {
  const Node &Store = *Row.Store, &Loop = *Row.Loop;
  const std::optional<TextRange> Whole = Source.statement(Loop), Place = Source.range(*Store.Place);
  if (!Whole || !Place || !Source.range(*Row.Length) || Source.text(*Whole).contains('\\'))
    return writtenByMacro(Loop.location());
  if (!isa<CompoundStmt>(Loop.Parent->Source) || isInSwitchBody(*Loop.Parent) || !Source.startsLine(*Whole))
    return Reason{"its loop does not start a line within braces, where the rows could be declared"};
  EditList First(Source);
  const bool IsInt = Row.Counter->getType() == In.Model.context().IntTy;
  for (const Mention &Use : mentionsIn(Store.Place)) {
    if (Use.Decl != Row.Counter)
      continue;
    if (!Use.Where.isFileID())
      return writtenByMacro(Use.Where);
    First.replace(Source.extent(Use.Where), IsInt ? "0" : "static_cast<" + spellTypeOf(*Row.Counter) + ">(0)");
  }

  const FunctionDecl &Host = *Store.In->Function;
  const std::string Rows = Unit.freshName("rows", Host, "row " + llvm::Twine(Place->Begin)),
                    Own = Unit.freshName("own_row", Host, "row");
  const std::string Outer = Source.indentation(*Loop.Source).str(), Level = Source.levelOf(Host);
  Snippet Call = formatv("{0}.fill_row(&{1}, [&](auto *{2}) {{", Rows, First.render(*Place).Text, Own).str();
  Call.Sites = {{0,
                 unsigned(Call.Text.size()),
                 {.What = Transfer::BulkCopy,
                  .Effects = WritesGlobal,
                  .Noun = "store",
                  .Manner = " in bulk, which needs a row on a 16-byte boundary",
                  .FirstArch = FirstClusterArch,
                  .Fallback = WritesGlobal}}};
  const StringRef Margin = Source.indentation(*Whole);
  const bool StaysAtEdge = Margin.empty() && Source.text(*Whole).starts_with("#");
  const Snippet Declaration =
      formatv("{0}__shared__ memlift::thread_rows<{1}, {2}, {3}{4}> {5};\n", StringRef(Outer).substr(Margin.size()),
              spellTypeOf(*Store.Place, *Store.In), spellOperand(Source, *Row.Length), In.Demand.Threads,
              isExclusive(In.Model, Row) ? ", true" : "", Rows)
          .str();
  EditList Edits(Source);
  Edits.replace(*Place, Own + "[" + Row.Counter->getName() + "]");
  Edits.indent(*Whole, Level);
  Edits.insertBefore(*Whole, Declaration + Outer + Call + "\n" + Margin + (StaysAtEdge ? "" : Level));
  Edits.insertAfter(*Whole, "\n" + Outer + "});");
  return Edits;
}

} // namespace

bool fillsThreadRow(Kernel &In, const Node &Store) { return match(In, Store).has_value(); }

Proposal proposeThreadRow(Program &Unit, const SourceText &Source, Kernel &In, const Node &Store) {
  const ThreadRow Row = *match(In, Store);
  Proposal Answer = {.In = &In, .Host = Store.In, .Where = Store.location()};
  std::optional<Reason> Why = checkKernel(In, Row);
  Why = Why ? Why : checkLoop(In.Model, Row, Answer.Assumption);
  if (!Answer.take(Why ? *Why : rewrite(Unit, Source, In, Row)))
    return Answer;
  // The fence and the wait rest on all the kernel's accesses.
  Answer.RestsOn = {.Window = In.Model.root().span(),
                    .Changed = {&Store},
                    .Holds = [Row](Arithmetic &Values) { return startOf(Values, *Row.Store, *Row.Loop).has_value(); },
                    .ReachesBack = true,
                    .HandsOver = true};
  Answer.Summary = "each thread's row can be filled in shared memory and stored by one bulk copy";
  // The model does not know that the copy saves sectors.
  Answer.Makes = {.Copies = {{.By = MovedCopy::Bulk, .Store = Store.Index, .Bytes = unsigned(Row.Bytes)}},
                  .AddedShared = sharedBytesOf(In, Row),
                  .Unproven = true};
  Answer.Takes = {Row.Loop, &Store};
  return Answer;
}

} // namespace memlift::stores
