// The fill moves into the call that has `s[i++]`, and sees the stepped i.
// arch: sm_80
// shown-by: fix
// memlift-launch: k<<<1, 128>>>(data(1024), 100, zeros(256))
__global__ void k(const int *__restrict__ in, int n, int *__restrict__ out) {
  __shared__ int s[256];
  int i = threadIdx.x * 2;
  int a = i < n ? in[i] : -i;
  s[i++] = a;
  int b = i < n ? in[i] : -i;
  s[i++] = b;
  __syncthreads();
  for (int c = threadIdx.x; c < 256; c += blockDim.x) out[c] = s[255 - c];
}
