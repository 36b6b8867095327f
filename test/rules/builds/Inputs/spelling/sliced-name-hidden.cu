// The static_cast names the base class where a variable hides it, and does not compile.
// arch: sm_80
// shown-by: fix
struct point { float x, y; }; struct particle : point { float z, w; };
__global__ void k(const particle *in, int n, float *out) {
  __shared__ point s[256];
  for (int point = threadIdx.x; point < 256; point += blockDim.x) s[point] = in[point];
  __syncthreads();
  out[threadIdx.x] = s[255 - threadIdx.x].x;
}
