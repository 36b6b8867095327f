#include "tool/verify/Attempt.h"

#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace memlift::checking {

static bool exceeds(const GivenLaunch &Given, uint64_t Threads, uint64_t Size) {
  const uint64_t Blocks = Given.Line.FirstBlocks ? Given.Line.FirstBlocks : Given.Line.Grid.volume();
  return SaturatingMultiply(Blocks, Given.Line.Block.volume()) > Threads || Given.TotalBytes > Size;
}

bool isTooLargeForCpu(const GivenLaunch &Given) { return exceeds(Given, 65536, 16 << 20); }
bool isLarge(const GivenLaunch &Given) { return exceeds(Given, 4096, 256 << 10); }

Note Attempt::note(const std::string &Message) const {
  return Given ? Note{Given->Comment->Where, Message} : Note{{}, Message + ": // memlift-launch: " + Text};
}

Note Attempt::howToReproduce() const {
  return {Given ? Given->Comment->Where : Location(), "to reproduce: // memlift-launch: " + Text};
}

std::vector<Attempt> inClusters(const GivenLaunch &Given, ArrayRef<Dim3> Shapes) {
  std::vector<Attempt> Attempts;
  for (const Dim3 &Shape : Shapes)
    if (LaunchLine Line = Given.Line; !Line.Cluster && Shape.divides(Line.Grid)) {
      Line.Cluster = Shape;
      Attempts.push_back({Line, printLaunchLine(Line), &Given});
    }
  return Attempts;
}

bool isSelected(const Comparison &Versions, StringRef Symbol) {
  const StringRef Wanted = Versions.OnlyKernel;
  return Wanted.empty() || namesEntity(Wanted, qualifiedName(Symbol)) || namesEntity(Wanted, displayName(Symbol));
}

ArrayRef<RegisterUse> registersOf(const Comparison &Versions, const PairedKernel &Subject) {
  const auto Found = Versions.Registers.find(demangle(Subject.Original->Symbol));
  return Found == Versions.Registers.end() ? ArrayRef<RegisterUse>() : ArrayRef(Found->second);
}

} // namespace memlift::checking
