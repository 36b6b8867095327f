// memlift-launch: scale<float><<<1, 4>>>(data(4))
// memlift-launch: scale<double><<<1, 4>>>(data(4))
template <class T> __global__ void scale(T* values) { values[threadIdx.x] *= 2; }
