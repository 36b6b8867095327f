// A kernel keeps its launch unless every use of it is in sight and can be edited.
// RUN: memlift lint %s %{every-site} --rules=pipeline --stages=3 --missed 2>&1 | FileCheck %s --implicit-check-not=warning:

float *In, *Out;
int next();

// CHECK: 'unlaunched' keeps its launch, since no launch of it is in sight
__global__ void unlaunched(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// CHECK: 'plain_c' keeps its launch, since it is extern "C"
extern "C" __global__ void plain_c(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_plain_c() { plain_c<<<1, 32>>>(In, 3, Out); }

// CHECK: 'visible' keeps its launch, since it is exported
__attribute__((visibility("default"))) __global__ void visible(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_visible() { visible<<<1, 32>>>(In, 3, Out); }

// CHECK: 'pointed' keeps its launch, since it is used through a pointer
__global__ void pointed(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_pointed() {
  pointed<<<1, 32>>>(In, 3, Out);
  auto *kernel = pointed;
  kernel<<<1, 32>>>(In, 3, Out);
}

// CHECK: 'named' keeps its launch, since it is looked up by name
__global__ void named(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_named() { named<<<1, 32>>>(In, 3, Out); }
const char *Symbol = "_Z5namedPKfiPf";

// CHECK: 'hidden' keeps its launch, since text that this build leaves out names it
__global__ void hidden(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_hidden() {
  hidden<<<1, 32>>>(In, 3, Out);
#ifdef TWICE
  hidden<<<1, 32>>>(In, 3, Out);
#endif
}

// CHECK: 'pieced' keeps its launch, since macros put a launch together from pieces
__global__ void pieced(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
#define LAUNCH(kernel) kernel<<<1, 32>>>(In, 3, Out)
void run_pieced() { LAUNCH(pieced); }

// CHECK: 'measured' keeps its launch, since the host asks what it takes of a multiprocessor
__global__ void measured(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_measured(int blocks) {
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, measured, 32, 0);
  measured<<<blocks, 32>>>(In, 3, Out);
}

// CHECK: 'together' keeps its launch, since its launch may be cooperative
__global__ void together(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_together(void **arguments) { cudaLaunchCooperativeKernel((void *)together, 1, 32, arguments, 0, 0); }

// CHECK: 'deduced' keeps its launch, since a launch leaves its template arguments to be deduced
template <class T> __global__ void deduced(const T *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_deduced() { deduced<<<1, 32>>>(In, 3, Out); }

// CHECK: 'instantiated' keeps its launch, since it has explicit instantiations
template <int N> __global__ void instantiated(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
template __global__ void instantiated<1>(const float *, int, float *);
void run_instantiated() { instantiated<1><<<1, 32>>>(In, 3, Out); }

// CHECK: 'overloaded' keeps its launch, since another kernel has the same name
__global__ void overloaded() {}
__global__ void overloaded(const float *in, int n, float *out) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_overloaded() { overloaded<<<1, 32>>>(In, 3, Out); }

// CHECK: 'defaulted' keeps its launch, since no parameter can follow its default arguments
__global__ void defaulted(const float *in, int n, float *out = nullptr) {
  __shared__ float tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_defaulted() { defaulted<<<1, 32>>>(In, 3, Out); }

// CHECK: 3 stages would pass the 48 KB limit on static shared memory, and the 99 KB that a launch can give
__global__ void too_large(const float *in, int n, float *out) {
  __shared__ float tile[9000];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_too_large() { too_large<<<1, 32>>>(In, 3, Out); }

// CHECK: the tiles cannot be declared before the kernel, since they need 'Element', which is not known there
__global__ void local_type(const float *in, int n, float *out) {
  using Element = float;
  __shared__ Element tile[8192];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_local_type() { local_type<<<1, 32>>>(In, 3, Out); }

// CHECK: their size may follow __CUDA_ARCH__
#ifdef __CUDA_ARCH__
#define LENGTH 8192
#else
#define LENGTH 32
#endif
constexpr int kByArch = LENGTH;
__global__ void by_arch(const float *in, int n, float *out) {
  __shared__ float tile[kByArch];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_by_arch() { by_arch<<<1, 32>>>(In, 3, Out); }

// CHECK: a tile shares its declaration with a variable that has no stages
__global__ void shared_line(const float *in, int n, float *out) {
  __shared__ float tile[8000], total;
  total = 0;
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = in[t * 32 + threadIdx.x];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum + total;
}
void run_shared_line() { shared_line<<<1, 32>>>(In, 3, Out); }

// CHECK: a launch does not give its bytes in words that can be repeated
__global__ void counted(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_counted(int bytes) { counted<<<1, 32, next()>>>(In, 3, Out); }

// CHECK: a launch does not give its bytes in words that can be repeated
__global__ void changed(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_changed(int bytes) { changed<<<1, 32, bytes>>>(In, bytes /= 2, Out); }

// CHECK: a launch does not give its bytes in words that can be repeated
__global__ void unused(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_unused() { unused<<<1, 32, 128>>>(In, 3, Out); }
template <class T> void never_run(T bytes) { unused<<<1, 32, bytes++>>>(In, 3, Out); }

// CHECK: the kernel reads that size
__global__ void sized(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  unsigned size;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum + size;
}
void run_sized(int bytes) { sized<<<1, 32, 128>>>(In, 3, Out); }

// CHECK: has more than one declaration
__global__ void two_names(const float *in, int n, float *out) {
  extern __shared__ float tile[];
  extern __shared__ int whole[];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    for (int i = threadIdx.x; i < n; i += 32)
      tile[i] = in[t * n + i];
    __syncthreads();
    sum += tile[31 - threadIdx.x];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
void run_two_names(int bytes) { two_names<<<1, 32, 128>>>(In, 3, Out); }
