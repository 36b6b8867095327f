// In: the catalogue, and the PTX of both versions. Out: for each kernel, its entry point in every module.
// Clang and nvcc mangle file-local names differently, so symbols are matched by their demangled names.
#pragma once

#include "tool/verify/Build.h"
#include "tool/verify/cpu/Executor.h"
#include "tool/verify/launch/Prepare.h"

#include <array>

namespace memlift::checking {

/// What the text of a PTX kernel says about how to launch it.
struct Entry {
  std::string Symbol;
  std::string Signature; ///< The types of its `.param` list.
  std::optional<Dim3> Bounds;
  std::array<bool, 3> UsesThreadIndex{}, UsesBlockIndex{}, UsesGridSize{};
  bool UsesAtomics = false, AddsFloatsAtomically = false, UsesBlockSize = false;
  Relaunch Host{}; ///< Not from the PTX, but from the version's host code.

  /// On the launch that its host code makes of the given one.
  cpu::Run run(const cpu::Module &Code, const Launch &Given, const cpu::Schedule &Plan) const;
};

struct ModuleSymbols {
  explicit ModuleSymbols(llvm::StringRef Ptx);

  std::vector<Entry> Entries;
  std::vector<std::string> Variables;
};

struct PairedKernel {
  struct Versions {
    size_t Build = 0; ///< Index into Comparison::Builds.
    const Entry *Original = nullptr, *Rewritten = nullptr;
  };

  const Kernel *Source = nullptr;
  const Entry *Original = nullptr; ///< In the main build.
  std::vector<Versions> Builds;    ///< The main build first.
  std::string Problem;             ///< If not empty, why the versions cannot be compared.
  std::string Mistake;             ///< As HostCode::Mistake, of the rewrite.
  /// For a name in the catalogue, the demangled names that the modules use.
  llvm::StringMap<std::set<std::string>> VariableNames;

  /// As prepareLaunch, with variables under the names that the devices know.
  llvm::Expected<PreparedLaunch> prepare(const LaunchLine &Line, Contents Fill) const;
};

constexpr llvm::StringLiteral UncataloguedReason =
    "nvcc compiles this kernel but Clang does not, so its parameters are unknown; instantiate it explicitly";

class Pairing {
public:
  Pairing(const KernelCatalogue &Catalogue, llvm::ArrayRef<BuildPair> Builds);

  std::vector<PairedKernel> Kernels; ///< As KernelCatalogue::Kernels.
  /// The user's kernels that nvcc compiled but Clang did not.
  std::vector<const Entry *> Uncatalogued;

private:
  std::vector<std::pair<ModuleSymbols, ModuleSymbols>> Modules;
};

/// Demangled, and the same for Clang's and nvcc's symbol.
std::string portableName(llvm::StringRef Symbol);
/// As KernelVerdict::Kernel.
std::string displayName(llvm::StringRef Symbol);
/// The same for Clang's and nvcc's symbol, and with template arguments.
std::string nameWithoutParameters(llvm::StringRef Symbol);
/// Whether the kernel's last parameter is one of memlift.cuh's.
bool hasHeaderParameter(llvm::StringRef Symbol);
/// As Kernel::Name.
std::string qualifiedName(llvm::StringRef Symbol);

} // namespace memlift::checking
