// What a block of a kernel takes of a multiprocessor, as far as its source and its launches show.
#include "rules/analysis/Program.h"
#include "rules/model/Intrinsics.h"

namespace memlift {
namespace {

/// Registers that a kernel takes besides its arrays: addresses, indices and values in flight.
constexpr unsigned BaseRegisters = 32, MaxRegisters = 255;

/// Whether the node may call a function that only the linker sees.
bool callsOtherFile(const Node &Step) {
  const auto *Call = Step.What == Node::Opaque ? dyn_cast_or_null<CallExpr>(Step.Source) : nullptr;
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Call)
    return Step.What == Node::Opaque && isa_and_nonnull<CXXConstructExpr>(Step.Source);
  return !Callee || !(Callee->getBuiltinID() ||
                      Callee->getASTContext().getSourceManager().isInSystemHeader(Callee->getLocation()));
}

/// The `memlift::warp_buffer` that a call of the header uses, or else one of no bytes.
WarpBuffer bufferOf(const Node &Step) {
  const auto *Call = Step.What == Node::Async ? dyn_cast_or_null<CallExpr>(Step.Source) : nullptr;
  const FunctionDecl *Callee = Call ? Call->getDirectCallee() : nullptr;
  if (!Callee || !isInDeviceHeader(*Callee) || !Callee->getTemplateSpecializationArgs())
    return {};
  for (const TemplateArgument &Each : Callee->getTemplateSpecializationArgs()->asArray()) {
    const auto *Class = Each.getKind() == TemplateArgument::Type
                            ? dyn_cast_or_null<ClassTemplateSpecializationDecl>(Each.getAsType()->getAsCXXRecordDecl())
                            : nullptr;
    if (Class && Class->getQualifiedNameAsString() == "memlift::warp_buffer")
      return {unsigned(Class->getTemplateArgs()[0].getAsIntegral().getZExtValue()),
              unsigned(Class->getTemplateArgs()[1].getAsIntegral().getZExtValue())};
  }
  return {};
}

/// The header declares those of an earlier run's rewrites, so the model has no object for them.
void addWarpBuffers(Kernel &Each) {
  std::set<std::pair<unsigned, unsigned>> Counted;
  for (const WarpBuffer Buffer : llvm::map_range(Each.Model.nodes(), bufferOf)) {
    if (!Buffer.Bytes || !Counted.emplace(Buffer.Warps, Buffer.Bytes).second)
      continue;
    Each.Demand.SharedBytes = llvm::alignTo(Each.Demand.SharedBytes, 16) + Buffer.Warps * Buffer.Bytes;
    if (Buffer.Bytes > Each.Changed.Buffer.Bytes)
      Each.Changed.Buffer = Buffer;
  }
}

} // namespace

void Program::estimateDemand(Kernel &Each) const {
  const FunctionDecl &Function = Each.Model.kernel();
  const HostUses Launched = Launches.lookup(Function.getCanonicalDecl());
  Each.Expected = Given ? Given(Function) : std::vector<ExpectedLaunch>();
  std::optional<int64_t> Threads;
  for (const HostLaunch &Launch : Launched.Launches) {
    Threads = std::max<std::optional<int64_t>>(Threads, Launch.Threads);
    Each.BlockWidth = std::max<std::optional<int64_t>>(Each.BlockWidth, Launch.Width);
  }
  Each.HasUnseenShared = Launched.MayPassShared || (Context.getLangOpts().GPURelocatableDeviceCode &&
                                                    llvm::any_of(Each.Model.nodes(), callsOtherFile));
  if (const auto *Bounds = Function.getAttr<CUDALaunchBoundsAttr>(); Bounds && !Threads)
    if (const auto Most = Bounds->getMaxThreads()->getIntegerConstantExpr(Context))
      Threads = Most->tryExtValue();
  if (Threads && *Threads > 0 && *Threads <= 1024)
    Each.Demand.Threads = *Threads;

  uint64_t ArrayBytes = 0;
  for (const Object &Memory : Each.Model.objects()) {
    Each.HasUnseenShared |= Memory.Dynamic;
    if (!Memory.Decl || Memory.Dynamic || !isa<VarDecl>(Memory.Decl))
      continue;
    const QualType Type = Memory.Decl->getType();
    if (Type->isIncompleteType() || !Type->isConstantSizeType())
      continue;
    const CharUnits Size = Context.getTypeSizeInChars(Type);
    if (Memory.Where == Space::Shared)
      Each.Demand.SharedBytes =
          llvm::alignTo(Each.Demand.SharedBytes, Context.getDeclAlign(Memory.Decl).getQuantity()) + Size.getQuantity();
    if (Memory.Where == Space::Local && Type->isArrayType() && !Memory.Owner->Caller)
      ArrayBytes += Size.getQuantity();
  }
  addWarpBuffers(Each);
  Each.Demand.Registers = std::min<uint64_t>(
      {BaseRegisters + ArrayBytes / 4, MaxRegisters, 65536 / llvm::alignTo(Each.Demand.Threads, 128)});
}

} // namespace memlift
