#include "rules/cost/Printer.h"

#include "llvm/Support/Format.h"

namespace memlift {
namespace {

void print(llvm::raw_ostream &Out, const char *Name, double Value, double Usual = 0) {
  if (Value != Usual)
    Out << llvm::format(" %s=%.4g", Name, Value);
}

void printUse(const MemoryUse &Use, llvm::raw_ostream &Out) {
  Out << "    " << Use.Node << (Use.Writes ? " write" : " read") << (Use.IsShared ? " shared" : " global");
  print(Out, "instructions", Use.Instructions);
  print(Out, "bytes", Use.Bytes);
  if (const GlobalTraffic &Asked = Use.Global; !Use.IsShared) {
    print(Out, "lines", Asked.Lines);
    print(Out, "sectors", Asked.Sectors);
    print(Out, "run", Asked.RunBytes);
    print(Out, "reuse", Asked.BlockReuse, 1);
    print(Out, "sharers", Asked.Sharers, 1);
    print(Out, "depth", Asked.Depth);
    print(Out, "footprint", Asked.Footprint);
    Out << (Use.Own.IsReread ? " again" : "") << (Asked.IsAligned ? "" : " misaligned")
        << (Asked.Continues ? " continues" : "") << (Asked.Under == Guard::None ? "" : " guarded");
  } else {
    print(Out, "wavefronts", Use.Wavefronts);
  }
  print(Out, "indexing", Use.Indexing);
  Out << "\n";
}

} // namespace

void printWorkload(const Workload &Work, llvm::raw_ostream &Out) {
  Out << (Work.IsGuess ? "guessed workload" : "workload") << llvm::format(" blocks=%.0f", Work.Blocks);
  print(Out, "threads", Work.Demand.Threads);
  print(Out, "registers", Work.Demand.Registers);
  Out << "\n";
  for (unsigned Index = 0; Index < Work.Bodies.size(); ++Index) {
    const Body &Loop = Work.Bodies[Index];
    Out << "  body " << Loop.Node;
    print(Out, "trips", Loop.Trips / Loop.Entries);
    print(Out, "unroll", Loop.Unroll, 1);
    print(Out, "operations", Loop.Work.Issued);
    print(Out, "double", Loop.Work.Double);
    print(Out, "special", Loop.Work.Special);
    print(Out, "tensor", Loop.Work.Tensor);
    print(Out, "chain", Loop.Chain);
    Out << "\n";
    for (const MemoryUse &Use : Work.Uses)
      if (Use.InBody == Index)
        printUse(Use, Out);
  }
}

} // namespace memlift
