#include "tool/project/ComputedIncludes.h"

#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace clang;

namespace memlift {
namespace {

bool inName(char Letter) { return isAlnum(Letter) || Letter == '_'; }
StringRef nameOf(StringRef Definition) { return Definition.take_while(inName); }

/// The macros that the operands may use, directly or not.
StringSet<> macrosBehind(const std::set<StringRef> &Operands, const StringMap<std::set<StringRef>> &ByName) {
  StringSet<> Used;
  bool Pastes = false;
  std::set<StringRef> Words;
  for (std::vector<StringRef> Pending(Operands.begin(), Operands.end()); !Pending.empty();) {
    auto Use = [&](const auto &Macro) {
      if (Used.insert(Macro.first()).second)
        append_range(Pending, Macro.second);
    };
    StringRef Text = Pending.back();
    Pending.pop_back();
    Pastes |= Text.contains("##");
    for (; !(Text = Text.drop_until(inName)).empty(); Text = Text.drop_while(inName)) {
      Words.insert(nameOf(Text));
      if (auto Macro = ByName.find(nameOf(Text)); Macro != ByName.end())
        Use(*Macro);
    }
    // A pasted name starts with one of the words so far.
    if (Pending.empty() && Pastes)
      for (const auto &Macro : ByName)
        if (any_of(seq<size_t>(1, Macro.first().size()),
                   [&](size_t Size) { return Words.contains(Macro.first().take_front(Size)); }))
          Use(Macro);
  }
  return Used;
}

class NameLog : public PreprocessOnlyAction {
public:
  std::set<std::string> Names;

private:
  struct Callbacks : PPCallbacks {
    explicit Callbacks(std::set<std::string> &Names) : Names(Names) {}
    void HasInclude(SourceLocation, StringRef Name, bool Angled, OptionalFileEntryRef,
                    SrcMgr::CharacteristicKind) override {
      Names.insert((Angled ? "<" : "\"") + Name.str());
    }
    std::set<std::string> &Names;
  };

  bool BeginSourceFileAction(CompilerInstance &Compiler) override {
    Compiler.getPreprocessor().addPPCallbacks(std::make_unique<Callbacks>(Names));
    return true;
  }
};

std::set<std::string> preprocess(StringRef Text) {
  auto Invocation = std::make_shared<CompilerInvocation>();
  Invocation->getTargetOpts().Triple = sys::getDefaultTargetTriple();
  Invocation->getLangOpts().LineComment = true;
  Invocation->getPreprocessorOpts().UsePredefines = false;
  Invocation->getDiagnosticOpts().ShowCarets = false;
  Invocation->getFrontendOpts().Inputs = {FrontendInputFile(MemoryBufferRef(Text, "includes"), Language::CXX)};
  CompilerInstance Compiler(std::move(Invocation));
  Compiler.setVirtualFileSystem(makeIntrusiveRefCnt<vfs::InMemoryFileSystem>());
  Compiler.createDiagnostics(new IgnoringDiagConsumer);
  NameLog Action;
  Compiler.ExecuteAction(Action);
  return std::move(Action.Names);
}

} // namespace

const std::set<std::string> &ComputedIncludes::expand(ArrayRef<StringRef> Definitions,
                                                      const std::set<StringRef> &Operands) {
  StringMap<std::set<StringRef>> ByName;
  for (StringRef Each : Definitions)
    ByName[nameOf(Each)].insert(Each);
  const StringSet<> Used = macrosBehind(Operands, ByName);

  // All the macros are defined, and then the operands are asked for again after each definition that has a rival.
  std::string Text, Again, Questions;
  for (StringRef Each : Operands)
    Questions += ("#if __has_include(" + Each + ")\n#endif\n").str();
  for (StringRef Each : Definitions)
    if (Used.contains(nameOf(Each))) {
      Text += ("#define " + Each + "\n").str();
      if (ByName[nameOf(Each)].size() > 1)
        Again += ("#define " + Each + "\n" + Questions).str();
    }
  Text += Questions + Again;
  auto [Answer, New] = Answers.try_emplace(Text);
  if (New)
    Answer->second = preprocess(Text);
  return Answer->second;
}

} // namespace memlift
