// Puts a copy of what is done for one peer, aimed at the multicast address, before the loop or run, which stays.
#include "rules/analysis/Effects.h"
#include "rules/edit/CallTreeEdits.h"
#include "rules/edit/Pruning.h"
#include "rules/model/Names.h"
#include "rules/multimem/Broadcast.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift::multimem {
namespace {

using llvm::formatv;

/// What the function that holds the site calls a value that the annotation names.
OrReason<std::string> nameIn(Kernel &In, const Frame &Host, const Path &Named) {
  if (!Host.Caller) {
    if (!hasUniqueName(*Named.Root, Host))
      return Reason{formatv("something else in the kernel is also called '{0}'; rename it", Named.Root->getName())};
    return Named.Text;
  }
  const std::optional<Polynomial> Wanted = valueOf(In.Values, Named);
  for (const Object &Local : In.Model.objects()) {
    if (!Wanted || Local.Owner != &Host || !isa_and_nonnull<ParmVarDecl>(Local.Decl) || Local.Decl->getName().empty())
      continue;
    const ArrayRef<const Node *> Writes = In.Model.writesOf(Local);
    if (In.Model.context().hasSameUnqualifiedType(Local.Decl->getType(), Named.Type) && !Local.Escaped &&
        Writes.size() == 1 && hasUniqueName(*Local.Decl, Host) &&
        In.Values.evaluate(*Writes[0]->Value, *Writes[0]->ValueIn, *Writes[0]) == *Wanted)
      return Local.Decl->getNameAsString();
  }
  return Reason{formatv("the stores are in a function that is not given '{0}'; pass it as an argument", Named.Text),
                Host.Call->getBeginLoc(), "it is called here"};
}

std::string spellPointerType(const PeerStore &Store) {
  const Frame &Host = *Store.Statement->In;
  const Path &Table = Store.Mapped->Table;
  const QualType Type = Store.Replica->getType();
  if (!Host.Caller && Host.Function->isTemplateInstantiation() && hasUniqueName(*Table.Root, Host) &&
      Host.Function->getASTContext().hasSameUnqualifiedType(Type, Store.From.Load->getType()))
    return "decltype(+" + Table.Text + "[0])";
  return printType(Type, *Host.Function);
}

/// The multicast address, with the type of the peer's pointer.
std::string spellAsReplica(const ASTContext &Context, const PeerStore &Store, const std::string &Address) {
  const QualType From = Store.Mapped->Address.Type, To = Store.Replica->getType();
  if (Context.hasSameUnqualifiedType(From, To))
    return Address;
  // No one named cast both changes a type and drops a qualifier.
  if (From->getPointeeType().isVolatileQualified() && !To->getPointeeType().isVolatileQualified())
    return "((" + spellPointerType(Store) + ")" + Address + ")";
  return "reinterpret_cast<" + spellPointerType(Store) + ">(" + Address + ")";
}

/// Makes one store, and the declarations that lead to it, go to the multicast address.
std::optional<Reason> redirect(const ASTContext &Context, const SourceText &Source, const Node &Body,
                               const PeerStore &Store, const std::string &Address, EditList &Edits) {
  Reason Macro = writtenByMacro(Store.Statement->location());
  const Expr *Referent = referentOf(*Store.Place);
  const Expr &Target = Referent ? *Referent : *Store.Place;
  const std::optional<TextRange> Whole = Source.range(*Store.Statement->Source), Replica = Source.range(*Store.Replica),
                                 Place = Source.range(Target), Value = Source.range(*Store.Value);
  if (!Whole || !Replica || !Place || !Value || Place->End > Value->Begin)
    return Macro;
  Edits.replace(*Replica, spellAsReplica(Context, Store, Address));

  for (const Trail::Step &Each : Store.From.Locals) {
    const auto &Local = *cast<VarDecl>(Each.Name->getDecl());
    const Expr *Inner = referentOf(*Local.getInit());
    if (!Inner || !isDeclaredIn(Local, *Body.Source))
      continue;
    const std::optional<TextRange> Declaration = Source.range(Local.getSourceRange()), Kept = Source.range(*Inner);
    if (!Declaration || !Kept)
      return Macro;
    Edits.replace(Declaration->front().through(Kept->front()), formatv("auto &{0} = ", Local.getName()).str());
    Edits.replace(Kept->back().through(Declaration->back()), "");
  }

  const OrReason<std::string> Semantics = spellSemantics(Store, Context);
  if (!Semantics)
    return Semantics.reason();
  const bool Wrapped = Store.Atomic && Store.Atomic->getName() == "atomic";
  const StringRef Unwrap = !Wrapped                            ? ""
                           : Target.getType()->isPointerType() ? "memlift::value_in(*"
                                                               : "memlift::value_in(";
  const Snippet Call = Snippet("memlift::multicast_store" + *Semantics + "(" + Unwrap) + Edits.render(*Place) +
                       (Wrapped ? "), " : ", ") + Source.text(*Value) + ")";
  Edits.erase(*Whole);
  Edits.replace(*Whole, Call);
  Edits.markSite(*Whole, {.What = Transfer::MulticastStore,
                          .Effects = WritesGlobal,
                          .Noun = "store",
                          .Manner = " as multimem.st, which needs multicast(k) for its address"});
  return std::nullopt;
}

/// Makes the site the `else` of a test, whose other arm is these lines.
void enclose(const SourceText &Source, const Broadcast &Site, TextRange Range, StringRef Level, StringRef Test,
             llvm::function_ref<Snippet(StringRef)> LinesAt, EditList &Edits) {
  const std::string Own = Source.indentation(*Site.first().Source).str();
  const bool StartsLine = Source.startsLine(Range);
  // Braces keep an `if` round the site from seeming to own the `else`.
  const bool Braced = Site.first().Parent->What == Node::Branch || !StartsLine;
  const std::string Braces = Braced && StartsLine ? Source.indentation(*Site.first().Parent->Source).str() : Own;
  const std::string Outer = Braced ? Braces + Level.str() : Own, Inner = Outer + Level.str();
  const StringRef Added = StringRef(Inner).substr(Own.size());
  const Snippet Head = Snippet(Outer + "if (" + Test + ") {\n") + LinesAt(Inner) + (Outer + "} else {\n");
  const std::string Tail = Outer + "}" + (Braced ? "\n" + Braces + "}" : "");
  if (StartsLine) {
    const StringRef Blanks = Source.indentation(Range);
    const TextRange Line = {Range.File, unsigned(Range.Begin - Blanks.size()), Range.Begin};
    const bool IsDirective = Blanks.empty() && Source.text(Range).starts_with("#");
    Edits.insertBefore(Line, Snippet(Braced ? Braces + "{\n" : "") + Head + (IsDirective ? "" : Added));
  } else {
    Edits.insertBefore(Range, "{\n" + Head + Inner);
  }
  Edits.indent(Range, Added);
  if (const std::optional<TextRange> Lines = Source.ownLines(Range))
    Edits.insertAfter(*Lines, Tail + "\n");
  else
    Edits.insertAfter(Range, "\n" + Tail);
}

} // namespace

SmallVector<const Node *> neededStatements(const KernelModel &Model, const Broadcast &Site) {
  const Node &Body = Site.body();
  if (!isa<CompoundStmt>(Body.Source))
    return {&Body};
  SmallVector<const Stmt *> Replicas;
  for (const PeerStore &Each : Site.Stores)
    Replicas.push_back(Each.Replica);
  SmallVector<const Node *> Needed;
  llvm::DenseSet<const NamedDecl *> Used;
  for (const Node *Statement : llvm::reverse(Body.Children)) {
    const auto *Declaration = dyn_cast<DeclStmt>(Statement->Source);
    const auto *Only =
        Declaration && Declaration->isSingleDecl() ? dyn_cast<VarDecl>(Declaration->getSingleDecl()) : nullptr;
    if (Only && !Used.contains(Only) && isPure(Model, {Statement->Index, Statement->End - 1}))
      continue;
    Needed.insert(Needed.begin(), Statement);
    for (const Mention &Use : mentionsIn(Statement->Source, Replicas))
      Used.insert(Use.Decl);
  }
  return Needed;
}

OrReason<EditList> rewrite(Kernel &In, const SourceText &Source, const Broadcast &Site, const Fences &Needed) {
  const Frame &Host = *Site.first().In;
  const std::optional<TextRange> First = Source.statement(Site.first()), Last = Source.statement(*Site.Written.back());
  if (!First || !Last)
    return writtenByMacro(Site.first().location());
  const TextRange Range = First->through(*Last);

  EditList Copy(Source);
  SmallVector<std::string> Tests;
  std::string Limit; // With more peers than its length, the loop would miss some.
  for (const PeerStore &Store : Site.Stores) {
    if (!Site.body().contains(*Store.Statement))
      continue;
    const Annotation &Line = *Store.Mapped;
    const OrReason<std::string> Address = nameIn(In, Host, Line.Address);
    const OrReason<std::string> Bound = Line.Bound.Root ? nameIn(In, Host, Line.Bound) : std::string();
    if (!Address || !Bound)
      return Address ? Bound.reason() : Address.reason();
    if (std::optional<Reason> Why = redirect(In.Model.context(), Source, Site.body(), Store, *Address, Copy))
      return *Why;
    const std::string Test = "memlift::has_multicast(" + *Address + (Bound->empty() ? "" : ", ") + *Bound + ")";
    if (!llvm::is_contained(Tests, Test))
      Tests.push_back(Test);
    if (Site.Guard && Line.Bound.Root) {
      const std::optional<TextRange> Length = Source.range(*fixedLengthOf(In.Values, *Site.Loop));
      if (!Length)
        return writtenByMacro(Site.Loop->location());
      Limit = formatv(" && {0} <= {1}", *Bound, Source.text(*Length));
    }
  }
  SmallVector<TextRange> Statements;
  for (const Node *Statement : neededStatements(In.Model, Site)) {
    const std::optional<TextRange> Text = Source.statement(*Statement);
    if (!Text)
      return writtenByMacro(Statement->location());
    Statements.push_back(*Text);
  }

  const std::string Test = llvm::join(Tests, " && "), Fence = "memlift::alias_fence();";
  const std::optional<TextRange> Round = Needed.Round ? Source.statement(*Needed.Round) : std::nullopt;
  const std::string Guarded = "if (" + Test + ") " + Fence;
  EditList Edits(Source);
  if (Round && Needed.Before)
    Edits.insertStatementBefore(*Round, Source.indentation(*Needed.Round->Source), Guarded);
  const auto LinesAt = [&](StringRef Indentation) {
    const std::string FenceLine = Round ? "" : (Indentation + Fence + "\n").str();
    Snippet Lines = Needed.Before ? FenceLine : "";
    for (const TextRange Statement : Statements) {
      Copy.indent(Statement, Indentation.substr(Source.indentation(Statement).size()));
      Lines += movedStatement(Source, Copy, Statement, Indentation, /*WithComments=*/false);
    }
    return Lines + (Needed.After ? FenceLine : "");
  };
  enclose(Source, Site, Range, Source.levelOf(*Host.Function), Test + Limit, LinesAt, Edits);
  if (Round && Needed.After)
    Edits.insertStatementAfter(*Round, Source.indentation(*Needed.Round->Source), Guarded);
  return Edits;
}

} // namespace memlift::multimem
