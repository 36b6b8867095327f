#include "test/tool/verify/gpu/driver/Image.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <cstring>
#include <elf.h>

using namespace llvm;

namespace memlift::test {

/// With -lineinfo a cubin carries the PTX that it was made from, with a zero byte after each line.
static std::string ptxInside(const char *Cubin) {
  Elf64_Ehdr Header;
  std::memcpy(&Header, Cubin, sizeof(Header));
  std::vector<Elf64_Shdr> Sections(Header.e_shnum);
  std::memcpy(Sections.data(), Cubin + Header.e_shoff, Sections.size() * sizeof(Elf64_Shdr));
  std::string Text;
  for (const Elf64_Shdr &Section : Sections)
    if (StringRef(Cubin + Sections[Header.e_shstrndx].sh_offset + Section.sh_name).starts_with(".nv_debug_ptx_txt"))
      Text.assign(Cubin + Section.sh_offset, Section.sh_size);
  std::replace(Text.begin(), Text.end(), '\0', '\n');
  return Text;
}

std::optional<Image> readImage(const char *Data) {
  bool IsCubin = std::strncmp(Data, ELFMAG, SELFMAG) == 0;
  std::string Ptx = IsCubin ? ptxInside(Data) : Data;
  std::optional<cpu::Module> Program = expectedToOptional(cpu::Module::parse(Ptx));
  if (!Program)
    return std::nullopt;
  Image Code{std::move(*Program), Ptx, IsCubin};

  static const Regex Target(R"(^\.target sm_([0-9]+))"), Entry(R"(\.entry ([A-Za-z0-9_$]+))");
  static const Regex Declaration(
      R"(^(\.visible )?\.(param|shared|global|const) .*\.[bsuf]([0-9]+) (\.[^=]* )?([A-Za-z0-9_$]+)(\[([0-9]+)\])?[,;]?$)");
  Image::Kernel *Current = nullptr;
  bool InParameters = false;
  SmallVector<StringRef> Groups;
  for (StringRef Line : split(Ptx, '\n')) {
    Line = Line.trim();
    InParameters &= !Line.starts_with(")") && !Line.starts_with("{");
    if (!Line.starts_with("."))
      continue;
    if (Target.match(Line, &Groups)) {
      Code.Arch = std::stoi(Groups[1].str());
    } else if (Entry.match(Line, &Groups)) {
      Current = &Code.Kernels[Groups[1].str()];
      InParameters = true;
    } else if (Declaration.match(Line, &Groups)) {
      size_t Size = std::stoul(Groups[3].str()) / 8 * (Groups[7].empty() ? 1 : std::stoul(Groups[7].str()));
      if (Groups[2] == "global" || Groups[2] == "const")
        Code.VariableBytes[Groups[5].str()] = Size;
      else if (Groups[2] == "shared" && Current)
        Current->SharedBytes += int(Size);
      else if (InParameters)
        Current->ParameterBytes.push_back(Size);
    }
  }
  return Code.Arch ? std::optional(std::move(Code)) : std::nullopt;
}

} // namespace memlift::test
