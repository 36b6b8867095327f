// What names a piece of code mentions or declares, whether or not it evaluates them.
#pragma once

#include "rules/model/Model.h"

#include "llvm/ADT/StringSet.h"

namespace memlift {

struct Mention {
  const NamedDecl *Decl;
  SourceLocation Where;
  bool ForItsType = false; ///< It is all of a `decltype`'s operand, where a reference to it would not do.
};

/// The variables, functions, enumerators and types that the code names, outside the subtrees in Except.
SmallVector<Mention> mentionsIn(const Stmt *Source, ArrayRef<const Stmt *> Except = {});
SmallVector<Mention> mentionsIn(TypeLoc Type);
/// Those of the function's body. Whatever is asked of a frame is worked out once.
ArrayRef<Mention> mentionsIn(const Frame &In);

/// The function's parameters and everything that its body declares.
SmallVector<const NamedDecl *> declarationsIn(const FunctionDecl &Function);
ArrayRef<const NamedDecl *> declarationsIn(const Frame &In);

SmallVector<const LambdaExpr *> lambdasIn(const Stmt &Source);
ArrayRef<const LambdaExpr *> lambdasIn(const Frame &In);

/// Calls Visit for each identifier in a stretch of a file, inactive branches too, except the names of members.
void forEachIdentifier(const ASTContext &Context, SourceRange Text,
                       llvm::function_ref<void(StringRef, SourceLocation)> Visit);

/// The words of the function's text that this build leaves out of its AST: those in an inactive `#if`, a discarded
/// `if constexpr` or a disabled `assert`. Keywords and macro names are among them.
llvm::StringSet<> hiddenNamesIn(const FunctionDecl &Function);
const llvm::StringSet<> &hiddenNamesIn(const Frame &In);

/// Whether nothing else in the function can hide the declaration or be hidden by it, so that it can move.
bool hasUniqueName(const NamedDecl &Declared, const FunctionDecl &Function);
bool hasUniqueName(const NamedDecl &Declared, const Frame &In);

/// Whether the declaration's text lies within the statement's.
bool isDeclaredIn(const Decl &Declared, const Stmt &Source);

/// The template's function that it is an instantiation of, or else itself.
const FunctionDecl &writtenFormOf(const FunctionDecl *Function);

/// The type without its qualifiers, as this build has it. WrittenType.h spells one for every build.
std::string printType(QualType Type, const FunctionDecl &Function);

/// Whether `--kernel` with this plain or qualified name means the function. An empty name means all.
bool isSelectedBy(const FunctionDecl &Function, StringRef Name);

/// With its namespaces, but for those that have no name.
std::string qualifiedNameOf(const NamedDecl &Declared);

} // namespace memlift
