// A loop's header as the arguments of a driver.
#include "rules/edit/CallTreeEdits.h"
#include "rules/streams/BatchText.h"
#include "rules/streams/Expansion.h"
#include "rules/streams/LoopSlice.h"

#include "clang/Lex/Lexer.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

/// The statement before the loop, if it is all that the header's macro has before it and declares the counter.
const Node *preludeOf(const SourceText &Source, const Node &Loop, const VarDecl &Counter) {
  const unsigned Position = positionIn(*Loop.Parent, Loop.Index);
  const Node *Before =
      Position && isa<CompoundStmt>(Loop.Parent->Source) ? Loop.Parent->Children[Position - 1] : nullptr;
  const auto *Declared = Before ? dyn_cast<DeclStmt>(Before->Source) : nullptr;
  const bool IsCounter = Declared && Declared->isSingleDecl() && Declared->getSingleDecl() == &Counter &&
                         Counter.hasInit() && Counter.getInitStyle() == VarDecl::CInit;
  return IsCounter && Source.extent(Declared->getBeginLoc()) == Source.extent(Loop.Source->getBeginLoc()) ? Before
                                                                                                          : nullptr;
}

} // namespace

OrReason<HeaderText> spellHeader(const SourceText &Source, const KernelModel &Model, const ThreadLoop &Loop) {
  const Node &Whole = *Loop.Whole;
  const Trips &Header = Loop.Header;
  const Frame &Host = *Whole.In;
  const VarDecl &Counter = *Header.Counter;
  bool Failed = false;
  const auto Spell = [&](const Expr &Value) {
    const std::optional<std::string> Text = spellExpanded(Source, Value, Host);
    Failed |= !Text;
    return Text.value_or("");
  };

  const auto *For = dyn_cast<ForStmt>(Whole.Source);
  const Node *Prelude = Source.start(Whole) ? nullptr : preludeOf(Source, Whole, Counter);
  const std::optional<TextRange> Start = Source.start(Prelude ? *Prelude : Whole);
  const SourceLocation Last = For ? For->getRParenLoc() : cast<WhileStmt>(Whole.Source)->getRParenLoc();
  const ASTContext &Context = Model.context();
  if (!Start ||
      (Last.isMacroID() && !Lexer::isAtEndOfMacroExpansion(Last, Context.getSourceManager(), Context.getLangOpts())))
    return writtenByMacro(Whole.location());
  HeaderText Text = {.Range = Start->through(Source.extent(Last))};

  const std::optional<std::string> Own = spellExpandedType(Counter, Host);
  const std::string Type = Own.value_or("decltype(" + Counter.getNameAsString() + ")");
  const std::optional<std::string> Named = Header.Named == &Counter ? Type : spellExpandedType(*Header.Named, Host);
  Failed |= !Named || (Prelude && !Own);
  Text.Type = Named.value_or("");
  if (Prelude)
    Text.Prelude = llvm::formatv("{0} {1} = {2};", Type, Counter.getName(), Spell(*Counter.getInit()));

  const Stmt *Init = For && Header.Named == &Counter ? For->getInit() : nullptr;
  const auto *Declared = dyn_cast_or_null<DeclStmt>(Init);
  std::string First = Counter.getNameAsString();
  if (Own && Header.Start && Declared && Declared->isSingleDecl() && Declared->getSingleDecl() == &Counter) {
    First = Spell(*Header.Start);
  } else if (Declared) {
    const std::optional<TextRange> Range = Source.range(*Declared);
    Failed |= !Range;
    Text.Init = Range ? Source.text(*Range) : "";
    Text.Declares = true;
  } else if (Init) {
    Text.Init = Spell(*cast<Expr>(Init)) + ";";
  }
  if (!Whole.contains(birthOf(Model, *Header.Storage)) && isUsedLater(Model, Whole, *Header.Storage))
    Text.Result = Counter.getNameAsString() + " = ";

  const char *Function =
      Header.Down ? (Header.Inclusive ? "down_to" : "above") : (Header.Inclusive ? "up_to" : "below");
  Text.Trips = llvm::formatv("memlift::trips_{0}<{1}>({2}, {3}{4})", Function, Type, First, Spell(*Header.Bound),
                             Header.Step ? ", " + Spell(*Header.Step) : "");
  for (const Expr *Step : Header.MoreSteps)
    Text.MoreSteps[Step] = Spell(*Step) + ";";
  if (Failed)
    return writtenByMacro(Whole.location());

  // The counter becomes a parameter, which the body's outermost block may not hide.
  for (const NamedDecl *Other : declarationsIn(Host))
    if (const Node *Statement = declarationOf(Model, *Other, Host);
        Statement && Statement->Parent == &Whole.body() && Other->getDeclName() == Header.Named->getDeclName())
      return Reason{"its counter's name is declared again in its body; rename one", Other->getLocation(),
                    "it is declared here"};
  // The steps move to the end of the body, and so into its scope.
  for (const Expr *Step : Header.MoreSteps)
    for (const Mention &Use : mentionsIn(Step))
      for (const NamedDecl *Other : declarationsIn(Host))
        if (Other->getDeclName() == Use.Decl->getDeclName() && isDeclaredIn(*Other, *Whole.body().Source))
          return Reason{"a name in the loop's step is declared again in its body; rename one", Other->getLocation(),
                        "it is declared here"};
  return Text;
}

} // namespace memlift
