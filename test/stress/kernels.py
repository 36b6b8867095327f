"""Writes a kernel of a given shape as CUDA, with launch lines whose buffers are no larger than it needs."""

import re

from fills import Fill, braced, group, indent, under
from settings import Setting, Settings
from shapes import Shape
from tile_twists import SKIP, changed_settings, later_shape, other_blocks, twisted
from twists import BYTES, CONSTANTS, LAUNCHES, Twist

GROUPS = "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n"
PREAMBLE = """\
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>

#define AS(type, place) (reinterpret_cast<type *>(&(place))[0])
#define AT(tile, row, column, pitch) tile[(row) * (pitch) + (column)]

struct Point { float x, y, z; __device__ float height() const { return z; } };
struct Tag { int id; };
struct Particle : Tag, Point {};
struct Marked : Point, Tag {};
struct Quant { unsigned weight : 4; int delta : 5; unsigned rest : 23; int word : 32; };
struct __align__(8) Edge { int to; float weight; };
__device__ inline float total(float2 v) { return v.x - v.y; }
__device__ inline float total(float4 v) { return v.x - v.y + v.z - v.w; }
__device__ inline float total(const Point &p) { return p.x - p.y + p.z; }
__device__ inline float total(const Edge &e) { return e.to + e.weight; }
__device__ inline float total(const Quant &q) { return q.weight - q.delta; }
__device__ inline Point position(const Point *p) { return *p; }
template <class V, class E> __device__ V load_vector(const E *from) { return *reinterpret_cast<const V *>(from); }
template <class V, class E> __device__ void store_vector(E *to, V value) { *reinterpret_cast<V *>(to) = value; }
template <class E> __device__ void put(E *to, E value) { *to = value; }
__device__ inline void block_sync() { __syncthreads(); }
"""

BARRIERS = {
    "syncthreads": "__syncthreads();",
    "group": "block.sync();",
    "cg::sync": "cg::sync(block);",
    "this block": "cg::this_thread_block().sync();",
    "asm": 'asm volatile("bar.sync 0;" ::: "memory");',
    "function": "block_sync();",
}
SHARED_LIMIT = 48 * 1024


def with_preamble(kernels: str, preamble: str = PREAMBLE) -> str:
    """Only a file that uses cooperative groups includes them, since they take nvcc longer than a small file does."""
    return GROUPS * ("cg::" in kernels) + preamble.replace(GROUPS, "") + kernels


class Kernel:
    def __init__(self, shape: Shape, twist: Twist, changed: bool = False) -> None:
        """A `changed` kernel has the sizes of the changed build, and is good only for its launch lines."""
        own_settings = changed_settings(shape, twist)
        shape = later_shape(shape, twist) if changed else twisted(shape, twist)
        self.shape, self.twist = shape, twist
        self.name = f"kernel{shape.number}"
        self.barrier = BARRIERS[shape.barrier]
        self.counter = {"count": "t * STEP", "remaining": "(n - left)"}.get(shape.induction, "k")
        self.wanders = shape.hazard == "address from the tile" or shape.variant == "queue"
        self.position = "at" if self.wanders else self.counter
        self.fills = [Fill(shape, tile, self.position, twist) for tile in shape.tiles]
        self.first = self.fills[0]
        self.writes_source = shape.hazard == "writes its source" or shape.variant == "source"
        self.batches = shape.blocks * (2 if shape.nested else 1)
        settings = [Setting("T", "template argument", "float")] * (shape.template == "type")
        settings.append(Setting("THREADS", "constexpr", shape.threads))
        settings.append(Setting("STEP", "constexpr" if shape.template == "none" else "template argument", shape.step))
        self.settings = Settings(shape.number, settings + own_settings)
        self.template, self.template_arguments = self.settings.template, self.settings.arguments
        self.other_blocks = other_blocks(shape, False) if twist.kind == LAUNCHES else []
        self.functions: list[str] = []
        self.lambdas: list[str] = []

    def parameters(self, n: int = 0, aliased: bool = False) -> list[tuple[str, str, str]]:
        """The type and name of each parameter, and its argument in a launch over `n` elements."""
        shape = self.shape
        trips = -(-n // shape.step)
        restrict = "__restrict__ " if shape.restrict else ""
        # The two that do overlap promise nothing, whatever the others do.
        overlapping = shape.hazard == "aliased output"
        pointers, numbers = [], [("int ", "n", str(n))]
        sizes = []
        for fill in self.fills:
            tile, first = fill.tile, fill is self.first
            size = self.batches * n * (tile.rows * tile.columns // shape.step)
            # One launch has the oddest stride that the original allows, and one the least aligned pointers.
            if tile.walk == "down":
                gap = tile.lanes if trips == 3 else 0
                numbers.append(("int ", f"{tile.name}_ld", str(self.batches * tile.columns + gap)))
                size += gap * (n - 1)
            skews = {"pointer offset": shape.blocks * SKIP, "index offset": SKIP, "ring": tile.lanes}
            size += skews.get(fill.twist.form, 0)
            offset = f", {tile.lanes}" if trips == 2 and not overlapping else ""
            const = "" if first and self.writes_source else "const "
            kind = f"{const}{fill.source_type} *{'' if first and overlapping else restrict}"
            pointers.append((kind, tile.name, f"data({size}{offset})"))
            sizes.append(size)
        if self.first.tile.address == "gather":
            count = self.first.tile.rows if self.first.tile.walk == "across" else n
            pointers.append((f"const int *{restrict}", "order", f"indices({count}, {max(count, 1)})"))
        if overlapping:
            pointers.append((f"{self.first.source_type} *", "next", "alias(0)" if aliased else f"zeros({sizes[0]})"))
        if shape.variant == "queue":
            pointers.append((f"int *{restrict}", "queue", "zeros(1)"))
        if shape.extra == "store":
            pointers.append((f"float *{restrict}", "partial", f"zeros({self.batches * trips * shape.threads})"))
        if shape.early_exit != "none":
            numbers.append(("int ", "stop", str(shape.step * (trips // 2 if trips in (1, 3, 4) else 9))))
        numbers += {
            "ring": [("int ", "rounds", str(self.first.parts + 1))],
            "negative start": [("int ", "back", "-1")],
            "negative offset": [("int ", "back", "-8")],
            "other blocks, edge guard": [("int ", "few", "10")],
            "other blocks, loop once": [("int ", "rounds", "1")],
        }.get(self.twist.form, [])
        threads = max(x * y for x, y in [shape.block, *self.other_blocks])
        results = shape.blocks * threads * (trips if shape.one_shot else 1)
        return [*pointers, (f"float *{restrict}", "out", f"zeros({results})"), *numbers]

    def dynamic_offsets(self) -> list[int]:
        """Where each tile starts in dynamic shared memory, and then where the last one ends."""
        offsets = [0]
        for tile in self.shape.tiles:
            offsets[-1] += -offsets[-1] % 16
            offsets.append(offsets[-1] + tile.extent[0] * tile.extent[1] * tile.stored.size)
        return offsets

    def dynamic_bytes(self) -> int:
        if self.twist.form == "all that is left":
            others = {"scratch": 4 * self.shape.threads, "reduction": 4 * self.shape.threads, "table": 32}
            return SHARED_LIMIT - self.dynamic_offsets()[-1] - others.get(self.shape.extra, 0) - 48
        if self.twist.kind == BYTES:
            return 256
        return self.dynamic_offsets()[-1] if self.shape.dynamic else 0

    def configuration(self, grid: str, block: tuple[int | str, int]) -> str:
        x, y = block
        dynamic = f", {self.dynamic_bytes()}" if self.dynamic_bytes() else ""
        return f"<<<{grid}, {x if y == 1 else f'dim3({x}, {y})'}{dynamic}>>>"

    def launch_lines(self, changed: bool = False) -> list[str]:
        shape = self.shape
        if changed:
            return Kernel(shape, self.twist, changed).launch_lines()
        lanes = max(tile.lanes for tile in shape.tiles)
        lines = []
        for trips in (1, 2, 3) if shape.one_shot else range(shape.induction == "do", 6):
            # A stale slot is one that an earlier trip filled, so there the first trip is whole.
            whole = trips in (0, 4) or trips == 1 and shape.hazard == "stale slots"
            short = lanes * (1 if trips == 3 else max(shape.step // lanes * 3 // 8, 1)) % shape.step
            n = trips * shape.step - (0 if whole or shape.tiles[0].guard == "none" else short)
            arguments = ", ".join(argument for _, _, argument in self.parameters(n, aliased=trips != 4))
            grid = f"dim3({shape.blocks}, {trips})" if shape.one_shot else str(shape.blocks)
            blocks = [shape.block, *self.other_blocks * (trips in (2, 3))]
            lines += [f"{self.name}{self.configuration(grid, block)}({arguments})" for block in blocks]
        return lines

    def outline(self, name: str, where: str, body: list[str]) -> list[str]:
        """Moves statements into a function or lambda, which is passed what they use, and returns the call."""
        if where == "kernel":
            return body
        scope = {each: kind + each for kind, each, _ in self.parameters()}
        scope |= {each: f"int {each}" for each in ("tid", "batch")} | {"acc": "float &acc", "table": "float *table"}
        scope["first"] = "unsigned first"
        changing = {each: f"{self.shape.index_type} {each}" for each in ("k", "t", "left", "at")}
        for fill in self.fills:
            tile = fill.tile.name
            scope |= {each: f"int {each}" for each in (fill.own_row, fill.own_column)}
            scope |= {fill.name: fill.parameter(), f"{tile}_slot": f"{fill.stored_type} *{tile}_slot"}
            changing[f"{tile}_from"] = f"int {tile}_from"
            if fill.pointer != tile:
                changing[fill.pointer] = scope[tile].removesuffix(tile) + fill.pointer
        words = set(re.findall(r"\w+", " ".join(body)))
        visible = changing if where == "lambda" else scope | changing
        if where == "lambda" and self.shape.nested:
            visible = visible | {"batch": "int batch"}
        used = {each: declaration for each, declaration in visible.items() if each in words}
        parameters, arguments = ", ".join(used.values()), ", ".join(used)
        if where == "lambda":
            self.lambdas += [f"auto {name} = [&]({parameters}) {{", *indent(body), "};"]
            return [f"{name}({arguments});"]
        self.functions += braced(f"{self.template}{self.shape.linkage} void {name}({parameters})", body)
        return [f"{name}{self.template_arguments}({arguments});"]

    def compute(self) -> list[str]:
        shape = self.shape
        bound = "STEP"
        if shape.tiles[0].guard == "if" and shape.hazard != "stale slots":
            bound = f"min(STEP, int(n - {self.position}))"
        term = " * ".join(fill.read("j") for fill in self.fills)
        if shape.extra == "table":
            term += " * table[j % 8]"
        # Long tiles are shared out, and the loop is left rolled, to save the time of nvcc and of the check.
        head = f"for (int j = 0; j < {bound}; ++j)"
        if shape.step > 16:
            head = f"for (int j = (tid + 1) % 16; j < {bound}; j += 16)"
        lines = ["#pragma unroll 1", *under(head, [f"acc = fmaf(acc, 0.75f, {term});"])]
        lines += [f"acc += {fill.value(fill.slot('0', 'STEP + tid % 2'))};" for fill in self.fills if fill.has_halo()]
        lines += self.twisted_reads()
        if shape.extra == "idle threads":
            lines = braced("if (tid < THREADS - 5)", lines)
        return self.outline("accumulate", shape.compute_in, lines)

    def twisted_reads(self) -> list[str]:
        """Reads of the first tile that make its twist matter."""
        first, form = self.first, self.twist.form
        if form == "fill":
            # In the product, another tile's zeros would hide it.
            return [f"acc += {first.read('STEP - 1')};"]
        if form == "type, wide read":
            start = first.slot(f"tid % {first.tile.rows}", "0")
            head = f"const uint4 head = *reinterpret_cast<const uint4 *>(&{start});"
            return [head, "acc += (head.x ^ head.y ^ head.z ^ head.w) % 16;"]
        if form == "threads, flat read" or form.startswith("other blocks, "):
            share = -(-self.shape.threads // first.tile.extent[1])
            read = f"acc += {first.value(f'a_tile[tid / {share}]' if share > 1 else 'a_tile[tid]')};"
            return [f"if (tid < THREADS) {read}" if self.twist.kind == CONSTANTS else read]
        return []

    def side_table(self) -> list[str]:
        """A table that seems to bound the block, though a launch with more threads keeps within it too."""
        if self.twist.form == "other blocks, edge guard":
            store = "if (blockIdx.x * blockDim.x + threadIdx.x < few) side[threadIdx.x] = tid;"
            return ["__shared__ float side[THREADS];", store]
        if self.twist.form == "other blocks, loop once":
            store = "for (int r = 0; r < rounds; ++r) side[r * THREADS + threadIdx.x] = tid;"
            return ["__shared__ float side[2 * THREADS];", store]
        return []

    def corner(self) -> str:
        """A value that the whole block agrees on, and that differs from tile to tile."""
        return self.first.slot("0", "0")

    def hazard_after_compute(self) -> list[str]:
        shape, first = self.shape, self.first
        ahead = f"{self.position} + STEP"
        target = f"{'next' if shape.hazard == 'aliased output' else 'home'}[{first.start()} + {first.offset(ahead)}]"
        value = f"{first.source_type}({self.corner()} + 3)"
        jump = f"int(fabsf({self.corner()}) * 61) % tiles * STEP"
        if shape.hazard == "address from the tile":
            return [f"at = {jump};" if shape.variant == "name" else f"put(&at, {shape.index_type}({jump}));"]
        if shape.hazard == "data-dependent exit":
            return {
                "tile": [f"if ({self.corner()} < 0) break;"],
                "vote": [f"if (__syncthreads_or(tid == 3 && {self.corner()} < 0)) break;"],
                "flag": [f"if (tid == 0) message = {self.corner()} < 0;", self.barrier, "if (message) break;"],
            }[shape.variant]
        if shape.variant == "queue":
            take = "if (tid == 0) message = atomicAdd(queue, 3);"
            return [take, self.barrier, "at = message % tiles * STEP;"]
        writes = {
            "name": f"{target} = {value};",
            "helper": f"put(&{target}, {value});",
            "asm": f'asm volatile("st.b32 [%0], 0x40400000;" ::"l"(&{target}) : "memory");',
            "source": f"atomicAdd(&{target}, {value});",
        }
        if shape.variant in writes and (self.writes_source or shape.hazard == "aliased output"):
            return under(f"if (tid == 1 && {ahead} < n)", [writes[shape.variant]])
        return []

    def trip(self, bumps: list[str]) -> list[str]:
        """One trip's statements, up to the step of the loop's counter."""
        shape = self.shape

        def bump(where: str) -> list[str]:
            return [f"{each};" for each in bumps] if shape.bump_at.replace("header", "end") == where else []

        jump = shape.early_exit if shape.early_exit in ("return", "continue") else "break"
        leave = [f"if ({self.counter} == stop) {jump};"]
        lines = leave * (shape.early_exit not in ("none", "bottom"))
        lines += [self.barrier] * (shape.barrier_at == "first" and not shape.one_shot)
        lines += self.outline("load", shape.fill_in, [line for fill in self.fills for line in fill.statements()])
        lines += {"scratch": ["scratch[tid] = acc;"], "counter": ["++trips;"]}.get(shape.extra, [])
        lines += [*bump("after the fill"), self.barrier, *bump("after the barrier")]
        if shape.variant == "after the barrier":
            lines += self.twist.hide([f"if (tid == 2) {self.corner()} *= 2;", self.barrier])
        lines += [*self.compute(), *self.twist.aside("compute", "tid")]
        lines += {
            "store": [f"partial[(batch * tiles + {self.counter} / STEP) * THREADS + tid] = acc;"],
            "scratch": ["acc -= scratch[THREADS - 1 - tid];"],
            "shuffle": ["acc += __shfl_xor_sync(0xffffffff, acc, 1);"],
            "counter": ["acc += trips;"],
        }.get(shape.extra, [])
        lines += self.twist.hide(self.hazard_after_compute())
        if shape.barrier_at != "first" and not shape.one_shot:
            skips = shape.barrier_at == "all but last" and shape.induction != "down"
            lines.append(f"if ({self.counter} + STEP < n) {self.barrier}" if skips else self.barrier)
        return lines + leave * (shape.early_exit == "bottom") + bump("end")

    def loop(self) -> list[str]:
        shape, index = self.shape, self.shape.index_type
        lines, bumps = [], []
        for fill in self.fills:
            name = fill.tile.name
            if fill.tile.address == "bump":
                restart = f"auto *{fill.pointer} = {name} + {fill.start()};"
                lines.append(restart if shape.nested else f"{name} += {fill.start()};")
                bumps.append(f"{fill.pointer} += {fill.offset('STEP')}")
            elif fill.tile.address == "variable":
                lines.append(f"int {name}_from = {fill.start()};")
                bumps.append(f"{name}_from += {fill.offset('STEP')}")
        if self.wanders:
            lines.append(f"{index} at = 0;")
        if shape.variant == "before the loop":
            second = f"home[{self.first.start()} + {self.first.offset('STEP')}]"
            lines += self.twist.hide(under("if (tid == THREADS - 1 && STEP < n)", [f"{second} = 9;"]))
        if shape.one_shot:
            return [f"const {index} k = blockIdx.y * STEP;", *self.trip([])]
        if shape.induction == "while":
            body = braced("while (k < n)", [*self.trip(bumps), "k += STEP;"])
            return [*lines, f"{index} k = 0;", *body, "acc += k;"]
        if shape.induction == "do":
            return [*lines, f"{index} k = 0;", "do {", *indent([*self.trip(bumps), "k += STEP;"]), "} while (k < n);"]
        head = {
            "offset": f"{index} k = 0; k < n; k += STEP",
            "count": f"{index} t = 0; t < tiles; ++t",
            "down": "int k = (tiles - 1) * STEP; k >= 0; k -= STEP",
            "remaining": "int left = n; left > 0; left -= STEP",
            "endless": f"{index} k = 0;; k += STEP",
            "grid stride": f"{index} k = blockIdx.x * STEP; k < n; k += gridDim.x * STEP",
        }[shape.induction]
        if shape.bump_at == "header":
            head, bumps = ", ".join([head, *bumps]), []
        body = ["if (k >= n) break;"] * (shape.induction == "endless") + self.trip(bumps)
        return lines + ["#pragma unroll 1"] * (shape.number % 4 != 0) + braced(f"for ({head})", body)

    def declarations(self) -> list[str]:
        shape = self.shape
        lines = [fill.declaration() for fill in self.fills]
        if shape.dynamic:
            lines = ["extern __shared__ __align__(16) char memory[];"]
            for fill, offset in zip(self.fills, self.dynamic_offsets(), strict=False):
                lines.append(f"{fill.parameter()} = reinterpret_cast<{fill.stored_type} *>(memory + {offset});")
        if shape.extra in ("scratch", "reduction"):
            lines.append("__shared__ float scratch[THREADS];")
        if shape.variant in ("flag", "queue"):
            lines.append("__shared__ int message;")
        if shape.barrier in ("group", "cg::sync"):
            lines.append("cg::thread_block block = cg::this_thread_block();")
        width = "blockDim.x" if self.other_blocks else shape.block[0]
        flat = "threadIdx.x" if shape.block[1] == 1 else f"threadIdx.y * {width} + threadIdx.x"
        lines.append(f"const int tid = {flat};")
        if not shape.one_shot:
            lines.append("const int tiles = (n + STEP - 1) / STEP;")
        if not shape.nested:
            lines.append("const int batch = blockIdx.x;")
        lines += [line for fill in self.fills for line in fill.prelude()]
        if self.writes_source:
            lines.append("auto *home = a;")
        if shape.extra == "table":
            lines += ["__shared__ float table[8];", "if (tid < 8) table[tid] = 1.0f + tid;"]
        if shape.variant == "cleared first":
            cleared = f"reinterpret_cast<{self.first.stored_type} *>(a_tile)[i] = 0;"
            lines += [*under(f"for (int i = tid; i < {self.first.slots}; i += THREADS)", [cleared]), self.barrier]
        lines += [*self.side_table(), *["int trips = 0;"] * (shape.extra == "counter")]
        return [*lines, "float acc = 0;", *self.twist.aside("top", "n")]

    def body(self) -> list[str]:
        shape, loop = self.shape, self.loop()
        if shape.hazard == "tile read after the loop":
            filled = f"if (n > 0{' && stop > 0' * (shape.early_exit == 'top')})"
            loop += self.twist.hide(under(filled, [f"acc += {self.corner()};"]))
        if shape.nested:
            # A pass may start to fill only when every thread has finished with the last one's tile.
            unfenced = shape.barrier_at == "all but last" or shape.barrier_at == "last" and bool(shape.hazard)
            one_pass = ["const int batch = 2 * blockIdx.x + pass;", *loop, *[self.barrier] * unfenced]
            loop = ["#pragma unroll 1", *braced("for (int pass = 0; pass < 2; ++pass)", one_pass)]
            if shape.nested == "copies":
                loop = [line for n in (0, 1) for line in ["{", *indent([f"const int pass = {n};", *one_pass]), "}"]]
        if shape.extra == "reduction":
            loop += ["scratch[tid] = acc;", self.barrier, "acc += scratch[tid ^ 17];"]
        if self.side_table():
            loop += [self.barrier, "if (blockIdx.x == 0) acc += side[3];"]
        loop += self.twist.aside("end", "tid")
        threads = "blockDim.x * blockDim.y" if self.other_blocks else "THREADS"
        block = "blockIdx.y * gridDim.x + blockIdx.x" if shape.one_shot else "blockIdx.x"
        return [*self.declarations(), *self.lambdas, *loop, f"out[{group(block)} * {threads} + tid] = acc;"]

    def host_launch(self) -> list[str]:
        shape, twist = self.shape, self.twist
        kernel, names = self.name + self.template_arguments, [name for _, name, _ in self.parameters()]
        if twist.kind == BYTES:
            addresses = ", ".join(f"(void *)&{name}" for name in names)
            function = twist.choose("function", (f"(const void *){kernel}", kernel))
            call = f"cudaLaunchKernel({function}, grid, dim3{shape.block}, arguments, {self.dynamic_bytes()}, nullptr);"
            return [f"void *arguments[] = {{{addresses}}};", call]

        def launch(block: tuple[int | str, int]) -> str:
            return f"{kernel}{self.configuration('grid', block)}({', '.join(names)});"

        if twist.kind == LAUNCHES and twist.choose("second launch", (False, True)):
            return [f"if (grid.x == 1) {launch(shape.block)}", f"else {launch(('grid.x', shape.block[1]))}"]
        return [launch(("THREADS", 1) if "threads" in twist.form else shape.block)]

    def instantiations(self) -> list[str]:
        """Each is a launch site, or else an explicit instantiation."""
        parameters, lines = ", ".join(kind + name for kind, name, _ in self.parameters()), []
        if self.shape.block_known_from == "launch":
            lines = braced(f"void launch(dim3 grid, {parameters})", self.host_launch())
        elif self.template:
            lines = [f"template __global__ void {self.name}{self.template_arguments}({parameters});"]
        elements = ("float", "double") if self.shape.template == "type" else ("",)
        return [self.settings.outside(line, T=element) for element in elements for line in lines]

    def code(self) -> list[str]:
        shape = self.shape
        self.functions, self.lambdas = [], []
        body = self.body()
        bounds = "__launch_bounds__(THREADS) " if shape.block_known_from == "bounds" else ""
        parameters = ", ".join(kind + name for kind, name, _ in self.parameters())
        if shape.wrapped:
            self.functions += braced(f"{self.template}{shape.linkage} void run({parameters})", body)
            body = [f"run{self.template_arguments}({', '.join(name for _, name, _ in self.parameters())});"]
        return [
            f"// {f'Hazard: {shape.hazard} ({shape.variant}).' if shape.hazard else 'No hazard in its shape.'}",
            *self.functions,
            *braced(f"{self.template}__global__ void {bounds}{self.name}({parameters})", body),
            *self.instantiations(),
        ]
