#include "tool/cli/Commands.h"

#include "support/Paths.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift {

void bundle(const Options &Given, const Selection &Files, Report &Done) {
  std::vector<gpu::BundledFile> Bundled;
  size_t Kernels = 0;
  for (BuiltUnit &Pair : buildPairs(Given, Files, Done)) {
    Given.Checking.applyTo(Pair.Built, *Pair.Parsed);
    Expected<gpu::BundledFile> File = prepareBundle(Pair.Built.Both);
    if (!File) {
      Done.Trouble.error(Pair.Parsed->Build.File, toString(File.takeError()));
      continue;
    }
    for (const gpu::BundledKernel &Kernel : File->Kernels)
      if (Kernel.Launches.empty())
        Done.Trouble.warn(Pair.Parsed->Build.File,
                          "'" + Kernel.Name + "' has no launch to run; give it a `// memlift-launch:` line");
    Kernels += File->Kernels.size();
    Bundled.push_back(std::move(*File));
  }
  if (Bundled.empty() && !Done.Trouble.Errors.empty())
    return;

  if (Error Failure = gpu::writeBundle(Given.Output, Bundled))
    return Done.Trouble.error(canonicalPath(Given.Output), toString(std::move(Failure)));
  Done.Written.push_back(canonicalPath(Given.Output));
  if (!Kernels)
    Done.Trouble.warn("", "there is nothing to rewrite, so the bundle checks nothing");
  Done.Summary = formatv("Bundled {0}; on a machine with a GPU, run {1}/run.", counted(Kernels, "kernel"),
                         StringRef(Given.Output).rtrim('/'));
}

} // namespace memlift
