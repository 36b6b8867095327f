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
  static constexpr unsigned Widths[] = {1, 1, 2, 2, 4, 8, 16, 16};
  support::ulittle64_t Low, High;

  /// The bytes that each thread reads, if it is a read of shared memory.
  unsigned sharedReadBytes() const {
    constexpr unsigned Lds = 0x984, Ldsm = 0x83b, Never = 0xf;
    const unsigned Opcode = Low & 0xfff, Predicate = Low >> 12 & 0xf;
    if (Predicate == Never) // ptxas pads async copies with reads that never run.
      return 0;
    return Opcode == Lds ? Widths[High >> 9 & 7] : Opcode == Ldsm ? 4U << (High >> 8 & 3) : 0;
  }

  /// The bits above these tell the kinds of operand.
  unsigned operation() const { return Low & 0x1ff; }
  bool loadsGlobal() const { return operation() == 0x181; }
  bool storesShared() const { return operation() == 0x188; }
  /// The bytes that each thread moves, if it is a load or store of global memory.
  unsigned globalBytes() const { return loadsGlobal() || operation() == 0x186 ? Widths[High >> 9 & 7] : 0; }
  /// If it is a branch, how many instructions from the next one it goes to.
  int64_t leap(unsigned Arch) const {
    if ((Low & 0xfff) != 0x947)
      return 0;
    const int64_t Words = SignExtend64<30>(Low >> 34);
    return (Arch < 90 ? Words : Words * 256 + int64_t(Low >> 16 & 0xff)) / 4;
  }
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

/// Those of one trip, once the loop is under way.
unsigned loadsForEachRoundTrip(ArrayRef<MachineInstruction> Loop) {
  std::array<unsigned, 8> Arrives{}; // By scoreboard, in round trips.
  unsigned Now = 0, Start = 0;
  for (int Trip = 0; Trip < 2; ++Trip) {
    Start = Now;
    for (const MachineInstruction &Each : Loop) {
      for (const auto [Board, Time] : enumerate(Arrives))
        Now = Each.awaits() >> Board & 1 ? std::max(Now, Time) : Now;
      if (Each.loadsGlobal())
        Arrives[countr_zero(Each.signals())] = Now + 1;
    }
  }
  return divideCeil(count_if(Loop, std::mem_fn(&MachineInstruction::loadsGlobal)), std::max(Now - Start, 1U));
}

/// Of the innermost loops that have any.
unsigned mostLoopLoads(ArrayRef<MachineInstruction> Code, unsigned Arch) {
  unsigned Most = 0;
  int64_t Done = 0; // Where the last of them ends.
  for (int64_t End = 1; End <= std::ssize(Code); ++End) {
    const int64_t Begin = End + Code[End - 1].leap(Arch);
    if (const unsigned Loads =
            Begin >= Done && Begin < End ? loadsForEachRoundTrip(Code.slice(Begin, End - Begin)) : 0) {
      Most = std::max(Most, Loads);
      Done = End;
    }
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
    Used.LoopLoads = mostLoopLoads(Code, Arch);
    for (const MachineInstruction &Each : Code)
      Used.WidestGlobal = std::max(Used.WidestGlobal, Each.globalBytes());
  }
  return Error::success();
}

} // namespace memlift
