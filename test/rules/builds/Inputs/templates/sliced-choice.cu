// A base class is copied through a variable, with a fill.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<1, 256>>>(data(4096), 202, zeros(512))
struct B { float x, y; }; struct D : B { float z, w; };
__global__ void k(D *__restrict__ in, int n, float *__restrict__ out) {
  __shared__ B s[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) { auto v = i < n ? in[i] : B{1, 2}; s[i] = v; }
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x].y;
}
