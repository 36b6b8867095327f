// The statements of a loop that a store needs. None of these loops has a tile or a barrier.
// RUN: memlift lint --dump-model --arch=sm_90 %s | FileCheck %s

// The body is a member, on its loop's line, and what only the other store needs is not.
// CHECK-LABEL: kernel values
// CHECK: [[@LINE+6]] write global 'g'; {{.*}}; slice [[@LINE+3]], [[@LINE+4]], [[@LINE+6]], [[@LINE+8]]; live on entry 'g', 'at'{{$}}
__global__ void values(int *g, int n) {
  int at = 0;
  for (int i = 0; i < n; ++i) {
    const int twice = 2 * at;
    const int other = i + n;
    g[twice] = 0;
    g[other] = 1;
    at += 3;
  }
}

// A write brings the branches and loops round it, and a loop its jumps.
// CHECK-LABEL: kernel control
// CHECK: [[@LINE+10]] write global 'g'; {{.*}}; slice [[@LINE+2]], [[@LINE+3]], [[@LINE+4]], [[@LINE+6]], [[@LINE+7]], [[@LINE+8]], [[@LINE+10]];
__global__ void control(int *g, int n) {
  for (int i = 0; i < n; ++i) {
    int at = 0;
    for (int j = 0; j < 4; ++j) {
      g[j] = 0;
      if (j == n)
        break;
      at += j;
    }
    g[at] = 1;
  }
}

// A name needs its declaration, even if no value comes from there.
// CHECK-LABEL: kernel names
// CHECK: [[@LINE+7]] write global 'g'; {{.*}}; slice [[@LINE+2]], [[@LINE+3]], [[@LINE+4]], [[@LINE+6]], [[@LINE+7]];
__global__ void names(int *g, int n) {
  for (int i = 0; i < n; ++i) {
    enum { Four = 4 };
    using Word = short;
    using Unused = char;
    const int shape[2] = {};
    g[Four + sizeof(Word) + sizeof shape] = 0;
  }
}
