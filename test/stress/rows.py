"""Draws and writes kernels in which a block loads, gathers, stores or scatters rows."""

import re
from dataclasses import dataclass, replace

from fills import below, braced, counter_type, indent, under
from settings import Setting, Settings
from shapes import ELEMENTS, FLOAT, INT, Dice, Element
from tile_twists import DERIVED
from twists import BASES, CONSTANTS, LAUNCHES, WRAPPING, Form, Twist, switched_forms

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


def draw_rows(seed: str, number: int) -> RowShape:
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


def loops(shape: RowShape) -> bool:
    return not shape.spread.startswith("one each")


def is_guarded(shape: RowShape, *styles: str) -> bool:
    return shape.row_guard in styles or shape.column_guard in styles


ROW_FORMS = [
    Form(CONSTANTS, "pitch", lambda shape: shape.pitched),
    Form(CONSTANTS, "columns", loops),
    Form(CONSTANTS, "padding"),
    Form(CONSTANTS, "fill", lambda shape: is_guarded(shape, "fill") and shape.element in (FLOAT, INT)),
    Form(CONSTANTS, "type", lambda shape: shape.element == FLOAT),
    *switched_forms(
        lambda shape: shape.hazard == "own slot" and shape.operation in LOADS and shape.element in (FLOAT, INT),
        lambda shape: shape.hazard in ("rows read back", "tile reused at once", "source just written"),
    ),
    Form(WRAPPING, "counter type", loops),
    Form(WRAPPING, "guard by wrap", lambda shape: is_guarded(shape, "if", "fill")),
    # The bases of a row's elements are not one run of bytes.
    *(Form(BASES, name, lambda shape: shape.operation in LOADS, harmful=True) for name in DERIVED),
    Form(LAUNCHES, "other blocks", lambda shape: loops(shape) and not shape.constant_stride),
]


def changed_settings(shape: RowShape, twist: Twist) -> list[Setting]:
    if twist.kind != CONSTANTS:
        return twist.switch_settings()
    more = twist.choose("more", (2, 4, 16))
    name, first, later = {
        "pitch": ("PITCH", shape.columns + 16, shape.columns + 16 + more),
        "columns": ("COLS", shape.columns, shape.columns + more),
        "padding": ("PAD", shape.padding, shape.padding + more),
        "fill": ("BORDER", 0, -1),
        "type": ("T", "float", twist.choose("type", ("double", "short", "char", "int"))),
    }[twist.form]
    return [twist.setting(name, first, later)]


class RowKernel:
    def __init__(self, shape: RowShape, twist: Twist) -> None:
        if twist.kind == BASES:
            shape = replace(shape, element=DERIVED[twist.form])
        if twist.form == "type":
            shape = replace(shape, element=replace(shape.element, name="T", zero="T(0)"))
        self.shape, self.twist = shape, twist
        self.settings = Settings(shape.number, changed_settings(shape, twist))
        self.name = f"kernel{shape.number}"
        self.loads = shape.operation in LOADS
        self.indexed = shape.operation in ("gather", "scatter")
        self.matrix = "in" if self.loads else "out"
        self.pitch = "PITCH" if twist.form == "pitch" else "pitch" if shape.pitched else "COLS"
        padding = "PAD" if twist.form == "padding" else shape.padding
        slots = f"(COLS + {padding})" if padding else "COLS"
        self.slot = f"tile[r * {slots} + c]" if shape.flat_tile else "tile[r][c]"
        self.declarator = f"tile[ROWS * {slots}]" if shape.flat_tile else f"tile[ROWS][{slots.strip('()')}]"
        self.row = f"{'ids[first + r]' if self.indexed else '(first + r)'} * {self.pitch}"
        self.place = f"{self.matrix}[{self.row} + c]"

    def conditions(self, *styles: str) -> str:
        guards = ((self.shape.row_guard, "first + r", "n"), (self.shape.column_guard, "c", "width"))
        return " && ".join(below(value, bound, self.twist) for style, value, bound in guards if style in styles)

    def each(self, body: list[str], x: str = "threadIdx.x", guards: tuple[str, ...] = ("if",)) -> list[str]:
        """Runs the body for each element (r, c) that falls to the thread whose index is `x`."""
        shape = self.shape
        rows = "live" if shape.row_guard == "bound" else "ROWS"
        columns = "width" if shape.column_guard == "bound" else "COLS"
        stride = str(shape.block[0]) if shape.constant_stride else "blockDim.x"
        counter, setup = counter_type(self.twist), []
        # The pointer is made outside the guards, so it cannot be one that reads an index which may not exist.
        guarded_index = self.indexed and shape.row_guard in ("if", "fill")
        if shape.row_pointer and not guarded_index and any(self.place in line for line in body):
            setup = [f"auto *row = {self.matrix} + {self.row};"]
            body = [line.replace(self.place, "row[c]") for line in body]
        if condition := self.conditions(*guards):
            body = under(f"if ({condition})", body)
        if shape.spread == "flat":
            head = f"for ({counter} i = {x}; i < {rows} * COLS; i += {stride})"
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
        inner = under(f"for ({counter} c = {first_column}; c < {columns}; c += {column_step})", body)
        return braced(f"for (int r = {first_row}; r < {rows}; {row_step})", [*setup, *inner])

    def add(self, value: str) -> list[str]:
        return [f"acc = acc * 0.5f + {self.shape.element.as_float.format(value)};"]

    def load(self) -> list[str]:
        shape, lines = self.shape, []
        if shape.hazard == "source just written":
            write = [f"{self.place} = fresh[r * COLS + c];"]
            lines += self.twist.hide([*self.each(write, "mirror", ("if", "fill")), "__syncthreads();"])
        filled = self.conditions("fill")
        value = shape.element.load.format(self.place)
        if filled:
            value = f"{filled} ? {value} : {'BORDER' if self.twist.form == 'fill' else shape.element.zero}"
        lines += self.each([*self.twist.aside("copy", "c"), f"{self.slot} = {value};"])
        if shape.hazard == "own slot":
            lines += self.each(self.twist.read(self.slot) if self.twist.switch else self.add(self.slot))
        return [*lines, "__syncthreads();", *self.each(self.add(self.slot), "mirror")]

    def store(self) -> list[str]:
        shape = self.shape
        produce = [f"{self.slot} = in[(first + r) * COLS + (c ^ 1)];"]
        if shape.hazard == "own slot":
            lines = self.each(produce)
        else:
            lines = [*self.each(produce, "mirror"), "__syncthreads();"]
        value = NARROWINGS[shape.narrow].format(self.slot) if shape.operation == "quantise" else self.slot
        lines += self.each([*self.twist.aside("copy", "c"), f"{self.place} = {value};"])
        hazard = []
        if shape.hazard == "rows read back":
            hazard += ["__syncthreads();"] * (shape.number % 2)
            hazard += self.each(self.add(self.place), "mirror" if shape.number % 2 else "threadIdx.x")
        if shape.hazard == "tile reused at once":
            hazard += [*self.each([f"{self.slot} = in[c];"]), "__syncthreads();"]
            hazard += self.each(self.add(self.slot), "mirror")
        return lines + self.twist.hide(hazard)

    def body(self) -> list[str]:
        shape = self.shape
        work = [*(self.load() if self.loads else self.store()), *self.twist.aside("compute", "first")]
        if shape.row_guard == "bound":
            work.insert(0, "const int live = min(ROWS, n - first);")
        if shape.one_shot:
            work.insert(0, "const int first = blockIdx.x * ROWS;")
        else:
            head = "for (int first = blockIdx.x * ROWS; first < n; first += gridDim.x * ROWS)"
            work = braced(head, [*work, "__syncthreads();"])
        work = [*self.twist.aside("top", "blockIdx.x"), *work, *self.twist.aside("end", "blockIdx.x")]
        columns = "" if self.twist.form == "columns" else f", COLS = {shape.columns}"
        lines = [f"constexpr int ROWS = {shape.rows}{columns};"]
        lines.append(f"__shared__ {(shape.element.stored or shape.element).name} {self.declarator};")
        if any("mirror" in line for line in work):
            lines.append("const int mirror = blockDim.x - 1 - threadIdx.x;")
        if not any("acc" in line for line in work):
            return lines + work
        result = "sums[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = acc;"
        return [*lines, "float acc = 0.0f;", *work, result]

    def widest(self) -> int:
        return self.shape.block[0] * (2 if self.twist.kind == LAUNCHES else 1)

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
            (f"float *{restrict}", "sums", f"zeros({shape.blocks * self.widest() * shape.block[1]})"),
            ("int ", "n", str(n)),
            ("int ", "width", str(width)),
            ("int ", "pitch", str(pitch)),
        ]
        used = set(re.findall(r"\w+", "\n".join(self.body())))
        return [each for each in everything if each[1] in used]

    def launch_lines(self, changed: bool = False) -> list[str]:
        """Whole and aligned; ragged but aligned; an odd pitch; an offset pointer; and too small or large a block."""
        shape = self.shape
        values = {each.name: each.later if changed else each.value for each in self.settings.changed}
        if changed and "COLS" in values:
            return RowKernel(replace(shape, columns=values["COLS"]), self.twist).launch_lines()
        x, y = shape.block
        cases = [(5, False, 16, 0, x), (2, True, 32, 0, x), (3, True, 1, 0, x), (1, False, 0, 1, x)]
        cases += [(4, False, 0, 0, x // 2 - 4)] * shape.constant_stride + [(0, False, 0, 0, x)] * (not shape.one_shot)
        cases += [(2, False, 0, 0, self.widest()), (3, True, 16, 0, self.widest())] * (self.widest() > x)
        lines = []
        for trips, ragged, gap, offset, threads in cases:
            n = shape.rows * shape.blocks * (1 if shape.one_shot else trips)
            n -= shape.rows // 2 if ragged and shape.row_guard != "none" else 0
            width = shape.columns
            if ragged and shape.column_guard != "none":
                width = width - 3 if gap % 2 else width // 2
            pitch = values.get("PITCH", shape.columns + gap)
            arguments = ", ".join(each for _, _, each in self.parameters(n, width, pitch, offset))
            block = threads if y == 1 else f"dim3({threads}, {y})"
            lines.append(f"{self.name}<<<{shape.blocks}, {block}>>>({arguments})")
        return list(dict.fromkeys(lines))

    def code(self) -> list[str]:
        shape, settings = self.shape, self.settings
        parameters = ", ".join(kind + name for kind, name, _ in self.parameters())
        lines = [f"// {shape.operation}, spread by {shape.spread}; hazard: {shape.hazard or 'none'}"]
        lines += braced(f"{settings.template}__global__ void {self.name}({parameters})", self.body())
        if settings.template:
            lines.append(settings.outside(f"template __global__ void {self.name}{settings.arguments}({parameters});"))
        if self.twist.kind == LAUNCHES:
            names = ", ".join(name for _, name, _ in self.parameters())
            lines += braced(
                f"void launch(int grid, {parameters})", [f"{self.name}<<<grid, dim3{shape.block}>>>({names});"]
            )
        return lines
