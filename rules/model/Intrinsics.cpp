#include "rules/model/Intrinsics.h"

#include "rules/model/WrittenType.h"

#include "clang/Basic/Builtins.h"
#include "llvm/ADT/StringExtras.h"

namespace memlift {
namespace {

const Intrinsic Anything = {.Effect = Node::Opaque, .MakesPointers = true};

bool startsWithAny(StringRef Name, std::initializer_list<StringRef> Prefixes) {
  return llvm::any_of(Prefixes, [&](StringRef Prefix) { return Name.starts_with(Prefix); });
}

bool hasFirstArgumentZero(const Expr &Call, const ASTContext &Context) {
  const auto *Plain = dyn_cast<CallExpr>(&Call);
  if (!Plain || Plain->getNumArgs() != 1)
    return false;
  const auto Value = Plain->getArg(0)->getIntegerConstantExpr(Context);
  // A named barrier may be another one in another build.
  return Value && *Value == 0 && isa<IntegerLiteral>(Plain->getArg(0)->IgnoreImpCasts()) &&
         macroThatIs(Plain->getArg(0)->getSourceRange(), Context).empty();
}

Intrinsic describeNvvm(StringRef Name, bool FirstArgumentZero) {
  if (Name == "bar_warp_sync" || startsWithAny(Name, {"shfl", "vote", "match", "redux", "activemask"}))
    return {.Effect = Node::WarpSync};
  if (Name.starts_with("bar0") || ((Name == "bar_sync" || Name == "barrier_sync") && FirstArgumentZero))
    return {.Effect = Node::Barrier};
  if (startsWithAny(Name, {"bar", "membar", "fence"}))
    return {.Effect = Node::Fence};
  if (startsWithAny(Name, {"cp_async", "mbarrier"}))
    return {.Effect = Node::Async};
  if (Name == "mapa")
    return {.Pointers = Intrinsic::Maps};
  if (Name.starts_with("atom"))
    return {.Pointers = Intrinsic::Updates};
  if (startsWithAny(Name, {"ldg", "ldu"}))
    return {.Pointers = Intrinsic::Reads, .Align = 16};
  if (startsWithAny(Name, {"read_ptx_sreg_clock", "read_ptx_sreg_globaltimer", "nanosleep"}))
    return {.Effect = Node::Output};
  if (Name.consume_front("read_ptx_sreg_tid_"))
    return {.ThreadAxis = Name.front() - 'x'};
  if (startsWithAny(Name, {"read_ptx_sreg_lane", "read_ptx_sreg_warpid", "read_ptx_sreg_smid", "read_ptx_sreg_pm"}))
    return {.ThreadAxis = 0};
  if (startsWithAny(Name, {"read_ptx_sreg", "isspacep", "reflect", "prmt",     "mul",     "add",  "sad",
                           "div",           "fma",      "fm",      "fabs",     "neg",     "abs",  "rcp",
                           "sqrt",          "rsqrt",    "ex2",     "lg2",      "sin",     "cos",  "floor",
                           "ceil",          "round",    "trunc",   "saturate", "bitcast", "lohi", "f2",
                           "ff2",           "d2",       "i2",      "ui2",      "ll2",     "ull2", "fns"}))
    return {};
  return Anything;
}

/// Opcodes that touch only registers.
bool isArithmetic(StringRef Opcode) {
  static constexpr StringRef Known[] = {
      "abs",  "add",      "addc",  "and",  "bfe",   "bfi",   "bfind",    "bmsk",        "brev", "clz",
      "cnot", "copysign", "cos",   "cvt",  "cvta",  "div",   "dp2a",     "dp4a",        "ex2",  "fma",
      "fns",  "isspacep", "lg2",   "lop3", "mad",   "mad24", "madc",     "max",         "min",  "mov",
      "mul",  "mul24",    "neg",   "not",  "or",    "popc",  "prmt",     "rcp",         "rem",  "rsqrt",
      "sad",  "selp",     "set",   "setp", "shf",   "shl",   "shr",      "sin",         "slct", "sqrt",
      "sub",  "subc",     "szext", "tanh", "testp", "xor",   "prefetch", "createpolicy"};
  return llvm::is_contained(Known, Opcode);
}

Intrinsic describeInstruction(StringRef Text) {
  const StringRef Mnemonic = Text.take_until(llvm::isSpace);
  const StringRef Opcode = Mnemonic.split('.').first;
  if (Text.contains("%clock") || Text.contains("%globaltimer") || Opcode == "trap")
    return {.Effect = Node::Output};
  if (Opcode.empty() || isArithmetic(Opcode))
    return {};
  if (llvm::is_contained({"mma", "movmatrix", "shfl", "vote", "match", "redux", "activemask"}, Opcode) ||
      Mnemonic == "bar.warp.sync")
    return {.Effect = Node::WarpSync};
  if (llvm::is_contained({"bar.sync", "barrier.sync", "barrier.sync.aligned", "bar.cta.sync"}, Mnemonic) &&
      Text.drop_front(Mnemonic.size()).trim() == "0")
    return {.Effect = Node::Barrier};
  if (llvm::is_contained({"bar", "barrier", "membar", "fence"}, Opcode))
    return {.Effect = Node::Fence};
  if (Opcode == "cp" || Opcode == "mbarrier")
    return {.Effect = Node::Async};
  if (Opcode == "atom" || Opcode == "red")
    return {.Pointers = Intrinsic::Updates};
  const bool Ordered =
      llvm::any_of(ArrayRef<StringRef>{".volatile", ".relaxed", ".acquire", ".release", ".mmio", ".cv"},
                   [&](StringRef Modifier) { return Mnemonic.contains(Modifier); });
  if (Opcode == "ld" || Opcode == "ldmatrix")
    return {.Pointers = Intrinsic::Reads, .Volatile = Ordered, .Align = 16};
  if ((Opcode == "st" && !Mnemonic.contains("async")) || Opcode == "stmatrix")
    return {.Pointers = Intrinsic::Writes, .Volatile = Ordered, .Align = 16};
  return Anything;
}

} // namespace

Intrinsic describeIntrinsic(const FunctionDecl &Function, const Expr &Call) {
  const ASTContext &Context = Function.getASTContext();
  const unsigned Builtin = Function.getBuiltinID();
  if (!Function.getIdentifier() || (!Builtin && !Context.getSourceManager().isInSystemHeader(Function.getLocation())))
    return Anything;

  StringRef Name = Function.getName();
  if (Name == "__syncthreads")
    return {.Effect = Node::Barrier};
  if (Name.consume_front("__nvvm_") || (Name == "__barrier_sync" && Name.consume_front("__")))
    return describeNvvm(Name, hasFirstArgumentZero(Call, Context));
  if (startsWithAny(Name, {"__hmma_", "__imma_", "__bmma_", "__dmma_", "__mma_"}))
    return {.Effect = Node::WarpSync, .Pointers = Intrinsic::ByConstness, .Align = 32};
  if (llvm::is_contained({"printf", "vprintf", "__assertfail", "__assert_fail", "__builtin_trap"}, Name))
    return {.Effect = Node::Output, .Pointers = Intrinsic::Reads};
  if (llvm::is_contained({"__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu"}, Name))
    return {.Pointers = Intrinsic::Reads, .Align = 16};
  if (llvm::is_contained({"__stwb", "__stcg", "__stcs", "__stwt"}, Name))
    return {.Pointers = Intrinsic::Writes, .Align = 16};
  if (Name.starts_with("__nv_cvta_") && Name.contains("_to_generic"))
    return {.MakesPointers = !Name.contains("global")};
  if (startsWithAny(Name, {"__nv_cvta_", "__nv_is", "__builtin_assume", "__builtin_expect", "__builtin_unreachable"}))
    return {};
  if (llvm::is_contained({"memcpy", "memset", "__builtin_memcpy", "__builtin_memset"}, Name))
    return {.Pointers = Intrinsic::ByConstness};
  // libdevice, the maths library, is told from the toolkit's other __nv_ functions by where it is declared.
  if (Context.getSourceManager().getFilename(Function.getCanonicalDecl()->getLocation()).contains("libdevice"))
    return {.Pointers = Intrinsic::ByConstness};
  if (Function.hasAttr<ConstAttr>() || (Builtin && (Context.BuiltinInfo.isConst(Builtin) ||
                                                    Context.BuiltinInfo.isConstWithoutErrnoAndExceptions(Builtin))))
    return {};
  if (Builtin && Context.BuiltinInfo.isPure(Builtin))
    return {.Pointers = Intrinsic::Reads};
  return Anything;
}

Intrinsic describeAssembly(const GCCAsmStmt &Assembly) {
  const std::string Text = Assembly.getAsmString();
  if (StringRef(Text).contains("//") || StringRef(Text).contains("/*") || Assembly.isAsmGoto())
    return Anything;
  std::optional<Intrinsic> Only;
  for (StringRef Instruction : llvm::split(Text, ';')) {
    Instruction = Instruction.ltrim(" \t\r\n{}");
    const bool Guarded = Instruction.starts_with("@");
    if (Guarded)
      Instruction = Instruction.drop_until(llvm::isSpace).ltrim();
    const Intrinsic One = describeInstruction(Instruction);
    if (!One.Effect && One.Pointers == Intrinsic::None)
      continue;
    if (One.Effect == Node::Async)
      return One;
    if (Only || (Guarded && One.Effect == Node::Barrier))
      return Anything;
    Only = One;
  }
  // The clobber is all that such a statement may be there for: it keeps the compiler from moving an access across it.
  const bool Clobbers = llvm::any_of(llvm::seq(Assembly.getNumClobbers()),
                                     [&](unsigned Index) { return Assembly.getClobber(Index) == "memory"; });
  Intrinsic Whole = Only.value_or(Clobbers ? Intrinsic{.Effect = Node::Fence} : Intrinsic());
  Whole.MakesPointers |= llvm::any_of(ArrayRef<StringRef>{"cvta.shared", "cvta.local", "cvta.const", "cvta.param"},
                                      [&](StringRef Opcode) { return StringRef(Text).contains(Opcode); });
  return Whole;
}

bool hasTransparentBody(const FunctionDecl &Function) {
  // Which barrier this one means is a constant only at its call.
  return Function.hasBody() && !(Function.getIdentifier() && Function.getName() == "__barrier_sync");
}

bool copiesBytes(const FunctionDecl *Function) {
  const auto *Method = dyn_cast_or_null<CXXMethodDecl>(Function);
  if (!Method)
    return false;
  const auto *Constructor = dyn_cast<CXXConstructorDecl>(Method);
  if (Constructor ? !Constructor->isCopyOrMoveConstructor()
                  : !Method->isCopyAssignmentOperator() && !Method->isMoveAssignmentOperator())
    return false;
  // The toolkit writes these two out by hand.
  const CXXRecordDecl &Class = *Method->getParent();
  return Method->isTrivial() ||
         (Class.getIdentifier() && llvm::is_contained({"__half2", "__nv_bfloat162"}, Class.getName()));
}

bool isInDeviceHeader(const FunctionDecl &Function) {
  for (const DeclContext *Outer = Function.getDeclContext(); Outer; Outer = Outer->getParent())
    if (const auto *Namespace = dyn_cast<NamespaceDecl>(Outer); Namespace && Namespace->getName() == "memlift")
      return true;
  return false;
}

HeaderEffect effectInHeader(const FunctionDecl &Function) {
  const auto *Outer = dyn_cast<NamespaceDecl>(Function.getDeclContext());
  const StringRef Says = Outer && Outer->isInline() ? Outer->getName() : "";
  // Before version 4 the header had no such namespaces, and one function that stores.
  if (Says == "stores" || (Function.getIdentifier() && Function.getName() == "hinted"))
    return HeaderEffect::Stores;
  return Says == "computes" ? HeaderEffect::Computes : HeaderEffect::Async;
}

bool isInAsyncLibrary(const Node &Step) {
  for (const Frame *Outer = Step.In; Outer; Outer = Outer->Caller) {
    const FunctionDecl &Function = *Outer->Function;
    const auto *Method = dyn_cast<CXXMethodDecl>(&Function);
    const IdentifierInfo *Name = Method ? Method->getParent()->getIdentifier() : Function.getIdentifier();
    if (Name && Function.getASTContext().getSourceManager().isInSystemHeader(Function.getLocation()) &&
        llvm::any_of(ArrayRef<StringRef>{"memcpy_async", "barrier", "pipeline"},
                     [&](StringRef Word) { return Name->getName().contains(Word); }))
      return true;
  }
  return false;
}

} // namespace memlift
