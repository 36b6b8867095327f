#include "tool/project/Resources.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace memlift {
namespace {

void readNumberBefore(StringRef Line, StringRef Unit, unsigned &Number) {
  if (size_t End = Line.find(Unit); End != StringRef::npos)
    to_integer(Line.take_front(End).rsplit(' ').second, Number);
}

} // namespace

std::map<std::string, Resources> readResources(StringRef Report) {
  std::map<std::string, Resources> Functions;
  Resources *Current = nullptr;
  for (StringRef Line : split(Report, '\n')) {
    if (StringRef Name = Line.split("Function properties for ").second; !Name.empty()) {
      Current = &Functions[demangle(Name.trim())];
    } else if (Current) {
      readNumberBefore(Line, " bytes stack frame", Current->LocalBytes);
      readNumberBefore(Line, " registers,", Current->Registers);
      readNumberBefore(Line, " bytes smem", Current->SharedBytes);
    }
  }
  return Functions;
}

} // namespace memlift
