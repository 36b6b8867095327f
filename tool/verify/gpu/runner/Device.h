// A GPU with a current context, and the things that a launch puts on it: loaded kernels and guarded buffers.
#pragma once

#include "tool/verify/gpu/Driver.h"
#include "tool/verify/gpu/Manifest.h"
#include "tool/verify/gpu/runner/Multicast.h"

#include <list>
#include <map>

namespace memlift::gpu {

struct Device {
  static llvm::Expected<Device> open();

  Driver Cuda;
  std::string Description;
  unsigned Arch = 0; ///< 90 for sm_90.
  size_t L2Bytes = 0;
  Handle Start = nullptr, Stop = nullptr; ///< Events.
};

llvm::Expected<Bytes> download(const Driver &Cuda, DeviceAddress From, size_t Size);

/// nvcc wraps a variable with internal linkage in a namespace whose name can differ between the versions.
std::string withoutFileScope(llvm::StringRef Demangled);

/// A variable after a run, by demangled name.
struct Region {
  std::string Name;
  Bytes Data;
  bool Changed = false;
};

/// One version of a kernel, in a module of its own.
class LoadedKernel {
public:
  explicit LoadedKernel(const Driver &Cuda) : Cuda(Cuda) {}
  LoadedKernel(const LoadedKernel &) = delete;
  ~LoadedKernel();

  llvm::Error load(const Build &Code, bool FromCubin, const std::string &Symbol, llvm::ArrayRef<Variable> Given);
  llvm::Error resetVariables() const;
  llvm::Expected<std::vector<Region>> readVariables() const;

  Handle Function = nullptr;

private:
  struct Global {
    DeviceAddress Address = 0;
    Bytes Initial;
  };

  const Driver &Cuda;
  Handle Module = nullptr;
  std::map<std::string, Global> Globals;
};

/// The buffers of one launch. Both versions use the same addresses, so pointers that they store compare equal.
class LaunchMemory {
public:
  struct Placement {
    DeviceAddress Zone = 0, Data = 0, Pristine = 0;
    size_t Size = 0;
  };

  LaunchMemory(const Driver &Cuda, const StoredLaunch &Given) : Cuda(Cuda), Given(Given) {}
  LaunchMemory(const LaunchMemory &) = delete;
  ~LaunchMemory();

  llvm::Error create();
  llvm::Expected<DeviceAddress> allocate(size_t Size);
  llvm::Error resetBuffers() const;
  llvm::Error fillGuards(uint8_t Fill) const;
  /// Where the first byte of a guard zone that no longer holds Fill is, in words; empty if there is none.
  llvm::Expected<std::string> findStrayWrite(uint8_t Fill) const;
  /// As Launch::Buffers.
  llvm::ArrayRef<Placement> buffers() const { return Buffers; }
  /// As cuLaunchKernel takes them.
  void **arguments() { return ArgumentPointers.data(); }

  /// Unless it is empty, why a multicast address is null.
  std::string NoMulticast;

private:
  llvm::Error placeReplicas(size_t Index);
  Bytes withAddresses(Bytes Data, llvm::ArrayRef<Pointer> Slots) const;

  const Driver &Cuda;
  const StoredLaunch &Given;
  std::vector<DeviceAddress> Allocations;
  std::list<MulticastGroup> Groups;
  std::vector<Placement> Buffers;
  std::vector<Bytes> Arguments;
  std::vector<void *> ArgumentPointers;
};

} // namespace memlift::gpu
