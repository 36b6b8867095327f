// The `tuning` object of a bundle and of its results: what each variant is, and which sources it was made from.
// It has the version of the file that holds it. docs/tuning.md describes it.
#pragma once

#include "tool/tune/Tuning.h"

#include "llvm/Support/JSON.h"

namespace memlift::tuning {

/// What decides a unit's code, but for the compiler and the system's headers.
struct Fingerprint {
  std::string File; ///< As reports spell it.
  std::string Arch, Flags;
  std::map<std::string, std::string> Reads; ///< Digests, by the way to each file from the unit's folder.
};

/// One for each unit. Take them before the work starts, so that a file saved meanwhile counts as changed.
std::vector<Fingerprint> takeFingerprints(const Campaign &Work);

llvm::json::Value writeRecord(const Campaign &Work, llvm::ArrayRef<Fingerprint> Units);

/// Gives the campaign's kernels their variants, without edits, and their Entries. A kernel whose source has changed
/// gets an error instead.
llvm::Error readRecord(Campaign &Work, const llvm::json::Value &Record);

} // namespace memlift::tuning
