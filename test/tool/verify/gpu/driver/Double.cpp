// A test double of libcuda.so.1, compiled against the toolkit's cuda.h. It runs kernels on memlift's CPU executor, so
// a stray write lands in a guard zone, a wild one faults and spoils the context, and an endless loop hangs.
// These variables make it misbehave in other ways:
//   DOUBLE_ARCH=86             the GPU's architecture (default 90); 0 for no GPU
//   DOUBLE_MULTICAST=4         that many GPUs, which have multicast (default: one, which has not)
//   DOUBLE_REFUSE=cubin,ptx    kinds of image that it will not load
//   DOUBLE_EXCLUSIVE=FILE      only the process that can lock FILE gets a context, as in exclusive mode
//   DOUBLE_CRASH=TEXT          kills the process at a launch of a kernel whose name holds TEXT
//   DOUBLE_ORIGINAL_US=1,2,…   the times of the original's runs, in a cycle (default 100)
//   DOUBLE_REWRITTEN_US=1,2,…  likewise for a module that was loaded while a different one was
//   DOUBLE_BLOCK_US=A,B        what each block but the first adds to the times of those two
//   DOUBLE_DRIFT=0.01          each timed run takes that much longer than it would have before
//   DOUBLE_WHEN=A&B=HOW;…      for a kernel whose own PTX holds the texts A and B: HOW is its times as above, `fault`,
//                              `hang` or `idle`. The last that fits counts.
//   DOUBLE_LARGEST_DOWNLOAD=N  a copy to the host of more than N bytes fails
#include "test/tool/verify/gpu/driver/Image.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Endian.h"

#include <csignal>
#include <cstring>
#include <deque>
#include <fcntl.h>
#include <list>
#include <sys/file.h>
#include <unistd.h>

#include <cuda.h>

using namespace llvm;
using namespace memlift;

// cuda.h names these types and the functions' parameters.
// NOLINTBEGIN(readability-identifier-naming)
struct CUfunc_st {
  CUmod_st *Owner;
  std::string Name;
  int MaxDynamicShared;
  StringRef Behaviour; ///< Its times, or how it fails.
  size_t TimedRuns = 0;
  bool AllowsLargeClusters = false;
};

struct CUmod_st {
  test::Image Code;
  std::map<std::string, CUdeviceptr> Variables; ///< By demangled name. Those with an initialiser stay in the executor.
  std::list<CUfunc_st> Functions;
  bool Rewritten = false;
};

struct CUevent_st {
  double Microseconds = 0;
};

struct CUctx_st {};
// NOLINTEND(readability-identifier-naming)

namespace {

/// So small that a launch meant to fill a real GPU does not fit, instead of running for hours.
constexpr size_t MemoryBytes = 1 << 20, L2Bytes = 4 << 10;
constexpr double WriteBackMicroseconds = 30;
constexpr unsigned PortableCluster = 8;
constexpr int DefaultShared = 48 << 10, OptInShared = 99 << 10;

StringRef setting(const char *Name, const char *Default = "") {
  const char *Value = std::getenv(Name);
  return Value ? Value : Default;
}

double number(StringRef Text) { return std::stod(Text.str()); }
int multicastDevices() { return number(setting("DOUBLE_MULTICAST", "0")); }
int deviceCount() { return std::max(multicastDevices(), 1); }
int architecture() { return number(setting("DOUBLE_ARCH", "90")); }

/// What cuMemCreate or cuMulticastCreate made.
struct Physical {
  size_t Size = 0;
  int Device = -1;     ///< For plain memory.
  unsigned Wanted = 0; ///< For a multicast object, its devices.
  std::map<int, CUmemGenericAllocationHandle> Bound;
  CUdeviceptr Address = 0;
};
constexpr size_t Granule = 4 << 10;

struct {
  std::map<CUmemGenericAllocationHandle, Physical> Handles;
  CUmemGenericAllocationHandle LastHandle = 0;
  std::map<CUdeviceptr, CUmemGenericAllocationHandle> Mapped;
  bool Initialised = false;
  CUctx_st Context;
  CUresult Status = CUDA_ERROR_INVALID_CONTEXT; ///< What every call gives: stays set after a fault.
  CUresult PendingFault = CUDA_SUCCESS;
  bool Hanging = false;
  std::map<CUdeviceptr, Bytes> Memory;
  CUdeviceptr NextAddress = 0x7a5e'0000'0000;
  std::list<CUmod_st> Modules;
  std::deque<CUevent_st> Events;
  bool BetweenEvents = false;
  enum { Warm, Dirty, Clean } L2 = Warm;
  double Clock = 0;
  uint64_t Runs = 0, TimedRuns = 0;
} Gpu; // NOLINT(bugprone-throwing-static-initialization)

CUdeviceptr allocate(size_t Size, uint8_t Fill) {
  CUdeviceptr Address = Gpu.NextAddress;
  Gpu.NextAddress += alignTo(Size, 256) + 256;
  Gpu.Memory[Address].assign(Size, Fill);
  return Address;
}

std::optional<CUdeviceptr> allocationHolding(CUdeviceptr Address, size_t Size) {
  auto Next = Gpu.Memory.upper_bound(Address);
  if (Next == Gpu.Memory.begin())
    return std::nullopt;
  const auto &[Base, Data] = *std::prev(Next);
  return Address - Base <= Data.size() && Size <= Data.size() - (Address - Base) ? std::optional(Base) : std::nullopt;
}

const Physical *multicastAt(CUdeviceptr Base) {
  const Physical *Found = Gpu.Mapped.contains(Base) ? &Gpu.Handles.at(Gpu.Mapped[Base]) : nullptr;
  return Found && Found->Wanted ? Found : nullptr;
}

CUresult withMemory(CUdeviceptr Address, size_t Size, function_ref<void(uint8_t *)> Use) {
  if (Gpu.Status)
    return Gpu.Status;
  std::optional<CUdeviceptr> Base = allocationHolding(Address, Size);
  if (!Base || multicastAt(*Base))
    return CUDA_ERROR_INVALID_VALUE;
  Use(Gpu.Memory[*Base].data() + (Address - *Base));
  return CUDA_SUCCESS;
}

/// The executor wants pointers marked, so every aligned word that falls in an allocation is taken for one.
std::vector<Pointer> findPointers(const Bytes &Data, std::vector<CUdeviceptr> &Reached) {
  std::vector<Pointer> Slots;
  for (size_t At = 0; At + 8 <= Data.size(); At += 8) {
    CUdeviceptr Word = support::endian::read64le(&Data[At]);
    if (std::optional<CUdeviceptr> Base = allocationHolding(Word, 0)) {
      if (!is_contained(Reached, *Base))
        Reached.push_back(*Base);
      Slots.push_back({At, unsigned(find(Reached, *Base) - Reached.begin()), int64_t(Word - *Base)});
    }
  }
  return Slots;
}

StringRef behaviourOf(const CUmod_st &Module, StringRef Kernel) {
  StringRef Ptx = Module.Code.Ptx;
  StringRef Own = Ptx.substr(Ptx.find((".entry " + Kernel + "(").str()) + 1).split(".entry ").first;
  StringRef Behaviour = setting(Module.Rewritten ? "DOUBLE_REWRITTEN_US" : "DOUBLE_ORIGINAL_US", "100");
  for (StringRef Case : split(setting("DOUBLE_WHEN"), ';'))
    if (auto [Texts, How] = Case.split('=');
        !How.empty() && all_of(split(Texts, '&'), [&](StringRef Text) { return Own.contains(Text); }))
      Behaviour = How;
  return Behaviour;
}

CUresult execute(const CUfunc_st &Function, Launch Given, void **Arguments) {
  CUmod_st &Module = *Function.Owner;
  std::vector<CUdeviceptr> Reached;
  for (auto [Index, Size] : enumerate(Module.Code.Kernels.at(Function.Name).ParameterBytes)) {
    const auto *First = static_cast<const uint8_t *>(Arguments[Index]);
    Bytes Data(First, First + Size);
    Given.Arguments.push_back({Data, findPointers(Data, Reached)});
  }
  for (size_t Index = 0; Index < Reached.size(); ++Index) {
    const Bytes &Data = Gpu.Memory[Reached[Index]];
    Given.Buffers.push_back({"device memory", Data, 0, findPointers(Data, Reached)});
    if (const Physical *Object = multicastAt(Reached[Index])) {
      Bytes Table(Object->Bound.size() * sizeof(CUdeviceptr));
      for (auto [Number, Binding] : enumerate(Object->Bound))
        support::endian::write64le(&Table[Number * sizeof(CUdeviceptr)], Gpu.Handles.at(Binding.second).Address);
      Given.Buffers.back().Replicas = findPointers(Table, Reached);
    }
  }
  for (const auto &[Name, Address] : Module.Variables)
    Given.Variables.push_back({Name, Gpu.Memory[Address]});

  // Like hardware, it orders threads differently each time.
  cpu::Schedule Plan{.Threads = cpu::Schedule::Order::Shuffled, .Seed = ++Gpu.Runs, .StepLimit = 20'000'000};
  cpu::Run Run = Module.Code.Program.run(Function.Name, Given, Plan);
  if (Run.Failure) {
    using enum cpu::Fault::Kind;
    cpu::Fault::Kind What = Run.Failure->What;
    if (What == BadLaunch)
      return CUDA_ERROR_INVALID_VALUE;
    Gpu.Hanging = What == StepLimit || What == Deadlock;
    Gpu.PendingFault = What == OutOfBounds  ? CUDA_ERROR_ILLEGAL_ADDRESS
                       : What == Misaligned ? CUDA_ERROR_MISALIGNED_ADDRESS
                                            : CUDA_ERROR_LAUNCH_FAILED;
    return CUDA_SUCCESS;
  }
  size_t ReadOnly = 0;
  for (auto [Base, Data, Touched] : zip_equal(Reached, Run.Buffers, Run.Touched))
    if (std::exchange(Gpu.Memory[Base], Data) == Data)
      ReadOnly += count(Touched, true);
  if (Gpu.L2 == Gpu.Dirty)
    Gpu.L2 = ReadOnly >= L2Bytes ? Gpu.Clean : Gpu.Warm;
  for (const auto &[Name, Address] : Module.Variables)
    for (const Variable &Value : Run.Variables)
      if (Value.Name == Name)
        Gpu.Memory[Address] = Value.Data;
  return CUDA_SUCCESS;
}

} // namespace

CUresult cuInit(unsigned Flags) {
  if (Flags)
    return CUDA_ERROR_INVALID_VALUE;
  Gpu.Initialised = architecture() != 0;
  return Gpu.Initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorName(CUresult Status, const char **Name) {
#define NAMED(Code)                                                                                                    \
  {                                                                                                                    \
    Code, #Code                                                                                                        \
  }
  static const std::map<CUresult, const char *> Names = {
      NAMED(CUDA_ERROR_INVALID_VALUE),      NAMED(CUDA_ERROR_OUT_OF_MEMORY),       NAMED(CUDA_ERROR_NO_DEVICE),
      NAMED(CUDA_ERROR_INVALID_IMAGE),      NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU),   NAMED(CUDA_ERROR_ILLEGAL_ADDRESS),
      NAMED(CUDA_ERROR_MISALIGNED_ADDRESS), NAMED(CUDA_ERROR_LAUNCH_FAILED),       NAMED(CUDA_ERROR_NOT_FOUND),
      NAMED(CUDA_ERROR_DEVICE_UNAVAILABLE), NAMED(CUDA_ERROR_INVALID_CLUSTER_SIZE)};
  *Name = Names.contains(Status) ? Names.at(Status) : nullptr;
  return *Name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *Version) {
  *Version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *Device, int Ordinal) {
  *Device = Ordinal;
  return !Gpu.Initialised           ? CUDA_ERROR_NOT_INITIALIZED
         : Ordinal >= deviceCount() ? CUDA_ERROR_INVALID_DEVICE
                                    : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *Count) {
  *Count = deviceCount();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *Name, int Size, CUdevice) {
  std::snprintf(Name, Size, "Test double");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *Value, CUdevice_attribute Attribute, CUdevice) {
  if (Attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *Value = architecture() / 10;
  else if (Attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *Value = architecture() % 10;
  else if (Attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)
    *Value = L2Bytes;
  else if (Attribute == CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED)
    *Value = multicastDevices() > 0;
  else
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *Context, CUdevice) {
  *Context = &Gpu.Context;
  if (StringRef File = setting("DOUBLE_EXCLUSIVE");
      !File.empty() && flock(open(File.str().c_str(), O_RDONLY | O_CREAT, 0600), LOCK_EX | LOCK_NB))
    return CUDA_ERROR_DEVICE_UNAVAILABLE;
  return Gpu.Initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuCtxSetCurrent(CUcontext Context) {
  if (Context == &Gpu.Context && Gpu.Status == CUDA_ERROR_INVALID_CONTEXT)
    Gpu.Status = CUDA_SUCCESS;
  return Gpu.Status;
}

CUresult cuCtxSynchronize() {
  while (Gpu.Hanging)
    pause();
  if (Gpu.PendingFault)
    Gpu.Status = Gpu.PendingFault;
  return Gpu.Status;
}

CUresult cuModuleLoadData(CUmodule *Module, const void *Data) {
  if (Gpu.Status)
    return Gpu.Status;
  std::optional<test::Image> Code = test::readImage(static_cast<const char *>(Data));
  if (!Code || setting("DOUBLE_REFUSE").contains(Code->IsCubin ? "cubin" : "ptx"))
    return CUDA_ERROR_INVALID_IMAGE;
  if (Code->Arch > architecture() || (Code->Suffix == "a" && Code->Arch != architecture()) ||
      ((Code->IsCubin || Code->Suffix == "f") && Code->Arch / 10 != architecture() / 10))
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  bool Rewritten = !Gpu.Modules.empty() && Gpu.Modules.front().Code.Ptx != Code->Ptx;
  CUmod_st &Loaded = Gpu.Modules.emplace_back(CUmod_st{std::move(*Code)});
  Loaded.Rewritten = Rewritten;
  for (const cpu::KernelFacts &Kernel : make_second_range(Loaded.Code.Kernels))
    for (const Variable &Global : Kernel.Variables)
      if (!Loaded.Variables.contains(Global.Name))
        Loaded.Variables[Global.Name] = allocate(Global.Data.size(), 0);
  *Module = &Loaded;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule Module) {
  for (CUdeviceptr Address : make_second_range(Module->Variables))
    Gpu.Memory.erase(Address);
  Gpu.Modules.remove_if([&](const CUmod_st &Loaded) { return &Loaded == Module; });
  return Gpu.Status;
}

CUresult cuModuleGetFunction(CUfunction *Function, CUmodule Module, const char *Name) {
  auto Found = Module->Code.Kernels.find(Name);
  if (Found == Module->Code.Kernels.end())
    return CUDA_ERROR_NOT_FOUND;
  *Function = &Module->Functions.emplace_back(
      CUfunc_st{Module, Name, DefaultShared - int(Found->second.StaticSharedBytes), behaviourOf(*Module, Name)});
  return Gpu.Status;
}

CUresult cuModuleGetGlobal(CUdeviceptr *Address, size_t *Size, CUmodule Module, const char *Name) {
  if (!Module->Variables.contains(demangle(Name)))
    return CUDA_ERROR_NOT_FOUND;
  *Address = Module->Variables[demangle(Name)];
  *Size = Gpu.Memory[*Address].size();
  return Gpu.Status;
}

CUresult cuFuncGetAttribute(int *Value, CUfunction_attribute Attribute, CUfunction Function) {
  *Value = Function->Owner->Code.Kernels.at(Function->Name).StaticSharedBytes;
  return Attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? Gpu.Status : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction Function, CUfunction_attribute Attribute, int Value) {
  if (Attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED && architecture() >= 90) {
    Function->AllowsLargeClusters = Value;
    return Gpu.Status;
  }
  if (Attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      Value + Function->Owner->Code.Kernels.at(Function->Name).StaticSharedBytes > OptInShared)
    return CUDA_ERROR_INVALID_VALUE;
  Function->MaxDynamicShared = Value;
  return Gpu.Status;
}

CUresult cuMemAlloc(CUdeviceptr *Address, size_t Size) {
  size_t Used = 0;
  for (const Bytes &Data : make_second_range(Gpu.Memory))
    Used += Data.size();
  if (Size == 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (Used + Size > MemoryBytes)
    return CUDA_ERROR_OUT_OF_MEMORY;
  *Address = allocate(Size, 0xcd);
  return Gpu.Status;
}

CUresult cuMemFree(CUdeviceptr Address) { return Gpu.Memory.erase(Address) ? Gpu.Status : CUDA_ERROR_INVALID_VALUE; }

static CUresult require(bool Holds) { return Holds ? Gpu.Status : CUDA_ERROR_INVALID_VALUE; }

CUresult cuMulticastGetGranularity(size_t *Size, const CUmulticastObjectProp *, CUmulticastGranularity_flags) {
  *Size = Granule;
  return Gpu.Status;
}

CUresult cuMulticastCreate(CUmemGenericAllocationHandle *Handle, const CUmulticastObjectProp *Wanted) {
  Gpu.Handles[ *Handle = ++Gpu.LastHandle] = {.Size = Wanted->size, .Wanted = Wanted->numDevices};
  return require(Wanted->size % Granule == 0 && int(Wanted->numDevices) <= multicastDevices());
}

CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle Handle, CUdevice Device) {
  return require(Gpu.Handles.at(Handle).Bound.try_emplace(Device).second);
}

CUresult cuMulticastBindMem(CUmemGenericAllocationHandle Handle, size_t Offset, CUmemGenericAllocationHandle Memory,
                            size_t MemoryOffset, size_t Size, unsigned long long) {
  Physical &Object = Gpu.Handles.at(Handle);
  const auto Slot = Object.Bound.find(Gpu.Handles.at(Memory).Device);
  return require(Object.Bound.size() == Object.Wanted && !Offset && !MemoryOffset && Size == Object.Size &&
                 Slot != Object.Bound.end() && !std::exchange(Slot->second, Memory));
}

CUresult cuMulticastUnbind(CUmemGenericAllocationHandle Handle, CUdevice Device, size_t, size_t) {
  return require(Gpu.Handles.at(Handle).Bound.erase(Device));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *Handle, size_t Size, const CUmemAllocationProp *Where,
                     unsigned long long) {
  if (Size > MemoryBytes)
    return CUDA_ERROR_OUT_OF_MEMORY;
  Gpu.Handles[ *Handle = ++Gpu.LastHandle] = {.Size = Size, .Device = Where->location.id};
  return require(Size % Granule == 0 && Where->location.id < deviceCount());
}

CUresult cuMemRelease(CUmemGenericAllocationHandle Handle) { return require(Gpu.Handles.erase(Handle)); }

CUresult cuMemAddressReserve(CUdeviceptr *Address, size_t Size, size_t, CUdeviceptr, unsigned long long) {
  Gpu.Memory.erase(*Address = allocate(Size, 0));
  return Gpu.Status;
}

CUresult cuMemAddressFree(CUdeviceptr Address, size_t) { return require(!Gpu.Mapped.contains(Address)); }

CUresult cuMemMap(CUdeviceptr Address, size_t Size, size_t Offset, CUmemGenericAllocationHandle Handle,
                  unsigned long long) {
  Gpu.Mapped[Address] = Handle;
  Gpu.Handles.at(Handle).Address = Address;
  return require(!Offset && Size == Gpu.Handles.at(Handle).Size);
}

CUresult cuMemUnmap(CUdeviceptr Address, size_t) {
  Gpu.Memory.erase(Address);
  return require(Gpu.Mapped.erase(Address));
}

// Until this call, the memory cannot be reached.
CUresult cuMemSetAccess(CUdeviceptr Address, size_t Size, const CUmemAccessDesc *Access, size_t) {
  Gpu.Memory[Address].assign(Size, 0xcd);
  return require(Gpu.Mapped.contains(Address) && Access->location.id == 0);
}

CUresult cuMemcpyHtoD(CUdeviceptr To, const void *From, size_t Size) {
  return withMemory(To, Size, [&](uint8_t *Data) { std::memcpy(Data, From, Size); });
}

CUresult cuMemcpyDtoH(void *To, CUdeviceptr From, size_t Size) {
  if (Size > number(setting("DOUBLE_LARGEST_DOWNLOAD", "inf")))
    return CUDA_ERROR_INVALID_VALUE;
  return withMemory(From, Size, [&](uint8_t *Data) { std::memcpy(To, Data, Size); });
}

CUresult cuMemcpyDtoD(CUdeviceptr To, CUdeviceptr From, size_t Size) {
  Bytes Staged(Size);
  Gpu.L2 = Gpu.Warm;
  CUresult Status = withMemory(From, Size, [&](uint8_t *Data) { std::memcpy(Staged.data(), Data, Size); });
  return Status ? Status : cuMemcpyHtoD(To, Staged.data(), Size);
}

CUresult cuMemsetD8(CUdeviceptr To, unsigned char Value, size_t Size) {
  if (Size >= L2Bytes)
    Gpu.L2 = Gpu.Dirty;
  return withMemory(To, Size, [&](uint8_t *Data) { std::memset(Data, Value, Size); });
}

static CUresult launch(CUfunction Function, const Launch &Given, void **Arguments, void **Extra) {
  if (Gpu.Status)
    return Gpu.Status;
  if (Extra || Given.SharedBytes > unsigned(Function->MaxDynamicShared))
    return CUDA_ERROR_INVALID_VALUE;
  if (Given.Cluster.value_or(Function->Owner->Code.Kernels.at(Function->Name).Cluster).volume() > PortableCluster &&
      !Function->AllowsLargeClusters)
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  if (StringRef Victim = setting("DOUBLE_CRASH"); !Victim.empty() && StringRef(Function->Name).contains(Victim))
    std::raise(SIGKILL);
  if (Function->Behaviour == "fault" || Function->Behaviour == "hang") {
    Gpu.Hanging = Function->Behaviour == "hang";
    Gpu.PendingFault = CUDA_ERROR_ILLEGAL_ADDRESS;
    return CUDA_SUCCESS;
  }
  if (Function->Behaviour == "idle")
    return CUDA_SUCCESS;
  if (!Gpu.BetweenEvents)
    return execute(*Function, Given, Arguments);
  // There are hundreds of timed runs and nothing reads their output, so they only move the clock.
  SmallVector<StringRef> Times(split(Function->Behaviour, ','));
  double Drift = 1 + number(setting("DOUBLE_DRIFT", "0")) * Gpu.TimedRuns++;
  auto Cache = std::exchange(Gpu.L2, Gpu.Warm);
  Gpu.Clock += number(Times[Function->TimedRuns++ % Times.size()]) * Drift * (Cache == Gpu.Warm ? 0.5 : 1) +
               (Cache == Gpu.Dirty ? WriteBackMicroseconds : 0);
  const auto [ToOriginal, ToRewritten] = setting("DOUBLE_BLOCK_US", "0,0").split(',');
  Gpu.Clock += number(Function->Owner->Rewritten ? ToRewritten : ToOriginal) * double(Given.Grid.volume() - 1);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction Function, unsigned GridX, unsigned GridY, unsigned GridZ, unsigned BlockX,
                        unsigned BlockY, unsigned BlockZ, unsigned Shared, CUstream, void **Arguments, void **Extra) {
  return launch(Function, {"", {GridX, GridY, GridZ}, {BlockX, BlockY, BlockZ}, Shared}, Arguments, Extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *Whole, CUfunction Function, void **Arguments, void **Extra) {
  Launch Given{"",
               {Whole->gridDimX, Whole->gridDimY, Whole->gridDimZ},
               {Whole->blockDimX, Whole->blockDimY, Whole->blockDimZ},
               Whole->sharedMemBytes};
  for (const CUlaunchAttribute &Each : ArrayRef(Whole->attrs, Whole->numAttrs)) {
    if (Each.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      return CUDA_ERROR_INVALID_VALUE;
    Given.Cluster = {Each.value.clusterDim.x, Each.value.clusterDim.y, Each.value.clusterDim.z};
  }
  return launch(Function, Given, Arguments, Extra);
}

CUresult cuEventCreate(CUevent *Event, unsigned Flags) {
  *Event = &Gpu.Events.emplace_back();
  return Flags & CU_EVENT_DISABLE_TIMING ? CUDA_ERROR_INVALID_VALUE : Gpu.Status;
}

CUresult cuEventRecord(CUevent Event, CUstream) {
  Event->Microseconds = Gpu.Clock;
  Gpu.BetweenEvents = !Gpu.BetweenEvents;
  return Gpu.Status;
}

// The name that every driver exports, where cuda.h may give that of CUDA 12.8 and later.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *Milliseconds, CUevent Start, CUevent Stop) {
  *Milliseconds = (Stop->Microseconds - Start->Microseconds) / 1000;
  return Gpu.Status;
}
