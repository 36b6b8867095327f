"""Draws and writes kernels in which a block loads, gathers, stores or scatters rows."""

import re
from dataclasses import dataclass

from fills import braced, indent, under
from shapes import ELEMENTS, FLOAT, Dice, Element

LOADS = ("load", "gather")
OPERATIONS = {"load": 32, "gather": 20, "store": 24, "scatter": 14, "quantise": 10}
# The operations on which each hazard is written.
ROW_HAZARDS = {
    "repeated indices": ("scatter",),
    "rows read back": ("store", "scatter"),
    "tile reused at once": ("store", "scatter", "quantise"),
    "own slot": tuple(OPERATIONS),
    "source just written": ("load",),
}
# What a quantising store writes, and how it gets there.
NARROWINGS = {
    "signed char": "(signed char)max(-127, min(127, __float2int_rn({} * 9.0f)))",
    "__half": "__float2half({} * 0.5f)",
}
TABLE_ROWS = 7


@dataclass(frozen=True)
class RowShape:
    number: int
    operation: str
    hazard: str
    one_shot: bool
    spread: str
    block: tuple[int, int]
    blocks: int
    constant_stride: bool
    element: Element
    narrow: str
    rows: int
    columns: int
    padding: int
    flat_tile: bool
    row_guard: str
    column_guard: str
    pitched: bool
    row_pointer: bool
    restrict: bool


def draw_rows(seed: int, number: int) -> RowShape:
    dice = Dice(f"rows/{seed}/{number}")
    hazard = dice.choice(list(ROW_HAZARDS)) if dice.chance(25) else ""
    operation = dice.choice(ROW_HAZARDS[hazard]) if hazard else dice.pick(OPERATIONS)
    spread = dice.pick({"x": 26, "x and y": 14, "block": 8, "warp": 16, "flat": 22, "one each": 8, "one each, flat": 6})
    # Rows that meet are free of races only if one thread has each column.
    if hazard == "repeated indices":
        spread = dice.choice(["x", "block"])
    element = FLOAT if operation == "quantise" else dice.pick(ELEMENTS)
    single = spread.startswith("one each")
    rows, columns = dice.choice([2, 4] if single else [1, 3, 4, 8]), dice.choice([16, 32] if single else [32, 48, 128])
    block = {
        "x and y": (16, 2),
        "block": (8, 4),
        "one each": (columns, rows),
        "one each, flat": (columns * rows, 1),
    }.get(spread, (dice.choice([32, 64]), 1))
    guards = {"none": 50, "if": 20} | ({} if single else {"bound": 25}) | ({"fill": 15} if operation in LOADS else {})
    column_guard = dice.pick(guards | {"none": 120} | ({"bound": 0} if spread == "flat" else {}))
    return RowShape(
        number=number,
        operation=operation,
        hazard=hazard,
        one_shot=dice.chance(55),
        spread=spread,
        block=block,
        blocks=1 if hazard == "repeated indices" else dice.choice([1, 2]),
        constant_stride=spread in ("x", "flat") and dice.chance(35),
        element=element,
        narrow=dice.choice(list(NARROWINGS)),
        rows=rows,
        columns=columns,
        padding=dice.pick({0: 85, 16: 15}),
        flat_tile=dice.chance(30),
        row_guard=dice.pick(guards),
        column_guard=column_guard,
        pitched=dice.chance(65),
        row_pointer=dice.chance(30),
        restrict=dice.chance(70),
    )


class RowKernel:
    def __init__(self, shape: RowShape) -> None:
        self.shape = shape
        self.name = f"kernel{shape.number}"
        self.loads = shape.operation in LOADS
        self.indexed = shape.operation in ("gather", "scatter")
        self.matrix = "in" if self.loads else "out"
        self.pitch = "pitch" if shape.pitched else "COLS"
        slots = f"(COLS + {shape.padding})" if shape.padding else "COLS"
        self.slot = f"tile[r * {slots} + c]" if shape.flat_tile else "tile[r][c]"
        self.declarator = f"tile[ROWS * {slots}]" if shape.flat_tile else f"tile[ROWS][{slots.strip('()')}]"
        self.row = f"{'ids[first + r]' if self.indexed else '(first + r)'} * {self.pitch}"
        self.place = f"{self.matrix}[{self.row} + c]"

    def conditions(self, *styles: str) -> str:
        guards = ((self.shape.row_guard, "first + r < n"), (self.shape.column_guard, "c < width"))
        return " && ".join(condition for style, condition in guards if style in styles)

    def each(self, body: list[str], x: str = "threadIdx.x", guards: tuple[str, ...] = ("if",)) -> list[str]:
        """Runs the body for each element (r, c) that falls to the thread whose index is `x`."""
        shape = self.shape
        rows = "live" if shape.row_guard == "bound" else "ROWS"
        columns = "width" if shape.column_guard == "bound" else "COLS"
        stride = str(shape.block[0]) if shape.constant_stride else "blockDim.x"
        setup = []
        # The pointer is made outside the guards, so it cannot be one that reads an index which may not exist.
        guarded_index = self.indexed and shape.row_guard in ("if", "fill")
        if shape.row_pointer and not guarded_index and any(self.place in line for line in body):
            setup = [f"auto *row = {self.matrix} + {self.row};"]
            body = [line.replace(self.place, "row[c]") for line in body]
        if condition := self.conditions(*guards):
            body = under(f"if ({condition})", body)
        if shape.spread == "flat":
            head = f"for (int i = {x}; i < {rows} * COLS; i += {stride})"
            return braced(head, ["const int r = i / COLS, c = i % COLS;", *setup, *body])
        if shape.spread.startswith("one each"):
            where = f"r = threadIdx.y, c = {x}" if shape.spread == "one each" else f"r = {x} / COLS, c = {x} % COLS"
            return ["{", *indent([f"const int {where};", *setup, *body]), "}"]
        first_row, row_step, first_column, column_step = {
            "x": ("0", "++r", x, stride),
            "x and y": ("threadIdx.y", "r += blockDim.y", x, "blockDim.x"),
            "block": ("0", "++r", f"threadIdx.y * blockDim.x + {x}", "blockDim.x * blockDim.y"),
            "warp": (f"{x} / 32", "r += blockDim.x / 32", f"{x} % 32", "32"),
        }[shape.spread]
        inner = under(f"for (int c = {first_column}; c < {columns}; c += {column_step})", body)
        return braced(f"for (int r = {first_row}; r < {rows}; {row_step})", [*setup, *inner])

    def add(self, value: str) -> list[str]:
        return [f"acc = acc * 0.5f + {self.shape.element.as_float.format(value)};"]

    def load(self) -> list[str]:
        shape, lines = self.shape, []
        if shape.hazard == "source just written":
            write = [f"{self.place} = fresh[r * COLS + c];"]
            lines += [*self.each(write, "mirror", ("if", "fill")), "__syncthreads();"]
        filled = self.conditions("fill")
        value = f"{filled} ? {self.place} : {shape.element.zero}" if filled else self.place
        lines += self.each([f"{self.slot} = {value};"])
        if shape.hazard == "own slot":
            lines += self.each(self.add(self.slot))
        return [*lines, "__syncthreads();", *self.each(self.add(self.slot), "mirror")]

    def store(self) -> list[str]:
        shape = self.shape
        produce = [f"{self.slot} = in[(first + r) * COLS + (c ^ 1)];"]
        if shape.hazard == "own slot":
            lines = self.each(produce)
        else:
            lines = [*self.each(produce, "mirror"), "__syncthreads();"]
        value = NARROWINGS[shape.narrow].format(self.slot) if shape.operation == "quantise" else self.slot
        lines += self.each([f"{self.place} = {value};"])
        if shape.hazard == "rows read back":
            lines += ["__syncthreads();"] * (shape.number % 2)
            lines += self.each(self.add(self.place), "mirror" if shape.number % 2 else "threadIdx.x")
        if shape.hazard == "tile reused at once":
            lines += [*self.each([f"{self.slot} = in[c];"]), "__syncthreads();"]
            lines += self.each(self.add(self.slot), "mirror")
        return lines

    def body(self) -> list[str]:
        shape = self.shape
        work = self.load() if self.loads else self.store()
        if shape.row_guard == "bound":
            work.insert(0, "const int live = min(ROWS, n - first);")
        if shape.one_shot:
            work.insert(0, "const int first = blockIdx.x * ROWS;")
        else:
            head = "for (int first = blockIdx.x * ROWS; first < n; first += gridDim.x * ROWS)"
            work = braced(head, [*work, "__syncthreads();"])
        lines = [f"constexpr int ROWS = {shape.rows}, COLS = {shape.columns};"]
        lines.append(f"__shared__ {shape.element.name} {self.declarator};")
        if any("mirror" in line for line in work):
            lines.append("const int mirror = blockDim.x - 1 - threadIdx.x;")
        if not any("acc" in line for line in work):
            return lines + work
        result = "sums[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = acc;"
        return [*lines, "float acc = 0.0f;", *work, result]

    def parameters(self, n: int = 1, width: int = 1, pitch: int = 1, offset: int = 0) -> list[tuple[str, str, str]]:
        """The type and name of each parameter that the body uses, and its argument in a launch over `n` rows."""
        shape = self.shape
        element, restrict = shape.element.name, "__restrict__ " if shape.restrict else ""
        height = TABLE_ROWS if shape.operation == "gather" else max(n, 1)
        size = (height - 1) * (pitch if shape.pitched else shape.columns) + width
        matrix = f"data({size}, {offset})" if offset else f"data({size})"
        bound = 2 if shape.hazard == "repeated indices" else TABLE_ROWS
        distinct = shape.operation == "scatter" and shape.hazard != "repeated indices"
        ids = f"permutation({max(n, 1)})" if distinct else f"indices({max(n, 1)}, {min(bound, height)})"
        const = "" if shape.hazard == "source just written" else "const "
        everything = [
            (f"{const}{element} *{restrict}", "in", matrix if self.loads else f"data({max(n, 1) * shape.columns})"),
            (f"const {element} *{restrict}", "fresh", f"data({shape.rows * shape.columns})"),
            (f"const int *{restrict}", "ids", ids),
            (f"{shape.narrow if shape.operation == 'quantise' else element} *{restrict}", "out", matrix),
            (f"float *{restrict}", "sums", f"zeros({shape.blocks * shape.block[0] * shape.block[1]})"),
            ("int ", "n", str(n)),
            ("int ", "width", str(width)),
            ("int ", "pitch", str(pitch)),
        ]
        used = set(re.findall(r"\w+", "\n".join(self.body())))
        return [each for each in everything if each[1] in used]

    def launch_lines(self) -> list[str]:
        """Whole and aligned; ragged but aligned; an odd pitch; an offset pointer; and too small a block."""
        shape = self.shape
        x, y = shape.block
        cases = [(5, False, 16, 0, x), (2, True, 32, 0, x), (3, True, 1, 0, x), (1, False, 0, 1, x)]
        cases += [(4, False, 0, 0, x // 2 - 4)] * shape.constant_stride + [(0, False, 0, 0, x)] * (not shape.one_shot)
        lines = []
        for trips, ragged, gap, offset, threads in cases:
            n = shape.rows * shape.blocks * (1 if shape.one_shot else trips)
            n -= shape.rows // 2 if ragged and shape.row_guard != "none" else 0
            width = shape.columns
            if ragged and shape.column_guard != "none":
                width = width - 3 if gap % 2 else width // 2
            arguments = ", ".join(each for _, _, each in self.parameters(n, width, shape.columns + gap, offset))
            block = threads if y == 1 else f"dim3({threads}, {y})"
            lines.append(f"{self.name}<<<{shape.blocks}, {block}>>>({arguments})")
        return list(dict.fromkeys(lines))

    def text(self) -> str:
        shape = self.shape
        parameters = ", ".join(kind + name for kind, name, _ in self.parameters())
        lines = [f"// {shape.operation}, spread by {shape.spread}; hazard: {shape.hazard or 'none'}"]
        lines += [f"// memlift-launch: {line}" for line in self.launch_lines()]
        return "\n".join([*lines, *braced(f"__global__ void {self.name}({parameters})", self.body()), ""])
