// memlift-prefetch. Finds each point's best code word. A page of the book fills most of the static shared memory, so
// there is no room for a second stage.
#include <cuda_runtime.h>

constexpr int kWidth = 16, kWords = 448;

// memlift-launch: encode<<<1, 64>>>(3, 2, data(3*16), data(2*448*16), zeros(3))
// memlift-launch: encode<<<1, 32>>>(1, 1, data(16), data(448*16, 1), zeros(1))
// memlift-launch: encode<<<132, 256>>>(132*256, 512, data(132*256*16), data(512*448*16), zeros(132*256))
__global__ void encode(int n, int pages, const float *__restrict__ points, const float *__restrict__ book,
                       int *__restrict__ codes) {
  __shared__ float page[kWords * kWidth];
  const int own = blockIdx.x * blockDim.x + threadIdx.x;
  float point[kWidth];
  for (int d = 0; d < kWidth; ++d)
    point[d] = own < n ? points[own * kWidth + d] : 0.0f;

  int best = -1;
  float top = 0.0f;
  for (int p = 0; p < pages; ++p) {
    for (int i = threadIdx.x; i < kWords * kWidth; i += blockDim.x)
      page[i] = book[(size_t)p * kWords * kWidth + i];
    __syncthreads();
    for (int word = 0; own < n && word < kWords; ++word) {
      float score = 0.0f;
      for (int d = 0; d < kWidth; ++d)
        score = fmaf(point[d], page[word * kWidth + d], score);
      if (best < 0 || score > top) {
        top = score;
        best = p * kWords + word;
      }
    }
    __syncthreads();
  }
  if (own < n)
    codes[own] = best;
}
