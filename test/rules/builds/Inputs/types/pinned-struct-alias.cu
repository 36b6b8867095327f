// P is pinned, but the alias in its member is not, so `const float &v` binds a temporary.
// arch: sm_80
// shown-by: edit s/^using real = float/using real = int/
// memlift-launch: k<<<1, 256>>>({data(4096), zeros(512)})
using real = float;
struct Params { const real *in; float *out; };
template <class P> __global__ void k(P p) {
  __shared__ float s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) { float v = p.in[i]; s[i] = v; }
  __syncthreads();
  p.out[threadIdx.x] = s[255 - threadIdx.x];
}
template __global__ void k<Params>(Params);
