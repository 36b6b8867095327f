"""Prints a file whose kernel `large` has this many copies, which only the solver can tell apart."""

import sys

count = int(sys.argv[1])
copies = "".join(f"  tile[{i} * 8 + (threadIdx.x + {i}) % 8] = in[threadIdx.x + {i}];\n" for i in range(count))
print(f"""static __device__ float reversed(const float *in) {{
  __shared__ float row[256];
  for (int i = threadIdx.x; i < 256; i += 8) row[i] = in[i];
  __syncthreads();
  return row[255 - threadIdx.x];
}}
__global__ void large(const float *__restrict__ in, float *__restrict__ out) {{
  __shared__ float tile[{count} * 8];
{copies}  __syncthreads();
  out[threadIdx.x] = tile[7 - threadIdx.x] + reversed(in);
}}
__global__ void shares_a_function(const float *__restrict__ in, float *__restrict__ out) {{
  out[threadIdx.x] = reversed(in);
}}
__global__ void apart(const float *__restrict__ in, float *__restrict__ out) {{
  __shared__ float own[256];
  for (int i = threadIdx.x; i < 256; i += 8) own[i] = in[i];
  __syncthreads();
  out[threadIdx.x] = own[255 - threadIdx.x];
}}""")
