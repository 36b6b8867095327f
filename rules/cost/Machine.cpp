#include "rules/cost/Machine.h"

#include "rules/cost/Fitted.h"

namespace memlift {
namespace {

constexpr FittedConstants InUse;

/// From NVIDIA's data sheets of these cards, and the programming guide's table of instruction throughput.
constexpr Machine Known[] = {
    {70, 80, 1530, 900, 64, 32, 512},      // V100 SXM2
    {75, 40, 1590, 320, 64, 2, 512},       // T4
    {80, 108, 1410, 2039, 64, 32, 1024},   // A100 SXM, 80 GB
    {86, 82, 1695, 936, 128, 2, 512},      // RTX 3090
    {89, 128, 2520, 1008, 128, 2, 512},    // RTX 4090
    {90, 132, 1980, 3350, 128, 64, 2048},  // H100 SXM
    {100, 148, 1965, 8000, 128, 64, 2048}, // B200, whose mma is taken to be no faster than Hopper's
    {120, 170, 2407, 1792, 128, 2, 512},   // RTX 5090
};

} // namespace

Machine machineFor(unsigned Arch) {
  Machine Found = Known[0];
  for (const Machine &Each : Known)
    if (Each.Arch <= Arch)
      Found = Each;
  Found.Arch = Arch;
  Found.Fit = &InUse;
  return Found;
}

} // namespace memlift
