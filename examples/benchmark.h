// The benchmark: its kernels and their sizes, which fill an H100. memlift reads the launch lines, and bench/ all of it.
// Under each launch stand its operations on the fp32 or the fp16 tensor units, the fewest bytes that it can move, and
// for a GEMM the m, n and k to give cuBLAS. To add a kernel, declare it under two such lines, and give it
// a twin in handwritten/, a source in CMakeLists.txt and a reference in main.cpp.
#pragma once

struct __half;
struct StencilWeights;

// clang-format off

// memlift-launch: sgemm<<<dim3(128, 128), dim3(16, 16)>>>(2048, 2048, 2048, data(2048*2048), data(2048*2048), zeros(2048*2048))
// work: fp32 2*2048*2048*2048, bytes 3*4*2048*2048, cublas sgemm 2048 2048 2048
__global__ void sgemm(int m, int n, int k, const float *a, const float *b, float *c);

// memlift-launch: sgemmBlocked<<<dim3(64, 64), 256>>>(4096, 1024, 512, data(4096*512), data(2048*1024), zeros(4096*1024))
// work: fp32 2*4096*4096*2048, bytes 2*4*4096*2048 + 4*4096*4096, cublas sgemm 4096 4096 2048
__global__ void sgemmBlocked(int m, int n4, int k4, const float4 *a, const float4 *b, float4 *c);

// memlift-launch: hgemm<<<dim3(32, 32), 256>>>(4096, 4096, data(4096*4096), data(4096*4096), zeros(4096*4096))
// work: fp16 2*4096*4096*4096, bytes 2*2*4096*4096 + 4*4096*4096, cublas hgemm 4096 4096 4096
__global__ void hgemm(int n, int k, const __half *a, const __half *b, float *c);

// Two blocks an SM.
// memlift-launch: gemv<<<256, 128>>>(32768, 256, data(32768*256), data(256), zeros(32768))
// work: fp32 2*32768*1024, bytes 4*32768*1024 + 4*1024 + 4*32768
__global__ void gemv(int m, int n4, const float4 *a, const float4 *x, float *y);

// The two products; the softmax is not counted.
// memlift-launch: attention<<<dim3(64, 32), 128>>>(2048, 2048, data(32*2048*16), data(32*2048*16), data(32*2048*16), zeros(32*2048*16))
// work: fp32 4*64*32*2048*2048, bytes 4*4*64*32*2048
__global__ void attention(int queries, int keys, const float4 *q, const float4 *k, const float4 *v, float4 *out);

// Four blocks an SM.
// memlift-launch: stencil<<<dim3(16, 32), dim3(32, 8)>>>(512, 512, 128, {0.5f, 0.25f, -0.125f, 0.75f}, data(512*512*128), zeros(512*512*128))
// work: fp32 19*512*512*128, bytes 2*4*512*512*128
__global__ void stencil(int width, int height, int depth, StencilWeights weights, const float *in, float *out);

// memlift-launch: blur<<<dim3(128, 512), dim3(32, 8)>>>(4096, 4096, data(4096*4096), data(49), zeros(4096*4096))
// work: fp32 2*49*4096*4096, bytes 2*4*4096*4096
__global__ void blur(int width, int height, const float *image, const float *weights, float *out);

// memlift-launch: convLayer<<<dim3(8, 32, 8), dim3(32, 8)>>>(256, 256, 64, data(64*256*256), data(64*64*9), zeros(64*256*256))
// work: fp32 2*9*64*64*256*256, bytes 2*4*64*256*256 + 4*9*64*64
__global__ void convLayer(int width, int height, int channels, const float *in, const float *weights, float *out);

// The customary 20 operations a pair.
// memlift-launch: nbody<<<1056, 128>>>(135168, data(135168), 0.01f, zeros(135168))
// work: fp32 20*135168*135168, bytes 2*16*135168
__global__ void nbody(int count, const float4 *bodies, float softening2, float4 *accelerations);

// Two blocks an SM. The distances are counted, and their ranking is not.
// memlift-launch: nearest<<<256, 128>>>(32768, 16384, data(32768*16), data(16384*16), zeros(32768*4))
// work: fp32 3*16*32768*16384, bytes 4*16*32768 + 4*16*16384 + 4*4*32768
__global__ void nearest(int queryCount, int pointCount, const float *queries, const float *points, float *distances);

// Four blocks an SM. Each row of the table is picked once.
// memlift-launch: gather<<<512, 128>>>(512, permutation(512*512), data(512*512*8), data(512*512*32), zeros(512*8*32))
// work: fp32 2*8*128*512*512, bytes 4*128*512*512 + 4*9*512*512 + 4*128*8*512
__global__ void gather(int length, const int *indices, const float *weights, const float4 *table, float4 *out);

// Six blocks an SM. The two products; the softmax is not counted.
// memlift-launch: flashAttention<<<792, 32, 28672>>>(64, 64, 32, 0.125f, data(792*64*64), data(792*64*64), data(792*64*64), zeros(792*64*64), zeros(792*64), zeros(792*64))
// work: fp32 4*64*792*64*64, bytes 4*4*792*64*64 + 2*4*792*64
__global__ void flashAttention(int n, int d, int rows, float scale, const float *q, const float *k, const float *v, float *out, float *maxima, float *totals);

// memlift-launch: hgemmMma<<<dim3(32, 32), 256>>>(4096, 4096, data(4096*4096), data(4096*4096), zeros(4096*4096))
// work: fp16 2*4096*4096*4096, bytes 3*2*4096*4096, cublas hgemm 4096 4096 4096
__global__ void hgemmMma(int n, int k, const __half *a, const __half *b, __half *c);

// memlift-launch: sgemm2d<<<dim3(32, 32), 256>>>(4096, 2048, 1.5f, 0.5f, data(4096*2048), data(2048*4096), data(4096*4096))
// work: fp32 2*4096*4096*2048, bytes 2*4*4096*2048 + 2*4*4096*4096, cublas sgemm 4096 4096 2048
__global__ void sgemm2d(int n, int k, float alpha, float beta, const float *a, const float *b, float *c);
