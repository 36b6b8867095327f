// What the driver knows about a module, for the test double: read from PTX, or from the PTX inside a cubin.
#pragma once

#include "tool/verify/cpu/Executor.h"

#include <map>

namespace memlift::test {

struct Image {
  struct Kernel {
    std::vector<size_t> ParameterBytes;
    int SharedBytes = 0;
  };

  cpu::Module Program;
  std::string Ptx;
  bool IsCubin = false;
  int Arch = 0;
  std::map<std::string, Kernel> Kernels;
  /// Variables that have an initialiser are left to the executor, and cannot be looked up.
  std::map<std::string, size_t> VariableBytes;
};

std::optional<Image> readImage(const char *Data);

} // namespace memlift::test
