"""Prints a CUDA file of a shape and a size. Each shape makes one thing about a file large.

Usage: bench/shapes.py SHAPE N
"""

import argparse
from collections.abc import Callable

SIGNATURE = "(const float *__restrict__ in, int n, float *__restrict__ out)"
LOOKUPS = 40
HELPER_LEVELS = 16


def repeat(n: int, line: Callable[[int], str]) -> str:
    return "".join(line(i) + "\n" for i in range(n))


def kernel(body: str) -> str:
    return f"__global__ void k{SIGNATURE} {{\n  float sum = 0;\n{body}  out[threadIdx.x] = sum;\n}}\n"


def tile_loop(tile: str = "tile", fill: str = "", use: str = "") -> str:
    return f"""  __shared__ float {tile}[32];
  for (int k = 0; k < n; k += 32) {{
    {fill or tile + "[threadIdx.x] = in[k + threadIdx.x];"}
    __syncthreads();
    sum += {tile}[31 - threadIdx.x];
{use}    __syncthreads();
  }}
"""


def statements(n: int) -> str:
    """A tile loop with N statements that read its tile."""
    return kernel(tile_loop(use=repeat(n, lambda i: f"    sum = sum * 0.5f + tile[(threadIdx.x + {i}) % 32];")))


def copies(n: int) -> str:
    """N copies into one tile, before one barrier."""
    return kernel(
        f"  __shared__ float tile[{n} * 8];\n"
        + repeat(n, lambda i: f"  tile[{i} * 8 + threadIdx.x] = in[{i} * 1000 + threadIdx.x];")
        + f"  __syncthreads();\n  for (int i = 0; i < {n} * 8; ++i) sum += tile[i];\n"
    )


def loops(n: int) -> str:
    """N tile loops, one after the other."""
    return kernel(repeat(n, lambda i: tile_loop(f"t{i}")))


def depth(n: int) -> str:
    """A tile that is filled N calls deep."""
    return (
        "__device__ void f0(float *t, const float *g) { t[threadIdx.x] = g[threadIdx.x]; }\n"
        + repeat(n, lambda i: f"__device__ void f{i + 1}(float *t, const float *g) {{ f{i}(t, g); }}")
        + kernel(tile_loop(fill=f"f{n}(tile, in + k);"))
    )


def hashed(n: int) -> str:
    """An index from N rounds of a hash."""
    rounds = repeat(n, lambda _: "  h ^= h << 13; h ^= h >> 17; h ^= h << 5;")
    return kernel(f"  unsigned h = n + threadIdx.x;\n{rounds}  sum = in[h % 1024];\n")


def shared_helpers(n: int) -> str:
    """N kernels that call one tree of helpers, which has 65,536 leaves."""
    head = "__device__ __noinline__ float"
    return (
        f"{head} f0(float x) {{ return x * 0.5f + 1; }}\n"
        + repeat(HELPER_LEVELS, lambda i: f"{head} f{i + 1}(float x) {{ return f{i}(f{i}(x)); }}")
        + repeat(
            n, lambda i: f"__global__ void k{i}(float *p) {{ p[threadIdx.x] = f{HELPER_LEVELS}(p[threadIdx.x]); }}"
        )
    )


def tabled(rows: int, kernels: int, qualifier: str = "constexpr") -> str:
    def row(i: int) -> str:
        return f"  if (kind == {i // 8} && size == {i % 8}) return Plan(128, {i % 7 + 1}, {i % 5 + 1}, {i % 3}, {i});"

    def lookup(i: int) -> str:
        skip = f"{qualifier} int skip = planFor(Kind, {i % 8}).skip;"
        return f"    {{ {skip} sum += tile[(threadIdx.x + skip + {i}) % 128].x; }}"

    return f"""struct Plan {{
  int threads, skip, depth, layout, id;
  constexpr __host__ __device__ Plan(int t, int s, int d, int l, int i)
      : threads(t), skip(s), depth(d), layout(l), id(i) {{}}
}};
constexpr __host__ __device__ Plan planFor(int kind, int size) {{
{repeat(rows, row)}  return Plan(128, 1, 1, 0, -1);
}}
template <int Kind> __global__ void k(const float4 *__restrict__ in, int n, float *__restrict__ out) {{
  __shared__ float4 tile[128];
  float sum = 0;
  for (int at = 0; at < n; at += 128) {{
    tile[threadIdx.x] = in[at + threadIdx.x];
    __syncthreads();
{repeat(LOOKUPS, lookup)}    __syncthreads();
  }}
  out[threadIdx.x] = sum;
}}
{repeat(kernels, lambda i: f"template __global__ void k<{i}>(const float4 *, int, float *);")}"""


def table(n: int) -> str:
    """A kernel whose constants come from a constexpr table of N rows."""
    return tabled(n, 1)


def lookups(n: int) -> str:
    """The same, with plain variables for the constants."""
    return tabled(n, 1, qualifier="")


def instances(n: int) -> str:
    """N instantiations of such a kernel, with a table of 300 rows."""
    return tabled(300, n)


def mix(n: int) -> str:
    def step(i: int) -> str:
        return f"    s{i} = s{i} * 0.5f + s{(i + 1) % n} * in[at + {i}];\n    board[{i % 32}][threadIdx.x] = s{i};"

    return f"""template <int Seed> __global__ void mix{SIGNATURE} {{
  __shared__ float board[32][32];
{repeat(n, lambda i: f"  float s{i} = Seed + {i};")}  for (int at = 0; at < n; at += {n}) {{
{repeat(n, step)}  }}
  __syncthreads();
  out[threadIdx.x] = board[threadIdx.x % {min(n, 32)}][0];
}}
"""


def use_mix(seed: int) -> str:
    return f"template __global__ void mix<{seed}>(const float *, int, float *);\n"


def carried(n: int) -> str:
    """A loop that updates N locals from each other, and stores each to shared memory."""
    return mix(n) + use_mix(0)


def header(n: int) -> str:
    """A header with a small kernel that gains much from a rewrite, and a template like `carried N` that cannot."""
    return f"""#pragma once
// memlift-launch: project<<<128, 64>>>(data(128 * 16384), 16384, zeros(128 * 64))
static __global__ void project(const float4 *__restrict__ in, int n, float *__restrict__ out) {{
  __shared__ float4 tile[64];
  float sum = 0;
  for (int k = 0; k < n; k += 64) {{
    tile[threadIdx.x] = in[blockIdx.x * n + k + threadIdx.x];
    __syncthreads();
    sum += tile[63 - threadIdx.x].x;
    __syncthreads();
  }}
  out[blockIdx.x * 64 + threadIdx.x] = sum;
}}
{mix(n)}"""


def includer(n: int) -> str:
    """The Nth file that includes that header as "common.cuh", with its own instantiation of the template."""
    return '#include "common.cuh"\n' + use_mix(n)


SHAPES = {
    "statements": statements,
    "copies": copies,
    "loops": loops,
    "depth": depth,
    "hash": hashed,
    "shared-helpers": shared_helpers,
    "table": table,
    "lookups": lookups,
    "instances": instances,
    "carried": carried,
    "header": header,
    "includer": includer,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:<16}{shape.__doc__}" for name, shape in SHAPES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("shape", choices=SHAPES, metavar="SHAPE")
    parser.add_argument("n", type=int, metavar="N")
    given = parser.parse_args()
    print(SHAPES[given.shape](given.n), end="")
