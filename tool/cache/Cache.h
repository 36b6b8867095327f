// In: a key, and the way to compute its result. Out: that result, from an earlier run if nothing that it read has
// changed. An entry is one file: a checksum, the facts that the result rests on, and the result. Whatever goes wrong
// with the cache only costs time.
#pragma once

#include "tool/cache/Encoding.h"
#include "tool/cache/Facts.h"

#include "llvm/Support/Error.h"

namespace memlift::cache {

/// Nothing is remembered without it. Call it before any thread starts. Fails on a bad MEMLIFT_CACHE_SIZE.
llvm::Error open();
bool isOpen();
/// If this run has stored anything, removes the entries that have been unused for longest, down to the bound.
void prune();

/// For a key: the digest of a file, as this run first saw it. With that, each version of the file has its own entry.
std::string contentOf(llvm::StringRef File);

llvm::Error rememberBytes(llvm::StringRef Kind, llvm::StringRef Key, llvm::function_ref<llvm::Error()> Compute,
                          llvm::function_ref<std::string()> Encode, llvm::function_ref<void(llvm::StringRef)> Decode);

/// Compute sets Result. It may depend on Key, on what it notes as facts, and on the working directory and the
/// compilers' variables, which are in every key. A failure or a crash is never stored.
template <class Parts, class T>
llvm::Error remember(llvm::StringRef Kind, const Parts &Key, T &Result, llvm::function_ref<llvm::Error()> Compute) {
  if (!isOpen())
    return Compute();
  return rememberBytes(
      Kind, encode(Key), Compute, [&] { return encode(Result); },
      [&](llvm::StringRef Bytes) { Result = Decoder(Bytes).next<T>(); });
}

} // namespace memlift::cache
