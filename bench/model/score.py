"""How well predictions agree with the timings, and how fast the variants are that they pick."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import geometric_mean, median

from timings import Row

# As many as `fix` builds.
BUILDS = 4


@dataclass(frozen=True)
class Verdict:
    merit: float
    pays: bool


@dataclass(frozen=True)
class Predicted:
    """What the model says of a row from the source alone, and with ptxas's figures."""

    source_speedup: float
    speedup: float
    plain_us: float
    source: Verdict
    compiled: Verdict


def pick(variants: dict[str, Predicted]) -> str | None:
    """`fix` builds the best few of those that pay by the source, and writes the best that still pays."""
    paying = [name for name, each in variants.items() if each.source.pays]
    built = sorted(paying, key=lambda name: -variants[name].source.merit)[:BUILDS]
    standing = [name for name in built if variants[name].compiled.pays]
    return max(standing, key=lambda name: variants[name].compiled.merit, default=None)


def by_kernel(rows: list[Row]) -> dict[str, list[Row]]:
    kernels = defaultdict(list)
    for row in rows:
        kernels[row.kernel].append(row)
    return kernels


def measured(rows: list[Row], rewrites: str | None) -> dict[str, float]:
    """The speed-up of one variant of a kernel, or of leaving it alone, at each launch."""
    return {row.launch: 1.0 for row in rows} | {row.launch: row.speedup for row in rows if row.rewrites == rewrites}


def picks(predicted: dict[Row, Predicted], rows: list[Row]) -> dict[str, str | None]:
    return {
        kernel: pick({row.rewrites: predicted[row] for row in own if row in predicted})
        for kernel, own in by_kernel(rows).items()
    }


def summary(chosen: dict[str, str | None], rows: list[Row]) -> str:
    kernels = by_kernel(rows)
    gains = [gain for kernel, own in kernels.items() for gain in measured(own, chosen[kernel]).values()]
    edited = sum(chosen[kernel] is not None for kernel in kernels)
    slower = sum(gain < 0.98 for gain in gains)
    return (
        f"{geometric_mean(gains):.3f}x, {edited} of {len(kernels)} kernels edited, "
        f"{slower} of {len(gains)} launches below 0.98x, the worst {min(gains):.3f}x"
    )


def best_recorded(rows: list[Row]) -> dict[str, str | None]:
    def best(own: list[Row]) -> str | None:
        names = [None, *(row.rewrites for row in own)]
        return max(names, key=lambda name: geometric_mean(measured(own, name).values()))

    return {kernel: best(own) for kernel, own in by_kernel(rows).items()}


def accuracy(ratios: list[float]) -> str:
    errors = [abs(ratio - 1) for ratio in ratios]
    within = sum(error <= 0.15 for error in errors) / len(errors)
    return f"{within:.1%} of {len(errors)} within 15%, median error {median(errors):.1%}"
