"""Kernels whose stages need another launch: large static tiles and dynamic ones, launched in each way that hosts have.

Each hazard is a use of the kernel that a rewritten launch would break.
"""

from dataclasses import dataclass

from fills import braced
from settings import Settings
from shapes import Dice
from twists import CONSTANTS, Twist

THREADS = 32
LAUNCHES = ("chevrons", "stream", "macro", "host template", "lambda", "argument array", "configured")
LAUNCH_HAZARDS = ("pointer to it", "left-out launch", "reads its size", "used after the loop")


@dataclass(frozen=True)
class LaunchShape:
    number: int
    hazard: str
    dynamic: bool
    tiles: int
    # Of each tile. A static one spreads them over its whole length, and a dynamic one packs them.
    slots: int
    local_length: bool
    is_template: bool
    other_shared: bool
    launches: tuple[str, ...]
    one_shot: bool = False


def draw_launches(seed: int, number: int) -> "LaunchKernel":
    dice = Dice(f"launches/{seed}/{number}")
    hazard = dice.choice(LAUNCH_HAZARDS) if dice.chance(20) else ""
    dynamic = hazard == "reads its size" or dice.chance(50)
    ways = tuple(dict.fromkeys(dice.choice(LAUNCHES) for _ in range(dice.choice((1, 1, 2, 3)))))
    slots = dice.choice((32, 37, 64, 100))
    shape = LaunchShape(
        number, hazard, dynamic, dice.choice((1, 2)), slots, dice.chance(30), dice.chance(35), dice.chance(25), ways
    )
    changes = not hazard and not dynamic and dice.chance(30)
    return LaunchKernel(
        shape, Twist(CONSTANTS, "row length", False, number, f"{seed}/{number}") if changes else Twist()
    )


class LaunchKernel:
    def __init__(self, shape: LaunchShape, twist: Twist) -> None:
        self.shape, self.twist, self.name = shape, twist, f"kernel{shape.number}"
        length = 7680 // shape.tiles
        changed = [twist.setting("LENGTH", length, length // 2)] if twist.kind else []
        self.settings = Settings(shape.number, [each for each in changed if each.style != "template argument"])
        self.length = "LENGTH" if self.settings.all else str(length)
        self.target = self.name + "<float>" * shape.is_template

    def declarations(self) -> list[str]:
        shape, element = self.shape, "T" if self.shape.is_template else "float"
        if shape.dynamic:
            parts = [f"float *const tile{at} = pool + {at} * width;" for at in range(shape.tiles)]
            return ["extern __shared__ float pool[];", *parts]
        length = "length" if shape.local_length else self.length
        lines = [f"constexpr int length = {self.length};"] * shape.local_length
        lines += [f"__shared__ {element} tile{at}[{length}];" for at in range(shape.tiles)]
        return [*lines, f"constexpr int step = {length} / {shape.slots};"]

    def host(self) -> list[str]:
        shape, target, values = self.shape, self.target, "in, n, width, out"
        size = f"{shape.tiles} * width * sizeof(float)" if shape.dynamic else "0"
        chevrons = f"<<<1, {THREADS}{f', {size}' * shape.dynamic}>>>({values})"
        parameters, macro = "const float *in, int n, int width, float *out", f"LAUNCH{shape.number}"
        generic = self.name + "<T>" * shape.is_template
        configure = f"cudaLaunchConfig_t config = {{}}; config.gridDim = 1; config.blockDim = {THREADS};"
        before = {
            "macro": f"#define {macro}(T) {generic}{chevrons}",
            "host template": f"template <class T> void start({parameters}) {{ {generic}{chevrons}; }}",
        }
        calls = {
            "chevrons": f"{target}{chevrons};",
            "stream": f"if (n) {target}<<<dim3(1), dim3({THREADS}), {size}, nullptr>>>({values});",
            "macro": f"{macro}(float);",
            "host template": f"start<float>({values});",
            "lambda": f"[&] {{ {target}{chevrons}; }}();",
            "argument array": "void *all[] = {&in, &n, &width, &out}; "
            f"cudaLaunchKernel((void *){target}, 1, {THREADS}, all, {size}, nullptr);",
            "configured": configure
            + f" config.dynamicSmemBytes = {size};" * shape.dynamic
            + f" cudaLaunchKernelEx(&config, {target}, {values});",
        }
        body = [calls[each] for each in shape.launches]
        if shape.hazard == "pointer to it":
            body.append(f"auto *pointer = {target}; pointer{chevrons};")
        if shape.hazard == "left-out launch":
            body += ["#ifndef NDEBUG", calls["chevrons"], "#endif"]
        return [*(before[each] for each in shape.launches if each in before), *braced(f"void run({parameters})", body)]

    def code(self) -> list[str]:
        shape = self.shape
        step, width = ("", "width") if shape.dynamic else (" * step", shape.slots)
        tiles = range(shape.tiles)
        copies = [
            f"for (int i = threadIdx.x; i < {width}; i += {THREADS}) "
            f"tile{at}[i{step}] = in[(t * {shape.tiles} + {at}) * {width} + i];"
            for at in tiles
        ]
        compute = [f"sum = sum * 0.5f + tile{at}[({width} - 1 - threadIdx.x){step}];" for at in tiles]
        loop = braced("for (int t = 0; t < n; ++t)", [*copies, "__syncthreads();", *compute, "__syncthreads();"])
        after = {
            "reads its size": ['unsigned size; asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));', "sum += size;"],
            "used after the loop": ["if (n) sum += tile0[0];"],
        }.get(shape.hazard, [])
        if shape.other_shared:
            after += ["__shared__ float sums[32];", "sums[threadIdx.x] = sum;", "__syncthreads();", "sum -= sums[5];"]
        head = (
            f"__global__ void __launch_bounds__({THREADS}) {self.name}(const float *in, int n, int width, float *out)"
        )
        body = [*self.declarations(), "float sum = 0;", *loop, *after, "out[threadIdx.x] = sum;"]
        return [*["template <class T>"] * shape.is_template, *braced(head, body), *self.host()]

    def launch_lines(self, _changed: bool = False) -> list[str]:
        """The last has too many bytes for a second stage, if its tile is dynamic."""
        shape = self.shape
        count = shape.tiles * shape.slots
        sizes = [f", {size}" * shape.dynamic for size in (4 * count, 4 * count, 4 * count, 45000)]
        return [
            f"{self.target}<<<1, {THREADS}{size}>>>"
            f"(data({max(trips * count, 1)}, {trips % 2}), {trips}, {shape.slots}, zeros({THREADS}))"
            for trips, size in zip((0, 1, 5, 4), sizes, strict=True)
        ]
