// The kernels of a translation unit, and what the rest of the unit says about them.
#pragma once

#include "rules/analysis/Arithmetic.h"
#include "rules/cost/Change.h"
#include "rules/cost/Occupancy.h"
#include "rules/model/Launches.h"

#include "llvm/ADT/StringSet.h"

#include <set>

namespace memlift {

/// One instantiation of a kernel.
struct Kernel {
  Kernel(const FunctionDecl &Function, bool RestrictParameters) : Model(Function, RestrictParameters), Values(Model) {}

  KernelModel Model;
  Arithmetic Values;
  BlockDemand Demand; ///< An estimate. Its shared bytes are the static ones, with the stages added so far.
  std::optional<int64_t> BlockWidth; ///< An estimate of blockDim.x, from a launch.
  /// More counts against its limit on shared memory than it declares: a launch's bytes, or another file's variables.
  bool HasUnseenShared = false;
  bool GivenUp = false;               ///< It has used up its budget.
  llvm::DenseSet<const Node *> Taken; ///< The stores and loops that a rule has rewritten.
  Change Changed;                     ///< What those rewrites do together.
  std::vector<ExpectedLaunch> Expected;
};

class Program {
public:
  /// If Only is not empty, it has the plain names of the kernels to take.
  Program(ASTContext &Context, ArrayRef<SourceLocation> Errors, bool RestrictParameters,
          const std::set<std::string> &Only = {}, LaunchSource Given = nullptr);

  ASTContext &context() const { return Context; }
  /// A family is the kernels that share text which uses memory: instantiations, and callers of one function. Its models
  /// are freed after its turn. One that is too large for memory comes in parts.
  void forEachFamily(llvm::function_ref<void(ArrayRef<Kernel *>)> Visit);
  /// Takes a kernel out of the family whose turn it is, which splits the text that it shares.
  void giveUp(const KernelModel &Model);
  /// For each kernel: itself, and then the functions that it calls.
  std::vector<std::vector<const FunctionDecl *>> calledByKernel() const;
  /// Kernels that hold or use code which did not parse, with the place.
  ArrayRef<std::pair<const FunctionDecl *, SourceLocation>> broken() const { return Broken; }
  /// Kernel templates with shared memory that the unit never instantiates.
  ArrayRef<const FunctionDecl *> uninstantiated() const { return Uninstantiated; }

  /// How many frames, in all kernels, run the text of this function.
  unsigned instancesOf(const FunctionDecl &Function) const;
  /// Whether some of those are in another part of the family whose turn it is.
  bool isSplit(const FunctionDecl &Function) const;
  /// Whether no other translation unit, and no other build of this one, can call it.
  bool isPrivate(const FunctionDecl &Function);
  /// Whether it is a kernel, or runs only in the frames of this unit's kernels.
  bool isFullySeen(const FunctionDecl &Function);
  /// Every place that names the function, or may do so in a template.
  const std::set<SourceLocation> &usesOf(const FunctionDecl &Function);
  /// The user's functions of this name, as they are written.
  SmallVector<const FunctionDecl *, 1> functionsNamed(StringRef Name) const { return Functions.lookup(Name); }
  bool isGlobalVariable(StringRef Name) const { return GlobalVariables.contains(Name); }
  /// Whether the unit defines it as a macro anywhere.
  bool isMacro(StringRef Name) const;
  /// The place in a call that usesOf reports.
  static SourceLocation useIn(const Frame &Callee);

  /// Stem, or a numbered form of it, that means nothing else in Function. One Owner always gets the same name.
  std::string freshName(const llvm::Twine &Stem, const FunctionDecl &Function, const llvm::Twine &Owner);
  /// Likewise for a name at namespace scope.
  std::string freshGlobalName(const llvm::Twine &Stem, const llvm::Twine &Owner);
  /// A mark for forgetNames, which takes back the names given out since, for text that is not kept.
  size_t namesGiven() const { return Reservations.size(); }
  void forgetNames(size_t Mark);
  /// As KernelModel::remembered, for an answer about the whole unit. A T may be made from any of its models.
  template <class T> T &remembered(const KernelModel &Any) { return Answers.get<T>(Any); }

private:
  /// What is kept of a kernel while it has no model.
  struct Outline {
    llvm::SetVector<const FunctionDecl *> Functions;
    size_t Nodes = 0;
    std::unique_ptr<Kernel> Lowered;
  };
  /// The frames that run the text of one function.
  struct Calls {
    unsigned Count = 0;
    bool UsesMemory = false;
    std::set<SourceLocation> Places;
    llvm::SmallPtrSet<const FunctionDecl *, 2> Callers;
  };

  void outline(std::unique_ptr<Kernel> Lowered);
  std::vector<SmallVector<Outline *, 1>> families();
  void estimateDemand(Kernel &Each) const;
  /// The words of the main file that the AST does not account for.
  const llvm::StringSet<> &hiddenNames();
  std::string reserve(const llvm::Twine &Stem, SourceLocation Scope, const llvm::Twine &Owner,
                      llvm::function_ref<bool(StringRef)> IsUsed);

  ASTContext &Context;
  const bool RestrictParameters;
  const llvm::DenseMap<const FunctionDecl *, HostUses> Launches;
  const LaunchSource Given;
  std::vector<Outline> Kernels;
  size_t NodesSoFar = 0;
  std::vector<std::pair<const FunctionDecl *, SourceLocation>> Broken;
  std::vector<const FunctionDecl *> Uninstantiated;
  llvm::DenseMap<SourceLocation, Calls> Instances;
  llvm::DenseMap<SourceLocation, SmallVector<const Frame *, 2>> InTurn;
  std::map<const FunctionDecl *, std::set<SourceLocation>> Uses;
  llvm::StringMap<SmallVector<const FunctionDecl *, 1>> Functions;
  llvm::StringSet<> GlobalVariables;
  std::map<std::pair<SourceLocation, std::string>, std::string> NameOwners;
  /// For a scope and a stem, the last number that was given out, and the one that each owner has.
  std::map<std::pair<SourceLocation, std::string>, std::pair<unsigned, llvm::StringMap<unsigned>>> NameNumbers;
  std::vector<std::function<void()>> Reservations; ///< Each undoes one.
  std::map<const FunctionDecl *, llvm::StringSet<>> NamesInUse;
  std::vector<SourceLocation> Named; ///< Where the AST has a name.
  std::optional<llvm::StringSet<>> HiddenNames;
  llvm::SmallPtrSet<const FunctionDecl *, 4> Visiting;
  Memo Answers;
};

} // namespace memlift
