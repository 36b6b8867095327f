// Copy loops that are seen not to come back to a slot, though no counter with a known sign says so.
// RUN: not memlift lint --eager --simplest --missed --rules=async-copy %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning: --implicit-check-not=remark:

#define KERNEL(name) __global__ void name(const float *in, float *out, int n, int step)
#define TILE __shared__ float s[1024]
#define USE __syncthreads(), *out = s[n]

KERNEL(any_step) {
  TILE;
  unsigned i = threadIdx.x;
  while (i < n) {
    // CHECK: :[[@LINE+1]]:5: warning: copy from global
    s[i] = in[i];
    i += step;
  }
  USE;
}

KERNEL(ends_by_a_count) {
  TILE;
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0, left = 4; left > 0; i += step, --left) s[i] = in[left];
  USE;
}

KERNEL(ends_by_a_break) {
  TILE;
  int trips = 0;
  for (int i = 0; i < n; i += step) {
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[i] = in[trips];
    if (++trips == 4) break;
  }
  USE;
}

__device__ void fill(float *s, const float *in, int &end, int step) {
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < end; i += step) s[i] = in[end--];
}
KERNEL(bound_comes_closer) {
  TILE;
  int end = n;
  fill(s, in, end, step);
  USE;
}

KERNEL(half_steps) {
  TILE;
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < n; i += step) s[i / 2] = in[i];
  USE;
}

KERNEL(carries) {
  TILE;
  for (int row = threadIdx.x / 20, column = threadIdx.x % 20; row < n;) {
    // CHECK: :[[@LINE+1]]:5: warning: copy from global
    s[row * 21 + column] = in[row * step + column];
    column += 32;
    while (column >= 20) {
      column -= 20;
      ++row;
    }
  }
  USE;
}

KERNEL(starts_a_row) {
  TILE;
  int row = 0, column = 0;
  for (int i = 0; i < n; ++i) {
    // CHECK: :[[@LINE+1]]:5: warning: copy from global
    s[row * 20 + column] = in[i];
    column += 1;
    if (column == 20) {
      column = 0;
      ++row;
    }
  }
  USE;
}

KERNEL(rows_too_short) {
  TILE;
  int row = 0, column = 0;
  for (int i = 0; i < n; ++i) {
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[row * 19 + column] = in[i];
    column += 1;
    row += column / 20;
    column %= 20;
  }
  USE;
}

KERNEL(carry_is_skipped) {
  TILE;
  int row = 0, column = 0;
  for (int i = 0; i < n; ++i) {
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[row * 20 + column] = in[i];
    column += 1;
    if (column == 20) {
      column = 0;
      if (i == step) continue;
      ++row;
    }
  }
  USE;
}

KERNEL(moves_only_sometimes) {
  TILE;
  int at = 0;
  for (int i = 0; i < n; ++i) {
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}}may write this slot twice
    s[at] = in[i];
    if (i % 2) ++at;
  }
  USE;
}

KERNEL(table) {
  TILE;
  const int home[] = {64, 0, 32};
  // CHECK: :[[@LINE+1]]:{{.*}} warning: copy from global
  for (int i = 0; i < 3; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}

KERNEL(entry_twice) {
  TILE;
  const int home[] = {64, 0, 64};
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < 3; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}

KERNEL(entries_left_out) {
  TILE;
  const int home[4] = {64, 32};
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < 4; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}

KERNEL(table_changes) {
  TILE;
  int home[] = {64, 0, 32};
  home[step] = 0;
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < 3; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}

KERNEL(entry_in_some_builds) {
  TILE;
  const int home[] = {64,
#ifdef MIRROR
                      64,
#endif
                      0, 32};
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < 3; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}

KERNEL(entries_in_a_string) {
  TILE;
  const char home[] = {"\0\0"};
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < 3; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}

template <int... Rows> KERNEL(entries_in_a_pack) {
  TILE;
  const int home[] = {64, (32 * Rows)...};
  // CHECK: :[[@LINE+1]]:{{.*}} remark: {{.*}}may write this slot twice
  for (int i = 0; i < n; ++i) s[home[i] + threadIdx.x] = in[i * n];
  USE;
}
template __global__ void entries_in_a_pack<1>(const float *, float *, int, int);
