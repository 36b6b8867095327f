#include "rules/tiles/Handover.h"

#include "rules/analysis/Dependence.h"
#include "rules/analysis/Overlap.h"
#include "rules/model/Names.h"

namespace memlift {
namespace {

/// Whether a barrier of the loop's body lies between any run of the nodes and the next.
bool isFenced(const KernelModel &Model, const Node &Loop, Span Both) {
  return barrierBefore(Model, Loop.body(), Both.Begin) || sureBarrierAfter(Model, Loop.body(), Both);
}

/// Whether the order of two writes to shared memory can matter. Two threads cannot write one slot, or the original
/// would race, unless a warp operation orders them.
bool mayBeOrdered(Arithmetic &Values, const WideCopy &Copy, const Node &Mine, const Node &Other) {
  const KernelModel &Model = Values.model();
  const auto [First, Second] = Mine.Index < Other.Index ? std::pair(&Mine, &Other) : std::pair(&Other, &Mine);
  const auto Overlaps = [&](const Node *Earlier, const Node *Later, const Node *Carrier) {
    return overlapInThread(Values, *Earlier, *Later, Carrier) != Overlap::No;
  };
  if (!Copy.contains(Other) && Overlaps(First, Second, nullptr))
    return true;
  // All that a block copy does to one slot passes to one thread, in the same order.
  const bool StaysTogether = Copy.Form == WideCopy::Block && Copy.contains(Other);
  const Span Both = {First->Index, Second->End};
  Span Between = Both;
  for (const Node *Loop = Mine.enclosingLoop(); Loop; Loop = Loop->enclosingLoop()) {
    if (!Loop->repeats(Other)) {
      Between = {std::min(Between.Begin, Loop->Index), std::max(Between.End, Loop->End)};
      continue;
    }
    if (isFenced(Model, *Loop, Both))
      break;
    if (!StaysTogether && (Overlaps(First, Second, Loop) || Overlaps(Second, First, Loop)))
      return true;
    Between = Loop->span();
  }
  for (const Node *Loop = Other.enclosingLoop(); Loop && !Loop->repeats(Mine); Loop = Loop->enclosingLoop())
    Between = {std::min(Between.Begin, Loop->Index), std::max(Between.End, Loop->End)};
  return findSync(Model, Between, {Node::WarpSync});
}

class InputSearch {
public:
  InputSearch(const KernelModel &Model, const WideCopy &Copy) : Model(Model), Copy(Copy) {}

  std::optional<ThreadInputs> run() {
    if (!scan(Copy.span()) ||
        !llvm::all_of(Copy.Statements, [](const Node *Statement) { return isUnqualified(Statement->Source); }))
      return std::nullopt;
    llvm::append_range(Found.Repeated, llvm::make_second_range(ByBirth));
    return Found;
  }

private:
  /// `::threadIdx` would not find the new one.
  static bool isUnqualified(const Stmt *Source) {
    const auto *Name = dyn_cast_or_null<DeclRefExpr>(Source);
    if (const auto *Property = dyn_cast_or_null<MSPropertyRefExpr>(Source))
      return isUnqualified(Property->getBaseExpr());
    if (const auto *Hidden = dyn_cast_or_null<OpaqueValueExpr>(Source))
      return isUnqualified(Hidden->getSourceExpr());
    if (Name && Name->getType()->getAsCXXRecordDecl() && isThreadIndex(*Name->getType()->getAsCXXRecordDecl()))
      return !Name->hasQualifier() && Name->getDecl()->getName() == "threadIdx";
    return !Source || llvm::all_of(Source->children(), isUnqualified);
  }

  static bool isThreadIndex(const CXXRecordDecl &Class) { return Class.getName() == "__cuda_builtin_threadIdx_t"; }

  bool scan(Span Part) {
    return llvm::all_of(Model.nodes(Part), [&](const Node &Step) {
      const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Step.Callee ? Step.Callee->Function : nullptr);
      if (Method && isThreadIndex(*Method->getParent())) {
        if (Step.In != &Copy.frame() || !Method->getIdentifier())
          return false;
        Found.Axes = std::max(Found.Axes, unsigned(Method->getName().back() - 'x' + 1));
      }
      // Only `threadIdx` can be given another meaning. Assembly may read a register such as %laneid.
      const auto *Reader = dyn_cast<CXXMethodDecl>(Step.In->Function);
      if (Step.ThreadAxis && !(Reader && isThreadIndex(*Reader->getParent())))
        return false;
      if (isa_and_nonnull<AsmStmt>(Step.Source) && !isUniform(Model, Step.span(), Copy.Axes))
        return false;
      if (Step.What != Node::Read || Step.isMemoryAccess() || llvm::all_of(Step.Targets, [&](const Object *Local) {
            const ArrayRef<const Node *> Writes = Model.writesOf(*Local);
            return !Writes.empty() && Writes.front()->Index >= Part.Begin;
          }))
        return true;
      if (!isUniform(Model, Step.span(), Copy.Axes))
        return repeat(Step);
      Found.Uniform.push_back(&Step);
      return true;
    });
  }

  bool repeat(const Node &Read) {
    const auto *Name = dyn_cast_or_null<DeclRefExpr>(Read.Place ? Read.Place->IgnoreParenImpCasts() : nullptr);
    const Object &Local = *Read.Targets.front();
    const auto *Variable = dyn_cast_or_null<VarDecl>(Local.Decl);
    if (!Name || Name->getDecl() != Variable || Read.In != &Copy.frame() || Local.Owner != Read.In || Local.Escaped ||
        isa<ParmVarDecl>(Variable) || !Variable->hasInit() || Model.writesOf(Local).size() != 1)
      return false;
    const Node &Birth = birthOf(Model, Local);
    if (!ByBirth.try_emplace(Birth.Index, Variable).second)
      return true;
    // A pointer into a tile is the pipeline's to move.
    const bool IsIndex =
        Variable->getType()->isIntegerType() ||
        (Variable->getType()->isPointerType() &&
         llvm::all_of(Local.Contents, [](const Object *Memory) { return Memory->Where == Space::Global; }));
    const Node &Declaration = *Birth.statementIn(*Birth.In);
    return IsIndex && isa<DeclStmt>(Declaration.Source) && isa_and_nonnull<CompoundStmt>(Declaration.Parent->Source) &&
           isPure(Model, Birth.Operand) && effectsIn(Model, {Birth.Operand}).empty() &&
           isUnqualified(Variable->getInit()) && meansTheSameLater(*Variable, Birth) && scan(Birth.Operand);
  }

  /// Whether the initialiser's names have the same meanings and values at the copy.
  bool meansTheSameLater(const VarDecl &Variable, const Node &Birth) const {
    Span Until = {Birth.End, Copy.span().End};
    for (const Node *Loop = Copy.Statements.front()->enclosingLoop(); Loop && !Loop->repeats(Birth);
         Loop = Loop->enclosingLoop())
      Until.End = Loop->End;
    if (findNode(Model, Birth.Operand, [&](const Node &Read) {
          return Read.What == Node::Read && llvm::any_of(Read.Targets, [&](const Object *Local) {
                   return !writesIn(Model, Until, *Local).empty();
                 });
        }))
      return false;

    const SourceManager &Sources = Model.context().getSourceManager();
    const auto Precedes = [&](SourceLocation First, SourceLocation Second) {
      return Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(First), Sources.getExpansionLoc(Second));
    };
    SmallVector<Mention> Names = mentionsIn(Variable.getInit());
    Names.push_back({&Variable, {}});
    return llvm::none_of(declarationsIn(Copy.frame()), [&](const NamedDecl *Later) {
      return Precedes(Variable.getLocation(), Later->getLocation()) &&
             Precedes(Later->getLocation(), Copy.Statements.back()->Source->getEndLoc()) &&
             llvm::any_of(Names, [&](const Mention &Use) { return Use.Decl->getDeclName() == Later->getDeclName(); });
    });
  }

  const KernelModel &Model;
  const WideCopy &Copy;
  ThreadInputs Found;
  std::map<unsigned, const VarDecl *> ByBirth;
};

} // namespace

bool mayMoveWork(Arithmetic &Values, const WideCopy &Copy) {
  const KernelModel &Model = Values.model();
  if (!isReachedTogether(Model, *Copy.Statements.front(), Copy.Axes))
    return false;
  const Steps Own = effectsIn(Model, {Copy.span()});
  SmallVector<Span> Beside = {Copy.span()};
  Beside.append(windowBefore(Model, *Copy.Statements.front()));
  Beside.append(windowAfter(Model, *Copy.Statements.back()));
  // A warp operation can order any two writes, however far apart one thread's are.
  const bool HasWarpSync = findSync(Model, Model.root().span(), {Node::WarpSync});
  return llvm::none_of(Beside, [&](Span Part) {
    return findSync(Model, Part, {Node::Read, Node::Write, Node::Fence, Node::Async, Node::Opaque}) ||
           llvm::any_of(Own, [&](const Node *Mine) {
             const auto Matters = [&](const Node *Other) {
               return Other->isMemoryAccess() && (Other->What == Node::Read || !Other->onlyTouches(Space::Shared) ||
                                                  mayBeOrdered(Values, Copy, *Mine, *Other));
             };
             return (Mine->What == Node::Write && llvm::any_of(aliasesIn(Model, Part, Node::Read, *Mine), Matters)) ||
                    llvm::any_of(HasWarpSync ? aliasesIn(Model, Part, Node::Write, *Mine)
                                             : writesNear(Values, Part, *Mine, &withItsLoops(*Mine)),
                                 Matters);
           });
  });
}

std::optional<ThreadInputs> findThreadInputs(const KernelModel &Model, const WideCopy &Copy) {
  return InputSearch(Model, Copy).run();
}

} // namespace memlift
