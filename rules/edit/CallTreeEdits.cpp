#include "rules/edit/CallTreeEdits.h"

#include "rules/edit/Expressions.h"
#include "rules/model/Names.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

SourceLocation operatorOf(const Stmt &Assignment) { return cast<Expr>(Assignment).getExprLoc(); }

/// The lvalue that an operand stands for, or its address.
std::string spell(const SourceText &Source, const EditList &Substitutes, const Operand &Side, const CopySite &Site,
                  bool IsSource, bool Address) {
  const Expr &Written = Side.Pointer ? *Side.Pointer : *Side.Written;
  std::string Text = Substitutes.render(*Source.range(Written)).Text;
  if (Side.IsSliced)
    return llvm::formatv("{0}static_cast<const {1} &>({2})", Address ? "&" : "",
                         spellTypeOf(*Site.Store->Place, *Site.Statement->In), Text);
  if (!Side.Pointer) {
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
  bool Editable =
      Source.statement(*Site.Statement) && (Site.Destination.Pointer || operatorOf(*Site.Store->Source).isFileID());
  for (const Expr *Part : {Site.Destination.Written, Site.Destination.Pointer, Site.Source.Written, Site.Source.Pointer,
                           Site.Value, Site.Arm, Site.Choice, Site.Fill})
    Editable &= !Part || Source.range(*Part);
  if (Site.Temporary)
    Editable &= (!Site.Choice || Source.range(*Site.Temporary->getInit())) &&
                Site.Temporary->getLocation().isFileID() && Site.Temporary->getBeginLoc().isFileID();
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

void CallTreeEdits::makeAsync(const CopySite &Site, const WideForm &Form) {
  EditList &Edits = in(*Site.Statement->In);
  const TextRange Value = *Source.range(*Site.Value), Destination = *Source.range(*Site.Destination.Written);
  const TextRange Whole = Site.Destination.Pointer ? Destination : Destination.through(Value);

  EditList Argument = Substitutes;
  Argument.erase(*Source.range(*Site.Arm));
  Argument.replace(*Source.range(*Site.Arm), spell(Source, Substitutes, Site.Source, Site, true, Site.Fill));
  if (Site.Fill) {
    Argument.erase(*Source.range(*Site.Fill));
    Argument.replace(*Source.range(*Site.Fill), "nullptr");
  }

  // What lies between the two sides may be a line break or a comment.
  const TextRange Left = Site.Destination.Pointer ? *Source.range(*Site.Destination.Pointer) : Destination;
  std::string Between = Source.text(Left.upTo(Value)).str();
  if (!Site.Destination.Pointer) {
    const TextRange Operator = Source.extent(operatorOf(*Site.Store->Source));
    Between = ("," + Source.text(Left.upTo(Operator)).rtrim(" \t") + Source.text(Operator.upTo(Value))).str();
  }
  const bool Wide = !Form.FirstArgument.empty();
  const StringRef Function = !Site.Fill ? "copy_async" : Site.ZeroFill ? "copy_async_or_zero" : "copy_async_or";
  Snippet Call = (Form.Object.empty() ? "memlift::" : Form.Object + ".") + Function + Form.Suffix + "(" +
                 Form.FirstArgument + (Wide ? ", " : "") +
                 spell(Source, Substitutes, Site.Destination, Site, false, false) + (Between == "," ? ", " : Between);
  const Snippet From = Argument.render(Site.Choice ? *Source.range(*Site.Choice) : Value);
  const bool IsHeld = Site.Temporary && Site.Choice;
  Call += IsHeld ? Snippet(Site.Temporary->getName().str()) : From;
  if (Site.Fill && !Site.ZeroFill)
    Call += ", " + Substitutes.render(*Source.range(*Site.Fill)).Text;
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

  for (const Operand &Side : {Site.Destination, Site.Source})
    if (Side.Pointer)
      Bypassed.insert(cast<CallExpr>(Side.Written->IgnoreParens())->getDirectCallee());
  if (const VarDecl *Temporary = Site.Temporary) {
    // As a replacement, it follows whatever is inserted before the declaration.
    if (const TextRange First = Source.extent(Temporary->getBeginLoc()); !Temporary->getType().isConstQualified())
      Edits.replace(First, "const " + Source.text(First));
    Edits.insertBefore(Source.extent(Temporary->getLocation()), IsHeld ? "*" : "&");
    if (IsHeld)
      Edits.replace(*Source.range(*Temporary->getInit()), From);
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
