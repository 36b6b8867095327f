#include "rules/streams/BatchText.h"

#include "rules/edit/Expressions.h"
#include "rules/edit/OverlapTest.h"
#include "rules/edit/Pruning.h"
#include "rules/model/WrittenType.h"
#include "rules/streams/Expansion.h"
#include "rules/streams/LoopSlice.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// A longer call is broken before its first lambda.
constexpr size_t LineLength = 110;

/// Whether the text stays one operand in every build. A term of a sum may be a product.
bool staysWhole(const Expr &Operand, bool IsTerm) {
  if (Operand.getBeginLoc().isMacroID() || Operand.getEndLoc().isMacroID())
    return false;
  if (isa<ParenExpr>(Operand.IgnoreImplicit()))
    return true;
  const Expr *Bare = Operand.IgnoreUnlessSpelledInSource();
  if (const auto *Binary = dyn_cast<BinaryOperator>(Bare))
    return IsTerm && Binary->isMultiplicativeOp() && staysWhole(*Binary->getLHS(), true) &&
           staysWhole(*Binary->getRHS(), true);
  const auto *Overloaded = dyn_cast<CXXOperatorCallExpr>(Bare);
  return !isa<AbstractConditionalOperator>(Bare) && !(Overloaded && Overloaded->isInfixBinaryOp());
}

/// The `)` or `else` of which the statement is the arm or the body.
SourceLocation tokenBefore(const Node &Statement) {
  const Stmt *Parent = Statement.Parent->Source;
  if (const auto *If = dyn_cast_or_null<IfStmt>(Parent))
    return If->getElse() == Statement.Statement ? If->getElseLoc() : If->getRParenLoc();
  if (const auto *For = dyn_cast_or_null<ForStmt>(Parent))
    return For->getRParenLoc();
  const auto *While = dyn_cast_or_null<WhileStmt>(Parent);
  return While ? While->getRParenLoc() : SourceLocation();
}

class Writer {
public:
  Writer(const Batching &Planned, const HeaderText &Header)
      : Planned(Planned), Header(Header), Source(Planned.Plan.Source), Model(Planned.In.Model),
        Loop(*Planned.Loop.Whole), Host(*Loop.In), Text{&Loop}, Early(Model, Text, Planned.Loop.Header),
        Rest(Model, Text, Planned.Loop.Header), Edits(Source), Body(*Source.statement(Loop.body())),
        Outer(Source.indentation(*Loop.Source)), Level(Source.levelOf(*Host.Function)), Inner(Outer + Level) {
    const Node &First = isa<CompoundStmt>(Loop.body().Source) ? *Loop.body().Children.front() : Loop.body();
    if (Source.startsLine(Source.extent(First.Source->getBeginLoc())))
      Inner = Source.indentation(*First.Source);
  }

  OrReason<EditList> run() {
    split();
    Test = spellOverlapTest(Planned.Plan.Unit, Loop, Planned.order().Test, Outer);
    for (const ClaimedStream &Each : Planned.claims())
      addSlot(Each);
    if (Slots.empty())
      return Reason{"its loads are needed only for each other's addresses"};
    for (const Slot &Each : Slots)
      if (Early.Members.contains(Each.First->Statement) && !bumpsIn(Model, Loop, *Each.First).empty())
        return Reason{"a load steps its own pointer, and gives an index too; give the step its own statement",
                      Each.First->Statement->location(), "it is here"};
    Pruning Kept(Model, Source, Edits, Rest.Members, Rest.Names, Pruning::ReplacementMap());
    Kept.prune(Loop.body());
    if (Kept.obstacle())
      return Reason{"a statement that it no longer needs is written by a macro", *Kept.obstacle(), "it is here"};
    for (const Node *Jump : Model.jumpsTo(Loop))
      Edits.replace(*Source.statement(*Jump->Parent), spellContinue(Rest));
    writeCall();
    return Edits;
  }

private:
  struct Slot {
    const StreamUse *First;
    std::string Declared, Given, Filled;
  };

  /// Where the store stays, it needs the address in the body too.
  static const CompoundAssignOperator *keptUpdateIn(const ClaimedStream &Claim, const StreamUse &Use) {
    return Claim.Policy.TakesWrites ? nullptr : updateIn(Use);
  }

  bool keepsBumps(const StreamUse &Use) const {
    return llvm::any_of(bumpsIn(Model, Loop, Use), [&](const Node *Bump) {
      return Rest.Names.contains(Bump->Targets[0]->Decl) || isUsedLater(Model, Loop, *Bump->Targets[0]);
    });
  }

  std::string replacementOf(const StreamUse &Use, const std::string &Name) const {
    std::string Steps;
    for (const Node *Bump : bumpsIn(Model, Loop, Use))
      Steps += textOf(Source, *Bump->Source) + ", ";
    return Stepped.contains(&Use) ? "(" + Steps + Name + ")" : Name;
  }

  void split() {
    SmallVector<const StreamUse *> Fetched;
    for (const ClaimedStream &Each : Planned.claims()) {
      Fetched.push_back(&Each.Of->Uses.front());
      for (const StreamUse *Use : Each.Uses)
        if (!keptUpdateIn(Each, *Use))
          Rest.Holes.push_back({Use->Text.Written, &Host, Use->Nodes});
    }
    Early.fetch(Fetched);
    Rest.keepRest(Early);
    // A pointer that the body still needs has to be stepped there too.
    for (const ClaimedStream &Each : Planned.claims()) {
      for (const StreamUse *Use : Each.Uses) {
        if (!keepsBumps(*Use))
          continue;
        llvm::erase_if(Rest.Holes, [&](const Slice::Hole &Left) { return Left.Written == Use->Text.Written; });
        Rest.need(Use->Nodes, Use->Text.Written, *Use->Statement);
        Rest.keepRest(Early);
        Stepped.insert(Use);
      }
    }
  }

  /// After the array, and the member or else the counter.
  std::string nameOf(const StreamUse &Use) const {
    StringRef Array = "value";
    for (const SmallVector<Mention> Names = mentionsIn(Use.Text.Written); const Mention &Each : llvm::reverse(Names))
      if (const auto *Variable = dyn_cast<VarDecl>(Each.Decl); Variable && Variable->getIdentifier() &&
                                                               !Variable->getType()->isIntegerType() &&
                                                               Source.isUserCode(Variable->getLocation()))
        Array = Variable->getName();
    const auto *Member = dyn_cast<MemberExpr>(Use.Text.Written);
    const NamedDecl *Part = Member ? Member->getMemberDecl() : Planned.Loop.Header.Named;
    return Planned.Plan.Unit.freshName(Array.trim('_') + "_" + Part->getName().trim('_'), *Host.Function,
                                       "stream " + llvm::Twine(Use.Text.Written->getExprLoc().getRawEncoding()));
  }

  void addSlot(const ClaimedStream &Claim) {
    const auto Stays = [&](const StreamUse *Use) { return Rest.Members.contains(Use->Statement); };
    if (llvm::none_of(Claim.Uses, Stays))
      return;
    const StreamUse &First = Claim.Of->Uses.front();
    const std::string Name = nameOf(First);
    auto [Type, IsDeduced] = *spellElement(Source, Planned.Loop, *Claim.Of);
    if (IsDeduced) {
      const std::string Alias = Planned.Plan.Unit.freshName(Name + "_type", *Host.Function, Name);
      Aliases += formatv("{0}using {1} = {2};\n", Outer, Alias, Type);
      Type = Alias;
    }
    const std::string Element = (Claim.Policy.TakesWrites ? "" : "const ") + Type;
    const StringRef Place = Source.text(First.Text.Range);
    llvm::SmallSetVector<StringRef, 1> Watches;
    for (const Node *Read : Claim.Reads)
      if (const auto Watch = Test.Watches.find(Read); Watch != Test.Watches.end())
        Watches.insert(Watch->second);

    Slot Added = {&First, Type + " &" + Name, Element + " &" + Name, formatv("{0} = {1};", Name, Place)};
    if (!Watches.empty()) {
      Added.Declared = formatv("memlift::watched_load<{0}> &{1}", Type, Name);
      Added.Filled = formatv("{0}.at({1}, {2});", Name, Place, llvm::join(Watches, ", "));
    } else if (!Claim.Policy.Slot.empty() || !Claim.OpensTrip) {
      const StringRef Tag = Claim.Policy.Slot.empty() ? StringRef("stream_place") : Claim.Policy.Slot;
      Added.Declared = formatv("memlift::{0}<{1}> &{2}", Tag, Element, Name);
      Added.Filled = formatv("{0}.at({1});", Name, Place);
    }
    for (const auto Guards = guardsOf(First); const auto &[Condition, Holds] : llvm::reverse(Guards))
      Added.Filled = formatv("if ({0}) {1}", spellGuard(*cast<Expr>(Condition->Source), Holds), Added.Filled);
    Slots.push_back(Added);

    for (const StreamUse *Use : llvm::make_filter_range(Claim.Uses, Stays)) {
      const CompoundAssignOperator *Update = keptUpdateIn(Claim, *Use);
      if (!Update) {
        Edits.replace(Use->Text.Range, replacementOf(*Use, Name));
        continue;
      }
      const BinaryOperatorKind Opcode = BinaryOperator::getOpForCompoundAssignment(Update->getOpcode());
      const TextRange Operator = Source.extent(Update->getOperatorLoc());
      // `-=-x` must not become `--x`.
      const bool IsTight = !isWhitespace(Source.buffer(Operator.File)[Operator.End]);
      Edits.replace(Operator, "= " + Name + " " + BinaryOperator::getOpcodeStr(Opcode) + (IsTight ? " " : ""));
      if (!staysWhole(*Update->getRHS(), BinaryOperator::isAdditiveOp(Opcode))) {
        Edits.insertBefore(*Source.range(*Update->getRHS()), "(");
        Edits.insertAfter(*Source.range(*Update->getRHS()), ")");
      }
    }
  }

  std::string spellGuard(const Expr &Condition, bool Holds) const {
    // In another build a macro may hold an operator, and an integer may be a NaN, for which `>=` is not `!(<)`.
    const auto MayVary = [&](const Mention &Use) {
      const auto *Variable = dyn_cast<VarDecl>(Use.Decl);
      return Variable && isChangeable(writtenTypeOf(*Variable, Host, Host), Model.context());
    };
    if (Source.range(Condition) && (Holds || (Condition.getBeginLoc().isFileID() && Condition.getEndLoc().isFileID() &&
                                              llvm::none_of(mentionsIn(&Condition), MayVary))))
      return spellCondition(Source, Condition, Holds);
    const std::string Own = *spellExpanded(Source, Condition, Host);
    return Holds ? Own : "!(" + Own + ")";
  }

  SmallVector<std::string, 1> stepsOf(const LoopSlice &Part) const {
    SmallVector<std::string, 1> Needed;
    for (const auto &[Step, Words] : Header.MoreSteps)
      if (Part.MoreSteps.contains(Step))
        Needed.push_back(Words);
    return Needed;
  }

  std::string spellContinue(const LoopSlice &Part) const {
    return Part.MoreSteps.empty() ? "return;" : "{ " + llvm::join(stepsOf(Part), " ") + " return; }";
  }

  /// The fetching lambda's lines for one statement, without the braces of a block.
  std::string fetchLines(const Node &Statement, const std::string &Margin) {
    std::string Lines;
    std::multimap<unsigned, std::string> Parts;
    llvm::SetVector<const Node *> Bumps = Early.Bumps;
    for (const Slot &Each : Slots) {
      if (Each.First->Statement == &Statement)
        Parts.emplace(Each.First->Nodes.Begin, Each.Filled);
      Bumps.set_subtract(bumpsIn(Model, Loop, *Each.First));
    }
    for (const Node *Bump : Bumps)
      if (Bump->Parent == &Statement && !Early.Members.contains(&Statement))
        Parts.emplace(Bump->Index, textOf(Source, *Bump->Source) + ";");
    for (const std::string &Each : llvm::make_second_range(Parts))
      Lines += Margin + Each + "\n";
    if (!Early.Members.contains(&Statement))
      return Lines;
    if (isa<CompoundStmt>(Statement.Source)) {
      for (const Node *Child : Statement.Children)
        Lines += isa<CompoundStmt>(Child->Source) && Early.Members.contains(Child)
                     ? formatv("{0}{{\n{1}{0}}\n", Margin, fetchLines(*Child, Margin + Level)).str()
                     : fetchLines(*Child, Margin);
      return Lines;
    }
    if (Statement.What == Node::Branch)
      return Lines + fetchBranch(Statement, Margin);
    if (isa<ContinueStmt>(Statement.Source))
      return Lines + Margin + spellContinue(Early) + "\n";
    EditList Own(Source);
    return Lines + Pruning(Model, Source, Own, Early.Members, Early.Names, Pruning::ReplacementMap())
                       .extract(Statement, Margin, false)
                       .Text;
  }

  std::string fetchBranch(const Node &Branch, const std::string &Margin) {
    const std::string Then = fetchLines(*Branch.Children[1], Margin + Level),
                      Else = fetchLines(*Branch.Children[2], Margin + Level);
    const std::string Head = formatv("{0}if ({1}) ", Margin, spellGuard(*conditionOf(Branch), !Then.empty()));
    if (!Then.empty() && !Else.empty())
      return Head + "{\n" + Then + Margin + "} else {\n" + Else + Margin + "}\n";
    const StringRef Arm = Then.empty() ? Else : Then;
    return Arm.count('\n') == 1 ? Head + Arm.ltrim().str() : Head + "{\n" + Arm.str() + Margin + "}\n";
  }

  std::string parametersOf(const LoopSlice &Part, std::string Slot::*Form) const {
    const VarDecl &Counter = *Planned.Loop.Header.Named;
    const bool IsNamed = Part.Names.contains(&Counter) || hiddenNamesIn(Host).contains(Counter.getName());
    std::string List = "(" + Header.Type + (IsNamed ? " " + Counter.getNameAsString() : "");
    for (const Slot &Each : Slots)
      List += ", " + Each.*Form;
    return List + ")";
  }

  std::string fetchLambda() {
    std::string Captures = "&";
    for (const Object *Local : Early.carried()) {
      const auto &Variable = *cast<VarDecl>(Local->Decl);
      Captures += formatv(", {0} = {1}", Variable.getName(),
                          Early.LiveOnEntry.contains(Local) ? Variable.getNameAsString()
                                                            : spellZero(Variable, Rest.Names.contains(&Variable)));
    }
    std::string Lambda = formatv("[{0}]{1}{2} {{\n{3}", Captures, parametersOf(Early, &Slot::Declared),
                                 Captures == "&" ? "" : " mutable", fetchLines(Loop.body(), Inner));
    for (const std::string &Step : stepsOf(Early))
      Lambda += Inner + Step + "\n";
    return Lambda + Outer + "}";
  }

  void writeCall() {
    std::string Lines = (Header.Prelude.empty() ? "" : Outer + Header.Prelude + "\n") + Test.Lines;
    std::string Apart = Test.Condition;
    if (!llvm::all_of(Apart, [](char Letter) { return isAsciiIdentifierContinue(Letter); })) {
      Apart = Planned.Plan.Unit.freshName("apart", *Host.Function,
                                          "loop " + llvm::Twine(Loop.Source->getBeginLoc().getRawEncoding()));
      Lines += formatv("{0}const bool {1} = {2};\n", Outer, Apart, Test.Condition);
    }
    if (!Header.Init.empty())
      Lines += Outer + Header.Init + "\n";
    Lines += Aliases;
    const bool NeedsBraces =
        Header.Declares ||
        (!Lines.empty() && (!isa<CompoundStmt>(Loop.Parent->Source) || isInSwitchBody(*Loop.Parent)));

    const std::string Call = formatv("{0}{1}memlift::{2}({3}, {4}{5},", Outer, Header.Result, Planned.Driver, Apart,
                                     Planned.MoreArguments, Header.Trips);
    const std::string Fetch = fetchLambda();
    const bool Fits = Call.size() + Fetch.find('\n') < LineLength;
    const bool IsBlock = isa<CompoundStmt>(Loop.body().Source);
    Lines += Call + (Fits ? " " : "\n" + Inner + Level) + Fetch + ", [&]" + parametersOf(Rest, &Slot::Given);
    TextRange Head = Header.Range;
    const SourceLocation Before = tokenBefore(Loop);
    const bool OpensAbove = NeedsBraces && Before.isValid() && Before.isFileID() && Source.startsLine(Head) &&
                            Source.text(Source.extent(Before).upTo(Head)).trim().empty();
    if (OpensAbove)
      Edits.insertAfter(Source.extent(Before), " {");
    Lines = (NeedsBraces && !OpensAbove ? Outer + "{\n" : "") + Lines + (IsBlock ? "" : " {");
    if (Source.startsLine(Head))
      Head.Begin -= Source.indentation(Head).size();
    Edits.replace(Head, Source.startsLine(Head) ? StringRef(Lines) : StringRef(Lines).ltrim());

    TextRange Tail = Body.back();
    Tail.Begin -= IsBlock;
    const bool IsOpen = IsBlock ? Source.startsLine(Tail) : Source.ownLines(Body).has_value();
    std::string Closing;
    for (const std::string &Step : stepsOf(Rest))
      Closing += IsOpen ? Inner + Step + "\n" : " " + Step + " ";
    const std::string End =
        "});" + (NeedsBraces ? "\n" + (OpensAbove ? Source.indentation(*Loop.Parent->Source).str() : Outer) + "}" : "");
    if (IsOpen && IsBlock) {
      Closing += Source.indentation(Tail).str() + End;
      Tail.Begin -= Source.indentation(Tail).size();
    } else if (IsOpen) {
      Tail = Source.ownLines(Body)->back();
      Closing += Outer + End + "\n";
    } else {
      Closing += (IsBlock || !Closing.empty() ? "" : " ") + End;
    }
    Edits.replace(Tail, Closing);
    for (const SiteProof &Each : Planned.Proofs)
      Edits.markSite(Head.through(Tail), Each);
  }

  const Batching &Planned;
  const HeaderText &Header;
  const SourceText &Source;
  const KernelModel &Model;
  const Node &Loop;
  const Frame &Host;
  const Region Text;
  LoopSlice Early, Rest;
  EditList Edits;
  const TextRange Body;
  const std::string Outer, Level;
  std::string Inner, Aliases;
  OverlapTest Test;
  SmallVector<Slot> Slots;
  llvm::SmallPtrSet<const StreamUse *, 2> Stepped; ///< Those whose `++` stays in the body.
};

} // namespace

OrReason<EditList> writeBatches(const Batching &Planned) {
  const OrReason<HeaderText> Header = spellHeader(Planned.Plan.Source, Planned.In.Model, Planned.Loop);
  if (!Header)
    return Header.reason();
  return Writer(Planned, *Header).run();
}

} // namespace memlift
