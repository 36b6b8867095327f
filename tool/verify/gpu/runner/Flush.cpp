#include "tool/verify/gpu/runner/Flush.h"

using namespace llvm;

namespace memlift::gpu {
namespace {

constexpr unsigned Threads = 256, BlockBytes = Threads * 16;

/// Each thread reads 16 bytes. They are zero, so the store that keeps ptxas from deleting the load never runs.
constexpr StringLiteral ReaderPtx = R"(.version 6.0
.target sm_70
.address_size 64

.visible .entry memlift_flush(.param .u64 buffer)
{
  .reg .pred %p<2>;
  .reg .b32 %r<9>;
  .reg .b64 %rd<4>;
  ld.param.u64 %rd1, [buffer];
  cvta.to.global.u64 %rd1, %rd1;
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.u32 %r4, %r1, %r2, %r3;
  mul.wide.u32 %rd2, %r4, 16;
  add.u64 %rd3, %rd1, %rd2;
  ld.global.cg.v4.u32 {%r5, %r6, %r7, %r8}, [%rd3];
  or.b32 %r5, %r5, %r6;
  or.b32 %r7, %r7, %r8;
  or.b32 %r5, %r5, %r7;
  setp.ne.u32 %p1, %r5, 0;
  @%p1 st.global.u32 [%rd3], %r4;
  ret;
}
)";

} // namespace

Error CacheFlush::prepare(LaunchMemory &Memory) {
  if (Written)
    return Error::success();
  Blocks = 2 * Gpu.L2Bytes / BlockBytes + 1;
  MEMLIFT_TRY(Memory.allocate(size_t(Blocks) * BlockBytes).moveInto(Written));
  if (errorToBool(Reader.load({ReaderPtx.str()}, /*FromCubin=*/false, "memlift_flush", {})))
    return Error::success();
  MEMLIFT_TRY(Memory.allocate(size_t(Blocks) * BlockBytes).moveInto(Read));
  return Gpu.Cuda.Fill(Read, 0, size_t(Blocks) * BlockBytes);
}

Error CacheFlush::enqueue() {
  MEMLIFT_TRY(Gpu.Cuda.Fill(Written, 0, size_t(Blocks) * BlockBytes));
  void *Arguments[] = {&Read};
  return leavesClean()
             ? Gpu.Cuda.LaunchKernel(Reader.Function, Blocks, 1, 1, Threads, 1, 1, 0, nullptr, Arguments, nullptr)
             : Error::success();
}

} // namespace memlift::gpu
