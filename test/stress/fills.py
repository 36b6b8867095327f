"""Writes the CUDA that declares a tile, addresses it and its source, and fills it."""

from shapes import Shape, Tile
from twists import Twist


def indent(lines: list[str]) -> list[str]:
    return ["  " + line for line in lines]


def braced(head: str, body: list[str]) -> list[str]:
    return [f"{head} {{", *indent(body), "}"]


def under(head: str, body: list[str]) -> list[str]:
    """Leaves the braces off a single statement, but not off a macro that may come to nothing."""
    return [head, *indent(body)] if len(body) == 1 and body[0].endswith(";") else braced(head, body)


def group(expression: str) -> str:
    return f"({expression})" if " " in expression else expression


def wrapped(value: str, modulus: int, twist: Twist) -> str:
    """The remainder by a power of two, taken by letting the upper bits overflow."""
    spare = 33 - modulus.bit_length()
    forms = [f"((unsigned({value}) << {spare}) >> {spare})", f"(unsigned({value}) * {1 << spare}u / {1 << spare}u)"]
    for name, bits in (("unsigned char", 8), ("unsigned short", 16)):
        if scale := (1 << bits) // modulus:
            forms.append(f"(({name})({group(value)} * {scale}) / {scale})")
    return twist.choose("wrap", forms)


def below(value: str, bound: str, twist: Twist) -> str:
    if twist.form != "guard by wrap":
        return f"{value} < {bound}"
    forms = (f"unsigned({value}) < unsigned({bound})", f"unsigned({bound} - 1 - {group(value)}) < unsigned({bound})")
    return twist.choose("guard", forms)


def counter_type(twist: Twist) -> str:
    types = ("unsigned", "size_t", "long long", "short", "unsigned short")
    return twist.choose("counter", types) if twist.form == "counter type" else "int"


class Fill:
    """One tile of a kernel. `position` is the expression for where the current tile starts along its walk."""

    def __init__(self, shape: Shape, tile: Tile, position: str, twist: Twist) -> None:
        self.shape, self.tile, self.position = shape, tile, position
        self.twist = twist if tile.name == "a" else Twist()
        self.name = f"{tile.name}_tile"
        self.generic = shape.template == "type" or twist.form.startswith("type")
        self.source_type = "T" if self.generic else tile.element.name
        self.stored_type = "T" if self.generic else tile.stored.name
        self.parts = tile.rows * tile.columns // tile.lanes // shape.threads
        self.flat = tile.flat or shape.dynamic
        self.rows = "STEP" if tile.walk == "down" else str(tile.rows)
        self.columns = str(tile.columns) if tile.walk == "down" else "STEP"
        height, width = (self.columns, self.rows) if tile.transposed else (self.rows, self.columns)
        spare = "PAD" if self.twist.form == "padding" else tile.padding + 2 * tile.halo
        self.height, self.pitch = height, f"{width} + {spare}" if spare else width
        self.slots = self.pitch if tile.walk == "line" else f"{height} * {group(self.pitch)}"
        self.own_row, self.own_column = f"{tile.name}_row", f"{tile.name}_col"
        # A nested loop starts again from the parameter, so it bumps a copy.
        copied = tile.address == "bump" and shape.nested or self.twist.form == "pointer offset"
        self.pointer = f"{tile.name}_at" if copied else tile.name

    def declaration(self) -> str:
        aligned = "__align__(16) " if self.tile.lanes > 1 or self.twist.form == "type, wide read" else ""
        bounds = f"[{self.slots}]" if self.flat else f"[{self.height}][{self.pitch}]"
        return f"__shared__ {aligned}{self.stored_type} {self.name}{bounds};"

    def parameter(self) -> str:
        return f"{self.stored_type} *{self.name}" if self.flat else f"{self.stored_type} (*{self.name})[{self.pitch}]"

    def slot(self, row: str, column: str) -> str:
        if self.tile.walk == "line":
            return f"{self.name}[{column}]"
        if self.tile.transposed:
            row, column = column, row
        if not self.flat:
            return f"{self.name}[{row}][{column}]"
        if self.shape.tile_access == "macro":
            return f"AT({self.name}, {row}, {column}, {self.pitch})"
        return f"{self.name}[{group(row)} * {group(self.pitch)} + {column}]"

    def value(self, slot: str) -> str:
        return self.tile.stored.as_float.format(slot)

    def start(self) -> str:
        """Where this batch's first tile lies in the source."""
        walks = {"line": "batch * n", "across": f"batch * {self.rows} * n", "down": f"batch * {self.columns}"}
        return walks[self.tile.walk]

    def offset(self, position: str) -> str:
        return f"{group(position)} * {self.tile.name}_ld" if self.tile.walk == "down" else position

    def source(self, row: str, column: str) -> str:
        if self.twist.form == "rotated source":
            column = wrapped(f"{column} + 3", self.tile.columns, self.twist)
        skews = {
            "index offset": " + SKIP",
            "negative offset": " + 8u + back",
            # Each time round the ring brings other values.
            "ring": f" + part / {self.parts} * {self.tile.lanes}",
        }
        return f"{self.pointer}[{self.index(row, column)}{skews.get(self.twist.form, '')}]"

    def index(self, row: str, column: str) -> str:
        name, walk, at = self.tile.name, self.tile.walk, self.position
        within = {"line": column, "across": f"{group(row)} * n + {column}", "down": f"{self.offset(row)} + {column}"}
        if self.tile.address == "bump":
            return within[walk]
        if self.tile.address == "variable":
            return f"{name}_from + {within[walk]}"
        gather = "order[{}]" if self.tile.address == "gather" else "{}"
        if walk == "line":
            return f"batch * n + {gather.format(f'{at} + {column}')}"
        if walk == "across":
            return f"(batch * {self.rows} + {gather.format(row)}) * n + {at} + {column}"
        return f"{self.offset(gather.format(f'{at} + {row}'))} + {self.start()} + {column}"

    def wide(self, place: str, const: str = "") -> str:
        vector = const + self.tile.vector
        return {
            "dereference": f"*reinterpret_cast<{vector} *>(&{place})",
            "subscript": f"reinterpret_cast<{vector} *>(&{place})[0]",
            "c style": f"*({vector} *)&{place}",
            "macro": f"AS({vector}, {place})",
        }[self.shape.cast]

    def filler(self) -> str:
        tile = self.tile
        if tile.lanes > 1:
            return f"{tile.vector}{{}}"
        if self.twist.form == "fill":
            return "BORDER"
        literal = tile.stored.fill if tile.guard.endswith("fill") else tile.stored.zero
        return f"T({literal})" if self.generic else literal

    def loaded(self, row: str, column: str) -> str:
        tile, source = self.tile, self.source(row, column)
        if tile.transfer == "functions":
            return f"load_vector<{tile.vector}>(&{source})"
        if tile.lanes > 1:
            source = self.wide(source, "const ")
        forms = {"ldg": "__ldg(&{})", "scaled": f"{{}} * {self.source_type}(3)", "converted": tile.element.as_float}
        return forms.get(tile.transfer, tile.element.load).format(source)

    def store(self, row: str, column: str, value: str, slot: str) -> list[str]:
        tile = self.tile
        if tile.lanes > 1 and tile.transposed:
            lanes = [f"{self.slot(row, f'{column} + {i}')} = {tile.name}_v.{'xyzw'[i]};" for i in range(tile.lanes)]
            return [f"const {tile.vector} {tile.name}_v = {value};", *lanes]
        if tile.transfer == "functions":
            return [f"store_vector(&{slot}, {value});"]
        target = self.wide(slot) if tile.lanes > 1 else slot
        if tile.transfer == "register" and value != self.filler():
            return [f"{tile.vector or self.stored_type} {tile.name}_v = {value};", f"{target} = {tile.name}_v;"]
        return [f"{target} = {value};"]

    def copy(self, row: str, column: str) -> list[str]:
        """Copies one element or vector, with its guard and any hazard that lies in the copy itself."""
        tile, slot, lines = self.tile, self.slot(row, column), []
        if self.hoists_pointer():
            slot = f"{tile.name}_slot[0]"
        elif self.shape.tile_access == "pointer" and not tile.transposed:
            lines, slot = [f"{self.stored_type} *{tile.name}_to = &{slot};"], f"*{tile.name}_to"
        inside = below(f"{self.position} + {row if tile.walk == 'down' else column}", "n", self.twist)
        lines += self.twist.aside("copy", column)
        value = self.loaded(row, column)
        variant = self.shape.variant if tile.name == "a" else ""
        if variant == "clear first":
            lines += self.twist.hide([f"{slot} = 0;"])
        copy = self.store(row, column, value, slot)
        if tile.guard.startswith("ternary"):
            lines += self.store(row, column, f"{inside} ? {value} : {self.filler()}", slot)
        elif tile.guard.startswith("else"):
            otherwise = self.store(row, column, self.filler(), slot)
            lines += [*braced(f"if ({inside})", copy)[:-1], *braced("} else", otherwise)]
        else:
            lines += under(f"if ({inside})", copy) if tile.guard == "if" else copy
        hazards = {
            "overwrite": f"if ({group(column)} % 3 == 0) {slot} = 5;",
            "second copy": f"if ({inside} && {group(column)} % 2) {slot} = {self.source('0', '0')};",
            "before the barrier": f"if ({inside}) {slot} += 2;",
            "after the copy": f"if ({inside}) {self.source(row, column)} = 1;",
        }
        if variant == "own":
            read = self.twist.read(slot)
            lines += braced(f"if ({inside})", read) if tile.guard == "if" else read
        return lines + self.twist.hide([hazards[variant]] if variant in hazards else [])

    def hoists_pointer(self) -> bool:
        tile = self.tile
        return self.shape.tile_access == "hoisted pointer" and tile.copy_loop == "direct" and not tile.transposed

    def split(self, index: str, run: int = 1) -> tuple[str, str]:
        """The row and column at which the `index`th run of elements or vectors starts."""
        lanes = self.tile.lanes * run
        scale = f" * {lanes}" if lanes > 1 else ""
        if self.tile.walk == "line":
            return "0", index + scale
        per_row = f"({self.columns} / {lanes})" if lanes > 1 else self.columns
        return f"{index} / {per_row}", f"{index} % {per_row}{scale}"

    def own(self) -> tuple[str, str]:
        tile = self.tile
        if tile.walk == "line":
            return self.split("tid")
        if (tile.columns, tile.rows) == self.shape.block and tile.lanes == 1 and tile.copy_loop == "direct":
            return "threadIdx.y", "threadIdx.x"
        return self.own_row, self.own_column

    def prelude(self) -> list[str]:
        lines = []
        if self.twist.form == "pointer offset":
            lines.append(f"const {self.source_type} *{self.pointer} = {self.tile.name} + (blockIdx.x + 1) * SKIP;")
        if self.tile.copy_loop in ("direct", "row offset") and self.own()[0] == self.own_row:
            row, column = self.split("tid")
            lines.append(f"const int {self.own_row} = {row}, {self.own_column} = {column};")
        if self.tile.copy_loop == "negative start":
            lines += ["unsigned first = tid;", "if (back < 0) first -= THREADS;"]
        if self.hoists_pointer():
            lines.append(f"{self.stored_type} *{self.tile.name}_slot = &{self.slot(*self.own())};")
        return lines

    def statements(self) -> list[str]:
        tile, shape = self.tile, self.shape
        count = tile.rows * tile.columns // tile.lanes
        units = self.columns if tile.walk == "line" else f"{self.rows} * {self.columns}"
        units += f" / {tile.lanes}" if tile.lanes > 1 else ""
        known = shape.stride == "constant"
        row, column = self.split("i")
        body = self.copy(row, column)
        if tile.walk != "line":
            body = [f"const int r = {row}, col = {column};", *self.copy("r", "col")]

        if tile.copy_loop == "direct":
            lines = self.copy(*self.own())
            if count < shape.threads:
                lines = braced(f"if (tid < {units})", lines)
        elif tile.copy_loop == "block stride":
            stride = "THREADS" if known else "blockDim.x" if shape.block[1] == 1 else "blockDim.x * blockDim.y"
            head = f"for ({counter_type(self.twist)} i = tid; i < {units}; i += {stride})"
            if self.twist.form == "downwards past zero":
                head = f"for (unsigned i = {units} - 1 - tid; i < {units}; i -= {stride})"
            lines = under(head, body)
        elif tile.copy_loop == "ring":
            slot = f"const int i = {wrapped('part', self.parts, self.twist)} * THREADS + tid;"
            lines = braced("for (unsigned part = 0; part < rounds; ++part)", [slot, *body])
        elif tile.copy_loop == "negative start":
            head = f"for (int from = first; from < {units} - THREADS; from += THREADS)"
            lines = braced(head, ["const int i = from + THREADS;", *body])
        elif tile.copy_loop == "counted":
            if count % shape.threads:
                body = braced(f"if (i < {units})", body)
            head = f"for (int part = 0; part < ({units} + THREADS - 1) / THREADS; ++part)"
            lines = ["#pragma unroll", *braced(head, ["const int i = part * THREADS + tid;", *body])]
        elif tile.copy_loop == "row offset":
            head = f"for (int r = 0; r < {self.rows}; r += {shape.threads * tile.lanes // tile.columns})"
            lines = braced(head, self.copy(f"{self.own_row} + r", self.own_column))
        elif tile.copy_loop in ("adjacent", "written out"):
            row, column = self.split("tid", 4)
            lines = [f"const int r = {row}, col = {column};" if tile.walk != "line" else f"const int col = {column};"]
            if tile.copy_loop == "adjacent":
                lines += ["#pragma unroll", *under("for (int e = 0; e < 4; ++e)", self.copy("r", "col + e"))]
            else:
                for copy in (self.copy("r", f"col + {e}") for e in range(4)):
                    lines += copy if len(copy) == 1 else ["{", *indent(copy), "}"]
            lines = (
                braced(f"if (tid < {units} / 4)", lines) if count < 4 * shape.threads else ["{", *indent(lines), "}"]
            )
        else:
            across, down = shape.block if known else ("blockDim.x", "blockDim.y")
            scale = f" * {tile.lanes}" if tile.lanes > 1 else ""
            head = f"for (int col = threadIdx.x{scale}; col < {self.columns}; col += {across}{scale})"
            inner = under(head, self.copy("r", "col"))
            lines = [f"for (int r = threadIdx.y; r < {self.rows}; r += {down})", *indent(inner)]

        if self.has_halo():
            value = f"{self.position} + STEP + tid < n ? {self.loaded('0', 'STEP + tid')} : {self.filler()}"
            lines += under("if (tid < 2)", [f"{self.slot('0', 'STEP + tid')} = {value};"])
        if shape.variant == "odd trips" and tile.name == "a":
            lines = braced(f"if ({self.position} / STEP % 2 == 0)", lines)
        return lines

    def has_halo(self) -> bool:
        # With a hazard, the halo would race with the writes to the next tile.
        return self.tile.halo and not self.shape.hazard

    def read(self, along: str) -> str:
        """A slot that another thread has filled, `along` the walk."""
        tile = self.tile
        if tile.walk == "down":
            return self.value(self.slot(along, f"(tid + 1) % {tile.columns}"))
        return self.value(self.slot(f"(tid + 1) % {tile.rows}", along))
