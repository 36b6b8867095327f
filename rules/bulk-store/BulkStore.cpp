// memlift-bulk-store: where the block stores or scatters the contiguous rows of a tile, one thread sends each row with
// cp.async.bulk. Values that are converted on their way go through a staging tile. ThreadRows.h has the rows
// that a thread fills alone.
#include "rules/analysis/Definitions.h"
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Slice.h"
#include "rules/bulk-store/Site.h"
#include "rules/bulk-store/ThreadRows.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/model/Names.h"
#include "rules/plan/Planning.h"
#include "rules/tiles/Moves.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::stores {
namespace {

using llvm::formatv;

struct Rewritable {
  Site Found;
  Schedule Planned;
  std::optional<std::string> Test; ///< Without which a row goes element by element. None if rows are assumed apart.
  uint64_t StagingBytes = 0;
  uint64_t PaddedColumns = 0; ///< The length of the staging tile's rows, if they have to be padded to 16 bytes.
};

/// The reads of shared memory that the stored value is made of, unless a loop has accumulated them.
SmallVector<const Node *> tileReadsOf(const KernelModel &Model, const Node &Store) {
  if (Store.What != Node::Write || Store.Atomic || !Store.isMemoryAccess() || !isGlobal(Model, Store))
    return {};
  SmallVector<const Node *> Reads = loadsFeeding(Model, Store);
  llvm::erase_if(Reads, [&](const Node *Read) {
    return !Read->onlyTouches(Space::Shared) || Read->enclosingLoop() != Store.enclosingLoop();
  });
  return Reads;
}

/// The length of the tile's innermost arrays, if it has several and each row lies in one. Otherwise 0.
Polynomial columnsOf(Arithmetic &Values, const Site &Found) {
  const auto *Element = dyn_cast<ArraySubscriptExpr>(Found.Load->Place->IgnoreParenImpCasts());
  const auto *Line = Element ? dyn_cast<ArraySubscriptExpr>(Element->getBase()->IgnoreParenImpCasts()) : nullptr;
  const Expr *Base = Line;
  while (const auto *Outer = dyn_cast_or_null<ArraySubscriptExpr>(Base))
    Base = Outer->getBase()->IgnoreParenImpCasts();
  // Through a pointer, the arrays need not be the tile's own.
  if (!Line || !Line->getType()->isConstantArrayType() || !isa<DeclRefExpr>(Base) ||
      cast<DeclRefExpr>(Base)->getDecl() != Found.tile().Decl || Found.Moved.Length.empty() ||
      Values.evaluate(*Element->getIdx(), Found.host(), *Found.Load) !=
          Values.evaluate(*Found.Moved.Index, Found.host(), *Found.Store))
    return 0;
  return Values.lengthOf(*Line, Found.host());
}

/// Whether the store can name the element that was read, and the tile that it is in.
bool canNameElement(const KernelModel &Model, const SourceText &Source, const Site &Found) {
  const Node &Load = *Found.Load, &Reader = *Load.statementIn(Found.host());
  const ValueDecl &Tile = *Found.tile().Decl;
  const Node *Declaration = declarationOf(Model, Tile, *Load.In);
  const ASTContext &Context = Model.context();
  if (!Declaration || Declaration->Index >= Found.Moved.Statement->Index || !Declaration->Parent->contains(Load) ||
      !hasUniqueName(Tile, *Load.In) ||
      !Context.hasSameUnqualifiedType(Context.getBaseElementType(Tile.getType()), Load.Place->getType()) ||
      isa<MemberExpr>(Load.Place->IgnoreParenImpCasts()) || !Source.range(*Load.Place) ||
      !runsOnceIn(Model, Load, Reader) || !Reader.Parent->contains(*Found.Store) || Load.Index > Found.Store->Index ||
      !isPure(Model, Load.Address) || (&Reader != Found.Statement && !effectsIn(Model, {Load.Address}).empty()))
    return false;
  const SmallVector<Mention> Names = mentionsIn(Load.Place);
  return !findNode(Model, {Load.End, Found.Store->Index}, [&](const Node &Write) {
    return Write.What == Node::Write && llvm::any_of(Write.Targets, [&](const Object *Local) {
             return Local->Decl && (Local->Owner == Load.In || !Local->Owner) &&
                    llvm::any_of(Names, [&](const Mention &Use) {
                      return Use.Decl->getDeclName() == Local->Decl->getDeclName();
                    });
           });
  });
}

std::optional<Reason> checkStatement(const Planning &Plan, const Kernel &In, const Node &Store) {
  const Node &Statement = *Store.statementIn(*Store.In);
  const auto *Whole = dyn_cast<Expr>(Statement.Source);
  if (Store.In->Caller && !Plan.Source.isUserCode(Store.In->Function->getLocation()))
    return Reason{
        "the store is made inside a library's function or operator; if that converts, write the conversion out"};
  if (!Store.Place || !Store.Value || !Whole || Whole->IgnoreImplicit() != Store.Source ||
      !Plan.Source.isUserCode(Plan.Source.location(Plan.Source.extent(Whole->getSourceRange()))))
    return Reason{"the store is not a plain assignment with a statement of its own"};
  if (!Plan.Source.statement(Statement) || !Plan.Source.range(*Store.Place) || !Plan.Source.range(*Store.Value) ||
      !cast<Expr>(Store.Source)->getExprLoc().isFileID())
    return writtenByMacro(Store.location());
  const ASTContext &Context = In.Model.context();
  if (Store.Volatile || isa<MemberExpr>(Store.Place->IgnoreParenImpCasts()) ||
      Store.Align < Context.getTypeAlignInChars(Store.Place->getType().getCanonicalType()).getQuantity())
    return Reason{"the store is volatile, or is to a member or a packed element"};
  if (!isPure(In.Model, {Statement.Index, Store.Index}))
    return Reason{"the statement has other side effects"};
  if (Store.In->Function->isConstexprSpecified())
    return Reason{"it is in a constexpr function, which cannot hold assembly"};
  for (const Node *Outer = Statement.Parent; Outer; Outer = Outer->Parent) {
    if (In.Taken.contains(Outer))
      return Reason{"another rule rewrites the loop round it"};
    if (Outer->In == Store.In && Outer->What != Node::Call &&
        (Outer->What == Node::Switch || isa_and_nonnull<Expr, DeclStmt>(Outer->Source)))
      return Reason{"it is inside a switch or an expression, which has no place for the wait"};
  }
  return std::nullopt;
}

/// Whether the element is the first of a group that is packed into one.
bool startsGroup(Arithmetic &Values, const Site &Found) {
  const Polynomial Element = Values.address(*Found.Load);
  return llvm::all_of(Element.terms(), [&](const auto &Term) {
    return Term.second % (Found.Load->Size * Found.Packed) == 0 ||
           (Term.first.size() == 1 && Values.symbol(Term.first[0]).Address);
  });
}

OrReason<Row> rowOf(Arithmetic &Values, const SourceText &Source, const Site &Found) {
  const Node &Store = *Found.Store, &Load = *Found.Load;
  const RowSide Sides[] = {{Values.address(Store), Store.Size}, {Values.address(Load), Load.Size * Found.Packed}};
  return findRow(Values, Source, Store, Found.Statement->contains(Load) ? Load.Place : nullptr, Sides);
}

OrReason<Site> match(const Planning &Plan, Kernel &In, const Node &Store) {
  const KernelModel &Model = In.Model;
  if (const std::optional<Reason> Why = checkStatement(Plan, In, Store))
    return *Why;
  const Node *Call = &Store;
  while (Call->Callee != Store.In)
    Call = Call->Parent;
  std::optional<Reason> Why;
  for (const Node *Load : tileReadsOf(Model, Store)) {
    if (!Load->Place || Load->In != Store.In || Load->Targets.size() != 1 || synchronises(*Load))
      continue;
    Site Found = {.Store = &Store, .Statement = Store.statementIn(*Store.In), .Call = Call, .Load = Load};
    Found.Staged = !Model.context().hasSameUnqualifiedType(Load->Place->getType(), Store.Place->getType());
    if (!Found.Staged && Load->Place->IgnoreParenImpCasts() != Store.Value->IgnoreUnlessSpelledInSource())
      continue;
    for (Found.Packed = 1; Store.Size % Found.Packed == 0; Found.Packed *= 2) {
      if (Found.Packed > 1 && !(Found.Staged && startsGroup(In.Values, Found)))
        break;
      OrReason<Row> Moved = rowOf(In.Values, Plan.Source, Found);
      if (Moved) {
        Found.Moved = *Moved;
        return Found;
      }
      Why = Why ? Why : Moved.reason();
    }
  }
  return Why.value_or(Reason{"the value is neither an element of one tile nor a conversion of one to another type"});
}

std::optional<Reason> planStaging(const Planning &Plan, Kernel &In, Rewritable &Result) {
  const Site &Found = Result.Found;
  const Node &Unit = *Result.Planned.Unit;
  const auto *Array = In.Model.context().getAsConstantArrayType(Found.tile().Decl->getType());
  if (Found.tile().Dynamic || !Array)
    return Reason{"the tile's size is not known, so neither is that of a staging tile"};
  if (!canNameElement(In.Model, Plan.Source, Found))
    return Reason{"staging needs the value to come, unconditionally, from an element of a tile that is declared "
                  "before, in this function"};
  if (!hasOneDestination(In.Values, Found, Unit))
    return Reason{"an element of the tile may go to several places, so a staging tile of its shape would not do"};
  const uint64_t Elements = In.Model.context().getConstantArrayElementCount(Array);
  const uint64_t Size = Found.Store->Size / Found.Packed;
  const uint64_t Columns = Found.Packed == 1 ? *columnsOf(In.Values, Found).constant() : 0;
  Result.PaddedColumns = Columns * Size % WideBytes ? Columns : 0;
  const uint64_t Line = Result.PaddedColumns ? Columns : Elements;
  Result.StagingBytes = Elements / Line * llvm::alignTo(Line * Size, WideBytes);
  if (In.Demand.SharedBytes + Result.StagingBytes + WideBytes > SharedMemoryLimit)
    return Reason{
        formatv("a staging tile of {0} bytes would pass the 48 KB limit on static shared memory", Result.StagingBytes)};
  if (In.HasUnseenShared && !Result.Planned.Assumption)
    Result.Planned.Assumption = Reason{formatv(
        "the launch's dynamic shared memory may leave no room for a staging tile of {0} bytes", Result.StagingBytes)};
  return std::nullopt;
}

OrReason<Rewritable> legal(const Planning &Plan, Kernel &In, const Site &Found) {
  const unsigned Size = Found.Store->Size;
  if (Found.Moved.MaxElements && *Found.Moved.MaxElements * Size < WideBytes)
    return Reason{"its rows are shorter than the 16 bytes that a bulk copy moves at least"};
  if (!Found.Staged && *columnsOf(In.Values, Found).constant() * Size % WideBytes)
    return Reason{"the tile's rows do not start at multiples of 16 bytes; pad them to that"};
  const auto Mirrors = [&](const Object &Remote) { return Remote.Mirrors == &Found.tile(); };
  if (!Found.Staged && (Found.tile().Escaped || llvm::any_of(In.Model.objects(), Mirrors)))
    return Reason{"the tile's address goes where memlift cannot follow, so not all its writers can be made to fence"};
  OrReason<Schedule> Planned = schedule(In, Plan.Source, Found);
  if (!Planned)
    return Planned.reason();

  Rewritable Result = {Found, *Planned};
  if (const std::optional<Reason> Why = Found.Staged ? planStaging(Plan, In, Result) : std::nullopt)
    return *Why;
  Result.Test = testRowsApart(In.Values, Plan.Source, Found, *Planned->Unit);
  if (!Result.Test) {
    std::optional<Reason> &Assumption = Result.Planned.Assumption;
    Assumption = Reason{(Assumption ? Assumption->Text + ", or " : "") +
                            "a thread may store two rows to one place, where bulk stores land in either order",
                        Planned->Unit->location(), "the rows of this loop have to be apart"};
  }
  return Result;
}

bool holdsFor(Arithmetic &Values, const SourceText &Source, const Rewritable &Planned) {
  Site Found = Planned.Found;
  const OrReason<Row> Moved = rowOf(Values, Source, Found);
  if (!Moved || !Moved->isSameAs(Found.Moved) || (Found.Packed > 1 && !startsGroup(Values, Found)))
    return false;
  Found.Moved = *Moved;
  const Node &Unit = *Planned.Planned.Unit;
  if (Planned.Test && testRowsApart(Values, Source, Found, Unit) != Planned.Test)
    return false;
  return !Found.Staged || (hasOneDestination(Values, Found, Unit) &&
                           (!Planned.PaddedColumns || columnsOf(Values, Found) == int64_t(Planned.PaddedColumns)));
}

class Writer {
public:
  Writer(Planning &Plan, const Kernel &In, const Rewritable &Site)
      : Plan(Plan), Source(Plan.Source), In(In), Site(Site), Found(Site.Found), Host(*Found.host().Function),
        Edits(Source), Bulk(name("outgoing")) {}

  OrReason<EditList> run() {
    const Node *Body = Found.Call->Children[positionIn(*Found.Call, Found.Store->Index)];
    const Node &Top = *Body->Children.front();
    if (!Source.start(Top) || !Body->Source->getEndLoc().isFileID() || !Source.statement(*Site.Planned.Unit))
      return writtenByMacro(Top.location());
    Edits.insertStatementBefore(*Source.start(Top), Source.indentation(*Top.Source),
                                "memlift::bulk_stores " + Bulk + ";");
    for (const auto &[Statement, Steps] : Site.Planned.Before)
      if (!writePrelude(*Statement, Steps, Statement == Body))
        return writtenByMacro(Statement->location());
    writeStore();
    if (Found.Staged)
      writePasses();
    else if (const auto *Tile = cast<VarDecl>(Found.tile().Decl);
             !Tile->hasExternalStorage() && isUnaligned(*Tile) && Tile->getLocation().isFileID())
      alignTile(Source, *Tile, WideBytes, Edits);
    return Edits;
  }

private:
  std::string name(StringRef Stem) const {
    return Plan.Unit.freshName(Stem, Host, "store " + llvm::Twine(Source.start(*Found.Statement)->Begin));
  }

  SmallVector<std::string> callsOf(const Prelude &Steps) const {
    SmallVector<std::string> Calls;
    if (Steps.Wait)
      Calls.push_back(Bulk + (Steps.Wait == Prelude::TileRead ? ".wait_read();" : ".wait();"));
    // Another finding's wait may be put in the same place, on either side of this text.
    if (Steps.Fence && llvm::any_of(In.Taken, [](const Node *Step) { return Step->touches(Space::Shared); }))
      Calls.push_back("memlift::wait_copies();");
    if (Steps.Fence)
      Calls.push_back(Bulk + (Site.Planned.FencesGlobal ? ".fence_all();" : ".fence();"));
    if (Steps.Barrier)
      Calls.push_back(Bulk + ".sync();");
    return Calls;
  }

  bool writePrelude(const Node &Statement, const Prelude &Steps, bool AtEnd) {
    if (!AtEnd && !isInBlock(Statement)) {
      const std::optional<TextRange> Range = Source.statement(Statement);
      // One edit, since two findings that each inserted a closing brace would get only one between them.
      if (Range)
        Edits.replace(*Range, "{ " + llvm::join(callsOf(Steps), " ") + " " + Source.text(*Range) + " }");
      return Range.has_value();
    }
    const std::optional<TextRange> Place =
        AtEnd ? Source.extent(Statement.Source->getEndLoc()) : Source.start(Statement);
    const StringRef Indentation = Source.indentation(*(AtEnd ? Statement.Children.back() : &Statement)->Source);
    if (Place)
      Edits.insertStatementBefore(
          *Place, Indentation,
          llvm::join(callsOf(Steps), Source.startsLine(*Place) ? ("\n" + Indentation).str() : " "));
    return Place.has_value();
  }

  void writeStore() {
    const TextRange Place = *Source.range(*Found.Store->Place), Value = *Source.range(*Found.Store->Value);
    const TextRange Operator = Source.extent(cast<Expr>(Found.Store->Source)->getExprLoc());
    const bool Leaves = Found.Moved.Loop;
    std::string Head = (Leaves ? "if (" : "") + Bulk + (Found.Staged ? ".stage(" + name("pass") + ", " : ".store(") +
                       Found.Moved.spell(Source) + (Site.Test.value_or("").empty() ? "" : ".when(" + *Site.Test + ")") +
                       ", ";
    Head += (Source.text(Place) + "," + Source.text(Place.upTo(Operator)).rtrim(" \t")).str();
    if (Found.Staged)
      Head += formatv(" {0}.slot({1}, {2}),", name("staged"), Found.tile().Decl->getName(),
                      textOf(Source, *Found.Load->Place));
    if (Operator.End == Value.Begin)
      Head += " ";
    Edits.replace(Place.through(Operator), Head);
    Edits.insertAfter(Value, Leaves ? ")) break" : ")");
    if (const TextRange Unit = *Source.statement(*Site.Planned.Unit); Found.Staged && Source.startsLine(Unit))
      Edits.indent(Unit, Source.levelOf(Host));
    Edits.markSite(Place.through(Value), {.What = Transfer::BulkCopy,
                                          .Effects = WritesGlobal,
                                          .Noun = "store",
                                          .Manner = " in bulk, which needs rows of whole, aligned 16-byte pieces",
                                          .FirstArch = FirstClusterArch,
                                          .Fallback = WritesGlobal});
  }

  /// Runs the unit twice: once to convert, and once to send.
  void writePasses() {
    const Node &Unit = *Site.Planned.Unit;
    const TextRange Range = *Source.statement(Unit);
    const std::string Outer = Source.indentation(*Unit.Source).str(), Level = Source.levelOf(Host);
    const std::string Inner = Outer + Level;
    const std::string Bytes = "sizeof(" + spellTypeOf(*Found.Store->Place, Found.host()) + ")" +
                              (Found.Packed > 1 ? " / " + std::to_string(Found.Packed) : "");
    const std::string Lines =
        formatv("{0}__shared__ memlift::staging<decltype({2}), {3}{4}> {5};\n"
                "#pragma unroll\n"
                "{0}for (int {6} = 0; {6} < memlift::staging_passes; ++{6}) {{\n"
                "{1}if ({6} == 1) {{\n{1}{7}{8}\n{1}}\n",
                Outer, Inner, Found.tile().Decl->getName(), Bytes,
                Site.PaddedColumns ? ", " + std::to_string(Site.PaddedColumns) : "", name("staged"), name("pass"),
                Level, llvm::join(callsOf({.Fence = true, .Barrier = true}), "\n" + Inner + Level));
    // Not at the start of the line, where other findings insert what has to come before all this.
    Edits.insertBefore(Range, (Source.startsLine(Range) ? StringRef(Lines).ltrim().str() : "\n" + Lines) + Inner);
    Edits.insertAfter(Range, "\n" + Outer + "}");
  }

  Planning &Plan;
  const SourceText &Source;
  const Kernel &In;
  const Rewritable &Site;
  const stores::Site &Found;
  const FunctionDecl &Host;
  EditList Edits;
  const std::string Bulk;
};

Proposal propose(Planning &Plan, const Occurrence &Each) {
  Kernel &In = *Each.In;
  const Node &Store = *Each.At;
  Proposal Answer = {.In = &In, .Host = Store.In, .Where = Store.location()};
  if (const std::optional<Reason> Obstacle = Plan.obstacleIn(In)) {
    Answer.Why = *Obstacle;
    return Answer;
  }
  if (tileReadsOf(In.Model, Store).empty())
    return proposeThreadRow(Plan.Unit, Plan.Source, In, Store);
  const OrReason<Site> Found = match(Plan, In, Store);
  const OrReason<Rewritable> Legal = Found ? legal(Plan, In, *Found) : Found.reason();
  if (!Answer.take(Legal ? Writer(Plan, In, *Legal).run() : Legal.reason()))
    return Answer;
  // The copies are in flight until the waits, which may be anywhere in the function.
  Answer.RestsOn = {.Window = Found->Call->span(),
                    .Changed = {Found->Load, &Store},
                    .Holds = [&Source = Plan.Source,
                              Planned = *Legal](Arithmetic &Values) { return holdsFor(Values, Source, Planned); },
                    .ReachesBack = true,
                    .CopiesBytes = !Found->Staged};
  Answer.Assumption = Legal->Planned.Assumption;
  Answer.Summary = Found->Staged ? "rows can be converted into a staging tile and stored by bulk copies"
                                 : "rows can be stored by bulk copies";
  Answer.Makes = {.AddedShared = Legal->StagingBytes, .Unproven = true};
  addBulkCopy(Answer.Makes, Store, *Found->Load, Found->Moved);
  Answer.Takes = {&Store};
  return Answer;
}

void find(Planning &Plan, Kernel &In) {
  // Below sm_90 the rule speaks only when it is asked for alone.
  if (Plan.Options.Arch < FirstClusterArch && Plan.Options.Rules.size() > 1)
    return;
  for (const Node &Store : In.Model.nodes())
    if (!In.Taken.contains(&Store) && (!tileReadsOf(In.Model, Store).empty() || fillsThreadRow(In, Store)))
      Plan.add(Store.location(), {&In, &Store});
}

} // namespace
} // namespace memlift::stores

namespace memlift {

Rule bulkStoreRule() {
  return {.Name = "memlift-bulk-store",
          .LeftAlone = "store not made in bulk",
          .FirstArch = FirstClusterArch,
          .Instruction = "bulk copies",
          .Find = stores::find,
          .Propose = oneByOne<stores::propose>};
}

} // namespace memlift
