// RUN: memlift lint --missed --rules=multimem --arch=sm_90 %s | FileCheck %s
// RUN: memlift lint --missed --rules=multimem --arch=sm_80 %s | grep -q 'sm_80 has no multimem.st'
#define KERNEL(name) __global__ void name(int **peers, int *mc, int world, int rank, int *other)

// memlift-multicast: mc maps peers[0..world)
KERNEL(differs) {
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < world; ++p) peers[p][0] = p;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < world; ++p) peers[p][p] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < world; ++p) if (p != rank) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < world; ++p) { int *to = peers[p]; *to = to[1]; }
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < world; ++p) { int *to = peers[p]; *to = int(long(to)); }
  // CHECK: :[[@LINE+1]]:{{.*}} 'rank' changes from one peer to the next
  for (int p = 0; p < world; ++p) peers[p][0] = rank++;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0, v = 0; p < world; ++p, v += 2) peers[p][0] = v;
  // CHECK: :[[@LINE+1]]:{{.*}} adds to what each peer has
  for (int p = 0; p < world; ++p) peers[p][0] += 1;
  int q;
  const auto now = [&] { return q; };
  // CHECK: :[[@LINE+1]]:{{.*}} read through a pointer or a lambda
  for (q = 0; q < world; ++q) peers[q][0] = now();
  int last;
  // CHECK: :[[@LINE+1]]:{{.*}} 'last' changes
  for (last = 0; last < world; ++last) peers[last][0] = 1;
  *other = last;
}

// memlift-multicast: mc maps peers[0..world)
KERNEL(misses) {
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of peers[0..world) and no other
  for (int p = 1; p < world; ++p) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < rank; ++p) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p <= world; ++p) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < world; p += 2) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < world; ++p) peers[2 * p % world][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < world; ++p) peers[p + world][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = threadIdx.x; p < world; p += blockDim.x) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} may skip a peer
  for (int p = 0; p < world; ++p) { peers[p][0] = 1; if (rank) break; }
  // CHECK: :[[@LINE+1]]:{{.*}} cannot show of this run
  peers[0][1] = 1;
  peers[1][1] = 1;
}

// memlift-multicast: mc maps peers[0..world)
KERNEL(does_more) {
  // CHECK: :[[@LINE+1]]:{{.*}} something else is done once for each peer
  for (int p = 0; p < world; ++p) peers[p][0] = atomicAdd(other, 1);
  // CHECK: :[[@LINE+1]]:{{.*}} also writes other memory
  for (int p = 0; p < world; ++p) { peers[p][0] = 1; ++*other; }
  // CHECK: :[[@LINE+1]]:{{.*}} read it once, before the stores
  for (int p = 0; p < world; ++p) peers[p][0] = peers[rank][0] + 1;
  // CHECK: :[[@LINE+1]]:{{.*}} may change what is read for the next; --unsafe
  for (int p = 0; p < world; ++p) peers[p][0] = *other + 1;
  // CHECK: :[[@LINE+1]]:{{.*}} aligned pieces of 4, 8 or 16 bytes
  for (int p = 0; p < world; ++p) *reinterpret_cast<short *>(peers[p]) = 1;
  // CHECK: :[[@LINE+2]]:{{.*}} each store would need an alias fence of its own; --eager
  for (int i = 0; i < rank; ++i)
    for (int p = 0; p < world; ++p) peers[p][i] = other[i];
}

// memlift-multicast: mc maps peers[0..world)
KERNEL(moves_table) {
  peers += rank;
  // CHECK: :[[@LINE+1]]:{{.*}} may change 'peers'
  for (int p = 0; p < world; ++p) peers[p][0] = 1;
}

// memlift-multicast: other maps peers[0..world)
KERNEL(ordinary) {
  // CHECK: :[[@LINE+1]]:{{.*}} 'other' is used as an ordinary pointer
  for (int p = 0; p < world; ++p) peers[p][0] = 1;
  *other = 1;
}

KERNEL(not_annotated) {
  // CHECK: :[[@LINE+1]]:{{.*}} add '// memlift-multicast: MC maps peers[0..world)' above the kernel
  for (int p = 0; p < world; ++p) peers[p][0] = 1;
}

// CHECK: :[[@LINE+1]]:{{.*}} no 'for' loop, and no run of like statements
// memlift-multicast: mc maps peers[0..world)
KERNEL(adds) { for (int p = 0; p < world; ++p) atomicAdd(peers[p], 1); }

// CHECK: :[[@LINE+1]]:{{.*}} bad memlift-multicast line: it has to read like
// memlift-multicast: mc maps peers[1..world]
KERNEL(bad_form) {}
// CHECK: :[[@LINE+1]]:{{.*}} bad memlift-multicast line: 'cm' is not a parameter
// memlift-multicast: cm maps peers[0..world)
KERNEL(bad_name) {}
// CHECK: :[[@LINE+1]]:{{.*}} 'other' is not an array of pointers
// memlift-multicast: mc maps other[0..world)
KERNEL(bad_table) {}
// CHECK: :[[@LINE+1]]:{{.*}} 'rank' is not a pointer
// memlift-multicast: rank maps peers[0..world)
KERNEL(bad_address) {}
// CHECK: :[[@LINE+1]]:{{.*}} 'wrold', is neither a parameter nor a constant
// memlift-multicast: mc maps peers[0..wrold)
KERNEL(bad_bound) {}
// CHECK: :[[@LINE+2]]:{{.*}} another one says something else
// memlift-multicast: mc maps peers[0..world)
// memlift-multicast: mc maps peers[0..rank)
KERNEL(two_minds) {}

// memlift-multicast: mc maps peers[0..world)
KERNEL(guarded) {
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < 8; ++p) if (p < rank) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < 8; ++p) if (p <= world) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < 8; ++p) if (p >= world) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < 8; ++p) if (p < world) peers[p][0] = p;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < rank; ++p) if (p < world) peers[p][0] = 1;
  // CHECK: :[[@LINE+1]]:{{.*}} may differ from one peer to the next
  for (int p = 0; p < 8; ++p) if (p < world) peers[p][0] = 1; else peers[p][0] = 2;
}

// memlift-multicast: mc maps peers[0..4)
KERNEL(too_short) {
  // CHECK: :[[@LINE+1]]:{{.*}} reaches all of
  for (int p = 0; p < 3; ++p) if (p < 4) peers[p][0] = 1;
}

struct Tables { int *keys[2], *values[2], *all_keys, *all_values; };
// memlift-multicast: t.all_keys maps t.keys[0..2)
// memlift-multicast: t.all_values maps t.values[0..2)
__global__ void one_of_each(Tables t) {
  // CHECK: :[[@LINE+1]]:{{.*}} cannot show of this run
  t.keys[0][0] = 1;
  t.values[1][0] = 1;
}

#define DEBUG_CHECK(condition)
typedef double __attribute__((aligned(4))) loose;
// memlift-multicast: mc maps peers[0..world)
template <bool Skips> KERNEL(unseen) {
  // CHECK: :[[@LINE+1]]:{{.*}} a discarded branch of 'if constexpr' would be copied too
  for (int p = 0; p < world; ++p) { if constexpr (Skips) { if (p == rank) continue; } peers[p][0] = 1; }
}
template __global__ void unseen<false>(int **, int *, int, int, int *);
// memlift-multicast: mc maps peers[0..world)
KERNEL(debugged) {
  // CHECK: :[[@LINE+1]]:{{.*}} what this build leaves out of 'DEBUG_CHECK' would be copied too
  for (int p = 0; p < world; ++p) { DEBUG_CHECK(peers[p]); peers[p][0] = 1; }
  // CHECK: :[[@LINE+1]]:{{.*}} a typedef changes the value's alignment
  for (int p = 0; p < world; ++p) *reinterpret_cast<loose *>(peers[p] + 1) = 1;
}
