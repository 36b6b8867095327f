"""Pieces of CUDA text that several families share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from families.kernel import Buffer, Draw, Element, data


@dataclass
class Filler:
    """Spells the copies into one kernel's tiles, and counts the loads that a thread waits for in turn."""

    threads: int
    style: str
    guard: str
    thread: str = "threadIdx.x"
    step: str = "blockDim.x"
    rounds: float = 0

    @property
    def guarded(self) -> bool:
        return self.guard != "none"

    def trim(self, amount: int) -> int:
        """How far a size falls short of whole tiles."""
        return amount if self.guarded else 0

    def copy(self, target: str, source: str, inside: str, zero: str) -> str:
        if self.guard == "select":
            return f"{target} = {inside} ? {source} : {zero};"
        if self.guard == "branch":
            return f"if ({inside}) {{\n{target} = {source};\n}} else {{\n{target} = {zero};\n}}"
        return f"{target} = {source};"

    def each(self, count: int, spelled: str, body: str) -> str:
        """`body` for each `i` below `count`, shared among the block's threads."""
        passes = math.ceil(count / self.threads)
        if self.style == "unrolled" and count <= self.threads:
            self.rounds += 0.5
            head = f"if ({self.thread} < {spelled}) " if count < self.threads else ""
            return f"{head}{{\nconst int i = {self.thread};\n{body}\n}}"
        if self.style == "unrolled" and count % self.threads == 0:
            self.rounds += math.ceil(passes / 16)
            return (
                f"#pragma unroll\nfor (int pass = 0; pass < {spelled} / kThreads; ++pass) {{\n"
                f"const int i = pass * kThreads + {self.thread};\n{body}\n}}"
            )
        self.rounds += math.ceil(passes / (2 if self.style == "blockdim" else 4))
        step = self.step if self.style == "blockdim" else "kThreads"
        return f"for (int i = {self.thread}; i < {spelled}; i += {step}) {{\n{body}\n}}"


STYLES = ("unrolled", "unrolled", "constant", "blockdim")
GUARDS = ("none", "none", "select", "branch")


def filler(
    draw: Draw, block: tuple[int, ...], styles: Sequence[str] = STYLES, guards: Sequence[str] = GUARDS
) -> Filler:
    fill = Filler(math.prod(block), draw.pick("fill", styles), draw.pick("guard", guards))
    if len(block) > 1:
        fill.thread, fill.step = "thread", "blockDim.x * blockDim.y"
    return fill


def plane(blocks: int) -> tuple[int, int]:
    """The squarest grid of that many blocks."""
    rows = max(n for n in range(1, math.isqrt(blocks) + 1) if blocks % n == 0)
    return blocks // rows, rows


def loop(name: str, bound: str, body: str, step: str = "") -> str:
    """An unrolled loop."""
    advance = f"{name} += {step}" if step else f"++{name}"
    return f"#pragma unroll\nfor (int {name} = 0; {name} < {bound}; {advance}) {{\n{body}\n}}"


def as_vector(vector: str, place: str, const: str = "") -> str:
    return f"*reinterpret_cast<{const}{vector} *>(&{place})"


def gain(work: int, thread: str) -> str:
    """Work that does not need the tile: a load, and a chain of `work` steps."""
    if work == 0:
        return "const float gain = 0.75f;"
    return f"""float gain = gains[{thread}];
        for (int step = 0; step < {work}; ++step) gain = fmaf(0.25f * gain, gain, 0.5f);"""


def gain_parameter(work: int) -> list[str]:
    return ["const float *gains"] if work else []


def gain_buffer(work: int, threads: int) -> list[Buffer]:
    return [data(threads)] if work else []


@dataclass(frozen=True)
class Patch:
    """A tile of an image with its halo. With no guard, the image has a border of its own."""

    block: tuple[int, int]
    per_thread: int
    rx: int
    ry: int
    element: Element
    fill: Filler

    @property
    def cells(self) -> int:
        return (self.block[0] + 2 * self.rx) * (self.block[1] * self.per_thread + 2 * self.ry)

    @property
    def constants(self) -> dict[str, int]:
        return dict(
            kWide=self.block[0], kHigh=self.block[1] * self.per_thread, kOwn=self.per_thread, kRx=self.rx, kRy=self.ry
        )

    @property
    def head(self) -> str:
        return f"""constexpr int kPatchWide = kWide + 2 * kRx, kPatchHigh = kHigh + 2 * kRy;
            __shared__ {self.element.name} patch[kPatchHigh][kPatchWide];
            const int thread = threadIdx.y * kWide + threadIdx.x;
            const int x0 = blockIdx.x * kWide, y0 = blockIdx.y * kHigh;
            const int x = x0 + threadIdx.x, top = threadIdx.y * kOwn;"""

    def load(self, layered: bool) -> str:
        lines = "const int py = i / kPatchWide, px = i % kPatchWide;\n"
        if self.fill.guarded:
            lines += "const int sy = y0 + py - kRy, sx = x0 + px - kRx;\n"
            source = f"in[{'(z * height + sy)' if layered else 'sy'} * width + sx]"
        else:
            source = f"in[({'z * (height + 2 * kRy) + ' * layered}y0 + py) * (width + 2 * kRx) + x0 + px]"
        lines += self.fill.copy(
            "patch[py][px]", source, "sx >= 0 && sx < width && sy >= 0 && sy < height", self.element.zero
        )
        return self.fill.each(self.cells, "kPatchHigh * kPatchWide", lines)

    def store(self, value: str, layered: bool) -> str:
        guard = "if (x < width && y0 + top + r < height) " * self.fill.guarded
        return f"{guard}out[({'z * height + ' * layered}y0 + top + r) * width + x] = {value};"

    def image(self, grid: tuple[int, int]) -> tuple[int, int, int]:
        """The width, the height, and the input's elements."""
        width = grid[0] * self.block[0] - self.fill.trim(self.element.lanes)
        height = grid[1] * self.block[1] * self.per_thread - self.fill.trim(min(1, self.ry))
        border = 0 if self.fill.guarded else 2
        return width, height, (width + border * self.rx) * (height + border * self.ry)
