// The test names a private member of the class whose method holds the index, and does not compile.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<2, 128>>>(data(4096), zeros(256))
class Image {
  static constexpr int kPitch = 1024;
public:
  static __device__ int at(int r, int c) { return r * kPitch + c; }
};
__global__ void k(const float *in, float *out) {
  __shared__ float row[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) row[i] = in[Image::at(blockIdx.x, i)];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = row[threadIdx.x] + row[1023 - threadIdx.x];
}
