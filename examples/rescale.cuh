// The running softmax of flash.cu and of its twin.
#pragma once

// Folds one tile of keys into a row's maximum and total. Roundings are explicit, so that no version fuses differently.
struct Rescale {
  float kept, added, inverse;

  __device__ __forceinline__ Rescale(float &runningMax, float &runningTotal, bool first, float tileMax,
                                     float tileTotal) {
    const float oldMax = first ? -INFINITY : runningMax, oldTotal = first ? 0 : runningTotal;
    const float newMax = fmaxf(oldMax, tileMax);
    kept = __fmul_rn(oldTotal, __expf(oldMax - newMax));
    added = __expf(tileMax - newMax);
    const float newTotal = fmaf(added, tileTotal, kept);
    inverse = 1 / newTotal;
    runningMax = newMax;
    runningTotal = newTotal;
  }

  __device__ __forceinline__ float operator()(float old, float weighted) const {
    return inverse * fmaf(kept, old, added * weighted);
  }
};
