"""Draws the shape of a kernel from a seed. The weights roughly follow a sample of public CUDA kernels."""

import random
from dataclasses import dataclass
from typing import TypeVar

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Element:
    name: str
    size: int
    as_float: str
    zero: str
    fill: str
    # The types through which people copy several of these at once, by how many they hold.
    vectors: tuple[tuple[int, str], ...] = ()
    # What a tile holds of it, if not the whole, and how that is read.
    stored: "Element | None" = None
    load: str = "{}"


FLOAT = Element("float", 4, "{}", "0.0f", "-1.0f", ((4, "float4"), (4, "float4"), (4, "int4"), (2, "float2")))
INT = Element("int", 4, "{}", "0", "7", ((4, "int4"),))
DOUBLE = Element("double", 8, "float({})", "0.0", "-0.0", ((2, "double2"),))
HALF = Element("__half", 2, "__half2float({})", "__half(0.0f)", "__half(1.0f)", ((8, "float4"), (2, "__half2")))
SHORT = Element("short", 2, "{}", "short(0)", "short(-1)", ((8, "int4"), (2, "int")))
BYTE = Element("char", 1, "{}", "char(0)", "char(3)")
POINT = Element("Point", 12, "total({})", "Point{}", "Point{1, 2, 3}")
ELEMENTS = {
    FLOAT: 56,
    INT: 11,
    DOUBLE: 7,
    HALF: 9,
    SHORT: 2,
    BYTE: 3,
    Element("float2", 8, "total({})", "make_float2(0.0f, 0.0f)", "make_float2(1.0f, 0.0f)"): 3,
    Element("float4", 16, "total({})", "make_float4(0, 0, 0, 0)", "make_float4(0, 0, 0, 1)"): 6,
    POINT: 3,
    Element("Edge", 8, "total({})", "Edge{0, 0.0f}", "Edge{-1, 0.0f}"): 3,
}

# The ways in which each hazard is written.
HAZARDS = {
    "writes its source": ("name", "helper", "asm", "before the loop", "after the copy"),
    "aliased output": ("name", "helper"),
    "address from the tile": ("name", "reference"),
    "stale slots": ("ragged", "cleared first", "odd trips"),
    "slot written twice": ("clear first", "overwrite", "second copy"),
    "slot read before the barrier": ("own",),
    "tile read after the loop": ("name",),
    "tile changed in place": ("before the barrier", "after the barrier"),
    "data-dependent exit": ("tile", "vote", "flag"),
    "atomics": ("source", "queue"),
}
ONE_SHOT_HAZARDS = {
    "writes its source": ("after the copy",),
    "slot written twice": HAZARDS["slot written twice"],
    "slot read before the barrier": ("own",),
    "tile changed in place": HAZARDS["tile changed in place"],
}


@dataclass(frozen=True)
class Tile:
    name: str
    # `line` walks along a vector, `across` along the columns of a matrix, and `down` along its rows.
    walk: str
    rows: int
    columns: int
    padding: int
    flat: bool
    element: Element
    lanes: int
    vector: str
    copy_loop: str
    transfer: str
    guard: str
    address: str
    halo: bool

    @property
    def transposed(self) -> bool:
        return self.transfer == "transposed"

    @property
    def stored(self) -> Element:
        return FLOAT if self.transfer == "converted" else self.element.stored or self.element

    @property
    def extent(self) -> tuple[int, int]:
        """Rows and padded columns, as the tile lies in shared memory."""
        rows, columns = (self.columns, self.rows) if self.transposed else (self.rows, self.columns)
        return rows, columns + self.padding + 2 * self.halo


@dataclass(frozen=True)
class Shape:
    number: int
    hazard: str
    variant: str
    block: tuple[int, int]
    blocks: int
    step: int
    tiles: tuple[Tile, ...]
    induction: str
    index_type: str
    bump_at: str
    early_exit: str
    # How the tile loop comes to run twice: `loop` nests it in another, and `copies` writes it out again.
    nested: str
    wrapped: bool
    dynamic: bool
    barrier: str
    barrier_at: str
    fill_in: str
    compute_in: str
    linkage: str
    tile_access: str
    cast: str
    stride: str
    template: str
    restrict: bool
    block_known_from: str
    extra: str

    @property
    def threads(self) -> int:
        return self.block[0] * self.block[1]

    @property
    def one_shot(self) -> bool:
        return self.induction == "one shot"


class Dice(random.Random):
    def pick(self, weights: dict[Choice, int]) -> Choice:
        return self.choices(list(weights), list(weights.values()))[0]

    def chance(self, percent: int) -> bool:
        return self.randrange(100) < percent


def draw_tile(
    dice: Dice, name: str, walk: str, element: Element, step: int, threads: int, guard: str, address: str, plain: bool
) -> Tile:
    """A `plain` tile is one that a hazard can be written on: it is copied an element at a time."""
    lanes, vector = 1, ""
    if element.vectors and not plain and dice.chance(75 if element.size == 2 else 36):
        lanes, vector = dice.choice(element.vectors)
    transfer = dice.pick({"assigned": 56, "register": 14, "ldg": 4, "functions": 4, "transposed": 13, "scaled": 5})
    if element in (HALF, SHORT, DOUBLE) and lanes == 1 and dice.chance(30):
        transfer = "converted"
    possible = {
        "ldg": not plain and element.name not in ("Point", "Edge"),
        "functions": lanes > 1,
        "transposed": walk != "line" and (lanes == 1 or vector == f"{element.name}{lanes}"),
        "scaled": lanes == 1 and element in (FLOAT, INT, DOUBLE),
    }
    if not possible.get(transfer, True):
        transfer = "assigned"
    if address == "gather" and walk == "line" and lanes > 1:
        address = "index"

    copy_loop = dice.pick({"direct": 38, "block stride": 28, "counted": 12, "row offset": 12, "nested": 10})
    if lanes == 1 and dice.chance(12):
        copy_loop = dice.choice(("adjacent", "written out"))
    per_thread = {"direct": 1, "adjacent": 4, "written out": 4}.get(copy_loop) or dice.choice((2, 2, 4))
    other = max(threads * lanes * per_thread // step, lanes)
    if copy_loop in ("block stride", "nested") and dice.chance(30):
        other = lanes * dice.choice((3, 5, 6))
    while other * step * element.size > 6144:
        other = max(other // 2 // lanes, 1) * lanes
    rows, columns = {"line": (1, step), "across": (other, step), "down": (step, other)}[walk]
    units, per_row = rows * columns // lanes, columns // lanes
    fits = {
        "direct": units <= threads,
        "row offset": walk != "line" and threads % per_row == 0 and units % threads == 0,
        "nested": walk != "line",
        **dict.fromkeys(("adjacent", "written out"), columns % 4 == 0 and units <= 4 * threads),
    }
    if not fits.get(copy_loop, True):
        copy_loop = "block stride"
    if units <= threads and walk == "line" and dice.chance(70):
        copy_loop = "direct"
    return Tile(
        name=name,
        walk=walk,
        rows=rows,
        columns=columns,
        padding=lanes if walk != "line" and dice.chance(25) else 0,
        flat=walk == "line" or dice.chance(35),
        element=element,
        lanes=lanes,
        vector=vector,
        copy_loop=copy_loop,
        transfer=transfer,
        guard=guard,
        address=address,
        halo=walk == "line" and lanes == 1 and address == "index" and transfer == "assigned" and dice.chance(25),
    )


def draw(seed: str, number: int) -> Shape:
    """Each kernel has dice of its own, so it is the same in whatever batch it is generated."""
    dice = Dice(f"{seed}/{number}")
    induction = dice.pick(
        {"offset": 30, "count": 22, "while": 6, "do": 3, "down": 4, "remaining": 4, "endless": 3, "grid stride": 4}
        | {"one shot": 14}
    )
    hazard = variant = ""
    if dice.chance(25):
        hazards = ONE_SHOT_HAZARDS if induction == "one shot" else HAZARDS
        hazard = dice.choice(list(hazards))
        variant = dice.choice(hazards[hazard])
        # These hazards are written for a loop that goes up through every tile.
        if induction in ("down", "grid stride"):
            induction = "offset"
    one_shot = induction == "one shot"
    wanders = hazard == "address from the tile" or variant == "queue"

    block = dice.pick({(32, 1): 25, (64, 1): 30, (128, 1): 5, (8, 8): 25, (16, 4): 10, (8, 4): 5, (16, 8): 10})
    threads = block[0] * block[1]
    if dice.chance(60):
        step = dice.choice((8, 8, 16))
        walks = dice.pick({("across", "down"): 6, ("across",): 1, ("down",): 2, ("down", "down", "line"): 1})
    else:
        step = dice.choice((threads, threads, threads, 2 * threads, 2 * threads, threads // 2, threads + 16))
        walks = ("line",) * dice.pick({1: 6, 2: 3, 3: 1})

    guard = dice.pick({"none": 52, "ternary zero": 14, "else zero": 11, "ternary fill": 3, "else fill": 2, "if": 18})
    if hazard == "stale slots" and variant != "odd trips" or variant == "clear first":
        guard = "if"
    address = dice.pick({"index": 62, "bump": 22, "variable": 16})
    if induction in ("down", "grid stride", "one shot") or wanders:
        address = "index"
    element = dice.choice((FLOAT, INT)) if hazard else dice.pick(ELEMENTS)
    tiles = []
    for name, walk in zip("abc", walks, strict=False):
        gather = not hazard and name == "a" and dice.chance(8)
        own = element if name == "a" or dice.chance(85) else dice.pick(ELEMENTS)
        plain = bool(hazard) and name == "a"
        tiles.append(draw_tile(dice, name, walk, own, step, threads, guard, "gather" if gather else address, plain))

    dynamic = dice.chance(29 if one_shot else 12)
    template = dice.pick({"none": 45, "size": 40, "type": 15})
    if template == "type" and (hazard or dynamic or any(t.element != FLOAT or t.lanes > 1 for t in tiles)):
        template = "size"
    extra = dice.pick(
        {"none": 55, "store": 14, "reduction": 6, "scratch": 5, "shuffle": 5, "idle threads": 5, "counter": 5}
        | {"table": 5}
    )
    if one_shot and extra in ("store", "scratch", "counter"):
        extra = "none"
    early_exit = "none" if one_shot else dice.pick({"none": 90, "top": 3, "bottom": 3, "return": 2, "continue": 2})
    if early_exit == "continue" and (hazard or address != "index" or induction in ("while", "do")):
        early_exit = "top"
    return Shape(
        number=number,
        hazard=hazard,
        variant=variant,
        block=block,
        blocks=1 if variant == "queue" else dice.choice((1, 1, 2)),
        step=step,
        tiles=tuple(tiles),
        induction=induction,
        index_type="int" if induction in ("down", "remaining") else dice.pick({"int": 8, "unsigned": 2, "size_t": 1}),
        bump_at=dice.pick({"after the barrier": 3, "after the fill": 2, "end": 3, "header": 2}),
        early_exit=early_exit,
        nested="" if one_shot else dice.pick({"": 84, "loop": 13, "copies": 3}),
        wrapped=dice.chance(6),
        dynamic=dynamic,
        barrier=dice.pick({"syncthreads": 84, "group": 5, "cg::sync": 4, "this block": 2, "asm": 2, "function": 3}),
        barrier_at=dice.pick({"last": 81, "first": 16, "all but last": 3}),
        fill_in=dice.pick({"kernel": 68, "helper": 26, "lambda": 6}),
        compute_in=dice.pick({"kernel": 82, "helper": 15, "lambda": 3}),
        linkage=dice.choice(("__device__", "static __device__", "__device__ __forceinline__")),
        tile_access=dice.pick({"name": 62, "pointer": 16, "hoisted pointer": 14, "macro": 8}),
        cast=dice.pick({"dereference": 4, "subscript": 3, "c style": 1, "macro": 3}),
        stride=dice.pick({"constant": 6, "blockDim": 4}),
        template=template,
        restrict=extra == "store" or dice.chance(20),
        block_known_from=dice.pick({"launch": 65, "bounds": 16, "nothing": 19}),
        extra=extra,
    )
