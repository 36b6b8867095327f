"""The twists of a tiled kernel: the shapes that stay valid under each, and what each makes of its shape."""

from dataclasses import replace

from settings import Setting
from shapes import DOUBLE, FLOAT, INT, POINT, SHORT, Element, Shape, Tile
from twists import BASES, BIT_FIELDS, BYTES, CONSTANTS, LAUNCHES, WRAPPING, Form, Twist, switched_forms

# In elements: a whole number of 16-byte pieces, until it is changed.
SKIP = 64


def through(name: str, size: int, stored: Element, load: str) -> Element:
    return replace(stored, name=name, size=size, vectors=(), stored=stored, load=load)


def sliced(name: str, fill: str) -> Element:
    """Its fills are of the derived class too, since `?:` needs one type."""
    return through(name, 16, replace(POINT, zero=f"{name}{{}}", fill=name + fill), "{}")


# The first tile's element, by form.
PACKED = {
    "promoted": through("Quant", 8, FLOAT, "({}.weight - 8) * 0.25f"),
    "compared": through("Quant", 8, FLOAT, "({}.weight - 8 < 0 ? -1.0f : 1.0f)"),
    "signed field": through("Quant", 8, INT, "{}.delta"),
    "whole word": through("Quant", 8, INT, "{}.word"),
    "whole struct": Element("Quant", 8, "total({})", "Quant{}", "Quant{1, 2, 3, 4}"),
}
DERIVED = {
    "sliced": sliced("Particle", "{{4}, {1, 2, 3}}"),
    "sliced, first base": sliced("Marked", "{{1, 2, 3}, {4}}"),
    "cast": through("Particle", 16, POINT, "static_cast<const Point &>({})"),
    "through a pointer": through("Particle", 16, POINT, "position(&{})"),
    "through a method": through("Particle", 16, FLOAT, "{}.height()"),
    "member": through("Particle", 16, FLOAT, "{}.y"),
}


def units(tile: Tile) -> int:
    return tile.rows * tile.columns // tile.lanes


def has_any_step(shape: Shape) -> bool:
    return not shape.dynamic and all(tile.copy_loop in ("block stride", "nested") for tile in shape.tiles)


def other_blocks(shape: Shape, by_constant: bool) -> list[tuple[int, int]]:
    """The other blocks that still fill each tile, if THREADS changes with them or else if it stays."""
    x, y = shape.block
    if by_constant and y > 1:
        return []
    blocks = [(2 * x, y), (x + x // 2, y), (x // 2, y), (x - 3, y)] + [(x // 2, 2 * y), (2 * x, y // 2)] * (y > 1)
    for tile in shape.tiles:
        follows = shape.stride == "blockDim" or by_constant and tile.copy_loop == "block stride"
        if tile.copy_loop == "direct" and units(tile) < shape.threads:
            blocks = [each for each in blocks if each[0] * each[1] >= units(tile)]
        elif tile.copy_loop not in ("block stride", "nested") or not follows:
            return []
    if shape.extra in ("shuffle", "reduction"):
        blocks = [each for each in blocks if each[0] * each[1] % 32 == 0]
    if not by_constant and shape.extra in ("scratch", "reduction", "store"):
        return []
    bounded = not by_constant and shape.block_known_from == "bounds"
    return [each for each in blocks if not bounded or each[0] * each[1] <= shape.threads]


def has_flat_rows(shape: Shape, by_constant: bool) -> bool:
    """Whether a block of twice the threads can read on from the first row of a flat tile into the second."""
    tile = shape.tiles[0]
    flat = tile.flat and tile.walk != "line" and not tile.padding and tile.guard != "if" and tile.extent[0] > 1
    return flat and (2 * shape.threads, 1) in other_blocks(shape, by_constant)


def is_generic(shape: Shape) -> bool:
    return not shape.dynamic and all(tile.element == FLOAT and tile.lanes == 1 for tile in shape.tiles)


def has_wide_rows(shape: Shape) -> bool:
    tile = shape.tiles[0]
    return is_generic(shape) and tile.walk == "across" and not (tile.padding or tile.transposed or tile.guard == "if")


def grows_with_block(shape: Shape) -> bool:
    literal = ("row offset", "nested") if shape.stride == "constant" else ("row offset",)
    return shape.block[1] == 1 and not shape.dynamic and not any(tile.copy_loop in literal for tile in shape.tiles)


def has_zero_fill(shape: Shape) -> bool:
    tile = shape.tiles[0]
    return tile.guard.endswith("zero") and tile.lanes == 1 and tile.stored in (FLOAT, INT, DOUBLE, SHORT)


def has_parts(shape: Shape) -> bool:
    """Whether each thread copies two or four pieces of the first tile, and all of them in each trip."""
    tile = shape.tiles[0]
    return units(tile) in (2 * shape.threads, 4 * shape.threads) and tile.guard == "none" and not tile.halo


def can_rotate(shape: Shape) -> bool:
    tile = shape.tiles[0]
    return tile.guard == "none" and tile.lanes == 1 and not tile.halo and tile.columns.bit_count() == 1


def can_hold(shape: Shape, element: Element) -> bool:
    tile = shape.tiles[0]
    plain = tile.lanes == 1 and tile.transfer in ("assigned", "register", "transposed") and shape.template != "type"
    # A one-shot fill of computed values has no copy in it.
    computed = element.name == "Quant" and element.stored is not None
    return plain and units(tile) * element.size <= 6144 and not (computed and shape.one_shot)


def has_static_launch(shape: Shape) -> bool:
    return not shape.dynamic and shape.template != "type" and shape.block_known_from == "launch"


def strides(shape: Shape) -> bool:
    return shape.tiles[0].copy_loop == "block stride"


FORMS = [
    Form(CONSTANTS, "fill", has_zero_fill),
    Form(CONSTANTS, "pointer offset", lambda shape: shape.tiles[0].address == "index"),
    Form(CONSTANTS, "index offset"),
    Form(CONSTANTS, "padding", lambda shape: shape.tiles[0].walk != "line" and not shape.dynamic),
    Form(CONSTANTS, "step", has_any_step),
    Form(CONSTANTS, "step and threads", grows_with_block),
    Form(CONSTANTS, "threads", lambda shape: bool(other_blocks(shape, True))),
    Form(CONSTANTS, "threads, flat read", lambda shape: has_flat_rows(shape, True)),
    Form(CONSTANTS, "type", is_generic),
    Form(CONSTANTS, "type, wide read", has_wide_rows),
    *switched_forms(
        lambda shape: shape.hazard == "slot read before the barrier",
        lambda shape: shape.hazard not in ("stale slots", "slot read before the barrier"),
    ),
    Form(WRAPPING, "ring", has_parts, harmful=True),
    Form(WRAPPING, "negative start", has_parts, harmful=True),
    Form(WRAPPING, "counter type", strides),
    Form(WRAPPING, "downwards past zero", strides),
    Form(WRAPPING, "guard by wrap", lambda shape: shape.tiles[0].guard != "none"),
    Form(WRAPPING, "negative offset"),
    Form(WRAPPING, "rotated source", can_rotate),
    *(Form(BIT_FIELDS, name, lambda shape, own=own: can_hold(shape, own)) for name, own in PACKED.items()),
    *(Form(BASES, name, lambda shape, own=own: can_hold(shape, own)) for name, own in DERIVED.items()),
    Form(LAUNCHES, "other blocks", lambda shape: bool(other_blocks(shape, False))),
    Form(LAUNCHES, "other blocks, edge guard", lambda shape: has_flat_rows(shape, False)),
    Form(LAUNCHES, "other blocks, loop once", lambda shape: has_flat_rows(shape, False)),
    Form(BYTES, "all that is left", has_static_launch, harmful=True),
    Form(BYTES, "a few", has_static_launch),
]


def twisted(shape: Shape, twist: Twist) -> Shape:
    first, *others = shape.tiles
    if twist.kind in (BIT_FIELDS, BASES):
        first = replace(first, element=(PACKED | DERIVED)[twist.form])
    if twist.form in ("ring", "negative start"):
        first = replace(first, copy_loop=twist.form)
    template = "size" if twist.form.startswith("type") and shape.template == "type" else shape.template
    return replace(shape, tiles=(first, *others), template=template)


def later_shape(shape: Shape, twist: Twist) -> Shape:
    """The shape that the kernel has in the changed build."""
    step, block = shape.step, shape.block
    lanes = max(tile.lanes for tile in shape.tiles)
    if twist.form == "step":
        step = twist.choose("step", (2 * step, step + lanes, step + 2 * lanes, max(step // 2, lanes)))
    elif twist.form == "step and threads":
        step, block = 2 * step, (2 * shape.threads, 1)
    elif twist.form == "threads":
        block = twist.choose("block", other_blocks(shape, True))
    elif twist.form == "threads, flat read":
        block = (2 * shape.threads, 1)
    tiles = [replace(tile, rows=step) if tile.walk == "down" else replace(tile, columns=step) for tile in shape.tiles]
    return replace(shape, step=step, block=block, tiles=tuple(tiles))


def changed_settings(shape: Shape, twist: Twist) -> list[Setting]:
    if twist.kind != CONSTANTS:
        return twist.switch_settings()
    tile, later = shape.tiles[0], later_shape(shape, twist)
    if twist.form == "fill":
        border = twist.setting("BORDER", 0, -1)
        is_text = border.style in ("macro", "option") and tile.stored == FLOAT
        return [replace(border, value="0.0f", later="-1.0f") if is_text else border]
    if twist.form.endswith("offset"):
        return [twist.setting("SKIP", SKIP, SKIP - tile.lanes * twist.choose("skip", (1, 2, 4)))]
    if twist.form == "padding":
        return [twist.setting("PAD", tile.padding, tile.padding + tile.lanes * twist.choose("pad", (1, 2, 3)))]
    if twist.form == "type, wide read":
        return [twist.setting("T", "float", twist.choose("type", ("short", "double")))]
    if twist.form == "type":
        first = twist.choose("first", ("float", "float", "int", "double", "short"))
        others = (each for each in ("float", "int", "double", "short", "char") if each != first)
        return [twist.setting("T", first, twist.choose("type", others))]
    sizes = (("STEP", shape.step, later.step), ("THREADS", shape.threads, later.threads))
    return [twist.setting(name, first, second) for name, first, second in sizes if first != second]
