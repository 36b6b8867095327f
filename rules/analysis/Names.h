// What names a piece of code mentions or declares, whether or not it evaluates them.
#pragma once

#include "rules/analysis/Model.h"

namespace memlift {

struct Mention {
  const NamedDecl *Decl;
  SourceLocation Where;
};

/// The variables, functions, enumerators and types that the code names, outside the subtrees in Except.
SmallVector<Mention> mentionsIn(const Stmt *Source, ArrayRef<const Stmt *> Except = {});

/// The function's parameters and everything that its body declares.
SmallVector<const NamedDecl *> declarationsIn(const FunctionDecl &Function);

/// Whether the declaration's text lies within the statement's.
bool isDeclaredIn(const Decl &Declared, const Stmt &Source);

/// The type without its qualifiers, spelled so that it holds in every instantiation of Function.
std::string spellType(QualType Type, const FunctionDecl &Function);

} // namespace memlift
