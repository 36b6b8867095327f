// In: one kernel. Out: inferred launches on which it runs clean, or one with a fault that is the kernel's own.
// Most faults of a guessed launch are the guess's, so each has to pass one of the tests in Inquiry.cpp.
#pragma once

#include "tool/verify/infer/Infer.h"

namespace memlift::checking {

struct Inquiry {
  struct Evidence {
    LaunchLine Line;
    std::string Grounds; ///< Why the launch is not to blame, as a sentence for the user.
  };
  Inference Clean;
  std::optional<Evidence> Fault;
};

Inquiry seekFault(const PairedKernel &Subject, const cpu::Module &Code, const InferenceOptions &Options);

/// Whether it is one of ordering: a read of shared memory that races or is in flight, or a misused barrier or fence.
/// A launch that the kernel is not made for mostly shows otherwise, in overruns and in writes that collide.
bool isOrderingFault(const cpu::Fault &Failure);

} // namespace memlift::checking
