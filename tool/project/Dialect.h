// Makes Clang's parser read a file as nvcc does, where flags and declarations cannot.
// The command, clang-tidy and clangd all parse with it.
#pragma once

#include "clang/AST/ASTConsumer.h"

namespace clang {
class Diagnostic;
class Preprocessor;
} // namespace clang

namespace memlift {

/// The user's `#ifdef __NVCC__` has to go as it does in their build, whereas the toolkit's headers would answer the
/// macro with builtins that only nvcc has.
void defineNvccInUserCode(clang::Preprocessor &Macros);

/// Lets hasTestedArch say whether the user's code tells one architecture from another. nvcc reads it once for each.
void watchForArchTests(clang::Preprocessor &Macros);
bool hasTestedArch(clang::Preprocessor &Macros);

/// Whether this diagnostic of Clang's is about code that nvcc accepts, and leaves the AST whole.
bool isHarmlessUnderNvcc(const clang::Diagnostic &Info);

class CudaConsumer : public clang::ASTConsumer {
public:
  /// No kernel can call a library's host function, and only a template could launch one of the user's.
  bool shouldSkipFunctionBody(clang::Decl *Function) override;
};

} // namespace memlift
