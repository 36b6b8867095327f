#include "tool/verify/gpu/runner/Compare.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace memlift::gpu {
namespace {

constexpr unsigned Threads = 256, BlockBytes = Threads * 256;

/// A grid-stride loop over single bytes, so that no size or alignment is a case of its own. It counts the bytes that
/// agree, so a kernel that misses one, or never runs, cannot report that all do.
constexpr StringLiteral ComparerPtx = R"(.version 6.0
.target sm_70
.address_size 64

.visible .entry memlift_compare(.param .u64 one, .param .u64 other, .param .u64 size, .param .u64 tally)
{
  .reg .pred %done, %agree;
  .reg .b32 %thread, %block, %threads, %blocks, %x, %y;
  .reg .b64 %one, %other, %size, %tally, %at, %stride, %address, %equal, %first;
  ld.param.u64 %one, [one];
  ld.param.u64 %other, [other];
  ld.param.u64 %size, [size];
  ld.param.u64 %tally, [tally];
  cvta.to.global.u64 %one, %one;
  cvta.to.global.u64 %other, %other;
  cvta.to.global.u64 %tally, %tally;
  mov.u32 %thread, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %blocks, %nctaid.x;
  cvt.u64.u32 %at, %thread;
  mad.wide.u32 %at, %block, %threads, %at;
  mul.wide.u32 %stride, %blocks, %threads;
  mov.u64 %equal, 0;
  mov.u64 %first, %size;
next:
  setp.ge.u64 %done, %at, %size;
  @%done bra report;
  add.u64 %address, %one, %at;
  ld.global.u8 %x, [%address];
  add.u64 %address, %other, %at;
  ld.global.u8 %y, [%address];
  setp.eq.u32 %agree, %x, %y;
  @%agree add.u64 %equal, %equal, 1;
  @!%agree min.u64 %first, %first, %at;
  add.u64 %at, %at, %stride;
  bra next;
report:
  red.global.add.u64 [%tally], %equal;
  setp.eq.u64 %agree, %first, %size;
  @!%agree red.global.min.u64 [%tally+8], %first;
  ret;
}
)";

struct Counts {
  uint64_t Equal, First;
};

} // namespace

Mismatch compareBytes(ArrayRef<uint8_t> One, ArrayRef<uint8_t> Other) {
  if (One == Other)
    return {};
  return {uint64_t(count_if(zip_equal(One, Other), [](auto Pair) { return get<0>(Pair) != get<1>(Pair); })),
          uint64_t(mismatch(One, Other).first - One.begin())};
}

Error DeviceComparer::prepare(LaunchMemory &Memory) {
  if (errorToBool(Kernel.load({ComparerPtx.str()}, /*FromCubin=*/false, "memlift_compare", {})))
    return Error::success();
  return Memory.allocate(sizeof(Counts)).moveInto(Tally);
}

Expected<Mismatch> DeviceComparer::compare(DeviceAddress One, DeviceAddress Other, uint64_t Size) {
  if (!Size)
    return Mismatch();
  if (!Tally) {
    Bytes Left, Right;
    MEMLIFT_TRY(download(Cuda, One, Size).moveInto(Left));
    MEMLIFT_TRY(download(Cuda, Other, Size).moveInto(Right));
    return compareBytes(Left, Right);
  }
  Counts Found{0, Size};
  void *Arguments[] = {&One, &Other, &Size, &Tally};
  MEMLIFT_TRY(Cuda.Upload(Tally, &Found, sizeof(Found)));
  MEMLIFT_TRY(Cuda.LaunchKernel(Kernel.Function, divideCeil(Size, BlockBytes), 1, 1, Threads, 1, 1, 0, nullptr,
                                Arguments, nullptr));
  MEMLIFT_TRY(Cuda.Synchronize());
  MEMLIFT_TRY(Cuda.Download(&Found, Tally, sizeof(Found)));
  if (Found.Equal > Size || (Found.Equal == Size) != (Found.First == Size))
    return createStringError("the kernel that compares them did not see each byte once");
  return Mismatch{Size - Found.Equal, Found.First};
}

} // namespace memlift::gpu
