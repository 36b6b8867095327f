#include "tool/setup/Grammar.h"
#include "tool/setup/Setup.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace memlift {
namespace {

using grammar::Command;
using grammar::Option;
using grammar::Value;
using Source = Value::Source;

std::string listRefs() { return R"sh(git for-each-ref --format="%(refname:short)" 2>/dev/null)sh"; }

std::string escaped(StringRef Text, StringRef Special) {
  std::string Result;
  for (char Letter : Text) {
    if (Letter == '\\' || Special.contains(Letter))
      Result += '\\';
    Result += Letter;
  }
  return Result;
}

/// Special is what the shell expands between double quotes.
std::string doubleQuoted(StringRef Text, StringRef Special) { return '"' + escaped(Text, Special) + '"'; }

std::string bashAction(const Value &Wanted) {
  switch (Wanted.From) {
  case Source::Anything:
    return ":";
  case Source::Words:
    return (Wanted.Several ? "word=${word##*,} choices=(" : "choices=(") + join(Wanted.Words, " ") + ")";
  case Source::Files:
    return "compopt -o default";
  case Source::Folders:
    return "compopt -o dirnames";
  case Source::GitRefs:
    return "mapfile -t choices < <(" + listRefs() + ")";
  }
  llvm_unreachable("every source is handled");
}

void printBash(ArrayRef<Command> Commands, raw_ostream &Out) {
  Out << R"sh(# bash completion for memlift
_memlift() {
  local words word before command='' choice choices=()
  # COMP_WORDS is split at every '='. The dot keeps an empty last word, and a backslash keeps a space in its word.
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  word=${words[-1]%.} before=${words[-2]}
  ((${#words[@]} > 2)) && command=${words[1]}
  [[ $word == -*=* ]] && before=${word%%=*} word=${word#*=}
  [[ " ${words[*]}" == *' -- '* ]] && command=--
  case "$command $before" in
  '-- '*) compopt -o default ;;
)sh";
  for (const Command &Given : Commands) {
    std::vector<std::string> Spellings;
    for (const Option &Known : Given.Options) {
      Spellings.push_back(Known.spelling());
      if (Known.Takes)
        Out << "  '" << Given.Name << ' ' << Known.spelling() << "') " << bashAction(*Known.Takes) << " ;;\n";
    }
    Out << "  '" << Given.Name << " '*) if [[ $word == -* ]]; then choices=(" << join(Spellings, " ") << "); else "
        << bashAction(Given.Argument) << "; fi ;;\n";
  }
  Out << R"sh(  esac
  COMPREPLY=()
  # Bash replaces only $2, which starts after the last '=' and may start before the last comma.
  for choice in "${choices[@]}"; do
    [[ $choice == "$word"* ]] && COMPREPLY+=("$2${choice#"$word"}")
  done
  return 0
}
complete -F _memlift memlift
)sh";
}

std::string zshAction(const Value &Wanted) {
  switch (Wanted.From) {
  case Source::Anything:
    return " ";
  case Source::Words:
    return Wanted.Several ? "_sequence compadd - " + join(Wanted.Words, " ") : "(" + join(Wanted.Words, " ") + ")";
  case Source::Files:
    return "_files";
  case Source::Folders:
    return "_files -/";
  case Source::GitRefs:
    return "{compadd -- $(" + escaped(listRefs(), ":") + ")}";
  }
  llvm_unreachable("every source is handled");
}

void printZsh(ArrayRef<Command> Commands, raw_ostream &Out) {
  auto Word = [](StringRef Text) { return doubleQuoted(Text, "\"$`"); };
  Out << "#compdef memlift\n_memlift() {\n  local command commands=(\n";
  for (const Command &Given : drop_begin(Commands))
    Out << "    " << Word((Given.Name + ":" + Given.Help).str()) << '\n';
  Out << R"sh(  )
  if ((CURRENT > 2)); then
    shift words
    ((CURRENT--))
    command=$words[1]
  fi
  case $command in
)sh";
  for (const Command &Given : Commands) {
    Out << "  '" << Given.Name << "') _arguments -S";
    for (const Option &Known : Given.Options) {
      std::string Spec = (Known.Repeats ? "*" : "") + Known.spelling() +
                         (Known.Takes && !Known.isShort() ? "=[" : "[") + escaped(Known.Help, "[]") + "]" +
                         (Known.Takes ? ":value:" + zshAction(*Known.Takes) : "");
      Out << " \\\n    " << Word(Spec);
    }
    std::string Action = Given.Name.empty() ? "{_describe command commands}" : zshAction(Given.Argument);
    Out << " \\\n    " << Word((Given.Argument.Several ? "*:argument:" : "1:argument:") + Action) << " ;;\n";
  }
  Out << R"sh(  esac
}
# The file is either found on fpath or sourced.
if [[ $funcstack[1] == _memlift ]]; then _memlift "$@"; else compdef _memlift memlift; fi
)sh";
}

std::string fishAction(const Value &Wanted) {
  switch (Wanted.From) {
  case Source::Anything:
    return "-f";
  case Source::Words:
    return "-f -a '" +
           (Wanted.Several ? "(__fish_append , " + join(Wanted.Words, " ") + ")" : join(Wanted.Words, " ")) + "'";
  case Source::Files:
    return "-F";
  case Source::Folders:
    return "-f -a '(__fish_complete_directories)'";
  case Source::GitRefs:
    return "-f -a '(" + listRefs() + ")'";
  }
  llvm_unreachable("every source is handled");
}

void printFish(ArrayRef<Command> Commands, raw_ostream &Out) {
  auto Word = [](StringRef Text) { return doubleQuoted(Text, "\"$"); };
  Out << R"sh(# fish completion for memlift
function __memlift_command_is
    set -l words (commandline -opc)
    test "$words[2]" = "$argv"
end
)sh";
  for (const Command &Given : Commands) {
    std::string Start = "complete -c memlift -n '__memlift_command_is " + Given.Name.str() + "' ";
    if (Given.Name.empty())
      for (const Command &Named : drop_begin(Commands))
        Out << Start << "-f -a " << Named.Name << " -d " << Word(Named.Help) << '\n';
    else
      Out << Start << fishAction(Given.Argument) << '\n';
    for (const Option &Known : Given.Options)
      Out << Start << (Known.isShort() ? "-s " : "-l ") << Known.Name
          << (Known.Takes ? " -r " + fishAction(*Known.Takes) : "") << " -d " << Word(Known.Help) << '\n';
  }
}

} // namespace

Error completion(StringRef Shell, raw_ostream &Out) {
  auto *Print = Shell == "bash" ? printBash : Shell == "zsh" ? printZsh : Shell == "fish" ? printFish : nullptr;
  if (!Print)
    return createStringError("completion takes bash, zsh or fish" +
                             (Shell.empty() ? "" : ", and not '" + Shell.str() + "'"));
  Print(grammar::commands(), Out);
  return Error::success();
}

} // namespace memlift
