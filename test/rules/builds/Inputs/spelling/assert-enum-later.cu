// Asserts Args<Mode::B>, and Mode is declared after the kernel.
// arch: sm_80
// shown-by: fix
template <auto V> struct Args { const float *in; float *out; };
template <class P> __global__ void k(P p) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) s[i] = p.in[i];
  __syncthreads();
  p.out[threadIdx.x] = s[1023 - threadIdx.x];
}
enum class Mode { A, B };
void run(Args<Mode::B> a) { k<<<1,256>>>(a); }
