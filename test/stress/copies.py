"""Kernels that fill one tile in the ways of real projects: through variables and macros, by tables and carried indices.

Each hazard is the nearest thing to its form that an asynchronous copy would get wrong.
"""

from dataclasses import dataclass

from fills import braced, indent
from settings import Settings
from shapes import Dice
from twists import CONSTANTS, Twist

THREADS = 32
# How a value gets to its slot, and which slots a thread takes. Each has the hazards that can be written on it.
VALUES = {
    "direct": (),
    "zeroed": ("source changes", "value is used", "fill changes"),
    "either arm": ("source changes", "value is used", "fill changes"),
    "macro": (),
    "tail by members": ("source changes", "lane is no zero"),
    "tail by pointer": ("source changes", "lane is no zero", "loaded after clearing"),
}
WALKS = {
    "strided": (),
    "braced passes": (),
    "run-time stride": ("stride of zero",),
    "carried by division": ("rows overlap",),
    "carried by a loop": ("rows overlap",),
    "table": ("entry twice",),
}
COPY_HAZARDS = (*dict.fromkeys(each for own in (*VALUES.values(), *WALKS.values()) for each in own), "reads the rest")


@dataclass(frozen=True)
class CopyShape:
    number: int
    value: str
    walk: str
    hazard: str
    one_shot: bool
    in_helper: bool
    # It leaves the slots past the end alone, and the compute stops there.
    partial: bool
    fill: str
    passes: int
    columns: int


def draw_copies(seed: int, number: int) -> "CopyKernel":
    dice = Dice(f"copies/{seed}/{number}")
    value, walk, one_shot = dice.choice(list(VALUES)), dice.choice(list(WALKS)), dice.chance(45)
    partial = value == "direct" and not one_shot and dice.chance(70)
    hazards = [*VALUES[value], *WALKS[walk], *["reads the rest"] * partial]
    hazard = dice.choice(hazards) if hazards and dice.chance(35) else ""
    fill = "pad" if hazard == "fill changes" else dice.pick({"0": 5, "0.0f": 2, "-0.0f": 1, "pad": 2})
    passes, columns = dice.choice((2, 3, 4)), dice.choice((4, 16, 32))
    shape = CopyShape(number, value, walk, hazard, one_shot, dice.chance(30), partial, fill, passes, columns)
    changes = not hazard and dice.chance(30)
    return CopyKernel(shape, Twist(CONSTANTS, "row length", False, number, f"{seed}/{number}") if changes else Twist())


class CopyKernel:
    def __init__(self, shape: CopyShape, twist: Twist) -> None:
        self.shape, self.twist, self.name = shape, twist, f"kernel{shape.number}"
        self.lanes = 4 if shape.value.startswith("tail") else 1
        self.element = "float4" if self.lanes > 1 else "float"
        self.slots = shape.passes * THREADS
        changed = [twist.setting("COLUMNS", shape.columns, 8)] if twist.kind else []
        self.settings = Settings(shape.number, [each for each in changed if each.style != "template argument"])
        self.columns = "COLUMNS" if self.settings.all else str(shape.columns)

    def copy(self, slot: str, at: str) -> list[str]:
        """Fills a slot with the element `at` of the current tile."""
        shape, hazard = self.shape, self.shape.hazard
        load, start = f"in[first + {at}]", f"(first + {at}) * {self.lanes}"
        inside = f"{start} < n" if self.lanes > 1 else f"first + {at} < n"
        if shape.value == "direct":
            return [f"if ({inside}) {slot} = {load};" if shape.partial else f"{slot} = {inside} ? {load} : 0;"]
        if shape.value == "macro":
            return [f"LOAD_{shape.number}({slot}, {inside}, {load});"]
        loads = f"if ({inside}) v = {load};"
        lane = "-0.0f" if hazard == "lane is no zero" else "0"
        clears = braced("for (int e = 0; e < 4; ++e)", [f"if ({start} + e >= n) parts[e] = {lane};"])
        tail = braced(f"if ({start} + 4 > n)", ["float *parts = reinterpret_cast<float *>(&v);", *clears])
        lines = {
            "zeroed": [f"float v{{{shape.fill}}};", loads],
            "either arm": ["float spare, v;" if shape.passes == 3 else "float v;", loads, f"else v = {shape.fill};"],
            "tail by members": ["float4 v = make_float4(0, 0, 0, 0);", loads]
            + [f"if ({start} + {e} >= n) v.{'xyzw'[e]} = {lane};" for e in (1, 2, 3)],
            "tail by pointer": [
                "float4 v{};",
                *([*tail, loads] if hazard == "loaded after clearing" else [loads, *tail]),
            ],
        }[shape.value]
        between = {
            "source changes": [f"if ({inside}) {load} = {self.element}{{}};"],
            "value is used": ["if (v > 1) v = 0;"],
            "fill changes": ["pad += 1;"],
        }
        return [*lines, *between.get(hazard, []), f"{slot} = v;"]

    def fill(self) -> list[str]:
        shape, slots, columns = self.shape, self.slots, self.columns
        if shape.walk == "strided":
            return braced(f"for (int i = t; i < {slots}; i += {THREADS})", self.copy("tile[i]", "i"))
        if shape.walk == "braced passes":
            body = [f"const int i{{pass * {THREADS} + t}};", *self.copy("tile[i]", "i")]
            return braced(f"for (int pass{{0}}; pass < {shape.passes}; ++pass)", body)
        if shape.walk == "table":
            order = Dice(f"order/{shape.number}").sample(range(shape.passes), shape.passes)
            order[-1] = order[0 if shape.hazard == "entry twice" else -1]
            body = self.copy("tile[home[pass] + t]", f"pass * {THREADS} + t")
            table = f"const int home[] = {{{', '.join(str(each * THREADS) for each in order)}}};"
            return [table, *braced(f"for (int pass = 0; pass < {shape.passes}; ++pass)", body)]
        if shape.hazard == "stride of zero":
            head = f"for (int i = t, from = t; from < {slots}; i += team - {THREADS}, from += {THREADS})"
            return braced(head, self.copy("tile[i]", "from"))
        if shape.walk == "run-time stride":
            return ["int i = t;", *braced(f"while (i < {slots})", [*self.copy("tile[i]", "i"), "i += team;"])]
        at = f"row * {columns} + column"
        steps = [f"row += column / {columns};", f"column %= {columns};"]
        if shape.walk == "carried by a loop":
            steps = braced(f"while (column >= {columns})", [f"column -= {columns};", "++row;"])
        slot = f"tile[row % {THREADS // shape.columns} * {columns} + column]" if shape.hazard == "rows overlap" else ""
        body = [*self.copy(slot or f"tile[{at}]", at), f"column += {THREADS};", *steps]
        return [
            f"int row = t / {columns}, column = t % {columns};",
            *braced(f"while (row < {slots} / {columns})", body),
        ]

    def code(self) -> list[str]:
        shape, element, slots = self.shape, self.element, self.slots
        parameters = f"{element} *__restrict__ in, int n, int team, float pad"
        before, fill = [], self.fill()
        if shape.value == "macro":
            before = [f"#define LOAD_{shape.number}(to, inside, from) to = (inside) ? (from) : {shape.fill}"]
        if shape.in_helper:
            before += braced(f"__device__ void stage({element} *tile, {parameters}, int first, int t)", fill)
            fill = ["stage(tile, in, n, team, pad, first, t);"]
        written = THREADS if shape.hazard in ("stride of zero", "rows overlap") else slots
        bound = f"min({written}, n - first)" if shape.partial and shape.hazard != "reads the rest" else written
        # The sign of a zero counts too.
        parts = [f"tile[k].{each}" for each in "xyzw"] if self.lanes > 1 else ["tile[k]"]
        reads = [f"acc = acc * 31 + __float_as_uint({each});" for each in parts]
        skips = [f"if (k / {THREADS} == {self.unwritten()}) continue;"] * (shape.hazard == "entry twice")
        body = [*fill, "__syncthreads();", *braced(f"for (int k = 0; k < {bound}; ++k)", [*skips, *reads])]
        if shape.one_shot:
            body = [f"const int first = blockIdx.x * {slots};", *body]
        else:
            head = f"for (int first = 0; first * {self.lanes} < n; first += {slots})"
            body = braced(head, [*body, "__syncthreads();"])
        body = [f"__shared__ {element} tile[{slots}];", "const int t = threadIdx.x;", "unsigned acc = 0;", *body]
        head = f"__global__ void {self.name}({parameters}, unsigned *__restrict__ out) {{"
        return [*before, head, *indent([*body, f"out[blockIdx.x * {THREADS} + t] = acc;"]), "}"]

    def unwritten(self) -> int:
        """The part of the tile that a table with one entry twice leaves out."""
        return Dice(f"order/{self.shape.number}").sample(range(self.shape.passes), self.shape.passes)[-1]

    def launch_lines(self, changed: bool = False) -> list[str]:
        lines = []
        for tiles, short in ((1, 0), (2, 5), (4, 38)):
            n, blocks = tiles * self.slots * self.lanes - short, tiles if self.shape.one_shot else 1
            arguments = f"data({-(-n // self.lanes)}), {n}, {THREADS}, 3.0f, zeros({blocks * THREADS})"
            lines.append(f"{self.name}<<<{blocks}, {THREADS}>>>({arguments})")
        return lines
