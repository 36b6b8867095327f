#include "tool/project/Resources.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace memlift {
namespace {

void readNumberBefore(StringRef Line, StringRef Unit, unsigned &Number) {
  if (size_t End = Line.find(Unit); End != StringRef::npos)
    to_integer(Line.take_front(End).rsplit(' ').second, Number);
}

/// The bytes that each thread reads, if the line is a read of shared memory.
unsigned sharedReadBytes(StringRef Line) {
  auto [Mnemonic, Operands] = getToken(Line.split("*/").second);
  if (Mnemonic == "@!PT") // ptxas pads async copies with reads that never run.
    return 0;
  if (Mnemonic.starts_with("@"))
    Mnemonic = getToken(Operands).first;
  SmallVector<StringRef> Parts(split(Mnemonic, '.'));
  if (Parts.empty() || !is_contained({"LDS", "LDSM"}, Parts.front()))
    return 0;
  // LDSM ends with its number of matrices.
  return StringSwitch<unsigned>(Parts.back())
      .Cases({"U8", "S8"}, 1)
      .Cases({"U16", "S16"}, 2)
      .Cases({"64", "2"}, 8)
      .Cases({"128", "4"}, 16)
      .Default(4);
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
      readNumberBefore(Line, " bytes spill stores", Current->SpillBytes);
      readNumberBefore(Line, " registers", Current->Registers);
      readNumberBefore(Line, " bytes smem", Current->SharedBytes);
    }
  }
  return Functions;
}

void addLinkedRegisters(StringRef Report, std::map<std::string, Resources> &Functions) {
  for (StringRef Entry : drop_begin(split(Report, "Function properties for '")))
    readNumberBefore(Entry, " registers", Functions[demangle(Entry.split('\'').first)].Registers);
}

void addSharedReadWidths(StringRef Listing, std::map<std::string, Resources> &Functions) {
  for (StringRef Section : drop_begin(split(Listing, "\n.text."))) {
    unsigned Reads = 0, Bytes = 0;
    for (StringRef Line : split(Section, '\n'))
      if (unsigned Width = sharedReadBytes(Line)) {
        ++Reads;
        Bytes += Width;
      }
    Functions[demangle(Section.split(':').first)].SharedReadWidth = double(Bytes) / std::max(Reads, 1U);
  }
}

} // namespace memlift
