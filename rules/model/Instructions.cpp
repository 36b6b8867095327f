#include "rules/model/Instructions.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace memlift {
namespace {

int64_t numberIn(StringRef Digits) {
  int64_t Value = 0;
  return Digits.getAsInteger(10, Value) ? 1 : Value;
}

int64_t pointeeBytes(QualType Pointer, const ASTContext &Context) {
  const QualType Pointee = Pointer->getPointeeType();
  return Pointee.isNull() || Pointee->isIncompleteType() ? 0 : Context.getTypeSizeInChars(Pointee).getQuantity();
}

/// One ldmatrix, stmatrix, ld or st, whose address is an operand as it stands.
std::optional<Instruction> describeAssembly(const GCCAsmStmt &Assembly) {
  static const llvm::Regex Shape(
      R"(^[[:space:]]*(ld|st)(matrix)?(\.[^[:space:]]*)[^;[]*\[%([0-9]+)\][^;[]*;[[:space:]]*$)");
  static const llvm::Regex Count(R"(\.[xv]([1248])(\.|$))"), Bits(R"(\.[bsuf](8|16|32|64)(\.|$))");
  const std::string Text = Assembly.getAsmString();
  SmallVector<StringRef> Parts, Counted, Sized;
  if (!Shape.match(Text, &Parts) || !Bits.match(Parts[3], &Sized))
    return std::nullopt;
  const int64_t Input = numberIn(Parts[4]) - Assembly.getNumOutputs();
  if (Input < 0 || Input >= Assembly.getNumInputs() || StringRef(Text).count(("%" + Parts[4]).str()) != 1)
    return std::nullopt;
  const int64_t Many = Count.match(Parts[3], &Counted) ? numberIn(Counted[1]) : 1;
  const Expr *Address = Assembly.getInputExpr(Input);
  if (Parts[2].empty())
    return Instruction{Address, Many * numberIn(Sized[1]) / 8, Many * numberIn(Sized[1]) / 8};
  return Parts[3].contains(".m8n8") ? std::optional(Instruction{Address, 16, 16, unsigned(8 * Many)}) : std::nullopt;
}

/// The builtins behind load_matrix_sync and store_matrix_sync: (to, from, stride, column-major).
std::optional<Instruction> describeFragment(const CallExpr &Call, StringRef Name, const FunctionDecl &Wrapper) {
  const ASTContext &Context = Wrapper.getASTContext();
  const unsigned Side = Name.contains("_ld_");
  // Such as "__hmma_m16n16k16" and "a".
  const auto [Shape, Matrix] = Name.split(Side ? "_ld_" : "_st_");
  if (!Shape.ltrim("_hid").starts_with("mma_") || Matrix.empty() || Call.getNumArgs() != 4 ||
      Wrapper.getNumParams() < 3)
    return std::nullopt;
  const auto SideAfter = [Sides = Shape.rsplit('_').second](char Letter) {
    return numberIn(Sides.split(Letter).second.take_while(llvm::isDigit));
  };
  const int64_t Unit = pointeeBytes(Wrapper.getParamDecl(Side)->getType(), Context);
  const auto ColumnMajor = Call.getArg(3)->getIntegerConstantExpr(Context);
  if (!Unit || !ColumnMajor)
    return std::nullopt;
  int64_t Rows = SideAfter(Matrix.front() == 'b' ? 'k' : 'm'), Columns = SideAfter(Matrix.front() == 'a' ? 'k' : 'n');
  if (*ColumnMajor != 0)
    std::swap(Rows, Columns);
  return Instruction{Call.getArg(Side), Columns * Unit, 16, 32, unsigned(Rows), Call.getArg(2), Unit};
}

/// The alignment of the outermost struct that the place is a member of. The compiler relies on it to join accesses.
int64_t enclosingAlignment(const Expr &Place, const ASTContext &Context) {
  const Expr *Bare = Place.IgnoreParenImpCasts();
  if (const auto *Element = dyn_cast<ArraySubscriptExpr>(Bare))
    return Element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType()
               ? enclosingAlignment(*Element->getBase(), Context)
               : 1;
  const auto *Member = dyn_cast<MemberExpr>(Bare);
  if (!Member)
    return 1;
  const QualType Base = Member->getBase()->getType();
  return std::max(Context.getTypeAlignInChars(Member->isArrow() ? Base->getPointeeType() : Base).getQuantity(),
                  Member->isArrow() ? 1 : enclosingAlignment(*Member->getBase(), Context));
}

} // namespace

std::optional<Instruction> describeAccess(const Node &Access) {
  if (Access.Place) {
    const int64_t Align =
        std::max<int64_t>(Access.Align, enclosingAlignment(*Access.Place, Access.In->Function->getASTContext()));
    return Access.Size ? std::optional(Instruction{Access.Place, Access.Size, Align}) : std::nullopt;
  }
  if (const auto *Assembly = dyn_cast_or_null<GCCAsmStmt>(Access.Source))
    return describeAssembly(*Assembly);
  const auto *Call = dyn_cast_or_null<CallExpr>(Access.Source);
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Callee || !Callee->getIdentifier())
    return std::nullopt;
  if (!Access.Atomic)
    return describeFragment(*Call, Callee->getName(), *Access.In->Function);
  const int64_t Bytes = pointeeBytes(Call->getArg(0)->getType(), Callee->getASTContext());
  return Bytes ? std::optional(Instruction{Call->getArg(0), Bytes, Bytes}) : std::nullopt;
}

} // namespace memlift
