#include "rules/edit/CallTreeEdits.h"

#include "rules/edit/Expressions.h"
#include "rules/edit/MacroUse.h"
#include "rules/model/Names.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

SourceLocation operatorOf(const Stmt &Assignment) { return cast<Expr>(Assignment).getExprLoc(); }

/// Set if a macro holds the statement's `=`, and can be written out.
std::optional<MacroUse> macroOf(const SourceText &Source, const CopySite &Site) {
  if (Site.Destination.Pointer || operatorOf(*Site.Store->Source).isFileID())
    return std::nullopt;
  return MacroUse::of(Source, Site.Statement->In->Function->getASTContext().getSourceManager(),
                      *cast<Expr>(Site.Statement->Source));
}

/// The text of a part of a copy.
std::string render(const SourceText &Source, const EditList &Substitutes, const CopySite &Site, const Expr &Part) {
  const std::optional<MacroUse> Macro = macroOf(Source, Site);
  return Macro ? *Macro->textOf(Part) : Substitutes.render(*Source.range(Part)).Text;
}

/// The lvalue that an operand stands for, or its address.
std::string spell(const SourceText &Source, const EditList &Substitutes, const Operand &Side, const CopySite &Site,
                  bool IsSource, bool Address) {
  const Expr &Written = Side.Pointer ? *Side.Pointer : *Side.Written;
  std::string Text = render(Source, Substitutes, Site, Written);
  if (Side.IsSliced)
    return llvm::formatv("{0}static_cast<const {1} &>({2})", Address ? "&" : "",
                         spellTypeOf(*Site.Store->Place, *Site.Statement->In), Text);
  if (!Side.Pointer) {
    const auto *Followed = dyn_cast<UnaryOperator>(&Written);
    if (Address && Followed && Followed->getOpcode() == UO_Deref && Text.starts_with('*') &&
        isa<ExplicitCastExpr>(Followed->getSubExpr()))
      return Text.substr(1);
    const bool Tight = !isa<AbstractConditionalOperator, BinaryOperator>(Written);
    return !Address ? Text : Tight ? "&" + Text : "&(" + Text + ")";
  }
  const Frame &In = *Site.Statement->In;
  const ASTContext &Context = In.Function->getASTContext();
  const Expr *Bare = Written.IgnoreImpCasts();
  // The call converted its argument, and a conversion to a base class may change the address.
  const QualType Given = Bare->getType()->getPointeeType(), Taken = Written.getType()->getPointeeType();
  const bool Converts =
      !Bare->getType()->isArrayType() && !Taken->isVoidType() &&
      (Given.isNull() || isa<CXXMemberCallExpr>(Bare) || !Context.hasSameUnqualifiedType(Given, Taken));
  const auto Cast = [&](StringRef Kind, const std::string &Type) {
    Text = llvm::formatv("{0}<{1}{2} *>({3})", Kind, IsSource ? "const " : "", Type, Text);
  };
  if (Converts)
    Cast("static_cast", printType(Taken, *In.Function));
  const QualType Pointee = Converts ? Taken : Given;
  if (Pointee.isNull() || !Context.hasSameUnqualifiedType(Pointee, Site.Type))
    Cast("reinterpret_cast", spellTypeOf(Site.Destination.Pointer ? *Site.Value : *Site.Destination.Written, In));
  else if (Converts)
    return Address ? Text : "*" + Text;
  else if (const auto *Of = dyn_cast<UnaryOperator>(Bare); Of && Of->getOpcode() == UO_AddrOf && Text.starts_with('&'))
    return Address ? Text : Text.substr(1);
  else if (!isa<DeclRefExpr, ParenExpr>(Bare))
    Text = "(" + Text + ")";
  return Address ? Text : "*" + Text;
}

/// A comma, with whatever line break or comment lies between the two sides.
std::string separatorOf(const SourceText &Source, const CopySite &Site) {
  const TextRange Value = *Source.range(*Site.Value),
                  Left =
                      *Source.range(Site.Destination.Pointer ? *Site.Destination.Pointer : *Site.Destination.Written);
  std::string Between = Source.text(Left.upTo(Value)).str();
  if (!Site.Destination.Pointer) {
    const TextRange Operator = Source.extent(operatorOf(*Site.Store->Source));
    Between = ("," + Source.text(Left.upTo(Operator)).rtrim(" \t") + Source.text(Operator.upTo(Value))).str();
  }
  return Between == "," ? ", " : Between;
}

const DeclStmt &declarationOfVariable(const CopySite &Site) {
  const Node &Origin = Site.origin();
  return *cast<DeclStmt>(Origin.statementIn(*Site.Statement->In)->Source);
}

/// The commas before and after the site's variable in its declaration.
std::array<std::optional<TextRange>, 2> commasRound(const SourceText &Source, const CopySite &Site) {
  std::array<std::optional<TextRange>, 2> Commas;
  const auto All = declarationOfVariable(Site).decls();
  for (const auto [Before, After] : llvm::zip(All, llvm::drop_begin(All))) {
    if (Before != Site.Temporary && After != Site.Temporary)
      continue;
    const std::vector<Word> Words =
        Source.wordsOf(Source.extent(Before->getLocation()).upTo(Source.extent(After->getLocation())));
    if (!Words.empty() && Words.back().Kind == tok::comma)
      Commas[Before == Site.Temporary] = Words.back().Range;
  }
  return Commas;
}

std::optional<TextRange> rangeOf(const SourceText &Source, const FunctionDecl &Written) {
  const FunctionTemplateDecl *Template = Written.getDescribedFunctionTemplate();
  return Source.range(Template ? Template->getSourceRange() : Written.getSourceRange());
}

} // namespace

Reason writtenByMacro(SourceLocation Where) {
  return {"part of the code to edit is inside a macro, which other code may use too; write it out", Where,
          "the macro is used here"};
}

std::optional<Reason> checkCopyText(const SourceText &Source, const CopySite &Site) {
  const std::optional<MacroUse> Macro = Site.Temporary ? std::nullopt : macroOf(Source, Site);
  bool Editable = Source.statement(*Site.Statement) &&
                  (Macro || Site.Destination.Pointer || operatorOf(*Site.Store->Source).isFileID());
  if (Macro && Site.Choice)
    Editable &= Macro->textOf(*cast<ConditionalOperator>(Site.Choice)->getCond()).has_value();
  for (const Expr *Part :
       {Site.Destination.Written, Site.Destination.Pointer, Site.Source.Written, Site.Source.Pointer, Site.Value,
        Site.Arm, Site.Choice, Site.Held.empty() || !Site.ZeroFill ? Site.Fill : nullptr})
    Editable &= !Part || (Macro ? Macro->textOf(*Part).has_value() : Source.range(*Part).has_value());
  if (Site.Temporary) {
    const auto All = declarationOfVariable(Site).decls();
    const auto [Before, After] = commasRound(Source, Site);
    Editable &= llvm::all_of(All, [](const Decl *Each) { return Each->getLocation().isFileID(); }) &&
                Source.range({Site.Temporary->getBeginLoc(), Site.Temporary->getLocation()}) &&
                (Before || Site.Temporary == All.begin()[0]) && (After || Site.Temporary == All.end()[-1]);
  }
  for (const HeldValue &Each : Site.Held) {
    const bool IsBirth = &Each == Site.Held.data();
    const bool HasText = !IsBirth || Each.Arm || Site.Temporary->getInitStyle() == VarDecl::CInit;
    Editable &= Source.statement(*Each.Write->Parent) &&
                (IsBirth ? Each.Write->Source->getEndLoc() : operatorOf(*Each.Write->Source)).isFileID();
    for (const Expr *Part : {Each.Source.Written, Each.Source.Pointer, Each.Arm, Each.Choice, Each.Fill})
      Editable &= !Part || !HasText || Source.range(*Part);
  }
  for (const LaneStore &Each : Site.Cleared)
    Editable &= Source.range(*Each.Write->Source) && (!Each.Index || Source.range(*Each.Index)) &&
                (!Each.Alias || Source.range(Each.Alias->Decl->getSourceRange()));
  return Editable ? std::nullopt : std::optional(writtenByMacro({}));
}

EditList &CallTreeEdits::in(const Frame &Edited) {
  if (!ByFrame.contains(&Edited)) {
    if (&Edited != &Host)
      in(*Edited.Caller);
    ByFrame[&Edited] = std::make_unique<EditList>(Source);
    ByFunction[Edited.Function->getLocation()].Frames.push_back(&Edited);
  }
  return *ByFrame[&Edited];
}

/// The source of a copy, or its address. Null takes the place of a fill.
Snippet CallTreeEdits::spellSource(const CopySite &Site, const HeldValue &Value, bool Address) const {
  if (!Value.Arm)
    return "nullptr";
  std::string Load = spell(Source, Substitutes, Value.Source, Site, true, Address);
  if (!Value.Choice)
    return Load;
  if (const std::optional<MacroUse> Macro = macroOf(Source, Site)) {
    const auto &Choice = *cast<ConditionalOperator>(Value.Choice);
    return *Macro->textOf(*Choice.getCond()) +
           (Value.Fill == Choice.getFalseExpr() ? " ? " + Load + " : nullptr" : " ? nullptr : " + Load);
  }
  EditList Text = Substitutes;
  Text.erase(*Source.range(*Value.Arm));
  Text.replace(*Source.range(*Value.Arm), Load);
  Text.erase(*Source.range(*Value.Fill));
  Text.replace(*Source.range(*Value.Fill), "nullptr");
  return Text.render(*Source.range(*Value.Choice));
}

std::string CallTreeEdits::zerosOf(const CopySite &Site) {
  return Unit.freshName(Site.Temporary->getName() + "_zeros", *Site.Statement->In->Function,
                        llvm::Twine(Site.Temporary->getLocation().getRawEncoding()));
}

/// Makes the site's variable a reference or a pointer to const, in a declaration of its own.
void CallTreeEdits::redeclare(const CopySite &Site) {
  EditList &Edits = in(*Site.Statement->In);
  const DeclStmt &Declaration = declarationOfVariable(Site);
  const TextRange First = Source.extent(Site.Temporary->getBeginLoc());
  const StringRef Const = Site.Temporary->getType().isConstQualified() ? "" : "const ";
  // As a replacement, it follows whatever is inserted before the declaration.
  if (Declaration.isSingleDecl() && !Const.empty())
    Edits.replace(First, Const + Source.text(First));
  Edits.insertBefore(Source.extent(Site.Temporary->getLocation()),
                     (Declaration.isSingleDecl() ? "" : Const) + (Site.Held.empty() ? "&" : "*"));
  // Two neighbours ask for the same edit of their comma.
  const StringRef Type = Source.text(First.front().upTo(Source.extent((*Declaration.decl_begin())->getLocation())));
  for (const std::optional<TextRange> &Comma : commasRound(Source, Site))
    if (Comma)
      Edits.replace(*Comma, ";\n" + Source.indentation(First) + Type.rtrim(" \t") +
                                (isWhitespace(Source.buffer(Comma->File)[Comma->End]) ? "" : " "));
}

/// Gives the site's variable the addresses of its loads, and makes its zeroed lanes a mask.
void CallTreeEdits::holdAddresses(const CopySite &Site) {
  const Frame &In = *Site.Statement->In;
  EditList &Edits = in(In);
  for (const HeldValue &Each : Site.Held) {
    const TextRange Statement = *Source.statement(*Each.Write->Parent);
    const bool IsBirth = &Each == Site.Held.data();
    const Snippet Value = spellSource(Site, Each, true);
    const Expr *Old = Each.Write->Value;
    // All from the value to the semicolon goes, or from the name if there is no `=`.
    TextRange Replaced = {Statement.File, Source.extent(Site.Temporary->getLocation()).End, Statement.End - 1};
    if (const std::optional<TextRange> Comma = IsBirth ? commasRound(Source, Site)[1] : std::nullopt)
      Replaced.End = Comma->Begin;
    const bool Assigns = !IsBirth || (Old && Site.Temporary->getInitStyle() == VarDecl::CInit);
    if (Assigns)
      Replaced.Begin = Source.extent(Old->getSourceRange()).Begin;
    Snippet Text = Assigns ? Value : " = " + Value;
    if (IsBirth && !Site.Cleared.empty())
      Text += llvm::formatv(";\n{0}unsigned {1} = 0", Source.indentation(Statement), zerosOf(Site)).str();
    Edits.replace(Replaced, Text);
  }
  for (const LaneStore &Each : Site.Cleared) {
    std::string Lanes =
        llvm::formatv("memlift::lanes_of<{0}>({1})", spellTypeOf(*Each.Write->Place, In), zerosOf(Site));
    if (const ValueDecl *Alias = Each.Alias ? Each.Alias->Decl : nullptr) {
      Edits.replace(*Source.range(Alias->getSourceRange()), "auto " + Alias->getName() + " = " + Lanes);
      Lanes = Alias->getName();
    }
    Edits.replace(*Source.range(*Each.Write->Source),
                  Lanes + ".clear(" + (Each.Index ? textOf(Source, *Each.Index) : std::to_string(Each.Member)) + ")");
  }
}

void CallTreeEdits::makeAsync(const CopySite &Site, const WideForm &Form) {
  EditList &Edits = in(*Site.Statement->In);
  const bool IsInMacro = macroOf(Source, Site).has_value();
  const TextRange Whole = *Source.range(IsInMacro                  ? *Site.Statement->Source
                                        : Site.Destination.Pointer ? *Site.Destination.Written
                                                                   : *Site.Store->Source);
  const bool Wide = !Form.FirstArgument.empty();
  const bool IsHeld = !Site.Held.empty(), MayBeNull = Site.Fill || (IsHeld && !Site.Held.front().Arm);
  const StringRef Function = !Site.Cleared.empty() ? "copy_async_lanes"
                             : !MayBeNull          ? "copy_async"
                             : Site.ZeroFill       ? "copy_async_or_zero"
                                                   : "copy_async_or";
  Snippet Call = (Form.Object.empty() ? "memlift::" : Form.Object + ".") + Function + Form.Suffix + "(" +
                 Form.FirstArgument + (Wide ? ", " : "") +
                 spell(Source, Substitutes, Site.Destination, Site, false, false) +
                 (IsInMacro ? ", " : separatorOf(Source, Site));
  if (!IsHeld)
    Call += spellSource(Site, {nullptr, Site.Source, Site.Arm, Site.Choice, Site.Fill}, MayBeNull);
  else
    Call += (MayBeNull || !Site.Cleared.empty() ? "" : "*") + Site.Temporary->getName();
  if (!Site.Cleared.empty())
    Call += ", " + zerosOf(Site);
  if (Site.Fill && !Site.ZeroFill)
    Call += ", " + render(Source, Substitutes, Site, *Site.Fill);
  Edits.replace(Whole, Call + (Hints.empty() ? "" : ", " + Hints) + ")" + Form.Tail);
  SiteProof Needs = {Transfer::AsyncCopy, ReadsGlobal, 0, "copy", " asynchronously", FirstAsyncArch, WritesShared};
  if (!Form.Object.empty()) {
    Needs.What = Transfer::BulkCopy;
    Needs.Manner = " in bulk, which needs rows of whole, aligned 16-byte pieces";
    Needs.FirstArch = FirstClusterArch;
  } else if (Wide) {
    Needs.LeastBytes = WideBytes;
    Needs.Manner = " 16 bytes at a time, which needs aligned pointers and strides";
    Needs.VariesByBlock = true;
  }
  Edits.markSite(Whole, Needs);

  SmallVector<Operand, 2> Sides = {Site.Destination, Site.Source};
  llvm::append_range(Sides, llvm::map_range(Site.Held, std::mem_fn(&HeldValue::Source)));
  for (const Operand &Side : Sides)
    if (Side.Pointer)
      Bypassed.insert(cast<CallExpr>(Side.Written->IgnoreParens())->getDirectCallee());
  if (Site.Temporary) {
    redeclare(Site);
    holdAddresses(Site);
  }
}

bool CallTreeEdits::canEditInPlace(const Frame &Callee) {
  if (&Callee == &Host)
    return true;
  if (Roles.contains(&Callee))
    return false;
  Calls &Alike = ByFunction[Callee.Function->getLocation()];
  if (!Alike.AllowEditInPlace) {
    Alike.AllowEditInPlace = false; // One instantiation may call another.
    Alike.AllowEditInPlace = allowEditInPlace(Alike.Frames);
  }
  return *Alike.AllowEditInPlace;
}

/// Whether these are all the calls of their function, and all want the same edits.
bool CallTreeEdits::allowEditInPlace(ArrayRef<const Frame *> Frames) {
  const FunctionDecl &Function = *Frames.front()->Function;
  std::set<SourceLocation> Uses;
  for (const Frame *Each : Frames) {
    if (!Each->Caller || *ByFrame[Each] != *ByFrame[Frames.front()] || !canEditInPlace(*Each->Caller))
      return false;
    Uses.insert(Program::useIn(*Each));
  }
  return Unit.isPrivate(Function) && Uses == Unit.usesOf(Function) &&
         Frames.size() * Unit.instancesOf(*Host.Function) == Unit.instancesOf(Function);
}

std::optional<Reason> checkDuplicable(const SourceText &Source, const Frame &Callee) {
  const FunctionDecl &Written = writtenFormOf(Callee.Function);
  const std::optional<TextRange> Text = rangeOf(Source, Written);
  const SourceLocation Use = Program::useIn(Callee);
  const auto *Named = dyn_cast_or_null<DeclRefExpr>(
      Use.isValid() ? cast<CallExpr>(Callee.Call)->getCallee()->IgnoreParenImpCasts() : nullptr);
  const bool Borrowed = Named && isa<UsingShadowDecl>(Named->getFoundDecl());
  const bool HasStatics = llvm::any_of(declarationsIn(Written), [](const NamedDecl *Declared) {
    return isa<VarDecl>(Declared) && cast<VarDecl>(Declared)->isStaticLocal();
  });
  const SourceManager &Sources = Written.getASTContext().getSourceManager();
  if (!Text || isa<CXXMethodDecl>(Written) || !Written.getIdentifier() || Written.getQualifier() || HasStatics ||
      Written.getFriendObjectKind() || Written.getPreviousDecl() || Borrowed ||
      Written.isFunctionTemplateSpecialization() || !Written.getLocation().isFileID() || Use.isInvalid() ||
      !Use.isFileID() || !Sources.isBeforeInTranslationUnit(Source.location(Text->back()), Use))
    return Reason{llvm::formatv("the copy is in '{0}', which other code can call and which memlift cannot duplicate; "
                                "make it a plain function defined above its callers",
                                Written.getNameAsString()),
                  Written.getLocation(), "defined here"};
  return std::nullopt;
}

void CallTreeEdits::duplicate(const Frame &Callee, TwinRole Role) {
  in(Callee);
  Roles[&Callee] = Role;
}

void CallTreeEdits::passFirst(const Frame &Callee, StringRef Parameters, StringRef Arguments) {
  in(Callee).insertBefore(Source.extent(writtenFormOf(Callee.Function).getParametersSourceRange()), Parameters);
  in(*Callee.Caller).insertBefore(Source.extent(cast<CallExpr>(Callee.Call)->getArg(0)->getSourceRange()), Arguments);
}

std::optional<Reason> CallTreeEdits::addCopyOf(const Frame &Callee, EditList &Outside) {
  if (std::optional<Reason> Why = checkDuplicable(Source, Callee))
    return Why;
  const FunctionDecl &Written = writtenFormOf(Callee.Function);
  const std::optional<TextRange> Text = rangeOf(Source, Written);
  const TwinRole Role = Roles.lookup(&Callee);
  Bypassed.insert(Callee.Function);
  EditList Body = in(Callee);
  const std::string Name = Unit.freshGlobalName(Written.getName() + Role.Suffix, Body.render(*Text).Text);
  Body.replace(Source.extent(Written.getLocation()), Name);
  const StringRef Indentation = Source.indentation(*Text);
  const std::string Heading =
      llvm::formatv("\n\n{0}// Like {1}, but {2}.\n{0}", Indentation, Written.getName(), Role.Difference);
  const StringRef Behind = Source.buffer(Text->File).drop_front(Text->End).split('\n').first.rtrim();
  const unsigned At = Text->End + (Behind.ltrim().starts_with("//") || Behind.trim() == ";" ? Behind.size() : 0);
  Outside.insertAfter({Text->File, At, At}, Snippet(Heading) + Body.render(*Text));
  in(*Callee.Caller).replace(Source.extent(Program::useIn(Callee)), Name);
  return std::nullopt;
}

std::optional<Reason> CallTreeEdits::resolve(EditList &Outside, ArrayRef<TextRange> Moved) {
  SmallVector<std::pair<const Frame *, bool>> Callees;
  for (const Frame *Callee : llvm::make_first_range(ByFrame))
    if (Callee != &Host)
      Callees.push_back({Callee, canEditInPlace(*Callee)});
  // A frame is listed after its caller, and its copy has to be named before the caller is copied.
  std::ranges::reverse(Callees);

  llvm::DenseMap<SourceLocation, const EditList *> Edited;
  for (auto [Callee, InPlace] : Callees) {
    const FunctionDecl &Function = *Callee->Function;
    if (const auto Directive = Source.findDirective(Source.extent(Function.getBody()->getSourceRange())))
      return dependsOnDirective(*Directive);
    if (!InPlace) {
      if (auto Why = addCopyOf(*Callee, Outside))
        return Why;
    } else if (*Edited.try_emplace(Function.getLocation(), &in(*Callee)).first->second == in(*Callee)) {
      const auto Holds = [&](TextRange Part) { return Part.contains(Source.extent(Function.getLocation())); };
      (llvm::any_of(Moved, Holds) ? in(Host) : Outside).append(in(*Callee));
    } else {
      return Reason{llvm::formatv("the calls of '{0}' need different edits", Function.getNameAsString())};
    }
  }
  // nvcc warns of a static function that has lost its last call.
  for (const FunctionDecl *Function : Bypassed)
    if (const auto Text = Source.range(Function->getSourceRange());
        Text && !Function->isExternallyVisible() && !Function->isInlined() && !Function->isTemplateInstantiation() &&
        !Function->hasAttr<UnusedAttr>())
      Outside.insertBefore(*Text, "MEMLIFT_MAYBE_UNUSED ");
  return std::nullopt;
}

Reason dependsOnDirective(SourceLocation Where) {
  return {"a preprocessor directive can make this code something else in another build", Where,
          "the directive is here"};
}

} // namespace memlift
