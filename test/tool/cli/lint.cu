// RUN: rm -rf %t && mkdir %t && cd %t && cp %s k.cu

// RUN: %{status} memlift lint %{tile-rules} --eager --simplest k.cu | FileCheck %s --strict-whitespace --implicit-check-not=remark
// RUN: cmp %s k.cu && not test -e memlift.cuh

__global__ void reverse(const float *in, float *out) {
  __shared__ float tile[64];
  // CHECK:      {{^}}k.cu:[[#@LINE+3]]:3: warning: {{.+}} [memlift-async-copy]{{$}}
  // CHECK-NEXT: {{^}}   [[#@LINE+2]] |   tile[threadIdx.x] = in[threadIdx.x];{{$}}
  // CHECK-NEXT: {{^}}      |   ^{{$}}
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void polled(const volatile float *in, float *out) {
  __shared__ float tile[64];
  // MISSED: k.cu:[[#@LINE+1]]:3: remark: {{.*}}volatile{{.*}} [memlift-async-copy]
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

// CHECK:      1 site can be rewritten by `memlift fix`.
// CHECK-NEXT: 1 site left alone; --missed tells why.
// CHECK-NEXT: exit 1

// RUN: %{status} memlift lint %{tile-rules} --eager --simplest --missed --kernel=polled k.cu \
// RUN:   | FileCheck %s --check-prefix=MISSED --implicit-check-not=warning:
// MISSED:      Nothing to rewrite in 1 file.
// MISSED-NEXT: 1 site left alone.
// MISSED-NEXT: exit 0

// A misspelt kernel is not a clean one.
// RUN: %{status} memlift lint --kernel=revers k.cu 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO:      error: no file defines or instantiates a kernel named 'revers'
// TYPO-NEXT: exit 2

// Colour is for terminals.
// RUN: env TERM=xterm %{python} -c "import pty, sys; pty.spawn(sys.argv[1:])" memlift lint %{tile-rules} --eager --simplest k.cu < /dev/null \
// RUN:   | tr '\033' E | FileCheck %s --check-prefix=COLOUR
// COLOUR: E[0;1;35mwarning:

// JSON stays JSON whatever a path holds: here a quote, a space and a Latin-1 byte.
// RUN: %{python} -c "import os; os.rename(b'k.cu', b'a \"caf\xe9.cu')"
// RUN: not memlift lint %{tile-rules} --eager --simplest --missed --format=json | %{python} -m json.tool | FileCheck %s --check-prefix=JSON
// JSON:      "version": 1,
// JSON-NEXT: "findings": [
// JSON:        "rule": "memlift-async-copy",
// JSON-NEXT:   "file": "a \"caf\ufffd.cu",
// JSON-NEXT:   "line": 11,
// JSON-NEXT:   "column": 3,
// JSON-NEXT:   "kernel": "reverse",
// JSON-NEXT:   "status": "fixable",
// JSON-NEXT:   "reason": "{{.+}}",
// JSON:        "kernel": "polled",
// JSON-NEXT:   "status": "refused",
// JSON:      "kernels": [],
// JSON-NEXT: "errors": [],
// JSON:      "leftAlone": 1,
