// In: an expression. Out: the place where the user wrote its type. Clang's types keep no trace of a macro, nor of the
// constant in an array's bound, and another build may give either a new meaning.
#pragma once

#include "rules/model/Model.h"

namespace memlift {

struct WrittenType {
  TypeLoc Text;              ///< Without qualifiers. Null if it was not found.
  const Frame *In = nullptr; ///< Whose template parameters it may name. Null outside functions.
  /// It is written in a class that is itself chosen, and so stands only while that class does.
  TypeLoc Through;
  const Frame *ThroughIn = nullptr;
  const FieldDecl *Member = nullptr; ///< It is all the type of this member of Through.
};

/// Each follows `auto`, and the template parameters of the functions that Scope calls, to what they stand for.
WrittenType writtenTypeOf(const Expr &Value, const Frame &In, const Frame &Scope);
WrittenType writtenTypeOf(const VarDecl &Variable, const Frame &In, const Frame &Scope);
WrittenType writtenPointeeOf(const Expr &Pointer, const Frame &In, const Frame &Scope);
WrittenType resolved(WrittenType Type, const Frame &Scope);

/// One step into a pointer or an array.
WrittenType innerOf(WrittenType Type, const Frame &Scope);
/// The array that a type is, behind any alias. Text is null if it is none.
WrittenType asArray(WrittenType Type, const Frame &Scope);
/// What is left of a type without its array bounds.
WrittenType baseElementOf(WrittenType Type, const Frame &Scope);

/// Whether it may be another type in another build: it is a macro, an alias, a struct or a template parameter of the
/// user's, or was not found.
bool isChangeable(WrittenType Type, const ASTContext &Context);

/// Whether a macro, an alias or a template argument says which type it is. A struct's own name does not.
bool isChosen(WrittenType Type, const ASTContext &Context);
/// Whether it is a struct of the user's whose members' places may follow a constant, a chosen type or an `#if`.
bool hasChosenLayout(QualType Type, const ASTContext &Context);

/// Text that names Type in the function of In, in every build and instantiation. Written says how the user wrote it.
/// Root gets the part of that whose names the text has.
std::optional<std::string> spellType(QualType Type, WrittenType Written, const Frame &In, WrittenType *Root = nullptr);
/// Whether a template's argument gives it, so that it may be a class that this file does not have.
bool isFromArgument(WrittenType Type, const ASTContext &Context);

/// The frame, from In outwards, of the function template that a parameter belongs to.
const Frame *frameOfTemplate(const Decl &Template, const Frame *In);
const Expr *argumentFor(const ParmVarDecl &Parameter, const Frame &Called);
/// The template argument that the call of a frame writes out.
const TemplateArgumentLoc *writtenArgument(const Frame &Called, unsigned Index);

/// The name of the outermost macro of the user's that takes no arguments and expands to just these tokens.
StringRef macroThatIs(SourceRange Tokens, const ASTContext &Context);
/// The same for a type, where the macro may hold a qualifier too.
StringRef macroOf(TypeLoc Type, const ASTContext &Context);

} // namespace memlift
