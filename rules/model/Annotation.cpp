#include "rules/model/Annotation.h"

#include "rules/model/SourceText.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace memlift::multimem {
namespace {

using llvm::formatv;

constexpr StringRef Marker = "memlift-multicast";

OrReason<Path> resolve(const FunctionDecl &Kernel, StringRef Text) {
  auto [Name, Members] = Text.split('.');
  const auto *Root = llvm::find_if(Kernel.parameters(), [&](const auto *Each) { return Each->getName() == Name; });
  if (Root == Kernel.param_end())
    return Reason{formatv("'{0}' is not a parameter of the kernel, or a member of one that is passed by value", Text)};
  Path Found = {*Root, 0, (*Root)->getType(), Text.str()};
  while (!Members.empty()) {
    std::tie(Name, Members) = Members.split('.');
    const ASTContext &Context = Kernel.getASTContext();
    const RecordDecl *Record = Found.Type->getAsRecordDecl();
    const auto *Field = Record ? Record->lookup(&Context.Idents.get(Name)).find_first<FieldDecl>() : nullptr;
    if (!Field || Field->isBitField() || Record->isInvalidDecl())
      return Reason{formatv("'{0}' has no member '{1}'", Found.Type.getAsString(), Name)};
    Found.Offset += Context.getFieldOffset(Field) / Context.getCharWidth();
    Found.Type = Field->getType();
  }
  return Found;
}

std::optional<int64_t> valueOf(const Expr *Value, const ASTContext &Context) {
  Expr::EvalResult Result;
  if (!Value || Value->isValueDependent() || Value->getType().isNull() || !Value->EvaluateAsInt(Result, Context))
    return std::nullopt;
  return Result.Val.getInt().tryExtValue();
}

/// The value of an expression in the code that is written just so.
std::optional<int64_t> valueAsWritten(const Stmt *Code, StringRef Text, const ASTContext &Context) {
  if (!Code)
    return std::nullopt;
  const SourceText Source(Context);
  if (const std::optional<TextRange> Range = Source.range(*Code); Range && Source.text(*Range) == Text)
    return valueOf(dyn_cast<Expr>(Code), Context);
  for (const Stmt *Child : Code->children())
    if (const std::optional<int64_t> Value = valueAsWritten(Child, Text, Context))
      return Value;
  return std::nullopt;
}

std::optional<int64_t> valueOfName(const FunctionDecl &Kernel, StringRef Name) {
  const ASTContext &Context = Kernel.getASTContext();
  if (const FunctionTemplateDecl *Template = Kernel.getPrimaryTemplate())
    for (const auto [Parameter, Argument] :
         llvm::zip(*Template->getTemplateParameters(), Kernel.getTemplateSpecializationArgs()->asArray()))
      if (Parameter->getName() == Name && Argument.getKind() == TemplateArgument::Integral)
        return Argument.getAsIntegral().tryExtValue();
  for (const DeclContext *Scope = Kernel.getDeclContext(); Scope; Scope = Scope->getParent()) {
    for (const NamedDecl *Found : Scope->getRedeclContext()->lookup(&Context.Idents.get(Name))) {
      if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(Found))
        return Enumerator->getInitVal().tryExtValue();
      const auto *Variable = dyn_cast<VarDecl>(Found);
      return Variable && Variable->getType().isConstQualified() ? valueOf(Variable->getInit(), Context) : std::nullopt;
    }
  }
  return std::nullopt;
}

/// The AST keeps no macros, so one that the kernel does not use counts only if its file defines it once, as a number.
std::optional<int64_t> valueOfMacro(StringRef File, StringRef Name) {
  const llvm::Regex Definition("^[ \t]*#[ \t]*(define|ifndef)[ \t]+" + llvm::Regex::escape(Name) + "([ \t\r].*)?$");
  SmallVector<StringRef> Bodies, Groups;
  for (const StringRef Line : llvm::split(File, '\n'))
    if (Definition.match(Line, &Groups))
      Bodies.push_back(Groups[2].split("//").first.trim());
  int64_t Value = 0;
  return Bodies.size() == 1 && llvm::to_integer(Bodies.front(), Value) ? std::optional(Value) : std::nullopt;
}

std::optional<Reason> readBound(const FunctionDecl &Kernel, StringRef Text, StringRef File, Annotation &Into) {
  if (const OrReason<Path> Bound = resolve(Kernel, Text)) {
    Into.Bound = *Bound;
    if (!Bound->Type->isIntegerType())
      return Reason{formatv("the number of peers, '{0}', is not an integer", Text)};
    return std::nullopt;
  }
  Into.Bound.Text = Text;
  if (llvm::to_integer(Text, Into.Count))
    return std::nullopt;
  for (const std::optional<int64_t> Value : {valueAsWritten(Kernel.getBody(), Text, Kernel.getASTContext()),
                                             valueOfName(Kernel, Text), valueOfMacro(File, Text)}) {
    if (Value) {
      Into.Count = *Value;
      return std::nullopt;
    }
  }
  return Reason{
      formatv("the number of peers, '{0}', is neither a parameter nor a constant that memlift can find", Text)};
}

OrReason<Annotation> parse(const FunctionDecl &Kernel, StringRef Line, StringRef File) {
  static const llvm::Regex Form("^:[ \t]*([^ \t]+)[ \t]+maps[ \t]+([^[ \t]+)[ \t]*\\[[ \t]*0[ \t]*\\.\\.(.+)\\)$");
  SmallVector<StringRef> Parts;
  if (!Form.match(Line.split("//").first.trim(), &Parts))
    return Reason{"it has to read like '// memlift-multicast: mc maps peers[0..world)'"};
  const OrReason<Path> Address = resolve(Kernel, Parts[1]), Table = resolve(Kernel, Parts[2]);
  if (!Address || !Table)
    return Address ? Table.reason() : Address.reason();
  if (!Address->Type->isPointerType() || Address->Type->getPointeeType().isConstQualified())
    return Reason{formatv("'{0}' is not a pointer that can be stored through", Address->Text)};
  if (!(Table->Type->isPointerType() || Table->Type->isArrayType()) ||
      !(Table->Type->isArrayType() ? Kernel.getASTContext().getAsArrayType(Table->Type)->getElementType()
                                   : Table->Type->getPointeeType())
           ->isPointerType())
    return Reason{formatv("'{0}' is not an array of pointers, or a pointer to one", Table->Text)};
  if (Address->Text == Table->Text)
    return Reason{formatv("'{0}' cannot map itself", Table->Text)};
  Annotation Result = {*Address, *Table};
  if (std::optional<Reason> Why = readBound(Kernel, Parts[3].trim(), File, Result))
    return *Why;
  const ConstantArrayType *Array = Kernel.getASTContext().getAsConstantArrayType(Table->Type);
  if (Result.Count < 0 || (Array && uint64_t(Result.Count) > Array->getZExtSize()))
    return Reason{formatv("'{0}' cannot hold {1} pointers", Table->Text, Result.Count)};
  return Result;
}

/// The comments above the declaration, and its text as far as its name.
TextRange headOf(const FunctionDecl &Declared, const SourceText &Source) {
  const FunctionTemplateDecl *Template = Declared.getDescribedFunctionTemplate();
  const TextRange Start = Source.extent(Template ? Template->getBeginLoc() : Declared.getBeginLoc());
  return Source.commentsAbove(Start).through(Source.extent(Declared.getLocation()));
}

} // namespace

OrReason<std::vector<Annotation>> readAnnotations(const FunctionDecl &Kernel) {
  const SourceText Source(Kernel.getASTContext());
  const FunctionDecl *Pattern = Kernel.getTemplateInstantiationPattern();
  std::vector<Annotation> Found;
  for (const FunctionDecl *Declared : (Pattern ? Pattern : &Kernel)->redecls()) {
    const TextRange Head = headOf(*Declared, Source);
    const StringRef File = Source.buffer(Head.File);
    for (StringRef Line : llvm::split(Source.text(Head), '\n')) {
      Line = Line.ltrim(" \t\xEF\xBB\xBF");
      const unsigned Offset = Line.data() - File.data();
      const bool IsComment = Line.starts_with("//");
      Line = Line.ltrim('/').ltrim();
      if (!IsComment || !Line.consume_front(Marker))
        continue;
      const SourceLocation Where = Source.location({Head.File, Offset, Offset});
      OrReason<Annotation> One = parse(Kernel, Line, File);
      if (!One)
        return Reason{"bad memlift-multicast line: " + One.reason().Text, Where, "the line is here"};
      One->Where = Where;
      const auto Clash = llvm::find_if(Found, [&](const Annotation &Other) {
        return Other.Address.Text == One->Address.Text || Other.Table.Text == One->Table.Text;
      });
      const auto Words = [](const Annotation &Each) {
        return std::tie(Each.Address.Text, Each.Table.Text, Each.Bound.Text);
      };
      if (Clash == Found.end())
        Found.push_back(*One);
      else if (Words(*Clash) != Words(*One))
        return Reason{"bad memlift-multicast line: another one says something else about the same pointer", Where,
                      "the line is here"};
    }
  }
  return Found;
}

} // namespace memlift::multimem
