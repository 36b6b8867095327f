// Trap: the loop ends at a zero token, and the buffer may end there too, well before `max_len`.
// arch: sm_90
// expect: run-ahead either
// memlift-launch: hash_tokens<<<1, 32>>>(indices(40*30, 9), 30, 40, zeros(30))
// memlift-launch: hash_tokens<<<1, 32>>>(zeros(30), 30, 1000, zeros(30))
// memlift-launch: hash_tokens<<<1, 32>>>(permutation(50), 1, 1000, zeros(1, 1))
// memlift-launch: hash_tokens<<<1, 32>>>(nullptr, 5, 0, zeros(5))
#include <cuda_runtime.h>

__global__ void hash_tokens(const int* tokens, int sequences, int max_len, unsigned* hashes) {
  const int s = blockIdx.x * blockDim.x + threadIdx.x;
  if (s >= sequences) return;

  unsigned h = 2166136261u;
  for (int t = 0; t < max_len; ++t) {
    const int token = tokens[t * sequences + s];
    if (token == 0) break;
    h = (h ^ token) * 16777619u;
  }
  hashes[s] = h;
}
