// What the files that read Clang's AST into a KernelCatalogue share.
#pragma once

#include "tool/verify/catalogue/Catalogue.h"

#include "clang/AST/AST.h"
#include "llvm/ADT/MapVector.h"

namespace clang {
class Preprocessor;
} // namespace clang

namespace memlift::checking {

Location locate(const clang::SourceManager &Sources, clang::SourceLocation Where);
bool isUsers(const clang::Decl &Declaration);
/// Qualified, without unnamed or inline namespaces and without template arguments.
std::string plainName(const clang::NamedDecl &Declaration);
std::string spellType(const clang::ASTContext &Context, clang::QualType Type);
std::optional<int64_t> constantOf(const clang::ASTContext &Context, const clang::Expr &Value);

class Layouts {
public:
  Layouts(const clang::ASTContext &Context, std::deque<DataType> &Storage) : Context(Context), Storage(Storage) {}
  const DataType *of(clang::QualType Type);

private:
  void describe(clang::QualType Type, DataType &Into);
  void describeRecord(const clang::RecordDecl &Record, DataType &Into);

  const clang::ASTContext &Context;
  std::deque<DataType> &Storage;
  llvm::DenseMap<clang::QualType, const DataType *> Known;
};

/// The variable that an assignment to Target writes, or writes through.
const clang::DeclRefExpr *rootOf(const clang::Expr &Target);
/// The left side, if the statement is a plain assignment, built in or overloaded.
const clang::Expr *assignedBy(const clang::Stmt &Statement);

/// Without parentheses, casts and the wrappers of default arguments and built-in variables.
const clang::Expr &bare(const clang::Expr &Value);
/// The target, if the statement updates it in place or takes its address.
const clang::Expr *updatedBy(const clang::Stmt &Statement);

/// Spells an operand that is no constant, or gives up. Its second argument spells any other expression.
using Spelling = std::optional<std::string>;
using OperandSpeller =
    llvm::function_ref<Spelling(const clang::Expr &, llvm::function_ref<Spelling(const clang::Expr *)>)>;
/// An integer expression as text that evaluateInteger reads.
Spelling spellInteger(const clang::ASTContext &Context, const clang::Expr *Value, OperandSpeller Operand);
/// The same in the terms of Kernel::Assumptions, with the values of unchanged local variables put in.
Spelling spellAssumption(const clang::ASTContext &Context, const clang::Expr &Value);

/// The calls in the user's code, each with the function that it stands in.
using Calls = std::vector<std::pair<const clang::CallExpr *, const clang::FunctionDecl *>>;
/// By the kernel's canonical declaration.
llvm::DenseMap<const clang::FunctionDecl *, std::vector<LaunchSite>> readLaunchSites(const clang::ASTContext &Context,
                                                                                     const Calls &All);

/// As Kernel::Wants.
Relaunch wantedBy(const clang::FunctionDecl &Kernel);

struct FoundKernels {
  llvm::MapVector<const clang::FunctionDecl *, const clang::FunctionDecl *> Definitions; ///< By canonical declaration.
  Calls AllCalls;
};
/// Fills in the catalogue's Declared.
FoundKernels findKernels(const clang::ASTContext &Context, KernelCatalogue &Into);
/// Fills in its Kernels, in the order of the definitions, with nothing on how the host launches them.
void readKernels(clang::ASTContext &Context, const FoundKernels &Found, Layouts &Types, bool Restrict,
                 KernelCatalogue &Into);

/// Fills in what the catalogue says of the kernel's body. Its parameters are there already.
void readBody(const clang::FunctionDecl &Definition, Layouts &Types, Kernel &Into);

/// Fills in the catalogue's Comments, Names and UserFiles.
void readComments(clang::ASTContext &Context, clang::Preprocessor &Macros, Layouts &Types, KernelCatalogue &Into);

} // namespace memlift::checking
