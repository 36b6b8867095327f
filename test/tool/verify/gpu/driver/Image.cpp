#include "test/tool/verify/gpu/driver/Image.h"

#include "llvm/ADT/SmallVector.h"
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
  SmallVector<StringRef> Target;
  if (!Program || !Regex(R"(\.target sm_([0-9]+)([af]?))").match(Ptx, &Target))
    return std::nullopt;
  Image Code{std::move(*Program), Ptx, IsCubin, std::stoi(Target[1].str()), Target[2].str()};
  for (const std::string &Name : Code.Program.kernels())
    Code.Kernels[Name] = *Code.Program.facts(Name);
  return Code;
}

} // namespace memlift::test
