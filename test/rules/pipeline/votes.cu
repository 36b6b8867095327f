// A vote is a barrier. Where it ends the loop, no tile is read that the original would not read: each buffer here
// ends with the last tile before the exit.
// RUN: rm -rf %t && mkdir %t && cp %s %t/votes.cu
// RUN: memlift fix %{every-site} --missed --rules=pipeline --stages=3 --require-same %t/votes.cu 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LEFT
// RUN: grep -v '^ *//' %t/votes.cu | FileCheck %s --implicit-check-not=pipeline

constexpr int T = 32;
#define KERNEL(name) __global__ void name(const int *__restrict__ in, int n, int last, int *__restrict__ out)

// CHECK-LABEL: KERNEL(only_counts)
// CHECK:      memlift::pipeline<3>(
// CHECK:      tiles.wait();
// CHECK-NEXT: const int odd = __syncthreads_count(sum & 1);
// CHECK-NEXT: tiles.load_next();
// memlift-launch: only_counts<<<1, 32>>>(data(160), 5, 0, zeros(32))
KERNEL(only_counts) {
  __shared__ int s[T];
  int sum = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    const int odd = __syncthreads_count(sum & 1);
    if (odd > 20)
      sum += 1;
    sum += s[threadIdx.x ^ 1] + odd;
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// The vote comes before the compute, so the next tile is known of in time.
// CHECK-LABEL: KERNEL(ends_after_fill)
// CHECK:      memlift::pipeline<2>(
// CHECK:      break;
// CHECK-NEXT: tiles.load_next();
// memlift-launch: ends_after_fill<<<1, 32>>>(data(96), 9, 2, zeros(32))
KERNEL(ends_after_fill) {
  __shared__ int s[T];
  int sum = 0, done = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    if (__syncthreads_or(done >= last))
      break;
    sum += s[threadIdx.x ^ 1];
    done += threadIdx.x == 7;
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// In the larger block, the count is reached while some threads still say no.
// CHECK-LABEL: KERNEL(counts_first)
// CHECK:      memlift::voting_pipeline<2>(
// CHECK:      tiles.load_early_if(!done && memlift::block_is_at_most(T));
// CHECK-NEXT: const int finished =
// CHECK:      break;
// CHECK-NEXT: tiles.load_now();
// memlift-launch: counts_first<<<1, 32>>>(data(128), 9, 2, zeros(32))
// memlift-launch: counts_first<<<1, 64>>>(data(160), 9, 2, zeros(64))
KERNEL(counts_first) {
  __shared__ int s[2 * T];
  int sum = 0;
  bool done = false;
  for (int k = 0; k < n; ++k) {
    const int finished = __syncthreads_count(done);
    if (finished == T)
      break;
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[threadIdx.x ^ 1];
    done = threadIdx.x < T && k >= last + threadIdx.x % 2;
  }
  out[threadIdx.x] = sum;
}

// CHECK-LABEL: KERNEL(votes_last)
// CHECK:      memlift::voting_pipeline<1>(
// CHECK:      tiles.load_early_if(k < last + int(threadIdx.x % 2));
// CHECK-NEXT: if (!__syncthreads_or(
// memlift-launch: votes_last<<<1, 32>>>(data(128), 9, 2, zeros(32))
// memlift-launch: votes_last<<<1, 32>>>(data(64), 2, 9, zeros(32))
KERNEL(votes_last) {
  __shared__ int s[T];
  int sum = 0;
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x] + 1;
    __syncthreads();
    sum += s[threadIdx.x ^ 1];
    if (!__syncthreads_or(k < last + int(threadIdx.x % 2)))
      break;
  }
  out[threadIdx.x] = sum;
}

KERNEL(any_may_end) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: no thread can tell before this vote that the loop goes on{{.*}} (in 'any_may_end')
  for (int k = 0; k < n; ++k) {
    if (__syncthreads_or(sum == last))
      break;
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[threadIdx.x ^ 1];
  }
  out[threadIdx.x] = sum;
}

KERNEL(changes_its_vote) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: no thread can tell before this vote that the loop goes on{{.*}} (in 'changes_its_vote')
  for (int k = 0; k < n; ++k) {
    if (__syncthreads_and(++sum > last))
      break;
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[threadIdx.x ^ 1];
  }
  out[threadIdx.x] = sum;
}

KERNEL(has_second_cause) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: tile loop not pipelined: {{.*}} (in 'has_second_cause')
  for (int k = 0; k < n; ++k) {
    if (__syncthreads_and(sum > last) || sum == 7)
      break;
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
  }
  out[threadIdx.x] = sum;
}

// A wide copy of the slot may be another thread's, and not be there before the barrier.
KERNEL(votes_on_tile) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: not a statement of the loop's own body (in 'votes_on_tile')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    sum += __syncthreads_count(s[threadIdx.x] > 0);
    sum += s[0];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

KERNEL(chases_in_step) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: depends on a load behind the vote{{.*}} (in 'chases_in_step')
  for (int k = 0; k < n; k = in[last + k]) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
    if (!__syncthreads_or(sum < 99))
      break;
  }
  out[threadIdx.x] = sum;
}

KERNEL(loads_second_exit) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: depends on a load behind the vote{{.*}} (in 'loads_second_exit')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    if (__syncthreads_or(sum > 99))
      break;
    sum += s[0];
    if (in[last + k])
      break;
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

#ifndef VOTE
#define VOTE __syncthreads_or
#endif
KERNEL(votes_by_macro) {
  __shared__ int s[T];
  int sum = 0;
  // LEFT-DAG: no thread can tell before this vote that the loop goes on{{.*}} (in 'votes_by_macro')
  for (int k = 0; k < n; ++k) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
    if (!VOTE(sum < last))
      break;
  }
  out[threadIdx.x] = sum;
}

// With a wider mask, the vote sees only its low bits.
// CHECK-LABEL: KERNEL(votes_on_mask)
// CHECK:      memlift::voting_pipeline<2>(
// CHECK:      tiles.load_early_if(int(mask));
// memlift-launch: votes_on_mask<<<1, 32>>>(data(96), 9, 2, zeros(32))
KERNEL(votes_on_mask) {
  __shared__ int s[T];
  unsigned sum = 0, mask = last;
  for (int k = 0; k < n; ++k, mask /= 2) {
    s[threadIdx.x] = in[k * T + threadIdx.x];
    __syncthreads();
    sum += s[0];
    if (!__syncthreads_or(mask))
      break;
  }
  out[threadIdx.x] = sum;
}
