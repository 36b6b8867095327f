// Whether a tile can be given several stages. The loop must then read only what the same iteration has written.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Effects.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Overlap.h"
#include "rules/builds/Grounds.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/model/Names.h"
#include "rules/pipeline/Schedule.h"
#include "rules/tiles/Ragged.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

class Staging {
public:
  Staging(Kernel &In, Arithmetic &Values, const SourceText &Source, const TileLoop &Loop, const Tile &Filled)
      : In(In), Values(Values), Model(In.Model), Source(Source), Loop(Loop), Memory(*Filled.Memory),
        Result{.Filled = Filled} {}

  OrReason<StagedTile> run() {
    for (const auto Step :
         {&Staging::declaration, &Staging::accesses, &Staging::copies, &Staging::checkSlots, &Staging::aliases})
      if (std::optional<Reason> Why = (this->*Step)())
        return *Why;
    return Result;
  }

  /// The part that takes values from the arithmetic.
  std::optional<Reason> checkSlots() {
    for (const Node *Store : Result.Filled->Stores)
      if (const std::optional<EarlierWrite> Earlier = earlierWriteToSlot(Values, *Store))
        return describeEarlierWrite(*Earlier, *Store);
    return sameSlots();
  }

private:
  Reason because(StringRef Text, SourceLocation Where = {}, StringRef Detail = "here") const {
    return {Memory.name() + " " + Text.str(), Where, Detail.str()};
  }

  bool hasUniqueName(const NamedDecl &Declared) const { return memlift::hasUniqueName(Declared, Loop.host()); }

  /// All `extern __shared__` arrays are one memory, and only one name can stand for a stage of it.
  const VarDecl *onlyDynamicArray() const {
    llvm::SmallPtrSet<const VarDecl *, 1> All;
    const auto Add = [&](const NamedDecl *Named) {
      if (const auto *Array = dyn_cast<VarDecl>(Named);
          Array && Array->hasAttr<CUDASharedAttr>() && Array->hasExternalStorage())
        All.insert(Array);
    };
    for (const Frame &Each : Model.frames()) {
      llvm::for_each(declarationsIn(Each), Add);
      for (const Mention &Use : mentionsIn(Each))
        Add(Use.Decl);
    }
    const VarDecl *Only = All.size() == 1 ? *All.begin() : nullptr;
    return Only && Only->getType()->isIncompleteArrayType() ? Only : nullptr;
  }

  std::optional<Reason> declaration() {
    if (In.HasUnseenShared && !Memory.Dynamic)
      return because(
          "cannot grow, since a launch's dynamic shared memory, or another file's, may count against the same limit");
    Result.Variable = Memory.Dynamic ? onlyDynamicArray() : cast<VarDecl>(Memory.Decl);
    if (!Result.Variable)
      return because("is dynamic shared memory that has more than one declaration, or is no array of unknown size");
    Result.Declaration = declarationOf(Model, *Result.Variable, Loop.host());
    if (!Result.Declaration)
      return because("is not declared in the function that has the loop", Result.Variable->getLocation());
    if (!Result.Variable->getLocation().isFileID() || !Source.statement(*Result.Declaration))
      return writtenByMacro(Result.Variable->getLocation());
    if (!Memory.Dynamic)
      Result.Bytes = Model.context().getTypeSizeInChars(Result.Variable->getType()).getQuantity();
    // In the loop the tile's name will be a local reference.
    for (const Mention &Use : mentionsOf(Model, *Result.Variable, Loop.host()))
      if (Use.ForItsType)
        return because("is named in a decltype, where a reference to a stage would have another type", Use.Where);
    for (const Node *Statement : Loop.Whole->body().Children)
      if (const auto *Declarations = dyn_cast<DeclStmt>(Statement->Source);
          Declarations && Statement != Result.Declaration)
        for (const Decl *Other : Declarations->decls())
          if (isa<NamedDecl>(Other) && cast<NamedDecl>(Other)->getDeclName() == Result.Variable->getDeclName())
            return because("is declared again in the loop", Other->getLocation());
    if (!Loop.Whole->contains(*Result.Declaration))
      return std::nullopt;
    const bool UsesLoop = llvm::any_of(mentionsIn(Result.Declaration->Source), [&](const Mention &Use) {
      return isDeclaredIn(*Use.Decl, *Loop.Whole->Source);
    });
    if (UsesLoop || Result.Declaration->Parent != &Loop.Whole->body() ||
        !llvm::all_of(cast<DeclStmt>(Result.Declaration->Source)->decls(),
                      [&](const Decl *Declared) { return hasUniqueName(*cast<NamedDecl>(Declared)); }))
      return because("has a declaration that cannot move out of the loop", Result.Variable->getLocation());
    return std::nullopt;
  }

  std::optional<Reason> accesses() {
    if (Memory.Escaped)
      return because("has its address stored in memory, or passed to code that memlift cannot see");
    const unsigned Declared = Model.context().getDeclAlign(Result.Variable).getQuantity();
    unsigned Align = Declared;
    for (const Node &Access : llvm::make_pointee_range(accessesOf(Model, Memory))) {
      Align = std::max(Align, Access.Align);
      if (!Loop.Whole->body().contains(Access))
        return because("is also used outside the loop", Access.location());
      if (Access.What == Node::Write && !Loop.inPhase(Access))
        return because("is also written after it has been filled", Access.location());
      if (Access.What == Node::Read && Access.Index < Loop.Barrier->Index)
        return because("is read before the barrier", Access.location());
      if (Access.What == Node::Write && (Access.Targets.size() > 1 || !Access.Place || Access.Volatile))
        return because("is written by a store that is volatile, or may go elsewhere", Access.location());
    }
    if (Result.Bytes % Align)
      return because(
          llvm::formatv("is {0} bytes long, so a second stage would not be {1}-byte aligned", Result.Bytes, Align)
              .str());
    Result.Align = Align;
    // Copies know a dynamic array by its first declaration, which may be another kernel's.
    if (Result.Variable != Memory.Decl && isUnaligned(*Result.Variable))
      Align = std::max(Align, WideBytes);
    Result.MissingAlign = Align > Declared ? Align : 0;
    return std::nullopt;
  }

  std::optional<Reason> copies() {
    const Span Loading = {Loop.Whole->init().End, Loop.Barrier->Index};
    if (const Node *Ordering = findSync(Model, Loading, {Node::WarpSync}))
      return because("is filled next to a warp-wide operation, which may order its stores", Ordering->location());
    for (const Node *Store : Result.Filled->Stores) {
      const auto Loads = loadsFeeding(Model, *Store);
      if (llvm::any_of(Loads, [&](const Node *Load) { return Loop.Whole->repeats(*Load); })) {
        const OrReason<CopySite> Site = matchCopy(Model, *Store);
        if (const std::optional<Reason> Why = Site ? checkCopyText(Source, *Site) : Site.reason())
          return Reason{Why->Text, Store->location(), "in this store"};
        if (Site->Temporary && !isDeclaredIn(*Site->Temporary, *Loop.Whole->Source) &&
            Site->Statement->In == &Loop.host())
          return because("is filled from a variable that was loaded before the loop", Store->location());
        Result.Copies.push_back(*Site);
      }
    }
    return std::nullopt;
  }

  /// Whether the subtree writes the slot of Store on every path through it.
  bool alwaysWrites(const Node &Tree, const Node &Store) {
    if (Tree.What == Node::Write)
      return Tree.touches(Memory) && Tree.Size == Store.Size && Values.address(Tree) == Values.address(Store) &&
             !Values.address(Store).overflowed();
    if (Tree.What == Node::Branch)
      return alwaysWrites(*Tree.Children[1], Store) && alwaysWrites(*Tree.Children[2], Store);
    return (Tree.What == Node::Sequence || Tree.What == Node::Call) &&
           llvm::any_of(Tree.Children, [&](const Node *Child) {
             return runsOnceIn(Model, *Child, Tree) && alwaysWrites(*Child, Store);
           });
  }

  std::optional<Reason> sameSlots() {
    constexpr StringRef Stale = "keeps values from earlier iterations in the slots that an iteration skips";
    for (const Node *Store : Result.Filled->Stores) {
      // The guards that make it run in some iterations and not in others.
      SmallVector<Decision> Varying = decisionsOn(Model, Store, Loop.Whole->body(), Leaving::IsIgnored);
      llvm::erase_if(Varying, [&](const Decision &Each) {
        return isInvariant(Model, decisionOf(*Each.Guard), *Loop.Whole) ||
               (Each.Of == Store && alwaysWrites(*Each.Guard, *Store));
      });
      const Node *Guard = Varying.empty() ? nullptr : Varying.front().Guard;
      if (Varying.size() == 1 && Varying.front().Of == Store &&
          skipsOnlyUnreadSlots(Values, *Loop.Whole, *Store, *Guard)) {
        Result.RestsOnReads = true;
        continue;
      }
      if (Guard)
        return because(Stale, Guard->location(),
                       "this condition changes between iterations; give it an else that fills");
      if (!isInvariant(Model, Store->Address, *Loop.Whole))
        return because(Stale, Store->location(), "the slot changes between iterations");
    }
    // Threads that have ended no longer hold up a barrier, nor fill their slots.
    SmallVector<const Node *> Deciders = {Loop.Whole};
    for (const Node *Exit : Loop.Exits)
      llvm::append_range(Deciders, controlOf(Model, *Exit, Loop.Whole->body()).Guards);
    for (const Node *Guard : Deciders)
      if (!isUniform(Model, decisionOf(*Guard)))
        return because(Stale, Guard->location(), "some threads may leave the loop before others");
    return std::nullopt;
  }

  bool canMove(const Node &Declaration) const {
    const auto &Declarations = *cast<DeclStmt>(Declaration.Source);
    if (!Source.statement(Declaration) || !isa_and_nonnull<CompoundStmt>(Declaration.Parent->Source) ||
        !Declaration.Parent->contains(*Loop.Whole) || !Declarations.isSingleDecl())
      return false;
    const auto *Variable = dyn_cast<VarDecl>(Declarations.getSingleDecl());
    if (!Variable || !Variable->hasLocalStorage() || !hasUniqueName(*Variable) ||
        !llvm::all_of(mentionsIn(&Declarations), [&](const Mention &Use) {
          return !isa<VarDecl>(Use.Decl) || isDeclaredIn(*Use.Decl, Declarations) || hasUniqueName(*Use.Decl);
        }))
      return false;
    return !findNode(Model, Declaration.span(), [&](const Node &Step) {
      if (synchronises(Step) || Step.isMemoryAccess() || Step.What == Node::Output)
        return true;
      return llvm::any_of(Step.Targets, [&](const Object *Local) {
        const ArrayRef<const Node *> Writes = Model.writesOf(*Local);
        return Local->Escaped || Writes.back()->Index >= Declaration.End ||
               (Step.What == Node::Write && !Declaration.contains(*Writes.front()));
      });
    });
  }

  std::optional<Reason> aliases() {
    llvm::DenseSet<SourceLocation> Inside;
    for (const Mention &Use : mentionsIn(Loop.Whole->body().Source))
      Inside.insert(Use.Where);
    llvm::SetVector<const Decl *> Moved;
    Moved.insert(Result.Variable);
    for (unsigned Next = 0; Next < Moved.size(); ++Next) {
      for (const Mention &Use : mentionsOf(Model, *Moved[Next], Loop.host())) {
        if (Inside.contains(Use.Where))
          continue;
        const Node *Declaration = findNode(Model, {0, Loop.Whole->Index}, [&](const Node &Step) {
          return isa_and_nonnull<DeclStmt>(Step.Statement) && Step.In == &Loop.host() &&
                 llvm::any_of(mentionsIn(Step.Source), [&](const Mention &Each) { return Each.Where == Use.Where; });
        });
        if (!Declaration || !canMove(*Declaration))
          return because("is also used outside the loop", Use.Where);
        if (Moved.insert(cast<DeclStmt>(Declaration->Source)->getSingleDecl()))
          Result.Aliases.push_back(Declaration);
      }
    }
    for (const LambdaExpr *Lambda : lambdasIn(Loop.host()))
      if (Lambda->getCaptureDefault() != LCD_ByRef &&
          llvm::any_of(mentionsIn(Lambda), [&](const Mention &Use) { return Use.Decl == Result.Variable; }))
        return because("is named in a lambda that does not capture by reference", Lambda->getBeginLoc());
    // A pointer that outlives an iteration would go on pointing into the old stage.
    for (const Object *Holder : holdersOf(Model, Memory)) {
      const Node &Birth = birthOf(Model, *Holder);
      if (!Loop.Whole->body().contains(Birth) &&
          llvm::none_of(Result.Aliases, [&](const Node *Alias) { return Alias->contains(Birth); }))
        return because("is reached through a pointer that outlives an iteration", Birth.location());
    }
    return std::nullopt;
  }

  Kernel &In;
  Arithmetic &Values;
  const KernelModel &Model;
  const SourceText &Source;
  const TileLoop &Loop;
  const Object &Memory;
  StagedTile Result;
};

} // namespace

OrReason<StagedTile> stageTile(Kernel &In, const SourceText &Source, const TileLoop &Loop, const Tile &Filled) {
  return Staging(In, In.Values, Source, Loop, Filled).run();
}

bool holdsFor(Arithmetic &Values, Kernel &In, const SourceText &Source, const TileLoop &Loop,
              const StagedTile &Staged) {
  const QualType Type = Staged.Variable->getType();
  const WrittenType Written = writtenTypeOf(*Staged.Variable, Loop.host(), Values.scope());
  const ASTContext &Context = In.Model.context();
  // An array of stages keeps its elements aligned by itself.
  if (!Staged.Filled->Memory->Dynamic &&
      Staged.Align > Context.getTypeAlignInChars(Context.getBaseElementType(Type)).getQuantity()) {
    const Polynomial Bytes = Values.sizeOf(Type, Written);
    const int64_t Element = Context.getTypeSizeInChars(Context.getBaseElementType(Type)).getQuantity();
    const auto IsMultipleOf = [&](int64_t Factor) {
      return llvm::all_of(llvm::make_second_range(Bytes.terms()), [&](int64_t Each) { return Each % Factor == 0; });
    };
    if (!IsMultipleOf(Staged.Align) || !(IsMultipleOf(Staged.Align * Element) || Values.keepsSize(Type, Written)))
      return false;
  }
  return !Staging(In, Values, Source, Loop, *Staged.Filled).checkSlots();
}

} // namespace memlift
