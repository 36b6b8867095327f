// What the driver knows about a module, for the test double: read from PTX, or from the PTX inside a cubin.
#pragma once

#include "tool/verify/cpu/Executor.h"

#include <map>

namespace memlift::test {

struct Image {
  cpu::Module Program;
  std::string Ptx;
  bool IsCubin = false;
  int Arch = 0;
  std::string Suffix;
  std::map<std::string, cpu::KernelFacts> Kernels;
};

std::optional<Image> readImage(const char *Data);

} // namespace memlift::test
