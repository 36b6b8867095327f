"""Prints kernels of one shape with more and more arithmetic, so that the gain of their sites falls by small steps.

Whatever the model's constants are, some kernel then has sites that fall just short alone.
"""

import sys

# Six tiles with the same conflicts.
TILES = """
__global__ void k{work}(float *out) {{
  __shared__ float a[32][32], b[32][32], c[32][32], d[32][32], e[32][32], f[32][32];
  const int x = threadIdx.x % 32, y = threadIdx.x / 32 % 32;
  a[y][x] = x, b[y][x] = y, c[y][x] = -x, d[y][x] = -y, e[y][x] = x + y, f[y][x] = x - y;
  __syncthreads();
  float sum = a[x][y] + b[x][y] + c[x][y] + d[x][y] + e[x][y] + f[x][y];
  for (int i = 0; i < {work}; ++i) sum = sum * sum + x;
  out[blockIdx.x * 1024 + threadIdx.x] = sum;
}}
void run{work}(float *out) {{ k{work}<<<8192, 1024>>>(out); }}
"""
# A few conflicts, in a loop that waits for 32 loads in turn until it is pipelined.
HIDDEN = """
__global__ void k{work}(const float4 *__restrict__ in, int n, float *__restrict__ out) {{
  __shared__ float4 tile[32][32];
  float sum = 0;
  for (int k = 0; k < n; ++k) {{
    for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i / 32][i % 32] = in[k * 1024 + i];
    __syncthreads();
    for (int i = 0; i < 16; ++i) sum += tile[threadIdx.x % 32][i].x;
    for (int i = 0; i < {work}; ++i) sum = sum * sum + k;
    __syncthreads();
  }}
  out[blockIdx.x * 32 + threadIdx.x] = sum;
}}
void run{work}(const float4 *in, float *out) {{ k{work}<<<108, 32>>>(in, 1000, out); }}
"""

for step in range(4, 15):
    print({"tiles": TILES, "hidden": HIDDEN}[sys.argv[1]].format(work=2**step))
