// In: one translation unit, as clang-tidy or clangd has it. Out: what to tell the user about each finding.
// Nothing compiles or runs these edits, so a finding keeps them only if the main file shows all that they depend on.
#pragma once

#include "tool/project/Configuration.h"
#include "tool/verify/Target.h"

#include "clang/Basic/SourceLocation.h"

#include <functional>

namespace clang {
class Preprocessor;
} // namespace clang

namespace memlift {

struct DeviceSide {
  clang::ASTContext &Context;
  clang::Preprocessor &Macros;
  Target Arch;
  unsigned Machine = 0; ///< As in PlanOptions, like the next two.
  std::set<unsigned> OtherMachines;
  bool RestrictParameters = false;
  llvm::ArrayRef<clang::SourceLocation> Errors;
  std::string Doubt; ///< Why none of its edits can be trusted, if the program that parsed it knows a reason.
  /// If not empty, the header that the user has open. The unit is only there to instantiate its templates.
  std::string Header;
  /// Set if the build has other architectures, and the user's code asks which one it is built for. It parses each.
  std::function<void(llvm::function_ref<void(const DeviceSide &)>)> ForOtherArchs;
};

using DeviceSideUse = llvm::function_ref<void(const DeviceSide &)>;

struct Advice {
  std::string Rule;
  Location Where;
  bool Missed = false; ///< The site is left alone.
  std::string Message;
  std::vector<Note> Notes;
  std::vector<Edit> Edits; ///< On the main file, in order, and no two touch.
};

struct Audience {
  /// An editor shows only the main file, and applies one fix before it plans again. clang-tidy applies all at once.
  bool IsEditor = false;
  std::function<bool(const Location &)> Sees;
};

/// Fails if a rule crashes, which must not take the editor's server with it.
llvm::Expected<std::vector<Advice>> advise(const DeviceSide &Unit, const Configuration &Asked, const Audience &For);

} // namespace memlift
