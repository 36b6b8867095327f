// JSON files that carry a format version, as bundle.json and results.json do.
#pragma once

#include "llvm/Support/JSON.h"

namespace memlift::gpu {

/// A file name can hold any bytes, and JSON only UTF-8.
llvm::json::Value jsonText(llvm::StringRef Text);

/// For text from a file, which may start with a byte order mark and may nest deeper than the stack allows.
llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef Text);

/// Replaces the file in one step. It has the newest version.
llvm::Error writeDocument(llvm::StringRef Path, llvm::json::Object Body, const llvm::json::Value *Tuning);

/// Fails if the file's version is newer than this program's.
llvm::Expected<llvm::json::Value> readDocument(llvm::StringRef Path);

std::optional<llvm::json::Value> tuningIn(const llvm::json::Value &Document);

} // namespace memlift::gpu
