#include "memlift.cuh"

struct Tiles {
  float tile[2][8000];
};
static __global__ void moved(int, memlift::dynamic_shared<Tiles>) {}

size_t bytesOfNamesake() { return memlift::shared_bytes(moved); }
