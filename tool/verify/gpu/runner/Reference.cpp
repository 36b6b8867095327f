#include "tool/verify/gpu/runner/Reference.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace memlift::gpu {

static Difference describe(size_t Place, const std::string &Name, Mismatch Found, uint64_t Size) {
  return {Place, Name,
          formatv("'{0}' differs in {1} of {2} bytes, first at byte {3}", Name, Found.Count, Size, Found.First)};
}

Error Reference::record(const LoadedKernel &Original) {
  MEMLIFT_TRY(Comparer.prepare(Memory));
  for (const LaunchMemory::Placement &Place : Memory.buffers()) {
    Mismatch Written;
    MEMLIFT_TRY(Comparer.compare(Place.Pristine, Place.Data, Place.Size).moveInto(Written));
    // An input needs no third copy.
    DeviceAddress &Kept = Buffers.emplace_back(Place.Pristine);
    if (!Written.Count)
      continue;
    MEMLIFT_TRY(Memory.allocate(Place.Size).moveInto(Kept));
    MEMLIFT_TRY(Cuda.Copy(Kept, Place.Data, Place.Size));
  }
  return Original.readVariables().moveInto(Variables);
}

Error Reference::compareBuffer(size_t Index, std::vector<Difference> &Found) {
  const LaunchMemory::Placement &Place = Memory.buffers()[Index];
  Mismatch Unlike;
  MEMLIFT_TRY(Comparer.compare(Buffers[Index], Place.Data, Place.Size).moveInto(Unlike));
  if (!Unlike.Count)
    return Error::success();
  Found.push_back(describe(Index, Given.Buffers[Index].Name, Unlike, Place.Size));
  auto Kind = Given.Sums.Buffers.find(Index);
  if (Kind == Given.Sums.Buffers.end())
    return Error::success();
  Bytes &Before = Downloaded[Index], After;
  if (Before.empty())
    MEMLIFT_TRY(download(Cuda, Buffers[Index], Place.Size).moveInto(Before));
  MEMLIFT_TRY(download(Cuda, Place.Data, Place.Size).moveInto(After));
  Found.back().AsNumbers = measureGap(Kind->second, Before, After);
  return Error::success();
}

void Reference::compareVariable(size_t Index, ArrayRef<Region> Now, std::vector<Difference> &Found) const {
  const Region &Before = Variables[Index];
  const size_t Place = Buffers.size() + Index, Size = Before.Data.size();
  const Region *After = find_if(Now, [&](const Region &Each) { return Each.Name == Before.Name; });
  // An untouched variable may hold addresses, which differ from one module to the next.
  if (!Before.Changed && (After == Now.end() || !After->Changed))
    return;
  if (After == Now.end()) {
    Found.push_back({Place, Before.Name, formatv("'{0}', which the original writes, is gone", Before.Name)});
  } else if (After->Data.size() != Size) {
    Found.push_back(
        {Place, Before.Name, formatv("'{0}' has {1} bytes, not {2}", Before.Name, After->Data.size(), Size)});
  } else if (Mismatch Unlike = compareBytes(Before.Data, After->Data); Unlike.Count) {
    Found.push_back(describe(Place, Before.Name, Unlike, Size));
    for (const auto &[Name, Kind] : Given.Sums.Variables)
      if (withoutFileScope(Name) == Before.Name)
        Found.back().AsNumbers = measureGap(Kind, Before.Data, After->Data);
  }
}

Expected<std::vector<Difference>> Reference::compare(const LoadedKernel &Version) {
  std::vector<Difference> Found;
  for (size_t Index : seq(Buffers.size()))
    MEMLIFT_TRY(compareBuffer(Index, Found));
  std::vector<Region> Now;
  MEMLIFT_TRY(Version.readVariables().moveInto(Now));
  for (size_t Index : seq(Variables.size()))
    compareVariable(Index, Now, Found);
  return Found;
}

} // namespace memlift::gpu
