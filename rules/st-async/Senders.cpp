// A block's thread counts the bytes that the thread with its own index sends it from each block of the cluster. For
// that it repeats the decisions that lead to the stores, with the sender's rank and block index.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Slice.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Pruning.h"
#include "rules/st-async/Exchange.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

enum class Identity { Shared, Rank, BlockIndex, Other };

/// What a function that a node calls finds out for itself about the block that runs it.
Identity identityOf(const Node &Step) {
  if (isa_and_nonnull<AsmStmt>(Step.Source))
    return Identity::Other;
  const auto *Called = Step.What == Node::Call && Step.Callee->Caller ? Step.Callee->Function : nullptr;
  for (const Mention &Use : Called ? mentionsIn(Called->getBody()) : SmallVector<Mention>()) {
    StringRef Name = Use.Decl->getIdentifier() ? Use.Decl->getName() : "";
    if (!Name.consume_front("__nvvm_read_ptx_sreg_") || Name.starts_with("tid") || Name.starts_with("n") ||
        Name.starts_with("cluster_n") || Name.starts_with("clusterid") || Name == "laneid" || Name == "warpsize")
      continue;
    return Name == "cluster_ctarank"   ? Identity::Rank
           : Name.starts_with("ctaid") ? Identity::BlockIndex
                                       : Identity::Other;
  }
  return Identity::Shared;
}

bool differsByBlock(const KernelModel &Model, Span Value) {
  const auto HoldsRemote = [](const Object *Local) {
    return llvm::any_of(Local->Contents, [](const Object *Held) { return Held->Mirrors; });
  };
  return dependsOn(Model, Value, [&](const Node &Step) {
    return Step.isMemoryAccess() || identityOf(Step) != Identity::Shared || llvm::any_of(Step.Targets, HoldsRemote);
  });
}

/// The slice of all that precedes the barrier. It takes the receiver's own value of whatever is the same for the
/// sender.
class Senders : Slice {
public:
  Senders(Program &Unit, const SourceText &Source, const KernelModel &Model, const Region &Text, const Exchange &Found)
      : Slice(Model, Text), Source(Source), Found(Found), Host(Text.host()), Edits(Source),
        Sender(Unit.freshName("sender", *Host.Function, "sender")) {}

  OrReason<Snippet> run(StringRef Mailbox) {
    for (const auto [Guard, Of] : decisionsOn(Model, Found.Barrier, Model.root(), Leaving::IsIgnored))
      if (!isUniform(Model, decisionOf(*Guard)) || differsByBlock(Model, decisionOf(*Guard)))
        return Reason{"not every thread of the cluster may come to this very barrier", Guard->location(),
                      "this decides it"};
    for (const RemoteStore &Each : Found.Stores)
      count(Each, Mailbox);
    // A block that has returned sends nothing.
    for (const Node *Jump : jumpsOver(Model, Model.root(), {0, Found.Barrier->Index}))
      add(*Jump);
    if (Why)
      return *Why;

    const std::string Outer = Source.indentation(*Found.Barrier->Source).str();
    const std::string Inner = Outer + Source.levelOf(*Host.Function);
    Pruning Lambda(Model, Source, Edits, Members, Names, Replacements);
    Snippet Body;
    for (const Node &Statement : Model.nodes({0, Found.Barrier->Index}))
      if (Statement.Statement && Statement.In == &Host && !Statement.contains(*Found.Barrier) &&
          Statement.Parent->contains(*Found.Barrier) && isa<CompoundStmt>(Statement.Parent->Source))
        Body += Lambda.extract(Statement, Inner, false);
    if (const auto Macro = Lambda.obstacle())
      return writtenByMacro(*Macro);
    return formatv("[&](unsigned {0}, uint3{1}) {{\n", Sender, NamesBlock ? " blockIdx" : "").str() + Body +
           (Outer + "}");
  }

private:
  void refuse(const llvm::Twine &Cause, const Node &Where) {
    if (!Why)
      Why = {("a block cannot work out how many bytes it receives, since that depends on " + Cause).str(),
             Where.location(), "it is here"};
  }

  const Node *inHost(const Node &Step) const { return Step.In == &Host ? &Step : inHost(*Step.Parent); }

  void count(const RemoteStore &Each, StringRef Mailbox) {
    const std::optional<TextRange> Pointer = Source.range(*Each.Mapped);
    if (!Pointer) {
      Why = writtenByMacro(Each.Store->location());
      return;
    }
    add(*Each.Statement->Parent);
    // The nodes of the pointer are those of the address that lie within its text.
    const SourceManager &Sources = Model.context().getSourceManager();
    for (const Node &Step : Model.nodes(Each.Store->Address)) {
      const Node *Written = inHost(Step);
      if (Written->Source && Sources.isPointWithin(Sources.getFileLoc(Written->Source->getBeginLoc()),
                                                   Source.location(*Pointer), Source.location(Pointer->back())))
        needStep(Step, {});
    }
    need({}, Each.Mapped, *Each.Statement);
    Snippet Call = Snippet(Mailbox + ".count(") + Edits.render(*Pointer);
    if (!Each.Whole)
      Call += formatv(", sizeof({0})", spellTypeOf(*Each.Store->Place, Host)).str();
    Edits.erase(*Pointer);
    Replacements[Each.Statement] = {Call + ");"};
  }

  void needParts(const Node &Statement) override {
    if (!canTakeApart(Statement) || isa<AsmStmt>(Statement.Source))
      return refuse("a kind of statement that memlift does not take apart", Statement);
    // The lambda's variable would hide the later values of another in the same declaration.
    if (isa<DeclStmt>(Statement.Source) && !Found.Window.contains(Statement.Index))
      for (const Node *Birth : Statement.Children)
        if (Birth->What == Node::Write && Model.writesOf(*Birth->Targets.front()).size() > 1)
          return refuse("a declaration that also holds a variable which is changed later", Statement);
    Slice::needParts(Statement);
  }

  void needStep(const Node &Step, Span) override {
    if (Step.isMemoryAccess() || synchronises(Step) || Step.What == Node::Output)
      refuse(Step.isAccess() ? "a value in memory" : describeEffect(Step), Step);
    else if (Step.What == Node::Read)
      llvm::for_each(Step.Targets, [&](const Object *Local) { needValue(Step, *Local); });
    else if (Step.What == Node::Write && llvm::any_of(Step.Targets, [&](const Object *Local) {
               return Local->Owner == &Host && Local->Decl && !isRepeated(*Local);
             }))
      refuse("a variable that is changed, and was declared before the last barrier", Step);
    substitute(Step);
  }

  void needName(const NamedDecl &Name, const Node *Declaration, const Node &User) override {
    if (Name.getIdentifier() && Name.getName().starts_with("__nvvm_read_ptx_sreg"))
      refuse("a special register", User);
    else if (Declaration && !Declaration->Parent->contains(*Found.Barrier))
      isa<VarDecl>(Name) && !cast<VarDecl>(Name).hasLocalStorage()
          ? refuse("a static or shared variable of an inner block", *Declaration)
          : add(*Declaration);
    else if (!hasUniqueName(Name, Host) &&
             llvm::none_of(Members, [&](const Node *Member) { return isDeclaredIn(Name, *Member->Source); }))
      refuse("a name that the kernel declares twice", User);
  }

  /// Whether the lambda declares the variable again. It uses the receiver's own value of any other.
  bool isRepeated(const Object &Local) const {
    const Node &Birth = birthOf(Model, Local);
    return Birth.statementIn(Host) && Members.contains(Text.unitOf(Birth));
  }

  void needValue(const Node &Read, const Object &Local) {
    if (Local.Owner != &Host || !Local.Decl)
      return;
    if (Local.Escaped)
      return refuse("a variable whose address is taken", Read);
    const Node &Birth = birthOf(Model, Local);
    const bool Changes = Model.writesOf(Local).size() > 1;
    const bool Differs = differsByBlock(Model, Read.span());
    const bool InScope = !Birth.statementIn(Host) || Birth.statementIn(Host)->Parent->contains(*Found.Barrier);
    // The lambda runs at the barrier, where a variable has to hold what it held at the read.
    if (!Differs && InScope && !isRepeated(Local) &&
        (!Changes || (Found.Window.contains(Read.Index) && writesIn(Model, Found.Window, Local).empty())))
      return;
    // Only a use by name finds the lambda's own variable.
    if (Read.In != &Host ||
        llvm::none_of(mentionsIn(Read.Source), [&](const Mention &Use) { return Use.Decl == Local.Decl; }))
      return refuse("a variable that is reached through a reference, pointer or lambda", Read);
    const Node *Declaration = Birth.statementIn(Host);
    if (!Declaration || Declaration->contains(*Found.Barrier) ||
        (Changes && !Found.Window.contains(Birth.Index) && InScope))
      return refuse("a variable that is changed after its declaration", Read);
    if (InScope && !hasUniqueName(*Local.Decl, Host))
      return refuse("a name that the kernel declares twice", Read);
    add(Birth);
    for (const Node *Write : reachingWrites(Model, Read, Local).Writes)
      add(*Write);
  }

  void substitute(const Node &Step) {
    const Identity Asked = identityOf(Step);
    if (Asked == Identity::Shared)
      return;
    const Node *Written = inHost(Step);
    const FunctionDecl *Callee = Written->Callee ? Written->Callee->Function : nullptr;
    const std::optional<TextRange> Range = Source.range(*Written->Source);
    if (Asked == Identity::BlockIndex && Written == &Step && isa<CXXMethodDecl>(Callee) &&
        cast<CXXMethodDecl>(Callee)->getParent()->getName() == "__cuda_builtin_blockIdx_t" &&
        !Source.text(Source.extent(Step.Source->getSourceRange())).contains("::"))
      NamesBlock = true;
    else if (Asked == Identity::Rank && Range && !Source.isUserCode(Callee->getLocation()) &&
             (Written == &Step || Callee->getNameAsString() == "block_rank"))
      Edits.replace(*Range, Sender);
    else
      refuse("a function that asks which block runs it; only block_rank() and blockIdx can be followed", *Written);
  }

  const SourceText &Source;
  const Exchange &Found;
  const Frame &Host;
  EditList Edits;
  std::string Sender;
  Pruning::ReplacementMap Replacements;
  bool NamesBlock = false;
  std::optional<Reason> Why;
};

} // namespace

OrReason<Snippet> spellSenders(Program &Unit, const SourceText &Source, const KernelModel &Model, const Exchange &Found,
                               StringRef Mailbox) {
  const Region Text = {Found.Barrier};
  return Senders(Unit, Source, Model, Text, Found).run(Mailbox);
}

} // namespace memlift
