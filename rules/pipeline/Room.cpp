// Where the stages go: into static shared memory if they fit, and otherwise into dynamic memory that the launch gives.
#include "rules/pipeline/Room.h"

#include "rules/launch/TileStruct.h"
#include "rules/model/Names.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {
namespace {

using llvm::formatv;

/// What memlift.cuh rounds a stage of dynamic shared memory up to.
constexpr unsigned DynamicAlign = 128;

OrReason<const HostText *> launchesFor(const Planning &Plan, const Kernel &In, const TileLoop &Loop) {
  if (Loop.host().Caller)
    return Reason{"the launch is rewritten only for a loop in the kernel's own text"};
  if (In.Changed.relaunches())
    return Reason{"the launch is rewritten for another loop already"};
  return findLaunches(Plan, In.Model);
}

/// Of the build's oldest GPU.
uint64_t mostShared(const PlanOptions &Options) {
  unsigned Oldest = Options.Machine.value_or(Options.Arch);
  for (const unsigned Other : Options.OtherMachines)
    Oldest = std::min(Oldest, Other);
  return portableSharedLimit(std::min(Oldest, Options.Arch));
}

bool asksForSize(const Stmt &Code) {
  const auto *Assembly = dyn_cast<GCCAsmStmt>(&Code);
  return (Assembly && StringRef(Assembly->getAsmString()).contains("smem_size")) ||
         llvm::any_of(Code.children(), [](const Stmt *Part) { return Part && asksForSize(*Part); });
}

/// The stages change what lies behind the first, and how large the memory is said to be.
std::optional<Reason> checkUnseenUses(const KernelModel &Model) {
  for (const Node &Step : Model.nodes())
    if (Step.What == Node::Opaque || Step.What == Node::Async)
      return Reason{"code that memlift cannot see into may use it", Step.location(), "here"};
  for (const Frame &Each : Model.frames()) {
    if (!Each.Function->hasBody())
      continue;
    if (asksForSize(*Each.Function->getBody()))
      return Reason{"the kernel reads that size", Each.Function->getLocation(), "in this function"};
    for (const StringRef Name : hiddenNamesIn(Each).keys())
      for (const DeclContext *Scope = Each.Function; Scope; Scope = Scope->getParent())
        if (Scope->isFileContext())
          for (const NamedDecl *Found : Scope->lookup(&Model.context().Idents.get(Name)))
            if (isa<VarDecl>(Found) && Found->hasAttr<CUDASharedAttr>() && !Found->isLocalExternDecl())
              return Reason{"text that this build leaves out uses it by another name", Found->getLocation(), "here"};
  }
  return std::nullopt;
}

SmallVector<const Node *> declarationsOf(const Schedule &Planned) {
  llvm::SetVector<const Node *, SmallVector<const Node *>> All;
  for (const StagedTile &Each : Planned.Staged)
    All.insert(Each.Declaration);
  return All.takeVector();
}

std::optional<Reason> checkMove(const Planning &Plan, const Kernel &In, const Schedule &Planned, const HostText &Host,
                                uint64_t Added) {
  const SmallVector<const Node *> Declarations = declarationsOf(Planned);
  size_t Declared = 0;
  for (const Node *Each : Declarations)
    Declared += llvm::range_size(cast<DeclStmt>(Each->Source)->decls());
  if (Declared != Planned.Staged.size())
    return Reason{"a tile shares its declaration with a variable that has no stages; declare them apart"};
  uint64_t Moved = 0, Align = WideBytes;
  for (const StagedTile &Each : Planned.Staged) {
    Moved += Each.Bytes;
    Align = std::max<uint64_t>(Align, Each.Align);
  }
  // Dynamic memory starts on 16 bytes. More than that may take padding before the struct, and after each member.
  const uint64_t Static = llvm::alignTo(In.Demand.SharedBytes - std::min(Moved, In.Demand.SharedBytes), WideBytes);
  const uint64_t Padding = (Align - WideBytes) * (Planned.Staged.size() + 1);
  if (const uint64_t Most = mostShared(Plan.Options); Static + Moved + Added + Padding > Most)
    return Reason{formatv("the {0} KB that a launch can give on every GPU that runs this build", Most / 1024)};
  return checkTileStruct(Plan.Source, In.Model, Host, Declarations);
}

} // namespace

OrReason<StagedTile> stageAnyTile(const Planning &Plan, Kernel &In, const TileLoop &Loop, const Tile &Filled) {
  if (Filled.Memory->Dynamic) {
    const OrReason<const HostText *> Host = launchesFor(Plan, In, Loop);
    std::optional<Reason> Why = Host ? checkOwnBytes(Plan.Source, **Host) : Host.reason();
    if (Why = Why ? Why : checkUnseenUses(In.Model); Why) {
      Why->Text = Filled.Memory->name() + " is dynamic shared memory, whose size the launch fixes, and " + Why->Text;
      return *Why;
    }
  }
  return stageTile(In, Plan.Source, Loop, Filled);
}

bool fitsStatic(const Kernel &In, uint64_t Added) { return In.Demand.SharedBytes + Added <= SharedMemoryLimit; }

std::optional<Reason> findRoom(const Planning &Plan, const Kernel &In, uint64_t Added, bool AllFit, Schedule &Planned) {
  Planned.Host = nullptr;
  const bool IsDynamic = Planned.hasDynamicTile();
  if (!IsDynamic && (AllFit || Planned.Staged.empty()))
    return std::nullopt;
  const OrReason<const HostText *> Host = launchesFor(Plan, In, Planned.Loop);
  if (IsDynamic) {
    // A launch may be too large to multiply, and only this form can do with one stage.
    if (!Planned.InRegisters.empty() || Planned.TilesPerStage > 1 || Added || Planned.Vote ||
        !Planned.Loop.Skips.empty())
      return Reason{"of dynamic shared memory need a loop that loads one tile in every iteration, all by cp.async, and "
                    "that no vote ends"};
    if (Planned.Staged.front().Align > DynamicAlign)
      return Reason{"of dynamic shared memory would not have its alignment"};
  } else if (std::optional<Reason> Why = Host ? checkMove(Plan, In, Planned, **Host, Added) : Host.reason()) {
    Why->Text = "would pass the 48 KB limit on static shared memory, and " + Why->Text;
    return Why;
  }
  Planned.Host = *Host;
  return std::nullopt;
}

StageText::StageText(Program &Unit, const SourceText &Source, const KernelModel &Model, const Schedule &Planned)
    : Unit(Unit), Source(Source), Model(Model), Planned(Planned) {
  if (!Planned.Host)
    return;
  Stages = Unit.freshName("stages", Model.kernel(), "launch");
  Parameter = movesTiles() ? Unit.freshName("shared", Model.kernel(), "launch") : Stages;
}

std::string StageText::stageOf(StringRef Array, const llvm::Twine &Which) const {
  if (!Planned.Host)
    return (Array + "[" + Which + "]").str();
  return movesTiles() ? (Stages + "." + Array + "[" + Which + "]").str()
                      : (Stages + ".of(" + Array + ", " + Which + ")").str();
}

std::string StageText::relaunch(StringRef Members, EditList &Edits) const {
  if (!Planned.Host)
    return "";
  if (movesTiles())
    declareTileStruct(Unit, Source, Model, *Planned.Host, declarationsOf(Planned), Members, Parameter, Edits);
  else
    for (const FunctionDecl *Each : Planned.Host->Declarations)
      addParameter(Source, *Each, formatv("memlift::dynamic_stages<{0}> {1}", Planned.Stages, Parameter).str(), Edits);
  hideAddress(Source, *Planned.Host, Edits);
  askForBytes(Source, *Planned.Host, !movesTiles(), Edits);
  return movesTiles() ? formatv("auto &{0} = {1}.get();", Stages, Parameter).str() : "";
}

} // namespace memlift
