// A run whose index wraps round has its elements at both ends of 4 GiB. That is too much for the check, so the header
// runs on the host, which maps only the pages that are touched.
// RUN: clang++ -x c++ -std=c++14 -I%{header} %s -o %t && %t | FileCheck %s
#include "memlift.cuh"

#include <cstdio>
#include <cstdlib>

int main() {
  // The run's first element is aligned.
  char *const memory = static_cast<char *>(std::calloc((1ull << 32) + 16, 1)), *const ring = memory + 2;
  const unsigned head = -2;
  const auto print = [&] { std::printf("%d %d %d %d\n", ring[head], ring[head + 1], ring[0], ring[1]); };

  auto blank = memlift::blank_run<4>(ring, head);
  for (int k = 0; k < 4; ++k)
    blank[k] = char(k + 1);
  blank.write_back();
  // CHECK: 1 2 3 4
  print();

  // CHECK-NEXT: 4
  std::printf("%d\n", memlift::load_run<4>(ring, head)[3]);

  memlift::with_runs(true, memlift::updated_run<4>(ring, head), [](auto run) {
    for (int k = 0; k < 4; ++k)
      run[k] *= 2;
  });
  // CHECK-NEXT: 2 4 6 8
  print();
  std::free(memory);
}
