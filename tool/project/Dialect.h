// Makes Clang's parser read a file as nvcc does, where flags and declarations cannot.
// The command, clang-tidy and clangd all parse with it.
#pragma once

#include "clang/AST/ASTConsumer.h"
#include "llvm/ADT/DenseMap.h"

#include <set>

namespace clang {
class Diagnostic;
class FileEntry;
class Preprocessor;
} // namespace clang

namespace memlift {

using OriginalTexts = llvm::DenseMap<const clang::FileEntry *, std::string>;

/// Call it before the main file is entered. Originals gets the text of each file that Clang is to read differently.
void preparePreprocessor(clang::Preprocessor &Macros, bool AsNvcc, OriginalTexts *Originals = nullptr);

/// Whether the user's code tells one architecture from another. nvcc reads it once for each.
bool hasTestedArch(clang::Preprocessor &Macros);

/// Whether this diagnostic of Clang's is about code that nvcc accepts, and leaves the AST whole.
bool isHarmlessUnderNvcc(const clang::Diagnostic &Info);

/// nvcc takes `T::f<N>(x)` for a template's call, where Clang wants `T::template f`. These are the places of the `::`,
/// `.` or `->` that it has missed the keyword after, by file name and offset. Only a new parse can make up for them.
using MissingKeywords = std::set<std::pair<std::string, unsigned>>;
void noteMissingKeyword(const clang::Diagnostic &Info, MissingKeywords &Into);
/// Gives the parser those keywords. The text stays as it is.
void supplyKeywords(clang::Preprocessor &Macros, MissingKeywords Places);

class CudaConsumer : public clang::ASTConsumer {
public:
  /// If Only is not empty, it has the plain names of the kernels whose bodies are wanted.
  explicit CudaConsumer(std::set<std::string> Only = {}) : Only(std::move(Only)) {}

  /// No kernel can call a library's host function, and only a template could launch one of the user's.
  bool shouldSkipFunctionBody(clang::Decl *Function) override;

private:
  std::set<std::string> Only;
};

} // namespace memlift
