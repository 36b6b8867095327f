"""Writes a kernel with no tile as CUDA, with launch lines that reach each path of a rewrite.

All have the same parameters. Buffers are longer than they need be, so it is the check's count of the bytes that were
touched which finds a load too many. Launches overlap two buffers only where the threads do not then race.
"""

from fills import braced, indent
from settings import Settings
from stream_shapes import (
    COUNTERS,
    PITCH,
    STREAM_FORMS,
    WORKING_TYPES,
    WRAPPING_COUNTERS,
    StreamShape,
    draw_streams,
    stream_settings,
    walks,
)
from twists import Twist, draw_twisted

ARGUMENTS = "a, b, ids, out, last, rows, n, ld"
THREAD = "blockIdx.x * blockDim.x + threadIdx.x"


def draw_stream_kernel(seed: int, number: int) -> "StreamKernel":
    return StreamKernel(*draw_twisted(draw_streams, STREAM_FORMS, seed, number))


class StreamKernel:
    def __init__(self, shape: StreamShape, twist: Twist) -> None:
        self.shape, self.twist, self.name = shape, twist, f"kernel{shape.number}"
        self.settings = Settings(shape.number, stream_settings(shape, twist))
        self.work = WORKING_TYPES[shape.element]
        self.pitch = "PITCH" if twist.form == "pitch" else "ld"
        self.counter = WRAPPING_COUNTERS.get(twist.form, COUNTERS[shape.counter])
        if shape.hazard == "skips trips":
            self.counter = COUNTERS["up"]
        self.trip = self.counter[3]
        self.along_rows = shape.along_rows or shape.operation == "row again"
        self.bumps = shape.address == "bumped" and walks(shape)

    # Addresses.

    def index(self, trip: str) -> str:
        cast = "(size_t)" if self.shape.address == "wide index" else ""
        major, minor = ("r", trip) if self.along_rows else (f"({trip})", "r")
        if self.twist.form == "index that wraps":
            return f"int(0x80000000u + unsigned({major} * ld) + unsigned({minor}) + 0x80000000u)"
        if self.shape.address == "accessor":
            return f"flat({major}, {minor}, {self.pitch})"
        return f"{cast}{major} * {self.pitch} + {minor}"

    def at(self, buffer: str, ahead: str = "", trip: str = "") -> str:
        """The thread's element for this trip, or for a later one."""
        trip, stride = (trip or self.trip) + ahead, "" if self.along_rows else f" * {self.pitch}"
        if self.bumps and buffer == "a":
            return f"p[(0{ahead}){stride}]" if ahead else "*p"
        if self.shape.address == "row pointer" and buffer != "ids":
            return f"{buffer}_row[({trip}){stride}]"
        if self.shape.address == "macro":
            return f"AT({buffer}, {f'r, {trip}' if self.along_rows else f'{trip}, r'}, {self.pitch})"
        return f"{buffer}[{self.index(trip)}]"

    def read(self, place: str) -> str:
        cached = self.shape.address == "ldg" and "out" not in place and "." not in place
        return f"W(__ldg(&{place}))" if cached else f"W({place})"

    def pointers(self) -> list[str]:
        start = f"r * {self.pitch}" if self.along_rows else "r"
        rows = [f"auto *{each}_row = {each} + {start};" for each in ("a", "b", "out")]
        return rows * (self.shape.address == "row pointer")

    # Pieces of a loop.

    def step(self, first: str, second: str) -> list[str]:
        if self.shape.structure == "step function":
            return [f"advance(acc, {self.read(first)}, {self.read(second)});"]
        return [f"const W u = {self.read(first)}, v = {self.read(second)};", self.shape.arithmetic]

    def extras(self, source: str, output: str) -> list[str]:
        """The hazard, and the code that only some builds have."""
        pointer = "p" if self.bumps else "a_row" if self.shape.address == "row pointer" and self.pointers_used else "a"
        hazard = {
            "writes ahead": [f"{self.at('a', ' + 1')} = T(acc);"],
            "rewrites indices": [f"{self.at('ids', ' + 1')} = ({self.at('ids')} + 3) % 8;"],
            "rereads its output": [f"acc -= W({output});"],
            "skips trips": [f"if (W({source}) > W(1.3f)) ++t;"],
            "steps its source": [f"if (acc > W(2)) {pointer} += 1;"],
        }.get(self.shape.hazard, [])
        return self.twist.hide(hazard) + self.twist.aside("compute", "n") + self.twist.aside("copy", "rows")

    @property
    def pointers_used(self) -> bool:
        return self.shape.operation != "grid-stride"

    def guarded(self, body: list[str], source: str, index: str) -> list[str]:
        value = self.read(source)
        often, seldom = (f"({value} & 3) != 0", f"({value} & 63) == 0")
        if self.work != "unsigned":
            often, seldom = f"{value} > -1", f"{value} > W(1.47f)"
        return {
            "by data": braced(f"if ({often})", body),
            "by index": braced(f"if ({index} > 0 && {index} % 5 != 4)", body),
            "continue": [f"if (!({often})) continue;", *body],
            "break": [f"if ({seldom}) break;", *body],
            "return": [*body, f"if ({seldom}) return;"],
        }.get(self.shape.body_guard, body)

    def loop(self, body: list[str], plain: bool = False) -> list[str]:
        before, head, last, _ = self.counter
        count = {"constant": "TRIPS", "triangle": "min(n, r + 1)", "from memory": "max(n - ids[r], 0)"}
        bound = count.get(self.shape.trips, "n")
        # The loop may write `ids`, and so change its own bound.
        if self.shape.hazard == "rewrites indices" and self.shape.trips == "from memory":
            bound = "n"
        body = body if plain or (self.shape.body_guard == "continue" and last) else self.guard_walk(body)
        start = [f"auto *p = a + {self.index('0')};"] * self.bumps
        bump = [f"p += {1 if self.along_rows else self.pitch};"] * self.bumps
        lines = [*start, before, self.shape.pragma, *braced(head.replace("N", bound), [*body, *bump, last])]
        lines = [each for each in lines if each.strip()]
        return braced("", lines) if (before or start) and self.shape.operation == "passes" else lines

    def guard_walk(self, body: list[str]) -> list[str]:
        source = f"b[{self.trip}]" if self.shape.operation == "all pairs" else self.at("a")
        return self.guarded(body, source, self.trip)

    # The operations. Each is the work of thread or team `r`.

    def scan(self) -> list[str]:
        own, output = self.at("a"), self.at("out")
        echo = self.at("out", trip=f"({self.trip} < 3 ? 0 : {self.trip} - 3)")
        return self.loop([*self.step(own, self.at("b")), *self.extras(own, echo), f"{output} = T(acc);"])

    def sweep(self) -> list[str]:
        new, old, own = self.at("out", " + 1"), self.at("out"), self.at("a")
        return self.loop([f"{new} = T(W({new}) - W({old}) * {self.read(own)});", *self.extras(own, old)])

    def stencil(self) -> list[str]:
        total = " + ".join(self.read(self.at("a", ahead)) for ahead in ("", " + 1", " + 2"))
        return self.loop([f"{self.at('out')} = T({total} + acc);", *self.extras(self.at("a"), "")])

    def gathered_sum(self) -> list[str]:
        body = [*self.step(self.at("a"), f"b[{self.at('ids')} * 3]"), *self.extras(self.at("a"), "")]
        ends = ([], [f"{self.at('out')} = T(acc);"], [f"atomicAdd(ids + {self.index('n')}, 1);"])
        return self.loop(body + ends[self.shape.variant % 3 * (not self.shape.hazard)])

    def segments(self) -> list[str]:
        sink = ["out[r] = T(W(out[r]) + acc);"] * (self.shape.variant % 2)
        body = self.guarded([*self.step("a[e]", "b[e % 7]"), *self.extras("a[e]", ""), *sink], "a[e]", "e")
        return braced("for (int e = ids[r] * n / 4; e < ids[r + 1] * n / 4; ++e)", body)

    def accumulate(self) -> list[str]:
        own, variant = self.at("a"), self.shape.variant
        product = f"{self.read(own)} * {self.read(f'b[{self.trip}]')}"
        if self.work == self.shape.element and self.twist.form != "type":
            first, update = (
                ("", "out[r] = 0;", "out[r] *= b[r];")[variant % 3],
                f"out[r] {'+-'[variant % 8 == 7]}= {product};",
            )
        else:
            first, update = ("", "out[r] = T(W(0));", "")[variant % 3], f"out[r] = T(W(out[r]) + {product});"
        second = [f"last[r] = T(W(last[r]) + {self.read(own)});"] * (variant % 5 == 0)
        after = ["out[r] = T(W(out[r]) * W(3));"] * (variant % 4 == 0)
        return [
            first,
            *self.loop([update, *second, *self.extras(own, "out[r + (n < 0)]")]),
            *after,
            "acc += W(last[r]);",
        ]

    def scale(self) -> list[str]:
        own = self.at("a")
        forms = ("{} * {}", "{} - {} * " + self.read("b[0]"), "({} - acc) * {}")
        value = forms[self.shape.variant % 3].format(self.read(own), self.read("b[r]"))
        return self.loop([f"{self.at('out')} = T({value});", *self.extras(own, self.at("out", trip="0"))])

    def all_pairs(self) -> list[str]:
        width = 1 + self.shape.variant % 4
        fields = [f"b[{self.trip} * {width} + {each}]" for each in range(width)]
        if width == 3 and self.shape.variant % 8 > 3:
            fields = [f"reinterpret_cast<const Triple<T> *>(b)[{self.trip}].{each}" for each in "xyz"]
        distance = " + ".join(f"(mine - {self.read(each)}) * (mine - {self.read(each)})" for each in fields)
        choice = ("if (d < acc) acc = d;", "acc += d;", f"if (d < W(1)) {self.at('out')} = T(d);")
        body = [f"const W d = {distance};", choice[self.shape.variant % 3], *self.extras(fields[0], "")]
        return [f"const W mine = {self.read('a[r]')};", "acc = W(90);", *self.loop(body)]

    def passes(self) -> list[str]:
        own = self.read(self.at("a"))
        return [
            "W top = 0;",
            *self.loop([f"if ({own} > top) top = {own};"], plain=True),
            *self.loop([f"acc += ({own} - top) * ({own} - top);", *self.extras(self.at("a"), "")], plain=True),
            *self.loop([f"{self.at('out')} = T(({own} - top) * acc);"]),
        ]

    def row_again(self) -> list[str]:
        by_warp = self.shape.variant % 2
        start = "threadIdx.x % 32; i < n; i += 32" if by_warp else "threadIdx.x; i < n; i += blockDim.x"
        head, own = f"for (int i = {start})", self.at("a", trip="i")
        shuffles = ["for (int d = 16; d; d /= 2) acc += __shfl_xor_sync(0xffffffff, acc, d);"]
        shared = ["sums[threadIdx.x] = acc;", "__syncthreads();", "acc = sums[0] + sums[blockDim.x - 1];"]
        result = [f"{self.at('out', trip='i')} = T(({self.read(own)} - mean) * acc + {self.read('b[i]')});"]
        return [
            *["__shared__ W sums[128];"] * (not by_warp),
            *braced(head, [f"acc += {self.read(own)};", *self.extras(own, "")]),
            *(shuffles if by_warp else shared),
            "const W mean = acc / W(8);",
            *braced(head, [f"acc += ({self.read(own)} - mean) * ({self.read(own)} - mean);"]),
            *shuffles * by_warp,
            *braced(head, self.guarded(result, own, "i")),
        ]

    def grid_stride(self) -> list[str]:
        variant = self.shape.variant
        kind = ("int", "int", "size_t", "unsigned", "long long")[variant % 5]
        forms = [
            [f"out[i] = T({self.read('a[i]')} * W(3) + {self.read('b[i]')});"],
            [f"out[i] = T(W(out[i]) - {self.read('a[i]')} * {self.read('b[0]')});"],
            [f"out[i] = T({self.read('a[i]')} + {self.read('b[i % 7]')});"],
            self.step("a[i]", "b[i]"),
        ]
        body = self.guarded([*forms[variant % 4], *self.extras("a[i]", "out[r]")], "a[i]", "i")
        if self.shape.hazard:
            body.append("out[i] = T(acc);")
        return braced(f"for ({kind} i = r; i < rows * n; i += gridDim.x * blockDim.x)", body)

    def fields(self) -> list[str]:
        variant, count = self.shape.variant, self.shape.fields
        stride = "FIELDS" if variant % 4 else "(FIELDS + 4)"
        if variant % 3 == 0:
            body = [*self.step(f"a[r * {stride} + k]", "b[k]"), f"out[r * {stride} + k] = T(acc);"]
            unroll = ["#pragma unroll"] * (variant % 2)
            extras = self.extras("", f"out[r * {stride}]")
            return [*unroll, *braced("for (int k = 0; k < FIELDS; ++k)", body + extras)]
        places = [f"{{}}[r * {stride} + {each}]" for each in range(count)]
        if variant % 3 == 1 and count in (3, 4):
            places = [f"reinterpret_cast<{{1}}Triple<T> *>({{0}})[r].{each}" for each in "xyz"]
        loads = [f"const W v{at} = {self.read(each.format('a', 'const '))};" for at, each in enumerate(places)]
        stores = [f"{each.format('out', '')} = T(v{at} * v0 + acc);" for at, each in enumerate(places)]
        if variant % 7 == 0:
            stores[-1] = ""
        elif variant % 7 == 1:
            stores[1] = f"if (v1 > W(1)) {stores[1]}"
        stores[1:1] = self.extras("", places[0].format("out", ""))
        if variant % 5 < 2:
            return [stores.pop(0) if turn else load for load in loads for turn in (0, 1)][:-1] + stores
        return loads + stores

    def transpose(self) -> list[str]:
        into, source = f"c * {self.pitch} + r", f"r * {self.pitch} + c"
        into, source = (into, source) if self.along_rows else (source, into)
        value = f"T(W(2) * W(a[{source}]))" if self.shape.variant % 2 else f"a[{source}]"
        column = "const int c = blockIdx.y * blockDim.y + threadIdx.y;"
        return [column, *self.extras("", ""), f"if (c < n) out[{into}] = {value};"]

    # The kernel.

    def body(self) -> list[str]:
        shape, twist = self.shape, self.twist
        operation = shape.operation
        work = [*self.pointers(), "W acc = W(1);", *twist.aside("top", "r")]
        work += getattr(self, operation.replace(" ", "_").replace("-", "_"))()
        work += twist.aside("end", "r")
        start = ["a += SKIP;", "out += SKIP;"] * (twist.form == "offset")
        if operation == "row again":
            team = f"({THREAD}) / 32" if shape.variant % 2 else "blockIdx.x"
            return [*start, f"const int r = {team};", "if (r >= rows) return;", *work]
        if operation != "transpose":
            work.append("last[r] = T(acc);")
        guard = "none" if operation == "grid-stride" else shape.row_guard
        if guard == "loop" and shape.hazard != "steps its source":
            return [*start, *braced(f"for (int r = {THREAD}; r < rows; r += gridDim.x * blockDim.x)", work)]
        # A mask that the kernel itself may rewrite would be a race.
        masked = (
            " || r % 7 == 5" if shape.hazard == "rewrites indices" or operation == "gathered sum" else " || ids[r] == 5"
        )
        lines = {
            "if": braced("if (r < rows)", work),
            "none": work,
            "masked": [f"if (r >= rows{masked}) return;", *work],
        }
        return [*start, f"const int r = {THREAD};", *lines.get(guard, ["if (r >= rows) return;", *work])]

    def code(self) -> list[str]:
        shape, settings = self.shape, self.settings
        own = "__restrict__ " * shape.restrict
        source = "" if shape.hazard == "writes ahead" else "const "
        parameters = (
            f"{source}T *{own}a, const T *{own}b, int *{own}ids, T *{own}out, T *{own}last, int rows, int n, int ld"
        )
        lines = [f"using W = {self.work};", "template <class E> struct Triple { E x, y, z; };"]
        if shape.address == "accessor":
            lines.append("__device__ inline int flat(int row, int column, int pitch) { return row * pitch + column; }")
        if shape.structure == "step function":
            lines.append(f"__device__ inline void advance(W &acc, W u, W v) {{ {shape.arithmetic} }}")
        body = [each for each in self.body() if each.strip()]
        if shape.structure == "function":
            lines += [f"{settings.template}__device__ void work({parameters}) {{", *indent(body), "}"]
            body = [f"work{settings.arguments}({ARGUMENTS});"]
        lines += [f"{settings.template}__global__ void {self.name}({parameters}) {{", *indent(body), "}"]
        if settings.template:
            lines.append(settings.outside(f"template __global__ void {self.name}{settings.arguments}({parameters});"))
        return lines

    # Its launches.

    def launch(self, rows: int, block: int, n: int, odd: bool = False, **buffers: str) -> str:
        """`odd` makes the rows start at odd addresses. A buffer is given as its builder, with {} for its length."""
        shape, operation = self.shape, self.shape.operation
        longest = max(n, 72) if shape.trips == "constant" else n
        ld = self.leading(rows, n) + odd
        reach = max(rows if self.along_rows else longest + 4, 8) * (PITCH + 4 if self.pitch != "ld" else ld)
        length = max(reach, 4 * longest, rows * max(n, 24)) + 2 * ld + rows * n * (shape.hazard == "steps its source")
        grid, threads = str(-(-rows // block)), str(block)
        if operation == "row again":
            rows, threads = min(rows, 3), "64" if shape.variant % 2 else threads
            grid, n = "2" if shape.variant % 2 else str(rows), n * (1 if self.pitch != "ld" else 9)
            ld = n + 4 + odd + -n % 4
            length = 4 * max(ld, PITCH + 4) + 2 * n
        elif operation == "transpose":
            ld = max(rows, n) + odd
            length = (max(rows, n) + 1) * max(ld, PITCH + 4)
            grid, threads = f"dim3({grid}, {max(-(-n // 8), 1)})", f"dim3({block}, 8)"
        elif shape.row_guard == "loop" or operation == "grid-stride":
            grid = "1" if rows < 70 else "2"
        given = {"a": "data({})", "b": "data({})", "ids": "indices({}, 8)", "out": "data({})"} | buffers
        arguments = [each.format(length, step=1 if self.along_rows else self.stride(ld)) for each in given.values()]
        return f"{self.name}<<<{grid}, {threads}>>>({', '.join(arguments)}, data(160), {rows}, {n}, {ld})"

    def leading(self, rows: int, n: int) -> int:
        longest = max(n, 72) if self.shape.trips == "constant" else n
        return -(-(longest + 8 if self.along_rows else rows + 4) // 16) * 16

    def stride(self, ld: int) -> int:
        return ld if self.pitch == "ld" else 0

    def launch_lines(self, changed: bool = False) -> list[str]:
        shape = self.shape
        skewed = ("a", "b", "out")[shape.number % 3]
        lines = [
            self.launch(72, 64, 36),
            self.launch(32, 32, 132),
            self.launch(45, 48, 35, odd=True),
            self.launch(33, 32, 33, False, **{skewed: "data({}, 1)"}),
            self.launch(32, 32, 1),
            self.launch(32, 32, 0),
        ]
        if shape.restrict or shape.address == "ldg" or shape.operation == "transpose":
            return lines
        # Each thread's output lies on its own input, in place and then a trip ahead.
        own_input = shape.operation in ("scan", "sweep", "stencil", "scale", "passes", "gathered sum")
        if shape.hazard != "steps its source" and (
            own_input or shape.operation in ("fields", "grid-stride", "row again")
        ):
            lines.append(self.launch(32, 32, 36, out="alias(0)"))
            lines += [self.launch(32, 32, 36, out="alias(0, {step})")] * own_input
        if shape.operation != "row again" or shape.variant % 2 == 0:
            lines += [self.launch(1, 1, 40, out=each) for each in ("alias(0, 1)", "alias(0, {step})", "alias(1, 3)")]
            lines.append(self.launch(1, 1, 40, a="alias(3, 2)"))
        return list(dict.fromkeys(lines))
