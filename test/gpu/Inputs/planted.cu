// Differences that the runner has to find, and sums that it has to let pass. The other version has PLANTED set to 1.
// Each `expect:` is a piece of what the runner then prints.
#define PLANTED 0

__device__ void mark(char *out, int at, int other = 0) {
  out[1] = 1;
  if (PLANTED)
    out[at] = out[other ? other : at] = -128;
}

// expect: first (planted.cu): wrong
// expect: 'out' differs in 1 of 1001 bytes, first at byte 0
// memlift-launch: first<<<1, 1>>>(zeros(1001, 3))
__global__ void first(char *out) { mark(out, 0); }

// expect: odd (planted.cu): wrong
// expect: 'out' differs in 2 of 1002 bytes, first at byte 255
// memlift-launch: odd<<<1, 1>>>(zeros(1002, 1))
__global__ void odd(char *out) { mark(out, 769, 255); }

// The comparison takes two blocks.
// expect: last (planted.cu): wrong
// expect: 'out' differs in 1 of 65793 bytes, first at byte 65792
// memlift-launch: last<<<1, 1>>>(zeros(65793))
__global__ void last(char *out) { mark(out, 65792); }

// expect: only (planted.cu): wrong
// expect: 'out' differs in 1 of 1 bytes, first at byte 0
// memlift-launch: only<<<1, 1>>>(zeros(1))
__global__ void only(char *out) { *out = 2 + PLANTED; }

// expect: input (planted.cu): wrong
// expect: 'in' differs in 1 of 7 bytes, first at byte 6
// memlift-launch: input<<<1, 1>>>(zeros(7), zeros(1))
__global__ void input(char *in, char *out) {
  *out = in[6] + 1;
  if (PLANTED)
    in[6] = 1;
}

// expect: idle (planted.cu): wrong
// expect: 'out' differs in 300 of 301 bytes, first at byte 1
// memlift-launch: idle<<<1, 300>>>(zeros(301))
__global__ void idle(char *out) {
  if (!PLANTED)
    out[1 + threadIdx.x] = 1;
}

// expect: equal (planted.cu): same
// memlift-launch: equal<<<1, 256>>>(data(1003, 5), zeros(0))
__global__ void equal(char *out, char *) { ++out[threadIdx.x]; }

// expect: sum (planted.cu): same
// memlift-launch: sum<<<257, 256>>>(positive(2056), zeros(4))
__global__ void sum(const float *in, float *out) {
  if (threadIdx.x < 8)
    atomicAdd(&out[threadIdx.x % 4], in[blockIdx.x * 8 + threadIdx.x] / 3);
}

// expect: shortSum (planted.cu): wrong
// memlift-launch: shortSum<<<257, 256>>>(positive(2056), zeros(4))
__global__ void shortSum(const float *in, float *out) {
  if (threadIdx.x < 8 && blockIdx.x >= 8 * PLANTED)
    atomicAdd(&out[threadIdx.x % 4], in[blockIdx.x * 8 + threadIdx.x] / 3);
}
