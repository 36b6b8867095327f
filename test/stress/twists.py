"""A twist is what a rule can get wrong by trusting the one build, launch or value that it sees.

Each family lists the forms that it can write, and the shapes that suit each. This draws one, and writes its switches.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from settings import MACROS, NUMBERS, TYPES, Setting
from shapes import Dice

AnyShape = TypeVar("AnyShape")

CONSTANTS, BRANCHES, TARGETS = "changed constants", "left-out branches", "other targets"
WRAPPING, BIT_FIELDS, BASES = "wrapping indices", "bit-fields", "base classes"
LAUNCHES, BYTES = "unseen launches", "dynamic bytes"
TWISTS = {CONSTANTS: 30, BRANCHES: 20, TARGETS: 10, WRAPPING: 12, BIT_FIELDS: 6, BASES: 6, LAUNCHES: 11, BYTES: 5}
TWISTED_PERCENT = 50

# How statements are left out. The probes can only leave out a read.
PROBES = ("assert", "check macro", "function", "template")
SWITCHES = ("#if", "#ifdef", "if constexpr", "if", "debug macro", *PROBES)
ARCH_CONDITIONS = (
    "defined(__CUDA_ARCH_FEAT_SM90_ALL)",
    "defined(__CUDA_ARCH_SPECIFIC__)",
    "__CUDA_ARCH__ >= 900",
    "__CUDA_ARCH__ == 900",
    "__CUDA_ARCH__ < 900",
)
PLACES = ("top", "copy", "compute", "end")


@dataclass(frozen=True)
class Form:
    kind: str
    name: str
    suits: Callable[[Any], bool] = lambda _: True
    harmful: bool = False
    # It leaves out the hazard of its shape, where any other form needs a shape that has none.
    hides: bool = False


def switched_forms(reads: Callable[[Any], bool], can_hide: Callable[[Any], bool]) -> list[Form]:
    """`reads` says that a shape's hazard is a read of a slot, and `can_hide` that its hazard is whole statements."""
    return [
        form
        for kind in (BRANCHES, TARGETS)
        for form in (
            Form(kind, "hidden read", reads, harmful=True, hides=True),
            Form(kind, "hidden hazard", can_hide, harmful=True, hides=True),
            Form(kind, "harmless read"),
            Form(kind, "harmless statement"),
        )
    ]


@dataclass(frozen=True)
class Twist:
    kind: str = ""
    form: str = ""
    harmful: bool = False
    number: int = 0
    seed: str = ""

    def choose(self, what: str, choices: Any) -> Any:
        """The same choice each time that it is asked for."""
        return Dice(f"{self.seed}/{what}").choice(list(choices))

    def setting(self, name: str, value: int | str, later: int | str) -> Setting:
        return Setting(name, self.choose("style", TYPES if name == "T" else NUMBERS), value, later)

    @property
    def changes_build(self) -> bool:
        return self.kind in (CONSTANTS, BRANCHES, TARGETS)

    def describe(self) -> str:
        return f"{self.kind} ({self.form}{f', {self.switch}' if self.switch else ''})"

    @property
    def switch(self) -> str:
        if self.kind not in (BRANCHES, TARGETS):
            return ""
        unfit = (() if self.form.endswith("read") else PROBES) + (("#ifdef", "assert") if self.kind == TARGETS else ())
        return self.choose("switch", (each for each in SWITCHES if each not in unfit))

    @property
    def tests_a_constant(self) -> bool:
        return self.switch in ("if constexpr", "if", "template")

    def directive(self) -> str:
        if self.kind == TARGETS:
            return f"#if {self.choose('condition', ARCH_CONDITIONS)}"
        return f"#ifdef DEBUG_{self.number}" if self.switch == "#ifdef" else "#if ON"

    def switch_settings(self) -> list[Setting]:
        if self.kind != BRANCHES or self.switch in ("#ifdef", "assert"):
            return []
        first = self.choose("first", (0, 0, 0, 1))
        return [Setting("ON", self.choose("style", NUMBERS if self.tests_a_constant else MACROS), first, 1 - first)]

    def later_flags(self) -> list[str]:
        return [f"-DDEBUG_{self.number}"] * (self.switch == "#ifdef")

    def definitions(self) -> list[str]:
        peek = "__device__ float peek(const E &value)"
        arms = {
            "debug macro": [f"#define DEBUG_ONLY_{self.number}(...) {body}" for body in ("__VA_ARGS__", "")],
            "check macro": [f"#define CHECK_{self.number}(x) {body}" for body in ("((x) ? (void)0 : __trap())", "")],
            "function": [f"template <class E> {peek} {{ return {result}; }}" for result in ("value", "0")],
        }.get(self.switch)
        if self.kind == TARGETS and self.tests_a_constant:
            arms = [f"constexpr bool ON = {value};" for value in ("true", "false")]
        lines = [self.directive(), arms[0], "#else", arms[1], "#endif"] if arms else []
        if self.switch == "template":
            lines.append(f"template <bool On, class E> {peek} {{ if constexpr (On) return value; else return 0; }}")
        return lines

    def hide(self, lines: list[str]) -> list[str]:
        """Statements that only some builds have, or that all have if this twist has no switch."""
        if not self.switch or not lines:
            return lines
        if self.switch == "debug macro":
            return [f"DEBUG_ONLY_{self.number}({' '.join(each.strip() for each in lines)})"]
        if self.tests_a_constant:
            return [f"{self.switch} (ON) {{", *("  " + each for each in lines), "}"]
        return [self.directive(), *lines, "#endif"]

    def read(self, value: str) -> list[str]:
        probes = {
            "assert": f"assert({value} < 1000000);",
            "check macro": f"CHECK_{self.number}({value} < 1000000);",
            "function": f"acc += peek({value});",
            "template": f"acc += peek<ON>({value});",
        }
        return [probes[self.switch]] if self.switch in probes else self.hide([f"acc += {value};"])

    def aside(self, place: str, index: str) -> list[str]:
        """The harmless code, if this is its place. `index` is an integer that is in scope there."""
        if not self.form.startswith("harmless") or self.choose("place", PLACES) != place:
            return []
        if self.form == "harmless read":
            return self.read(index)
        return self.hide([self.choose("aside", ("acc *= 0.5f;", f'if ({index} > 1000000) printf("out of range");'))])


def draw_twisted(
    draw: Callable[[str, int], AnyShape], forms: list[Form], seed: int, number: int
) -> tuple[AnyShape, Twist]:
    """Draws the twist first, and then shapes until one suits it, so that each twist meets all the shapes that do."""
    dice = Dice(f"twist/{seed}/{number}")
    if not dice.chance(TWISTED_PERCENT):
        return draw(str(seed), number), Twist()
    kind = dice.pick({kind: weight for kind, weight in TWISTS.items() if any(each.kind == kind for each in forms)})
    form = dice.choice([each for each in forms if each.kind == kind])
    shapes: Any = (draw(f"{seed}.{attempt}", number) for attempt in itertools.count())
    shape = next(each for each in shapes if bool(each.hazard) == form.hides and form.suits(each))
    return shape, Twist(kind, form.name, form.harmful, number, f"{seed}/{number}")
