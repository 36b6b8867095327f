// XORs 16-byte blocks with a key stream, byte by byte; one block per thread.
// arch: sm_90
// expect: vectorize rewrite
// memlift-launch: xor_blocks<<<2, 64>>>(data(16*90), data(16*90), zeros(16*90), 90)
// memlift-launch: xor_blocks<<<1, 64>>>(data(16*33, 4), data(16*33), zeros(16*33, 7), 33)
// memlift-launch: xor_blocks<<<1, 64>>>(nullptr, nullptr, nullptr, 0)
// memlift-launch: xor_blocks<<<1, 64>>>(data(19), data(16), alias(0, 3), 1)
#include <cuda_runtime.h>
#include <stdint.h>

#define BLOCK_BYTES 16

__device__ void xor_block(const uint8_t* a, const uint8_t* b, uint8_t* dst) {
  for (int i = 0; i < BLOCK_BYTES; i++) dst[i] = a[i] ^ b[i];
}

__global__ void xor_blocks(const uint8_t* plain, const uint8_t* keystream, uint8_t* cipher, int blocks) {
  int b = blockIdx.x * blockDim.x + threadIdx.x;
  if (b < blocks) {
    size_t at = (size_t)b * BLOCK_BYTES;
    xor_block(plain + at, keystream + at, cipher + at);
  }
}

void encrypt(const uint8_t* plain, const uint8_t* keystream, uint8_t* cipher, int blocks) {
  xor_blocks<<<(blocks + 63) / 64, 64>>>(plain, keystream, cipher, blocks);
}
