#include "tool/project/Wording.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

const Prediction *predictionOf(const Finding &Site) {
  return Site.Gain && Site.State != Status::Refused && !Site.Gain->Predicted.IsSkipped ? &Site.Gain->Predicted
                                                                                       : nullptr;
}

std::string messageOf(const Finding &Site) {
  const Prediction *Gain = predictionOf(Site);
  if (!Gain)
    return llvm::formatv("{0} (in '{1}')", Site.Reason, Site.Kernel);
  return llvm::formatv("{0} (in '{1}', bound by {2}: predicted {3:F2}x for {4})", Site.Reason, Site.Kernel,
                       describeBound(Gain->Before), Gain->Speedup,
                       Gain->KnowsLaunch ? "its launches" : "a small and a large grid");
}

} // namespace memlift
