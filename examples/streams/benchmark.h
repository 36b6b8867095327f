// The benchmark's kernels with no tile, listed as in ../benchmark.h. Each has a launch that fills an H100, and then a
// small one. To add a kernel, declare it under such lines, and give it a file here and a twin in handwritten/.
#pragma once

struct __half;

// clang-format off

// memlift-launch: linearScan<<<2048, 128>>>(256, 2048, data(262144*256), data(262144*256), zeros(262144*256))
// work: fp32 2*262144*256, bytes 3*4*262144*256
// memlift-launch: linearScan<<<64, 128>>>(2048, 1024, data(8192*2048), data(8192*2048), zeros(8192*2048))
// work: fp32 2*8192*2048, bytes 3*4*8192*2048
__global__ void linearScan(int steps, int channels, const float *a, const float *b, float *y);

// memlift-launch: wkv<<<2048, 128>>>(256, 2048, data(262144*256), data(262144*256), zeros(262144*256))
// work: fp32 23*262144*256, bytes 3*4*262144*256
// memlift-launch: wkv<<<64, 128>>>(2048, 1024, data(8192*2048), data(8192*2048), zeros(8192*2048))
// work: fp32 23*8192*2048, bytes 3*4*8192*2048
__global__ void wkv(int steps, int channels, const float *a, const float *b, float *y);

// memlift-launch: columnSums<<<2048, 128>>>(256, 262144, data(256*262144), data(256), zeros(262144))
// work: fp32 2*256*262144, bytes 4*256*262144 + 8*262144
// memlift-launch: columnSums<<<32, 128>>>(4096, 4096, data(4096*4096), data(4096), zeros(4096))
// work: fp32 2*4096*4096, bytes 4*4096*4096 + 8*4096
__global__ void columnSums(int rows, int cols, const float *a, const float *y, float *out);

// memlift-launch: gemmUpdate<<<dim3(32, 128), dim3(32, 8)>>>(1024, 0.75f, data(1024*1024), data(1024*1024), zeros(1024*1024))
// work: fp32 2*1024*1024*1024, bytes 4*4*1024*1024
// memlift-launch: gemmUpdate<<<dim3(16, 64), dim3(32, 8)>>>(512, 0.75f, data(512*512), data(512*512), zeros(512*512))
// work: fp32 2*512*512*512, bytes 4*4*512*512
__global__ void gemmUpdate(int n, float alpha, const float *a, const float *b, float *c);

// memlift-launch: march<<<dim3(16, 64), dim3(32, 8)>>>(512, 256, data(512*512*256), zeros(512*512*256))
// work: fp32 8*512*512*256, bytes 2*4*512*512*256
// memlift-launch: march<<<dim3(4, 16), dim3(32, 8)>>>(128, 512, data(128*128*512), zeros(128*128*512))
// work: fp32 8*128*128*512, bytes 2*4*128*128*512
__global__ void march(int n, int depth, const float *in, float *out);

// memlift-launch: embeddingBags<<<16384, 128>>>(ascending(16385, 32), indices(16384*32, 1048576), data(1048576*128), zeros(16384*128))
// work: fp32 128*16384*32, bytes 4*128*16384*32
// memlift-launch: embeddingBags<<<256, 128>>>(ascending(257, 512), indices(256*512, 1048576), data(1048576*128), zeros(256*128))
// work: fp32 128*256*512, bytes 4*128*256*512
__global__ void embeddingBags(const int *offsets, const int *ids, const float *table, float *out);

// memlift-launch: addHalves<<<4096, 256>>>(33554432, data(33554432), data(33554432), zeros(33554432))
// work: fp32 33554432, bytes 3*2*33554432
// memlift-launch: addHalves<<<256, 256>>>(33554432, data(33554432), data(33554432), zeros(33554432))
// work: fp32 33554432, bytes 3*2*33554432
__global__ void addHalves(int n, const __half *a, const __half *b, __half *out);

// memlift-launch: matvec<<<4096, 128>>>(128, data(524288*128), data(128), zeros(524288))
// work: fp32 2*524288*128, bytes 4*524288*128 + 4*524288
// memlift-launch: matvec<<<32, 128>>>(4096, data(4096*4096), data(4096), zeros(4096))
// work: fp32 2*4096*4096, bytes 4*4096*4096 + 4*4096
__global__ void matvec(int cols, const float *a, const float *x, float *y);

// memlift-launch: rowSoftmax<<<2048, 128>>>(128, data(262144*128), zeros(262144*128))
// work: fp32 7*262144*128, bytes 2*4*262144*128
// memlift-launch: rowSoftmax<<<64, 128>>>(1024, data(8192*1024), zeros(8192*1024))
// work: fp32 7*8192*1024, bytes 2*4*8192*1024
__global__ void rowSoftmax(int cols, const float *in, float *out);

// memlift-launch: powers<<<32768, 256>>>(data(8388608), zeros(8388608*9))
// work: fp32 9*8388608, bytes 4*10*8388608
// memlift-launch: powers<<<256, 256>>>(data(65536), zeros(65536*9))
// work: fp32 9*65536, bytes 4*10*65536
__global__ void powers(const float *in, float *out);

// memlift-launch: closestPoint<<<4096, 128>>>(1024, data(3*524288), data(3*1024), zeros(524288), zeros(524288))
// work: fp32 8*524288*1024, bytes 20*524288 + 12*1024
// memlift-launch: closestPoint<<<64, 128>>>(8192, data(3*8192), data(3*8192), zeros(8192), zeros(8192))
// work: fp32 8*8192*8192, bytes 20*8192 + 12*8192
__global__ void closestPoint(int m, const float *queries, const float *points, float *distances, int *indices);

// memlift-launch: layerNorm<<<8192, 128>>>(768, data(32768*768), data(2*768), zeros(32768*768))
// work: fp32 8*32768*768, bytes 2*4*32768*768
// memlift-launch: layerNorm<<<512, 128>>>(2048, data(2048*2048), data(2*2048), zeros(2048*2048))
// work: fp32 8*2048*2048, bytes 2*4*2048*2048
__global__ void layerNorm(int cols, const float *in, const float *gain, float *out);
