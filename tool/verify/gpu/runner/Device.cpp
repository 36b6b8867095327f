#include "tool/verify/gpu/runner/Device.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <set>

using namespace llvm;

namespace memlift::gpu {

/// A multiple of 256, which is what the driver aligns allocations to.
constexpr size_t GuardBytes = 16 << 10;

Expected<Device> Device::open() {
  Device Gpu;
  MEMLIFT_TRY(Driver::open().moveInto(Gpu.Cuda));
  const Driver &Cuda = Gpu.Cuda;
  char Name[256] = {};
  int Major = 0, Minor = 0, L2Bytes = 0, Version = 0;
  Handle Context = nullptr;
  MEMLIFT_TRY(Cuda.GetDeviceName(Name, sizeof(Name) - 1, Cuda.Device));
  MEMLIFT_TRY(Cuda.GetDeviceAttribute(&Major, DeviceMajor, Cuda.Device));
  MEMLIFT_TRY(Cuda.GetDeviceAttribute(&Minor, DeviceMinor, Cuda.Device));
  MEMLIFT_TRY(Cuda.GetDeviceAttribute(&L2Bytes, DeviceL2Bytes, Cuda.Device));
  MEMLIFT_TRY(Cuda.GetVersion(&Version));
  MEMLIFT_TRY(Cuda.RetainContext(&Context, Cuda.Device));
  MEMLIFT_TRY(Cuda.SetContext(Context));
  MEMLIFT_TRY(Cuda.CreateEvent(&Gpu.Start, 0));
  MEMLIFT_TRY(Cuda.CreateEvent(&Gpu.Stop, 0));
  Gpu.Arch = Major * 10 + Minor;
  Gpu.L2Bytes = L2Bytes;
  Gpu.Description =
      formatv("{0} (sm_{1}, driver for CUDA {2}.{3})", StringRef(Name), Gpu.Arch, Version / 1000, Version % 1000 / 10);
  return Gpu;
}

/// The driver cannot list a module's variables, so the names come from the PTX. Those with `$` are nvcc's own.
static std::vector<std::string> variableSymbols(StringRef Ptx) {
  static const Regex Declaration(
      R"(^(\.visible |\.weak |\.common )?\.(global|const) [^=;]* ([A-Za-z_][A-Za-z0-9_]*)(\[[0-9]*\])* *[=;])");
  std::vector<std::string> Symbols;
  SmallVector<StringRef> Groups;
  // The initialiser of a table can be megabytes long.
  for (StringRef Line : split(Ptx, '\n'))
    if (Line.starts_with(".") && Declaration.match(Line.take_until([](char C) { return C == '{'; }), &Groups))
      Symbols.push_back(Groups[3].str());
  return Symbols;
}

Expected<Bytes> download(const Driver &Cuda, DeviceAddress From, size_t Size) {
  Bytes Data(Size);
  MEMLIFT_TRY(Cuda.Download(Data.data(), From, Size));
  return Data;
}

std::string withoutFileScope(StringRef Demangled) {
  static const Regex FileScope("_INTERNAL_[A-Za-z0-9_]*::");
  return FileScope.sub("", Demangled);
}

// After a fault every call fails, and the process is about to end, so the destructors ignore the status.
LoadedKernel::~LoadedKernel() {
  if (Module)
    Cuda.UnloadModule.Function(Module);
}

Error LoadedKernel::load(const Build &Code, bool FromCubin, const std::string &Symbol, ArrayRef<Variable> Given) {
  MEMLIFT_TRY(Cuda.LoadModule(&Module, (FromCubin ? Code.Cubin : Code.Ptx).c_str()));
  MEMLIFT_TRY(Cuda.GetFunction(&Function, Module, Symbol.c_str()));
  // Host code has to allow a cluster of more than 8 blocks. A GPU or driver that has no clusters refuses, harmlessly.
  Cuda.SetFunctionAttribute.Function(Function, FunctionAllowsLargeClusters, 1);
  for (const std::string &Mangled : variableSymbols(Code.Ptx)) {
    DeviceAddress Address = 0;
    size_t Size = 0;
    int Status = Cuda.GetGlobal.Function(&Address, &Size, Module, Mangled.c_str());
    // ptxas may drop a variable that nothing uses.
    if (Status == ErrorNotFound)
      continue;
    MEMLIFT_TRY(Cuda.GetGlobal.check(Status));
    std::string Name = withoutFileScope(demangle(Mangled));
    Bytes Initial;
    MEMLIFT_TRY(download(Cuda, Address, Size).moveInto(Initial));
    for (const Variable &Value : Given)
      if (withoutFileScope(Value.Name) == Name)
        copy(ArrayRef(Value.Data).take_front(Size), Initial.begin());
    Globals[Name] = {Address, std::move(Initial)};
  }
  return Error::success();
}

Error LoadedKernel::resetVariables() const {
  for (const Global &Value : make_second_range(Globals))
    MEMLIFT_TRY(Cuda.Upload(Value.Address, Value.Initial.data(), Value.Initial.size()));
  return Error::success();
}

Expected<std::vector<Region>> LoadedKernel::readVariables() const {
  std::vector<Region> Regions;
  for (const auto &[Name, Value] : Globals) {
    Bytes Data;
    MEMLIFT_TRY(download(Cuda, Value.Address, Value.Initial.size()).moveInto(Data));
    bool Changed = Data != Value.Initial;
    Regions.push_back({Name, std::move(Data), Changed});
  }
  return Regions;
}

LaunchMemory::~LaunchMemory() {
  for (DeviceAddress Address : Allocations)
    Cuda.Free.Function(Address);
}

Expected<DeviceAddress> LaunchMemory::allocate(size_t Size) {
  DeviceAddress Address = 0;
  // The driver refuses a size of zero.
  MEMLIFT_TRY(Cuda.Allocate(&Address, std::max<size_t>(Size, 1)));
  return Allocations.emplace_back(Address);
}

Bytes LaunchMemory::withAddresses(Bytes Data, ArrayRef<Pointer> Slots) const {
  for (const Pointer &Slot : Slots)
    support::endian::write64le(&Data[Slot.At], Buffers[Slot.Buffer].Data + Slot.Offset);
  return Data;
}

/// A multicast object maps one offset of each replica's memory, so all must lie alike in theirs.
Error LaunchMemory::placeReplicas(size_t Index) {
  ArrayRef<Pointer> Replicas = *Given.Buffers[Index].Replicas;
  auto OffsetOf = [&](const Pointer &Each) { return GuardBytes + Given.Buffers[Each.Buffer].Skew + Each.Offset; };
  size_t Size = 0;
  std::set<unsigned> Seen;
  for (const Pointer &Each : Replicas) {
    if (OffsetOf(Each) != OffsetOf(Replicas.front()) || Buffers[Each.Buffer].Zone || !Seen.insert(Each.Buffer).second)
      return createStringError("the replicas are not separate buffers that start alike");
    Size = std::max<size_t>(Size, 2 * GuardBytes + Given.Buffers[Each.Buffer].Skew + Given.Sizes[Each.Buffer]);
  }
  if (Replicas.empty())
    return createStringError("the launch has no replica");
  MulticastGroup &Group = Groups.emplace_back(Cuda);
  MEMLIFT_TRY(Group.create(Replicas.size(), Size));
  for (auto [Each, Zone] : zip_equal(Replicas, Group.Replicas))
    Buffers[Each.Buffer].Zone = Zone;
  Buffers[Index].Data = Group.Address + OffsetOf(Replicas.front());
  return Error::success();
}

Error LaunchMemory::create() {
  Buffers.resize(Given.Buffers.size());
  for (auto [Index, Memory] : enumerate(Given.Buffers))
    if (Error Failure = Memory.Replicas ? placeReplicas(Index) : Error::success())
      NoMulticast = toString(std::move(Failure));
  for (auto [Memory, Size, Place] : zip_equal(Given.Buffers, Given.Sizes, Buffers)) {
    if (Memory.Replicas)
      continue;
    if (!Place.Zone)
      MEMLIFT_TRY(allocate(GuardBytes + Memory.Skew + Size + GuardBytes).moveInto(Place.Zone));
    MEMLIFT_TRY(allocate(Size).moveInto(Place.Pristine));
    Place.Data = Place.Zone + GuardBytes + Memory.Skew;
    Place.Size = Size;
  }
  for (auto [Index, Place] : enumerate(Buffers)) {
    Bytes Data = withAddresses(Given.expand(Index), Given.Buffers[Index].Pointers);
    if (Place.Size)
      MEMLIFT_TRY(Cuda.Upload(Place.Pristine, Data.data(), Place.Size));
  }
  for (const Argument &Value : Given.Arguments)
    Arguments.push_back(withAddresses(Value.Data, Value.Pointers));
  for (Bytes &Value : Arguments)
    ArgumentPointers.push_back(Value.data());
  return Error::success();
}

Error LaunchMemory::resetBuffers() const {
  for (const Placement &Place : Buffers)
    if (Place.Size)
      MEMLIFT_TRY(Cuda.Copy(Place.Data, Place.Pristine, Place.Size));
  return Error::success();
}

Error LaunchMemory::fillGuards(uint8_t Fill) const {
  for (const Placement &Place : Buffers) {
    if (!Place.Zone)
      continue;
    MEMLIFT_TRY(Cuda.Fill(Place.Zone, Fill, Place.Data - Place.Zone));
    MEMLIFT_TRY(Cuda.Fill(Place.Data + Place.Size, Fill, GuardBytes));
  }
  return Error::success();
}

Expected<std::string> LaunchMemory::findStrayWrite(uint8_t Fill) const {
  for (auto [Memory, Place] : zip_equal(Given.Buffers, Buffers)) {
    if (!Place.Zone)
      continue;
    for (auto [First, Size] : {std::pair(Place.Zone, Place.Data - Place.Zone), {Place.Data + Place.Size, GuardBytes}}) {
      Bytes Zone;
      MEMLIFT_TRY(download(Cuda, First, Size).moveInto(Zone));
      auto Stray = find_if(Zone, [&](uint8_t Byte) { return Byte != Fill; });
      if (Stray != Zone.end())
        return formatv("wrote outside '{0}', at byte {1} of {2}", Memory.Name,
                       int64_t(First - Place.Data) + (Stray - Zone.begin()), Place.Size);
    }
  }
  return "";
}

} // namespace memlift::gpu
