"""Tile loops that store to memory which may be their source, add atomically, vote, or have an `#if` in their compute.

The launches lay the output on the input at several distances. Each buffer of a loop that a vote ends is as long as the
loop's bound, so only the check's count of the bytes that were touched finds a tile that was read too early.
"""

from dataclasses import dataclass

from fills import braced, indent
from settings import Settings
from shapes import Dice
from twists import BRANCHES, Twist

THREADS = 32
# The loop's header, what ends its body, and the number of the tile.
COUNTERS = {
    "up": ("for (int k = 0; k < n; ++k)", "", "k"),
    "up to": ("for (long long k = 1; k <= n; k++)", "", "(k - 1)"),
    "by threes": ("for (unsigned k = 2; k < 3u * n; k += 3)", "", "(k / 3)"),
    "down": ("for (int k = n; k > 0; --k)", "", "(n - k)"),
    "down to": ("for (short k = 2 * n - 2; k >= 0; k -= 2)", "", "(n - 1 - (k >> 1))"),
    "while": ("while (trip < n)", "++trip;", "trip"),
    "follower": ("for (int left = n; left > 0; left--, trip += 1)", "", "trip"),
}
# The statements before the fill, the barrier after it, and the statements after the compute.
VOTES = {
    "": ([], ["__syncthreads();"], ["__syncthreads();"]),
    "barrier first": (["__syncthreads();"], ["__syncthreads();"], []),
    "counts": ([], ["acc += __syncthreads_count(acc & 1);"], ["__syncthreads();"]),
    "ends after the fill": ([], ["if (__syncthreads_and(done)) break;"], ["__syncthreads();"]),
    "count first": (
        ["const int ready = __syncthreads_count(done);", "if (ready == 32) break;"],
        ["__syncthreads();"],
        [],
    ),
    "and first": (["if (__syncthreads_and(done)) break;"], ["__syncthreads();"], []),
    "or last": ([], ["__syncthreads();"], ["const bool more = __syncthreads_or(!done);", "if (!more) break;"]),
}
LATE_VOTES = ("count first", "and first", "or last")
LOOP_HAZARDS = ("stores by data", "left-out step", "any vote ends")


@dataclass(frozen=True)
class LoopShape:
    number: int
    counter: str
    vote: str
    address: str
    fill: str
    effect: str
    hazard: str
    one_shot: bool = False


def draw_loops(seed: int, number: int) -> "LoopKernel":
    dice = Dice(f"loops/{seed}/{number}")
    hazard = dice.choice(LOOP_HAZARDS) if dice.chance(15) else ""
    vote = "and first" if hazard == "any vote ends" else dice.choice(["", "", "barrier first", *VOTES])
    address = dice.choice(("index", "wide index", "row pointer", "stepped pointer", "wrapping"))
    fill = dice.choice(("copy", "scaled", "copy loop", "helper"))
    shape = LoopShape(
        number, dice.choice(list(COUNTERS)), vote, address, fill, dice.choice(("store", "atomic")), hazard
    )
    twists = (Twist(BRANCHES, "compute", False, number, f"{seed}/{number}/{each}") for each in range(1000))
    hidden = next(each for each in twists if each.switch == "#ifdef")
    return LoopKernel(shape, hidden if hazard == "left-out step" or dice.chance(30) else Twist())


class LoopKernel:
    def __init__(self, shape: LoopShape, twist: Twist) -> None:
        self.shape, self.twist, self.name = shape, twist, f"kernel{shape.number}"
        self.settings = Settings(shape.number, [])
        self.slots = THREADS * (2 if shape.fill == "copy loop" else 1)
        self.may_overlap = shape.vote not in LATE_VOTES

    def element(self, buffer: str, slot: str) -> str:
        tile = COUNTERS[self.shape.counter][2]
        return {
            "index": f"{buffer}[int({tile}) * stride + {slot}]",
            "wide index": f"*({buffer} + (long long){tile} * stride + {slot})",
            "row pointer": f"{buffer}_row[{slot}]",
            "stepped pointer": f"{buffer}[{slot}]",
            "wrapping": f"{buffer}[int(half + unsigned({tile} * stride) + {slot} + half)]",
        }[self.shape.address]

    def code(self) -> list[str]:
        shape, slots = self.shape, self.slots
        head, last, tile = COUNTERS[shape.counter]
        first, barrier, end = VOTES[shape.vote]
        if shape.hazard == "any vote ends":
            first = ["if (__syncthreads_or(done)) break;"]
        fill = {
            "copy": [f"s[t] = {self.element('in', 't')};"],
            "scaled": [f"s[t] = {self.element('in', 't')} * 3;"],
            "copy loop": [f"for (int i = t; i < {slots}; i += {THREADS}) s[i] = {self.element('in', 'i')};"],
            "helper": [f"move(s[t], {self.element('in', 't')});"],
        }[shape.fill]
        if shape.address == "row pointer":
            rows = (("const unsigned", "in"), ("unsigned", "out"))
            fill = [*(f"{kind} *{each}_row = {each} + int({tile}) * stride;" for kind, each in rows), *fill]
        place = self.element("out", "(t ^ int(s[0] & 7))" if shape.hazard == "stores by data" else "t")
        compute = [f"acc = acc * 31 + s[{slots - 1} - t];", "done = ++seen >= stop + t % 2;"]
        if self.twist.kind:
            compute += self.twist.hide(["out += 1;" if shape.hazard == "left-out step" else "acc ^= s[(t + 5) % 32];"])
        compute.append(f"{place} = acc;" if shape.effect == "store" else f"atomicAdd(&{place}, acc);")
        steps = ["in += stride;", "out += stride;"] * (shape.address == "stepped pointer") + [last] * bool(last)
        body = [
            f"__shared__ unsigned s[{slots}];",
            "const int t = threadIdx.x;",
            "unsigned acc = 0;",
            "int trip = 0, seen = 0;",
            "bool done = false;",
            *braced(head, [*first, *fill, *barrier, *compute, *steps, *end]),
            "sums[t] = acc;",
        ]
        own = "" if self.may_overlap else "__restrict__ "
        parameters = (
            f"const unsigned *{own}in, int n, int stride, int stop, unsigned half, unsigned *out, unsigned *sums"
        )
        helper = ["__device__ void move(unsigned &to, const unsigned &from) { to = from; }"] * (shape.fill == "helper")
        return [*helper, f"__global__ void {self.name}({parameters}) {{", *indent(body), "}"]

    def launch_lines(self, changed: bool = False) -> list[str]:
        slots, lines = self.slots, []
        length, middle = 24 * slots, 12 * slots
        # Trips, the way through the buffers, the trip at which threads are done, and where the output lies.
        launches: list[tuple[int, int, int, int | None]] = [(0, 1, 9, None), (1, 1, 9, None), (5, -1, 9, None)]
        launches.append((5, 1, 2, None))
        if self.may_overlap:
            launches += [(4, 1, 9, slots), (4, -1, 9, -slots), (3, 1, 9, 3 * slots - 1), (3, 1, 9, 0)]
        for trips, way, stop, shift in launches:
            # An alias counts from the argument's own pointer, so the one that is further back has the buffer.
            if shift is None:
                source, out = f"data({length}) + {middle}", f"zeros({length}) + {middle}"
            elif shift >= 0:
                source, out = f"data({length}) + {middle}", f"alias(0, {shift})"
            else:
                source, out = f"alias(5, {-shift})", f"data({length}) + {middle}"
            half = 1 << 31 if trips == 4 else 0
            arguments = f"{source}, {trips}, {way * slots}, {stop}, {half}, {out}, zeros({THREADS})"
            lines.append(f"{self.name}<<<1, {THREADS}>>>({arguments})")
        return lines
