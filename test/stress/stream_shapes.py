"""Draws kernels with no tile. The weights follow public kernels, and take no account of what memlift can rewrite."""

from dataclasses import dataclass

from settings import Setting
from shapes import Dice
from twists import CONSTANTS, WRAPPING, Form, Twist, switched_forms

# In these, a thread walks along a row or down a column of its own.
WALKS = {"scan": 12, "sweep": 5, "stencil": 4, "gathered sum": 6, "segments": 3, "accumulate": 14, "scale": 5}
WALKS |= {"all pairs": 8, "passes": 6}
STREAM_OPERATIONS = WALKS | {"row again": 9, "grid-stride": 12, "fields": 13, "transpose": 3}
# The operations on which each hazard is written.
STREAM_HAZARDS = {
    "writes ahead": ("scan", "stencil", "accumulate", "scale", "passes"),
    "rewrites indices": ("gathered sum",),
    "rereads its output": ("scan", "accumulate", "scale", "grid-stride", "fields"),
    "skips trips": ("scan", "accumulate", "all pairs", "passes"),
    "steps its source": ("scan", "accumulate", "all pairs", "grid-stride", "row again"),
}
# The type that each element is computed in.
WORKING_TYPES = {"float": "float", "double": "double", "__half": "float", "unsigned": "unsigned"}
WORKING_TYPES |= {"unsigned char": "unsigned"}
# What stands before the loop, its header, what ends its body, and the number of the trip. N is the count.
COUNTERS = {
    "up": ("", "for (int t = 0; t < N; ++t)", "", "t"),
    "declared before": ("int t;", "for (t = 0; t < N; t++)", "", "t"),
    "up to": ("", "for (int t = 1; t <= N; t += 1)", "", "(t - 1)"),
    "down": ("", "for (int t = N - 1; t >= 0; --t)", "", "t"),
    "by twos": ("", "for (int t = 0; t < N; t += 2)", "", "t"),
    "until equal": ("", "for (int t = 0; t != N; ++t)", "", "t"),
    "while": ("int t = 0;", "while (t < N)", "++t;", "t"),
    "follower": ("", "for (int left = N, t = 0; left > 0; --left, ++t)", "", "t"),
    "size_t": ("", "for (size_t t = 0; t < size_t(N); ++t)", "", "t"),
    "unsigned": ("", "for (unsigned t = 0; t < unsigned(N); ++t)", "", "t"),
}
WRAPPING_COUNTERS = {
    "down past zero": ("", "for (unsigned t = N - 1; t < unsigned(N); --t)", "", "t"),
    "counted down": ("", "for (size_t t = N; t-- > 0;)", "", "t"),
    "byte that wraps": (
        "",
        "for (unsigned char t = 250; t != (unsigned char)(250 + N); ++t)",
        "",
        "int((t + 6) & 255)",
    ),
    "short": ("", "for (short t = -3; t < N - 3; ++t)", "", "(t + 3)"),
    "near the top": ("", "for (int t = 2147483647 - N; t < 2147483647; ++t)", "", "(2147483646 - t)"),
}
# Each makes `acc` from `u` and `v`. nvcc and ptxas each fuse some of them, and would fuse others if code were moved.
ARITHMETIC = {
    "acc = acc * u + v;": 30,
    "acc += u * v;": 25,
    "acc -= u * v;": 10,
    "acc = (acc + u) * v;": 6,
    "acc = acc * v - u * u;": 6,
    "acc = (u > acc ? u : acc) + v;": 10,
    "acc += u / (v * v + 1);": 7,
    "acc += u - v * v;": 6,
}


@dataclass(frozen=True)
class StreamShape:
    number: int
    operation: str
    hazard: str
    element: str
    along_rows: bool
    counter: str
    trips: str
    row_guard: str
    body_guard: str
    address: str
    arithmetic: str
    structure: str
    restrict: bool
    pragma: str
    fields: int
    # Chooses among the operation's own forms.
    variant: int
    one_shot: bool = False


def draw_streams(seed: str, number: int) -> StreamShape:
    dice = Dice(f"streams/{seed}/{number}")
    hazard = dice.choice(list(STREAM_HAZARDS)) if dice.chance(18) else ""
    operation = dice.choice(STREAM_HAZARDS[hazard]) if hazard else dice.pick(STREAM_OPERATIONS)
    counter = "up" if hazard == "skips trips" or dice.chance(40) else dice.choice(list(COUNTERS))
    guards = {"none": 62, "by data": 10, "by index": 8, "continue": 8, "break": 7, "return": 5}
    addresses = {"index": 35, "wide index": 12, "row pointer": 18, "macro": 8, "accessor": 8, "ldg": 6, "bumped": 9}
    body_guard, address = dice.pick(guards), dice.pick(addresses)
    if body_guard == "continue" and (counter == "while" or address == "bumped"):
        body_guard = "by data"
    if address == "ldg" and hazard:
        address = "index"
    return StreamShape(
        number=number,
        operation=operation,
        hazard=hazard,
        element=dice.pick(dict(zip(WORKING_TYPES, (60, 10, 12, 10, 8), strict=True))),
        along_rows=dice.chance(50),
        counter=counter,
        trips=dice.pick({"argument": 76, "constant": 10, "triangle": 9, "from memory": 5}),
        row_guard=dice.pick({"return": 45, "if": 35, "masked": 10, "loop": 10}),
        body_guard=body_guard,
        address=address,
        arithmetic=dice.pick(ARITHMETIC),
        structure=dice.pick({"plain": 60, "function": 12, "step function": 14, "template": 14}),
        restrict=not hazard and dice.chance(25),
        pragma=dice.pick({"": 88, "#pragma unroll 4": 8, "#pragma unroll 1": 4}),
        fields=dice.choice([2, 3, 4, 4, 4, 6, 8, 9, 16]),
        variant=dice.randrange(120),
    )


def walks(shape: StreamShape) -> bool:
    return shape.operation in WALKS


STREAM_FORMS = [
    Form(CONSTANTS, "pitch", lambda shape: walks(shape) or shape.operation in ("row again", "transpose")),
    Form(CONSTANTS, "trips", lambda shape: walks(shape) and shape.trips == "constant"),
    Form(CONSTANTS, "offset"),
    Form(CONSTANTS, "fields", lambda shape: shape.operation == "fields"),
    Form(CONSTANTS, "type", lambda shape: shape.element == "float"),
    *switched_forms(lambda _: False, lambda shape: bool(shape.hazard)),
    *(Form(WRAPPING, name, walks) for name in WRAPPING_COUNTERS),
    Form(WRAPPING, "index that wraps", walks),
]
STREAM_FORMS = [form for form in STREAM_FORMS if form.name != "hidden read"]
PITCH = 144


def stream_settings(shape: StreamShape, twist: Twist) -> list[Setting]:
    """The constants and the type that a kernel names. Buffers have room for either value of each."""
    trips = (4, 16, 32, 40, 64)[shape.variant % 5]
    known = {
        "type": ("T", shape.element, twist.choose("type", ("double", "__half"))),
        "trips": ("TRIPS", trips, trips + twist.choose("more", (-3, 1, 4))),
        "fields": ("FIELDS", shape.fields, shape.fields + twist.choose("more", (1, 2, 4))),
        "pitch": ("PITCH", PITCH, PITCH + twist.choose("more", (1, 2, 4))),
        "offset": ("SKIP", twist.choose("first", (0, 4)), twist.choose("more", (1, 2))),
    }
    settings = [Setting("T", "template argument" if shape.structure == "template" else "alias", shape.element)]
    settings += [Setting("TRIPS", "constexpr", trips)] * (shape.trips == "constant" and walks(shape))
    settings += [Setting("FIELDS", "constexpr", shape.fields)] * (shape.operation == "fields")
    return settings + ([twist.setting(*known[twist.form])] if twist.kind == CONSTANTS else twist.switch_settings())
