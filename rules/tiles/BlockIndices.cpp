#include "rules/tiles/BlockIndices.h"

#include "rules/analysis/Slice.h"
#include "rules/edit/Expressions.h"
#include "rules/edit/Spelling.h"
#include "rules/model/Names.h"

#include "llvm/ADT/StringExtras.h"

namespace memlift {
namespace {

constexpr StringRef Axes[] = {"x", "y", "z"};

/// All that the copy's lambda holds, as it is written and as it is parsed.
struct CopyText {
  CopyText(const SourceText &Source, const SourceManager &Sources, const WideCopy &Copy) : Sources(Sources) {
    for (const VarDecl *Variable : Copy.Repeated) {
      llvm::append_range(Words, Source.wordsOf(*Source.range({Variable->getLocation(), Variable->getEndLoc()})));
      llvm::append_range(Mentions, mentionsIn(Variable->getInit()));
      Mentions.push_back({Variable, Variable->getLocation()});
      addMembers(Variable->getInit());
    }
    for (const Node *Statement : Copy.Statements) {
      llvm::append_range(Words, Source.wordsOf(*Source.statement(*Statement)));
      llvm::append_range(Mentions, mentionsIn(Statement->Source));
      addMembers(Statement->Source);
    }
  }

  void addMembers(const Stmt *Code) {
    if (const auto *Member = dyn_cast_or_null<MemberExpr>(Code))
      Mentions.push_back({Member->getMemberDecl(), Member->getMemberLoc()});
    if (Code)
      for (const Stmt *Part : Code->children())
        addMembers(Part);
  }

  /// Whether the words that have this name are just the places where it is meant.
  bool spellsOut(StringRef Name) const {
    std::set<std::pair<FileID, unsigned>> Written, Meant;
    for (const Word &Each : Words)
      if (Each.Text == Name && !Each.IsMember)
        Written.emplace(Each.Range.File, Each.Range.Begin);
    for (const Mention &Use : Mentions) {
      // A macro may also paste its argument into another name, or take it for a member's.
      const std::pair Place = Sources.getDecomposedSpellingLoc(Use.Where);
      const bool IsMember = Use.Decl->isCXXClassMember();
      if (isMadeByMacro(Use.Where, Sources) || (IsMember && Written.contains(Place)))
        return false;
      if (!IsMember && Use.Decl->getIdentifier() && Use.Decl->getName() == Name)
        Meant.insert(Place);
    }
    return Written == Meant;
  }

  /// What follows each `threadIdx.`.
  SmallVector<StringRef> axesRead() const {
    SmallVector<StringRef> Read;
    for (size_t At = 0; At < Words.size(); ++At)
      if (Words[At].Text == "threadIdx")
        Read.push_back(At + 2 < Words.size() && Words[At + 1].Kind == tok::period ? Words[At + 2].Text : "");
    return Read;
  }

  const SourceManager &Sources;
  std::vector<Word> Words;
  SmallVector<Mention> Mentions;
};

/// Whether it is declared as `T name = threadIdx.x`.
bool isAliasOf(const SourceText &Source, const VarDecl &Variable, StringRef Axis) {
  const std::vector<Word> Words = Source.wordsOf(*Source.range({Variable.getLocation(), Variable.getEndLoc()}));
  return !Variable.getType()->getContainedAutoType() && Words.size() == 5 && Words[1].Kind == tok::equal &&
         Words[2].Text == "threadIdx" && Words[4].Text == Axis;
}

bool hasComment(const SourceText &Source, const Node &Declaration) {
  const TextRange Own = *Source.statement(Declaration);
  const StringRef Text = Source.text(Source.ownLines(Own).value_or(Own));
  return Text.contains("//") || Text.contains("/*");
}

} // namespace

BlockIndices nameIndices(Program &Unit, const SourceText &Source, const KernelModel &Model, const WideCopy &Copy,
                         llvm::function_ref<bool(const VarDecl &)> IsMoved) {
  const CopyText Text(Source, Model.context().getSourceManager(), Copy);
  const auto Fresh = [&](const llvm::Twine &Stem) {
    return Unit.freshName(Stem, *Copy.frame().Function, "index " + Stem);
  };
  const SmallVector<StringRef> Read = Text.axesRead();
  const bool CanPass =
      Text.spellsOut("threadIdx") && llvm::all_of(Read, [](StringRef Axis) { return llvm::is_contained(Axes, Axis); });
  BlockIndices Found = {CanPass ? "widen_threads" : "widen_block"};
  SmallVector<std::string, 3> Parameters;
  for (const StringRef Axis : ArrayRef(Axes).take_front(CanPass ? Copy.Axes : 0)) {
    if (!llvm::is_contained(Read, Axis)) {
      Parameters.push_back("unsigned");
      continue;
    }
    // A declaration that moves takes its comment along, so it has to stay one.
    const auto *Alias = llvm::find_if(Copy.Repeated, [&](const VarDecl *Each) {
      return llvm::count(Read, Axis) == 1 && isAliasOf(Source, *Each, Axis) &&
             (IsMoved(*Each) ? !hasComment(Source, *declarationOf(Model, *Each, Copy.frame()))
                             : Text.spellsOut(Each->getName()));
    });
    const VarDecl *Variable = Alias == Copy.Repeated.end() ? nullptr : *Alias;
    const bool IsRepeated =
        llvm::any_of(Copy.Repeated, [&](const VarDecl *Each) { return Each != Variable && Each->getName() == Axis; });
    std::string Name = Variable && IsMoved(*Variable) ? Variable->getNameAsString()
                       : Fresh(Axis) == Axis          ? Axis.str()
                                                      : Fresh((IsRepeated ? "thread_" : "load_") + Axis);
    Parameters.push_back((Variable ? spellTypeOf(*Variable) : "unsigned") + " " + Name);
    Found.Names[Variable ? Variable->getNameAsString() : "threadIdx." + Axis.str()] = std::move(Name);
    if (Variable)
      Found.Passed.push_back(Variable);
  }
  Found.Parameters = CanPass ? llvm::join(Parameters, ", ") : "uint3 threadIdx";
  for (const VarDecl *Variable : Copy.Repeated)
    if (!llvm::is_contained(Found.Passed, Variable) && !IsMoved(*Variable) && Text.spellsOut(Variable->getName()))
      Found.Names[Variable->getName()] = Fresh("load_" + Variable->getName());
  return Found;
}

} // namespace memlift
