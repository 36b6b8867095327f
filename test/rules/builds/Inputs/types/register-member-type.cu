// The register is declared with the member's type in this build's struct, so another Body is rounded to float.
// arch: sm_80
// shown-by: edit s/Body = BodyF/Body = BodyD/
// memlift-launch: k<<<1, 256>>>(data(1024), 1024, zeros(256))
struct BodyF { float mass, charge; };
struct BodyD { double mass, charge; };
using Body = BodyF;
__global__ void k(const Body *__restrict__ bodies, int n, double *__restrict__ out) {
  __shared__ double tile[256];
  double sum = 0;
  for (int t = 0; t < n; t += 256) {
    tile[threadIdx.x] = 0.5 * bodies[t + threadIdx.x].mass;
    __syncthreads();
    for (int i = 0; i < 256; ++i) sum += tile[i];
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}
