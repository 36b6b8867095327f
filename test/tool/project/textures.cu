// memlift has its own declarations of the texture and surface instructions. Each is a step that may do anything, and
// writes its result like any assignment.
// RUN: not memlift lint --eager --simplest --missed --rules=memlift-pipeline,memlift-pad-tile %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

__global__ void fetches(cudaTextureObject_t image, const float *__restrict__ in, float *__restrict__ out, int n) {
  __shared__ float tile[256];
  float sum = 0;
  // CHECK: [[#@LINE+1]]:3: remark: tile loop not pipelined: no load may move across a call or assembly
  for (int k = 0; k < n; ++k) {
    tile[threadIdx.x] = in[k * 256 + threadIdx.x];
    __syncthreads();
    sum += tile[threadIdx.x ^ 1] * tex2D<float>(image, k, threadIdx.x);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

__global__ void surfaces(cudaSurfaceObject_t surface) {
  // CHECK: [[#@LINE+1]]:20: warning: rows of 'tile' can be padded by 1 element
  __shared__ float tile[32][32];
  surf2Dread(&tile[threadIdx.y][threadIdx.x], surface, threadIdx.x * 4, threadIdx.y);
  __syncthreads();
  surf2Dwrite(tile[threadIdx.x][threadIdx.y], surface, threadIdx.x * 4, threadIdx.y);
}
