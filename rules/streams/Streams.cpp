// The accesses of a loop as streams: the words by which its own text names each, and whether they can be fetched early.
#include "rules/analysis/Dependence.h"
#include "rules/analysis/Elements.h"
#include "rules/analysis/Overlap.h"
#include "rules/analysis/Pattern.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/model/Intrinsics.h"
#include "rules/streams/Expansion.h"
#include "rules/streams/LoopSlice.h"
#include "rules/streams/References.h"

#include "clang/AST/ParentMap.h"

namespace memlift {
namespace {

/// Each is tried against every store, and a loop with more has enough loads in flight by itself.
constexpr size_t MaxStreams = 32;

bool fitsSlot(QualType Type) {
  const CXXRecordDecl *Class = Type->getAsCXXRecordDecl();
  if (!Class)
    return Type->isArithmeticType() || Type->isEnumeralType();
  return Class->hasTrivialDefaultConstructor() && Class->hasTrivialDestructor() && Class->getIdentifier() &&
         (Class->isTriviallyCopyable() || llvm::any_of(Class->ctors(), copiesBytes)) &&
         llvm::none_of(Class->fields(), [](const FieldDecl *Each) { return Each->getType().isConstQualified(); }) &&
         llvm::all_of(Class->methods(), [](const CXXMethodDecl *Each) {
           return !Each->isCopyAssignmentOperator() || copiesBytes(Each) ||
                  Each->getParamDecl(0)->getType().getNonReferenceType().isVolatileQualified() || Each->isVolatile();
         });
}

/// Whether the statement hands the call's result on as a temporary that may be changed, which a slot is not.
bool isUsedAsTemporary(const Expr &Call, const Stmt &Statement) {
  const ParentMap Parents(const_cast<Stmt *>(&Statement));
  const Expr *Value = &Call;
  const Stmt *User = Parents.getParent(Value);
  for (; isa_and_nonnull<ParenExpr, ImplicitCastExpr, MaterializeTemporaryExpr, FullExpr>(User);
       User = Parents.getParent(Value))
    Value = cast<Expr>(User);
  if (Value->isPRValue() || Value->getType().isConstQualified())
    return false;
  if (const auto *Member = dyn_cast_or_null<MemberExpr>(User))
    return !isa<FieldDecl>(Member->getMemberDecl());
  if (const auto *Made = dyn_cast_or_null<CXXConstructExpr>(User))
    return !Made->getConstructor()->isCopyOrMoveConstructor();
  const auto *Operator = dyn_cast_or_null<CXXOperatorCallExpr>(User);
  return !Operator || Operator->getOperator() != OO_Equal || Operator->getArg(1) != Value;
}

class Finder {
public:
  Finder(const SourceText &Source, Kernel &In, ThreadLoop &Found)
      : Source(Source), Values(In.Values), Model(In.Model), Found(Found), Loop(*Found.Whole), Host(*Loop.In),
        Text{&Loop} {}

  void run() {
    llvm::MapVector<const Expr *, StreamUse> Uses;
    for (const Node *Access : accessesIn(Model, Loop)) {
      const OrReason<StreamUse> Use = useOf(*Access);
      if (Use)
        Uses.try_emplace(Use->Text.Written, *Use).first->second.Accesses.push_back(Access);
      else
        Found.Others.try_emplace(Access, Use.reason());
    }
    auto Ordered = Uses.takeVector();
    std::ranges::sort(Ordered, {}, [](const auto &Each) {
      return std::tuple(Each.second.Nodes.Begin, -int(Each.second.Nodes.End), Each.second.Accesses.front()->Index);
    });
    std::vector<LoopStream> All;
    for (const StreamUse &Use : llvm::make_second_range(Ordered)) {
      if (const std::optional<Reason> Why = checkUse(Use)) {
        leave(Use, *Why);
        continue;
      }
      const auto Same = llvm::find_if(All, [&](const LoopStream &Each) { return repeats(Each.Uses.front(), Use); });
      if (Same != All.end())
        Same->Uses.push_back(Use);
      else if (All.size() < MaxStreams)
        All.push_back({.Uses = {Use}});
      else
        leave(Use, {"it has too many loads and stores"});
    }
    for (size_t Next = 0; Next < All.size(); ++Next)
      joinArms(All, Next);
    for (LoopStream &Each : All) {
      const std::optional<Reason> Why = describe(Each);
      if (!Why)
        Found.Streams.push_back(Each);
      for (const StreamUse &Use : Why ? Each.Uses : ArrayRef<StreamUse>())
        leave(Use, *Why);
    }
  }

private:
  void leave(const StreamUse &Use, const Reason &Why) {
    for (const Node *Access : Use.Accesses)
      Found.Others.try_emplace(Access, Why);
  }

  /// The call in the loop's own text that makes the load, if it gives nothing but a value.
  std::optional<HostPlace> loadingCallOf(const Node &Load) const {
    const Node *Call = &Load;
    while (Call != &Loop && !(Call->Callee && Call->In == &Host))
      Call = Call->Parent;
    const auto *Written = dyn_cast<CallExpr>(Call->Source);
    if (Load.What != Node::Read || !Written || !Written->isPRValue() || Written->getType()->isVoidType())
      return std::nullopt;
    // The result is read just behind the call.
    Span Nodes = {Call->Index, Call->End + 1};
    for (const Node *Argument : Call->Children)
      if (Argument->Value && Argument->ValueIn == &Host)
        Nodes.Begin = std::min(Nodes.Begin, Argument->Operand.Begin);
    return HostPlace{Written, Nodes};
  }

  OrReason<StreamUse> useOf(const Node &Access) const {
    if (synchronises(Access) || !Loop.body().contains(Access))
      return Reason{"its access is volatile, atomic or a part of its header", Access.location(), "it is here"};
    // `y = x[i] = v` reads what it has just assigned.
    if (const Node *Assigned = Access.What == Node::Read && Access.Place && Access.In == &Host
                                   ? Model.writeOf(*Access.Place->IgnoreParens(), Host)
                                   : nullptr)
      return useOf(*Assigned);
    std::optional<HostPlace> Place = placeIn(Model, Host, Access);
    if (!Place)
      Place = loadingCallOf(Access);
    if (!Place)
      return Reason{"its access is in a function that does more than load a value", Access.location(), "it is here"};
    const std::optional<Spelling> Words = spellingOf(*Place->Written, Source, Model.context());
    if (!Words || !Source.extent(Loop.body().Source->getSourceRange()).contains(Words->Range))
      return writtenByMacro(Access.location());
    return StreamUse{*Words, Place->Nodes, Access.statementIn(Host)};
  }

  std::optional<Reason> checkUse(const StreamUse &Use) const {
    const Expr &Written = *Use.Text.Written;
    const auto Because = [&](StringRef What) {
      return Reason{What.str(), Use.Accesses.front()->location(), "the access is here"};
    };
    if (!fitsSlot(Written.getType()) || Written.getObjectKind() != OK_Ordinary)
      return Because("its element is a pointer, a bit-field or a class that is not plain data");
    if (Text.unitOf(*Use.Accesses.front()) != Use.Statement || !isPureButForBumps(Use) ||
        (Written.isGLValue() &&
         !isa<ArraySubscriptExpr, UnaryOperator, MemberExpr, CallExpr, DeclRefExpr>(Written.IgnoreParenImpCasts())))
      return Because("its address has side effects, or stands in a switch");
    if (holdsFloatingArithmetic(&Written))
      return Because(
          "its address needs floating-point arithmetic, which could round differently if it were done twice");
    if (Written.isGLValue() && !isOnlyAccessed(Model, Host, Use.Accesses))
      return Because("its element is passed to a function that may use its address, or only a part of it");
    if (Written.isPRValue() && isUsedAsTemporary(Written, *Use.Statement->Source))
      return Because("what it loads is used as a temporary; put that in a variable");
    SmallVector<Span, 2> Early = {Use.Nodes};
    for (const auto &[Condition, Holds] : guardsOf(Use)) {
      if (!isPure(Model, Condition->span()) || !spellExpanded(Source, *cast<Expr>(Condition->Source), Host))
        return Because("its guard has side effects, or is written by a macro");
      Early.push_back(Condition->span());
    }
    for (const Span Part : Early)
      if (readsWhatChanges(Part, {Use.Statement->Index, Part.Begin}))
        return Because("its address or its guard is worked out earlier in the same statement; split that");
    return std::nullopt;
  }

  bool isPureButForBumps(const StreamUse &Use) const {
    unsigned Begin = Use.Nodes.Begin;
    for (const Node *Bump : bumpsIn(Model, Loop, Use))
      if (!isPure(Model, {std::exchange(Begin, Bump->End), Bump->Index}))
        return false;
    return isPure(Model, {Begin, Use.Nodes.End});
  }

  bool readsWhatChanges(Span Part, Span Between) const {
    return findNode(Model, Part, [&](const Node &Read) {
      return Read.What == Node::Read && llvm::any_of(Read.Targets, [&](const Object *Local) {
               return Local->Where == Space::Local && !writesIn(Model, Between, *Local).empty();
             });
    });
  }

  bool hasSameWords(const StreamUse &First, const StreamUse &Later) const {
    const auto WordsOf = [&](const StreamUse &Use) {
      return llvm::to_vector(llvm::map_range(Source.wordsOf(Use.Text.Range), std::mem_fn(&Word::Text)));
    };
    const auto NamesOf = [](const StreamUse &Use) {
      return llvm::to_vector(llvm::map_range(mentionsIn(Use.Text.Written), std::mem_fn(&Mention::Decl)));
    };
    return NamesOf(First) == NamesOf(Later) && WordsOf(First) == WordsOf(Later);
  }

  /// `if (c) out[i] = a; else out[i] = b;` is one stream, whose address is known before the `if`.
  void joinArms(std::vector<LoopStream> &All, size_t At) const {
    const StreamUse First = All[At].Uses.front();
    const Node *Top = nullptr;
    for (const Node *Guard = First.Statement; (Guard = guardOf(Model, *Guard)) != &Loop;)
      Top = Guard;
    if (!Top || !isa<IfStmt>(Top->Source) || !isPure(Model, First.Nodes) || !effectsIn(Model, First.Nodes).empty() ||
        readsWhatChanges(First.Nodes, Top->span()) ||
        llvm::any_of(mentionsIn(First.Text.Written),
                     [&](const Mention &Use) { return isDeclaredIn(*Use.Decl, *Top->Source); }))
      return;
    const auto IsOfIt = [&](const LoopStream &Each) {
      return Top->contains(*Each.Uses.back().Statement) && hasSameWords(First, Each.Uses.front());
    };
    LoopStream Joined;
    Steps Accesses;
    for (const LoopStream &Each : llvm::make_filter_range(llvm::drop_begin(All, At), IsOfIt))
      for (const StreamUse &Use : Each.Uses)
        llvm::append_range(Accesses, Joined.Uses.emplace_back(Use).Accesses);
    if (llvm::any_of(Accesses, [](const Node *Each) { return Each->What == Node::Read; }) ||
        !runsOneOf(Model, Loop.body(), Accesses))
      return;
    Joined.Uses.front().Statement = Top;
    Joined.Uses.front().IsHoisted = true;
    All.erase(std::remove_if(All.begin() + At + 1, All.end(), IsOfIt), All.end());
    All[At] = std::move(Joined);
  }

  /// Whether Later names the same element, and runs only where First has run.
  bool repeats(const StreamUse &First, const StreamUse &Later) const {
    if (!hasSameWords(First, Later))
      return false;
    const Node *Arm = First.Accesses.front();
    while (Arm->Parent != &Loop && (Arm->Parent->What != Node::Branch || Arm->Parent->In != &Host ||
                                    First.Nodes.contains(Arm->Parent->Index) || Arm == &Arm->Parent->condition()))
      Arm = Arm->Parent;
    return Arm->contains(*Later.Accesses.front()) &&
           !readsWhatChanges(Later.Nodes, {First.Nodes.Begin, Later.Nodes.Begin});
  }

  bool moves(const StreamUse &Use) const {
    if (Use.Text.Written->isGLValue())
      return changesIn(Values, Values.evaluate(*Use.Text.Written, Host, Model.node(Use.Nodes.End)), Loop);
    return dependsOn(Model, Use.Nodes, [&](const Node &Write) {
      return Write.What == Node::Write && Loop.repeats(Write) && !Write.isMemoryAccess() &&
             !Loop.repeats(birthOf(Model, *Write.Targets[0]));
    });
  }

  std::optional<Reason> describe(LoopStream &Stream) const {
    const StreamUse &First = Stream.Uses.front();
    LoopSlice Early(Model, Text, Found.Header);
    Early.fetch(&First);
    if (std::optional<Reason> Why = Early.checkEarly(Source))
      return Why;

    Stream.Type = First.Text.Written->getType().getUnqualifiedType();
    Stream.IsPlace = First.Text.Written->isGLValue();
    llvm::SetVector<const Node *> Needed = Early.Nodes;
    for (const StreamUse &Use : Stream.Uses) {
      for (const Node *Access : Use.Accesses)
        (Access->What == Node::Read ? Stream.Reads : Stream.Writes).push_back(Access);
      Needed.insert_range(llvm::make_pointer_range(Model.nodes(Use.Nodes)));
    }
    for (Steps *Each : {&Stream.Reads, &Stream.Writes})
      std::ranges::sort(*Each, {}, &Node::Index);
    for (const Node *Read : Needed) {
      if (!Read->isMemoryAccess() || Read->onlyTouches(Space::Constant) || llvm::is_contained(Stream.Reads, Read))
        continue;
      if (!mayOpenTrip(Model, Found, *Read))
        return Reason{
            "its address or its guard needs a load that has to wait for a store or a barrier of the same trip",
            Read->location(), "that load is here"};
      Stream.Indices.push_back(Read);
    }

    const auto IsSure = [&](const Node *Access) { return runsOnceIn(Model, *Access, Loop.body()); };
    const auto SureWrite = llvm::find_if(Stream.Writes, IsSure);
    Stream.InEveryTrip = First.IsHoisted || llvm::any_of(First.Accesses, IsSure);
    Stream.IsAlwaysWritten = runsOneOf(Model, Loop.body(), Stream.Writes);
    Stream.IsRead =
        !Stream.Reads.empty() && (SureWrite == Stream.Writes.end() || Stream.Reads[0]->Index < (*SureWrite)->Index);
    Stream.Moves = moves(First);
    Found.CarriesAddresses |= !Early.carried().empty();
    return std::nullopt;
  }

  const SourceText &Source;
  Arithmetic &Values;
  const KernelModel &Model;
  ThreadLoop &Found;
  const Node &Loop;
  const Frame &Host;
  const Region Text;
};

} // namespace

bool mayOpenTrip(const KernelModel &Model, const ThreadLoop &Loop, const Node &Read) {
  // Behind a barrier it may see what another thread has stored at any time.
  const Span Earlier =
      Loop.Sync && Loop.Sync->Index < Read.Index ? allUpTo(*Loop.Whole) : Span{Loop.Whole->body().Index, Read.Index};
  return aliasesIn(Model, Earlier, Node::Write, Read).empty();
}

void findStreams(const SourceText &Source, Kernel &In, ThreadLoop &Loop) { Finder(Source, In, Loop).run(); }

} // namespace memlift
