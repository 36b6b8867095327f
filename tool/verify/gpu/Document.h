// JSON files that carry a format version, as bundle.json and results.json do.
#pragma once

#include "llvm/Support/JSON.h"

namespace memlift::gpu {

/// A file name can hold any bytes, and JSON only UTF-8.
llvm::json::Value jsonText(llvm::StringRef Text);

/// Replaces the file in one step.
llvm::Error writeDocument(llvm::StringRef Path, int Version, llvm::json::Object Body);

/// Fails if the file's version is past NewestVersion.
llvm::Expected<llvm::json::Value> readDocument(llvm::StringRef Path, int NewestVersion);

} // namespace memlift::gpu
