// Leaves statements out of a block's text, keeping the comments and layout of the rest.
#pragma once

#include "rules/edit/EditList.h"

namespace memlift {

class Pruning {
public:
  /// Statements whose text gives way to these other statements.
  using ReplacementMap = llvm::DenseMap<const Node *, SmallVector<Snippet, 1>>;

  /// Kept lists the statements that stay, and Names the declarations that they use.
  Pruning(const KernelModel &Model, const SourceText &Source, EditList &Edits,
          const llvm::SetVector<const Node *> &Kept, const llvm::SetVector<const NamedDecl *> &Names,
          ReplacementMap Replacements)
      : Model(Model), Source(Source), Edits(Edits), Kept(Kept), Names(Names), Replacements(std::move(Replacements)) {}

  /// Edits a statement that stays.
  void prune(const Node &Statement);
  /// The lines that a statement of a block comes to, for use elsewhere; none if it does not stay.
  Snippet extract(const Node &Statement, StringRef Indentation, bool WithComments);
  /// Where a macro kept a statement from being edited. The edits are then incomplete.
  std::optional<SourceLocation> obstacle() const { return Obstacle; }

private:
  bool stays(const Node &Statement) const { return Kept.contains(&Statement) || Replacements.contains(&Statement); }
  std::optional<TextRange> rangeOf(const Node &Statement);
  void pruneArm(const Node &Arm);
  void pruneBlock(const Node &Block);
  void pruneDeclarators(const Node &Statement);

  const KernelModel &Model;
  const SourceText &Source;
  EditList &Edits;
  const llvm::SetVector<const Node *> &Kept;
  const llvm::SetVector<const NamedDecl *> &Names;
  ReplacementMap Replacements;
  std::optional<SourceLocation> Obstacle;
};

/// A statement, with the edits in it, as whole lines with a new indentation.
Snippet movedStatement(const SourceText &Source, const EditList &Edits, TextRange Statement, StringRef Indentation,
                       bool WithComments);

} // namespace memlift
