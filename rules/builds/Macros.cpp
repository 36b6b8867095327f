#include "rules/builds/Grounds.h"
#include "rules/device/Header.h"

#include "llvm/Support/FormatVariadic.h"

namespace memlift {

std::optional<Reason> checkMacros(const Program &Unit, const EditList &Edits) {
  const auto IsLetter = [](char Letter) { return isAsciiIdentifierContinue(Letter); };
  for (const Edit &Each : Edits.finish()) {
    // The header's names follow `memlift::` or one of its objects.
    for (StringRef Rest = Each.Text;
         !(Rest = Rest.drop_until([](char Letter) { return Letter == ':' || Letter == '.'; })).empty();) {
      Rest = Rest.drop_front();
      const StringRef Name = Rest.take_while(IsLetter);
      if (!Name.empty() && Unit.isMacro(Name) && isHeaderName(Name))
        return Reason{llvm::formatv("the new code would use memlift.cuh's '{0}', which is also the name of a macro; "
                                    "rename the macro",
                                    Name)};
    }
  }
  return std::nullopt;
}

} // namespace memlift
