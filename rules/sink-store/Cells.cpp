#include "rules/sink-store/Cells.h"

#include "rules/analysis/Bounding.h"
#include "rules/analysis/Elements.h"
#include "rules/analysis/Lookup.h"
#include "rules/analysis/Packing.h"
#include "rules/analysis/Pattern.h"
#include "rules/edit/OverlapTest.h"
#include "rules/model/MacroUses.h"

namespace memlift {
namespace {

constexpr unsigned MostBytes = 32;

const Expr &bare(const Expr &Source) {
  const auto *Cast = dyn_cast<ImplicitCastExpr>(Source.IgnoreParens());
  return Cast && Cast->getCastKind() == CK_NoOp ? bare(*Cast->getSubExpr()) : *Source.IgnoreParens();
}

/// The way from an access back to the loop's own text, through the references and pointers that are made in the loop.
struct Trace {
  const Expr *Text = nullptr;
  const Node *At = nullptr;
  Span Nodes;          ///< What Text evaluates.
  uint64_t Offset = 0; ///< Of the access, within what Text stands for.
  Steps Links;         ///< The reads of those references and pointers.
};

/// The read of the reference or the pointer through which the expression reaches its object. Adds where a member lies.
const Node *linkOf(const KernelModel &Model, const Expr &Source, const Frame &In, uint64_t &Offset) {
  const Expr &Own = bare(Source);
  if (const auto *Member = dyn_cast<MemberExpr>(&Own)) {
    const auto *Field = dyn_cast<FieldDecl>(Member->getMemberDecl());
    if (!Field || Field->isBitField() || Field->getType()->isReferenceType())
      return nullptr;
    Offset += Model.context().toCharUnitsFromBits(Model.context().getFieldOffset(Field)).getQuantity();
    return linkOf(Model, *Member->getBase(), In, Offset);
  }
  if (const auto *Unary = dyn_cast<UnaryOperator>(&Own))
    return Unary->getOpcode() == UO_Deref || Unary->getOpcode() == UO_AddrOf
               ? linkOf(Model, *Unary->getSubExpr(), In, Offset)
               : nullptr;
  if (const auto *Cast = dyn_cast<ImplicitCastExpr>(&Own)) {
    const auto *Name = dyn_cast<DeclRefExpr>(Cast->getSubExpr()->IgnoreParens());
    return Cast->getCastKind() == CK_LValueToRValue && Name && !Name->getDecl()->getType()->isReferenceType() &&
                   !Name->refersToEnclosingVariableOrCapture()
               ? Model.readOf(*Name, In)
               : nullptr;
  }
  const auto *Name = dyn_cast<DeclRefExpr>(&Own);
  return isa<CXXThisExpr>(Own) || (Name && !Name->refersToEnclosingVariableOrCapture()) ? Model.hiddenReadOf(Own, In)
                                                                                        : nullptr;
}

std::optional<Trace> traceOf(const KernelModel &Model, const Node &Access, const Node &Loop) {
  Trace Found = {Access.Place, &Access, Access.Address};
  for (const Frame *In = Access.In; Found.Text;) {
    uint64_t Offset = Found.Offset;
    const Node *Link = linkOf(Model, *Found.Text, *In, Offset);
    const Object *Local = Link && !Link->isMemoryAccess() && Link->Targets.size() == 1 ? Link->Targets[0] : nullptr;
    const Node *Birth =
        Local && !Local->Escaped && Model.writesOf(*Local).size() == 1 ? &birthOf(Model, *Local) : nullptr;
    if (!Birth || !Loop.repeats(*Birth) || !Birth->Value) {
      const auto *Address = dyn_cast<UnaryOperator>(&bare(*Found.Text));
      Found.Text = &bare(Address && Address->getOpcode() == UO_AddrOf ? *Address->getSubExpr() : *Found.Text);
      return In == Loop.In ? std::optional(Found) : std::nullopt;
    }
    Found.Links.push_back(Link);
    Found = {Birth->Value, Birth, Birth->Operand, Offset, Found.Links};
    In = Birth->ValueIn;
  }
  return std::nullopt;
}

/// Whether it is the `return *this;` of an operator whose result nothing uses.
bool isReturnedInVain(const Node &Read) {
  const Node *Own = Read.statementIn(*Read.In), *Outer = Read.In->Caller ? Read.statementIn(*Read.In->Caller) : nullptr;
  const auto *Return = dyn_cast_or_null<ReturnStmt>(Own ? Own->Source : nullptr);
  const auto *Whole = dyn_cast_or_null<Expr>(Outer ? Outer->Source : nullptr);
  const Expr *Result = Return && Return->getRetValue() ? &bare(*Return->getRetValue()) : nullptr;
  if (const auto *Unary = dyn_cast_or_null<UnaryOperator>(Result); Unary && Unary->getOpcode() == UO_Deref)
    Result = &bare(*Unary->getSubExpr());
  return Result == Read.Source && Whole && Whole->IgnoreImplicit()->IgnoreParens() == Read.In->Call;
}

/// Whether Step runs whenever From does.
bool follows(const KernelModel &Model, const Node &Step, const Node &From) {
  const Node *Guard = guardOf(Model, Step);
  return Guard == guardOf(Model, From) &&
         (!Guard || positionIn(*Guard, Step.Index) == positionIn(*Guard, From.Index)) &&
         jumpsOver(Model, Step, {From.Index, Step.Index}).empty();
}

class CellFinder {
public:
  CellFinder(Arithmetic &Values, const Node &Loop)
      : Values(Values), Model(Values.model()), Loop(Loop), Bounds(Values, Loop, Loop.span(), Bounding::Thread) {}

  std::vector<Cell> run() {
    llvm::MapVector<const Expr *, CellUse> Uses;
    for (const Node &Access : Model.nodes(repeated(Loop))) {
      const std::optional<Trace> Way = staysPut(Values, Access, Loop) ? traceOf(Model, Access, Loop) : std::nullopt;
      if (!Way || !isPure(Model, Way->Nodes))
        continue;
      CellUse &Use = Uses.try_emplace(Way->Text, CellUse{Way->Text, Way->At}).first->second;
      Use.Accesses.push_back(&Access);
      Traces[&Access] = *Way;
      Followed.insert_range(Way->Links);
    }

    llvm::MapVector<unsigned, Cell> ByPointer;
    for (CellUse &Use : llvm::make_second_range(Uses)) {
      const Term Pointer = Bounds.pointerTo(*Use.Text, *Loop.In, *Use.At);
      llvm::SetVector<const Node *> Loads;
      if (Pointer)
        Bounds.addLoads(*Pointer, Loads);
      if (Pointer && Loads.empty())
        add(std::move(Use), ByPointer[*Pointer]);
    }
    std::vector<Cell> All;
    const Ranges Made = {Bounds.Terms};
    for (auto &[Pointer, Each] : ByPointer) {
      Each.Pointer = spellPointer(Made, Pointer);
      finish(Each);
      All.push_back(std::move(Each));
    }
    return All;
  }

private:
  uint64_t bytesOf(const Node &Access) const {
    return llvm::maskTrailingOnes<uint64_t>(Access.Size) << Traces.at(&Access).Offset;
  }

  /// Whether a reference or a pointer on the way has a use that is no access to the cell.
  bool leaks(const CellUse &Use) const {
    const auto IsUsedUnseen = [&](const Node &Link) {
      const ValueDecl *Variable = Link.Targets[0]->Decl;
      return Variable && !Model.context().getSourceManager().isInSystemHeader(Variable->getLocation()) &&
             hiddenNamesIn(*Link.In).contains(Variable->getName());
    };
    for (const Node *Access : Use.Accesses)
      for (const Node *Link : Traces.at(Access).Links)
        if (IsUsedUnseen(*Link) || findNode(Model, Loop.span(), [&](const Node &Read) {
              return Read.What == Node::Read && Read.touches(*Link->Targets[0]) && !Followed.contains(&Read) &&
                     !isReturnedInVain(Read);
            }))
          return true;
    return false;
  }

  void add(CellUse Use, Cell &Into) {
    const QualType Type = Use.Text->isGLValue() ? Use.Text->getType() : Use.Text->getType()->getPointeeType();
    const uint64_t Size = Model.context().getTypeSizeInChars(Type).getQuantity();
    Into.Type = Type;
    llvm::append_range(Into.Accesses, Use.Accesses);
    const auto Object = [&](StringRef Why) { Into.Obstacle = {Why.str(), Use.Text->getBeginLoc(), "it is here"}; };
    if (Size > MostBytes || !isPlainData(Type, Model.context()) || isPacked(*Use.Text) ||
        llvm::any_of(Use.Accesses, [&](const Node *Access) {
          return !Access->Size || Traces.at(Access).Offset + Access->Size > Size;
        })) {
      Object("the element is too large, is packed, or is more than its bytes");
    } else if (leaks(Use)) {
      Object("a function is given the element's address, and does more with it than load and store");
    } else {
      const uint64_t All = llvm::maskTrailingOnes<uint64_t>(Size);
      uint64_t Read = 0, Written = 0, SurelyWritten = 0;
      bool WritesParts = false;
      for (const Node *Access : Use.Accesses) {
        const uint64_t Own = bytesOf(*Access), Sure = follows(Model, *Access, *Use.At) ? Own : 0;
        if (Access->What == Node::Read) {
          Read |= Sure & ~Written;
          continue;
        }
        Written |= Own;
        SurelyWritten |= Sure;
        WritesParts |= Own != All;
      }
      const auto *Assignment = dyn_cast_or_null<BinaryOperator>(Use.At->Source);
      Use.ReadsAll = Read == All;
      Use.OnlyAssigns = Use.At == Use.Accesses.front() && Assignment && Assignment->getOpcode() == BO_Assign &&
                        Use.At->What == Node::Write && Type->isScalarType();
      if (WritesParts && SurelyWritten != All)
        Object("a function may write only a part of the element");
    }
    Into.IsWritten |= llvm::any_of(Use.Accesses, [](const Node *Access) { return Access->What == Node::Write; });
    Into.Uses.push_back(std::move(Use));
  }

  /// The loops round a use, if nothing else decides whether the first trip gets there.
  std::optional<Steps> entriesTo(const CellUse &Use) {
    const Node &At = *Use.At;
    // Another build may leave an assertion out.
    for (const Node *Access : Use.Accesses)
      for (const Expr *Text : {Use.Text, Access->Place})
        if (llvm::any_of(macrosBehind(Text->getBeginLoc(), Model.context()),
                         [](const MacroUse &Each) { return Each.Name == "assert"; }))
          return std::nullopt;
    // Threads that meet in the loop take one copy of it, whatever their own trips.
    if (!jumpsOver(Model, At, {Loop.Index, At.Index}).empty() || findSync(Model, Loop.span()) ||
        findNode(Model, {Loop.Index, Use.Accesses.back()->Index},
                 [](const Node &Step) { return Step.What == Node::Output; }))
      return std::nullopt;
    Steps Entered;
    for (const Node *Guard = guardOf(Model, At); Guard && Loop.contains(*Guard); Guard = guardOf(Model, *Guard)) {
      if (Guard->What != Node::Loop || Guard->step().contains(At))
        return std::nullopt;
      if (Guard->condition().contains(At) || isa<DoStmt>(Guard->Source))
        continue;
      if (!Bounds.entryOf(*Guard))
        return std::nullopt;
      Entered.insert(Entered.begin(), Guard);
    }
    return Entered;
  }

  void finish(Cell &Each) {
    std::ranges::sort(Each.Accesses, {}, &Node::Index);
    const auto First = llvm::find_if(Each.Accesses, [](const Node *Access) { return Access->What == Node::Write; });
    for (const CellUse &Use : Each.Uses)
      if (!Each.ReadOnEntry && Use.ReadsAll &&
          (First == Each.Accesses.end() || Use.Accesses.front()->Index < (*First)->Index))
        Each.ReadOnEntry = entriesTo(Use);
    for (const CellUse &Use : Each.Uses)
      if (!Each.Obstacle && !Each.ReadOnEntry && !Use.ReadsAll && !Use.OnlyAssigns)
        Each.Obstacle = {"a function may not read the element, and then it must not be loaded", Use.Text->getBeginLoc(),
                         "it is here"};
    if (!Each.Obstacle && !Each.ReadOnEntry && !Each.IsWritten)
      Each.Obstacle = {"the first trip may not read the element, and then it must not be loaded",
                       Each.Uses.front().Text->getBeginLoc(), "it is here"};
  }

  Arithmetic &Values;
  const KernelModel &Model;
  const Node &Loop;
  Bounding Bounds;
  std::map<const Node *, Trace> Traces;
  llvm::DenseSet<const Node *> Followed;
};

} // namespace

bool staysPut(Arithmetic &Values, const Node &Access, const Node &Loop) {
  const auto IsGlobal = [&](const Object *Memory) {
    return Memory->Where == Space::Global || (Memory->Where == Space::Unknown && !Values.model().hasStrayPointers());
  };
  return Access.isAccess() && Access.Place && !Access.Targets.empty() && llvm::all_of(Access.Targets, IsGlobal) &&
         !synchronises(Access) && !changesIn(Values, Values.address(Access), Loop);
}

ArrayRef<Cell> cellsOf(Arithmetic &Values, const Node &Loop) {
  const auto [Known, IsNew] = Values.remembered<std::map<const Node *, std::vector<Cell>>>().try_emplace(&Loop);
  if (IsNew)
    Known->second = CellFinder(Values, Loop).run();
  return Known->second;
}

} // namespace memlift
