#include "rules/builds/Choices.h"

#include "rules/analysis/ChosenParameters.h"

#include "llvm/ADT/StringExtras.h"

namespace memlift {
namespace {

constexpr unsigned MostDepth = 4;

struct Expander {
  bool isSteady(ArrayRef<Word> Words, ArrayRef<StringRef> Arguments, unsigned Depth) const {
    Model.spend(Words.size());
    if (Words.empty() || Depth > MostDepth)
      return false;
    if (Words.size() > 2 && Words.front().Kind == tok::l_paren && Words.back().Kind == tok::r_paren)
      return isSteady(Words.drop_front().drop_back(), Arguments, Depth);
    const Word &Head = Words.front();
    if (Words.size() == 1 && (llvm::all_of(Head.Text, llvm::isDigit) || llvm::is_contained(Arguments, Head.Text)))
      return true;
    if (!Head.isName() || (Words.size() > 1 && (Words.size() % 2 || Words[1].Kind != tok::l_paren)))
      return false;
    for (size_t At = 2; At < Words.size(); At += 2)
      if (Words[At + 1].Kind != (At + 2 < Words.size() ? tok::comma : tok::r_paren) ||
          !isSteady(Words[At], Arguments, Depth))
        return false;

    const SmallVector<TextRange, 2> Bodies(Definitions(Head.Text));
    if (Bodies.empty())
      return Words.size() == 1 && llvm::any_of(Model.kernel().parameters(), [&](const ParmVarDecl *Each) {
               return Each->getName() == Head.Text && isSteadyParameter(Model, *Each);
             });
    return llvm::all_of(Bodies, [&](TextRange Body) {
      StringRef Before = Source.buffer(Body.File).take_front(Body.Begin);
      const bool TakesArguments = Before.consume_back(")");
      SmallVector<StringRef, 2> Own;
      for (const StringRef Each : llvm::split(TakesArguments ? Before.rsplit('(').second : "", ','))
        Own.push_back(Each.trim());
      return TakesArguments == (Words.size() > 1) && isSteady(Source.wordsOf(Body), Own, Depth + 1);
    });
  }

  const SourceText &Source;
  const KernelModel &Model;
  DefinitionsOf Definitions;
};

} // namespace

bool isAlwaysSteady(const SourceText &Source, const KernelModel &Model, TextRange Use, DefinitionsOf Definitions) {
  return Expander{Source, Model, Definitions}.isSteady(Source.wordsOf(Use), {}, 0);
}

} // namespace memlift
