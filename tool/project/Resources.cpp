#include "tool/project/Resources.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/ELF.h"

using namespace llvm;

namespace memlift {
namespace {

void readNumberBefore(StringRef Line, StringRef Unit, unsigned &Number) {
  if (size_t End = Line.find(Unit); End != StringRef::npos)
    to_integer(Line.take_front(End).rsplit(' ').second, Number);
}

/// test/tool/project/read-widths.cu holds the encoding of these against nvdisasm. That program is not always installed,
/// and takes half as long to start as a device build takes.
constexpr unsigned FirstKnownArch = 75, LastKnownArch = 121;

struct MachineInstruction {
  support::ulittle64_t Low, High;

  /// The bytes that each thread reads, if it is a read of shared memory.
  unsigned sharedReadBytes() const {
    constexpr unsigned Lds = 0x984, Ldsm = 0x83b, Never = 0xf;
    constexpr unsigned LdsBytes[] = {1, 1, 2, 2, 4, 8, 16, 16};
    const unsigned Opcode = Low & 0xfff, Predicate = Low >> 12 & 0xf;
    if (Predicate == Never) // ptxas pads async copies with reads that never run.
      return 0;
    return Opcode == Lds ? LdsBytes[High >> 9 & 7] : Opcode == Ldsm ? 4U << (High >> 8 & 3) : 0;
  }

  /// The bits above these tell the kinds of operand.
  unsigned operation() const { return Low & 0x1ff; }
  bool loadsGlobal() const { return operation() == 0x181; }
  bool storesShared() const { return operation() == 0x188; }
  /// Sets of scoreboards: the one that tells when its result has come, and those that it waits for.
  unsigned signals() const { return 1U << (High >> 46 & 7); }
  unsigned awaits() const { return High >> 52 & 0x3f; }
};

double meanReadWidth(ArrayRef<MachineInstruction> Code) {
  unsigned Reads = 0, Bytes = 0;
  for (const MachineInstruction &Each : Code) {
    Reads += Each.sharedReadBytes() > 0;
    Bytes += Each.sharedReadBytes();
  }
  return double(Bytes) / std::max(Reads, 1U);
}

/// Of the batches of loads after which the next thing is a store to shared memory.
unsigned mostLoadsInFlight(ArrayRef<MachineInstruction> Code) {
  unsigned Pending = 0, Started = 0, Latest = 0, Most = 0;
  for (const MachineInstruction &Each : Code) {
    if (Each.awaits() & Pending)
      Pending = Started = 0;
    if (Each.loadsGlobal()) {
      Pending |= Each.signals();
      Latest = ++Started;
    }
    Most = Each.storesShared() ? std::max(Most, Latest) : Most;
  }
  return Most;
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

Error addMachineCodeTraits(StringRef Cubin, unsigned Arch, std::map<std::string, Resources> &Functions) {
  if (Arch < FirstKnownArch || Arch > LastKnownArch)
    return Error::success();
  Expected<object::ELF64LEFile> File = object::ELF64LEFile::create(Cubin);
  object::ELF64LEFile::Elf_Shdr_Range Sections;
  if (Error Failure = File ? File->sections().moveInto(Sections) : File.takeError())
    return Failure;
  for (const auto &Section : Sections) {
    StringRef Name;
    if (Error Failure = File->getSectionName(Section).moveInto(Name))
      return Failure;
    if (!Name.consume_front(".text."))
      continue;
    const StringRef Bytes = Cubin.substr(Section.sh_offset, Section.sh_size);
    const ArrayRef Code(reinterpret_cast<const MachineInstruction *>(Bytes.data()),
                        Bytes.size() / sizeof(MachineInstruction));
    Resources &Used = Functions[demangle(Name)];
    Used.SharedReadWidth = meanReadWidth(Code);
    Used.LoadsInFlight = mostLoadsInFlight(Code);
  }
  return Error::success();
}

} // namespace memlift
