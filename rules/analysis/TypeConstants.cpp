// The sizes of types, and conditions on them, as named constants.
#include "rules/analysis/Constants.h"

#include "clang/AST/QualTypeNames.h"
#include "llvm/Support/FormatVariadic.h"

namespace memlift {

/// Whether the scope's function can spell the type as this build has it.
bool Constants::canName(QualType Canonical) const {
  const TagDecl *Tag = Canonical->getPointeeOrArrayElementType()->getAsTagDecl();
  if (!Tag)
    return !Canonical->getPointeeOrArrayElementType()->isPointerType() || canName(Canonical->getPointeeType());
  const auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Tag);
  const NamedDecl *First = Instance
                               ? static_cast<const NamedDecl *>(Instance->getSpecializedTemplate()->getCanonicalDecl())
                               : Tag->getCanonicalDecl();
  const SourceManager &Sources = Context.getSourceManager();
  const auto *Outer = dyn_cast<TagDecl>(Tag->getDeclContext());
  return Tag->hasNameForLinkage() && (!Outer || canName(Context.getCanonicalTagType(Outer))) &&
         !Tag->getParentFunctionOrMethod() && !llvm::is_contained({AS_private, AS_protected}, Tag->getAccess()) &&
         Sources.isBeforeInTranslationUnit(Sources.getExpansionLoc(First->getLocation()),
                                           Sources.getExpansionLoc(Scope.Function->getBody()->getBeginLoc())) &&
         (!Instance || llvm::all_of(Instance->getTemplateArgs().asArray(), [&](const TemplateArgument &Each) {
           return (Each.getKind() == TemplateArgument::Integral && canName(Each.getIntegralType())) ||
                  (Each.getKind() == TemplateArgument::Type && canName(Each.getAsType()));
         }));
}

NamedConstant Constants::describe(QualType Type, WrittenType Written) const {
  WrittenType Root;
  std::optional<std::string> Name = spellType(Type, Written, Scope, &Root);
  // A qualifier does no harm here.
  if (const StringRef Macro = Name || !Written.Text || Written.Through ? "" : macroOf(Written.Text, Context);
      !Macro.empty())
    Name = Macro;
  NamedConstant Found = {.Text = Name.value_or(printType(Type, *Scope.Function))};
  if (Written.Text)
    Found.Where = Written.Text.getBeginLoc();
  Found.CanName = Name && canName(mentionsIn(Root.Text), Root.In == &Scope, Found);
  return Found;
}

unsigned Constants::sizeOf(QualType Type, WrittenType Written) {
  NamedConstant Found = describe(Type, Written);
  Found.Text = "sizeof(" + Found.Text + ")";
  Found.Value = Context.getTypeSizeInChars(Type).getQuantity();
  Found.IsSize = true;
  return add(Found);
}

unsigned Constants::alignmentOf(QualType Type, WrittenType Written) {
  NamedConstant Found = describe(Type, Written);
  Found.Text = "alignof(" + Found.Text + ")";
  Found.Value = Context.getTypeAlignInChars(Type).getQuantity();
  return add(Found);
}

unsigned Constants::condition(NamedConstant Of, const llvm::Twine &Text, const NamedConstant *With) {
  Of.Text = Text.str();
  Of.Value = Of.IsTruth = true;
  if (With) {
    Of.CanName &= With->CanName;
    Of.Needs.append(With->Needs);
  }
  return add(Of);
}

unsigned Constants::plainnessOf(QualType Type, WrittenType Written) {
  const NamedConstant Found = describe(Type, Written);
  return condition(Found, "__is_trivially_copyable(" + Found.Text + ")");
}

unsigned Constants::kindOf(QualType Integer, WrittenType Written) {
  const NamedConstant Found = describe(Integer, Written);
  return condition(Found, llvm::formatv("sizeof({0}) >= 4 && ({0})-1 {1} 1", Found.Text,
                                        Integer->isSignedIntegerType() ? "<" : ">"));
}

unsigned Constants::identityOf(QualType Type, WrittenType Written) {
  NamedConstant Found = describe(Type, Written);
  if (!Found.CanName && Written.Through)
    return identityOf(Written.Through.getType(), {Written.Through, Written.ThroughIn});
  const QualType Today = (Written.Text ? Written.Text.getType() : Type).getCanonicalType();
  PrintingPolicy Policy = Context.getPrintingPolicy();
  Policy.SuppressUnwrittenScope = true;
  Found.CanName &= canName(Today);
  return condition(Found, "__is_same(" + Found.Text + ", " +
                              TypeName::getFullyQualifiedName(Today, Context, Policy, /*WithGlobalNsPrefix=*/true) +
                              ")");
}

unsigned Constants::orIdentity(unsigned Number, QualType Type, WrittenType Written) {
  return All[Number].CanName || !Written.Through ? Number : identityOf(Type, Written);
}

unsigned Constants::likenessOf(QualType Type, WrittenType Written, QualType Other, WrittenType OtherWritten) {
  NamedConstant One = describe(Type, Written), Two = describe(Other, OtherWritten);
  One.CanName = One.CanName && Two.CanName &&
                Context.hasSameType(Written.Text.getType().withConst(), OtherWritten.Text.getType().withConst());
  if (!isChosen(Written, Context) || (isChosen(OtherWritten, Context) && Two.Text < One.Text))
    std::swap(One, Two);
  return condition(One, "memlift::is_same<" + One.Text + ", " + Two.Text + ">", &Two);
}

unsigned Constants::roomOf(QualType Type, WrittenType Written, QualType Fill, WrittenType FillWritten) {
  const NamedConstant One = describe(Type, Written);
  const bool AreFloats = Type->isRealFloatingType() && Fill->isRealFloatingType();
  if (!AreFloats || isChosen(FillWritten, Context))
    return likenessOf(Type, Written, Fill, FillWritten);
  return condition(One, llvm::formatv("(__is_same({0}, float) || __is_same({0}, double))", One.Text));
}

unsigned Constants::placeOf(const FieldDecl &Field, QualType Class, WrittenType Written) {
  NamedConstant Found = describe(Class, Written);
  const CXXRecordDecl *Record = Class->getAsCXXRecordDecl();
  Found.CanName &= Field.getIdentifier() && Field.getAccess() == AS_public && Record && Record->isStandardLayout();
  return orIdentity(
      condition(Found, llvm::formatv("sizeof({0}) == {1} && __builtin_offsetof({0}, {2}) == {3}", Found.Text,
                                     Context.getTypeSizeInChars(Class).getQuantity(), Field.getName(),
                                     Context.toCharUnitsFromBits(Context.getFieldOffset(&Field)).getQuantity())),
      Class, Written);
}

} // namespace memlift
