#include "tool/verify/cpu/History.h"

using namespace llvm;

namespace memlift::cpu {

History::Page &History::refine(size_t Index, unsigned Shift) {
  Pages.resize(divideCeil(Skew + Size, PageBytes));
  Page &Coarse = Pages[Index];
  Page Fine{std::vector<GlobalCell>(divideCeil(std::min<uint64_t>(PageBytes, Skew + Size), 1U << Shift)), Shift};
  for (size_t At = 0; At < Fine.Cells.size() && !Coarse.Cells.empty(); ++At)
    Fine.Cells[At] = Coarse.Cells[At << Shift >> Coarse.Shift];
  Growth += (Fine.Cells.size() - Coarse.Cells.size()) * sizeof(GlobalCell);
  return Coarse = std::move(Fine);
}

} // namespace memlift::cpu
