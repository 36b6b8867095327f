"""What a family draws from, and the kernel that it gives."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

MAX_SHARED_BYTES = 48 * 1024


class Redraw(Exception):
    """The drawn parameters do not make a usable kernel."""


def require(condition: bool) -> None:
    if not condition:
        raise Redraw


@dataclass(frozen=True)
class Element:
    """A type, and how to spell arithmetic on it."""

    name: str
    size: int
    zero: str
    value: str  # {0} as a float
    dot: str  # the product of {0} and {1}, as a float
    make: str  # an element from the float {0}
    scale: str  # {0} times the float {1}

    @property
    def lanes(self) -> int:
        """Elements in 16 bytes. Ragged sizes fall short by this, so that rows stay aligned."""
        return 16 // self.size

    @property
    def words(self) -> int:
        return max(1, self.size // 4)


HALF = Element(
    "half",
    2,
    "__float2half(0.0f)",
    "__half2float({0})",
    "__half2float({0}) * __half2float({1})",
    "__float2half({0})",
    "__float2half(__half2float({0}) * {1})",
)
FLOAT = Element("float", 4, "0.0f", "{0}", "{0} * {1}", "{0}", "{0} * {1}")
DOUBLE = Element("double", 8, "0.0", "float({0})", "float({0} * {1})", "double({0})", "{0} * {1}")
FLOAT2 = Element(
    "float2",
    8,
    "make_float2(0.0f, 0.0f)",
    "({0}.x + {0}.y)",
    "fmaf({0}.x, {1}.x, {0}.y * {1}.y)",
    "make_float2({0}, -{0})",
    "make_float2({0}.x * {1}, {0}.y * {1})",
)
FLOAT4 = Element(
    "float4",
    16,
    "make_float4(0.0f, 0.0f, 0.0f, 0.0f)",
    "({0}.x + {0}.y + {0}.z + {0}.w)",
    "fmaf({0}.x, {1}.x, fmaf({0}.y, {1}.y, fmaf({0}.z, {1}.z, {0}.w * {1}.w)))",
    "make_float4({0}, -{0}, {0} + 1.0f, {0} - 1.0f)",
    "make_float4({0}.x * {1}, {0}.y * {1}, {0}.z * {1}, {0}.w * {1})",
)
ANY_WIDTH = (HALF, FLOAT, FLOAT, FLOAT2, FLOAT4, FLOAT4)
SCALARS = (HALF, FLOAT, FLOAT, FLOAT, DOUBLE)


class Draw:
    """Random choices, remembered by name for the file's `// corpus:` line."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.chosen: dict[str, str] = {}

    def pick(self, name: str, values: Sequence[T]) -> T:
        value = self.rng.choice(values)
        if isinstance(value, Element):
            self.chosen[name] = value.name
        else:
            self.chosen[name] = "x".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()
        return value

    def chance(self, name: str, percent: int) -> bool:
        return self.pick(name, [n < percent for n in range(100)])


@dataclass(frozen=True)
class Buffer:
    builder: str
    count: int
    size: int
    bound: int | None = None

    def __str__(self) -> str:
        return f"{self.builder}({self.count}{'' if self.bound is None else f', {self.bound}'})"


def data(count: int, element: Element = FLOAT) -> Buffer:
    return Buffer("data", count, element.size)


def zeros(count: int, element: Element = FLOAT) -> Buffer:
    return Buffer("zeros", count, element.size)


@dataclass(frozen=True)
class Launch:
    grid: tuple[int, ...]
    arguments: Sequence[int | Buffer]

    @property
    def buffer_bytes(self) -> int:
        return sum(each.count * each.size for each in self.arguments if isinstance(each, Buffer))


@dataclass(frozen=True)
class Cost:
    """What one block does at the least, in one trip or once."""

    issue: float = 0  # instructions of each thread
    waves: float = 0  # shared-memory wavefronts of each warp
    moved: float = 0  # bytes to and from L2
    rounds: float = 0  # global loads that a thread waits for in turn
    conflicts: float = 1  # how many times `waves` bank conflicts may cost


@dataclass(frozen=True)
class Kernel:
    block: tuple[int, ...]
    constants: dict[str, int]
    parameters: list[str]
    body: str
    launch: Callable[[int, int], Launch]  # from blocks and trips
    trip: Cost
    shared: int = 0
    registers: int = 32
    once: Cost = field(default_factory=Cost)
    full_trips: int | None = None  # If set, the full launch has these trips, and grows by its grid.
    dynamic: bool = False

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    @property
    def resident(self) -> int:
        return max(
            1,
            min(32, 2048 // self.threads, 228 * 1024 // (self.shared + 1024), 65536 // (self.registers * self.threads)),
        )
