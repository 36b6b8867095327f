"""Turns the results of a GPU's run into the table of speed-ups, with the targets met or not, and a chart."""

import argparse
import json
import math
import operator
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from results import read_benchmark
from suite import FIXED, HANDWRITTEN, MANUAL, ROOT, STREAMS, Case, Json, fail, markdown, memlift, replace_section
from versions import twin

VERSIONS = {"fix": "#8fb8de", "tuned": "#1f5f99", "hand-written": "#e08a1e"}
# What one SM does in a cycle, with a multiply-add as two operations. fp16 is the dense rate of the tensor cores.
OPERATIONS_PER_CYCLE = {80: {"fp32": 128, "fp16": 2048}, 90: {"fp32": 256, "fp16": 4096}}


@dataclass
class Figures:
    case: Case
    plain: float | None
    winner: str
    speedups: dict[str, float]  # Of those VERSIONS that were timed.
    cells: dict[str, str]
    label: str = ""


def kernel_in(runs: list[Json], name: str) -> Json | None:
    return next((kernel for run in runs for kernel in run["kernels"] if kernel["kernel"] == name), None)


def timed_rows(kernel: Json | None, case: Case) -> dict[str, Json]:
    """By variant, the rows of the benchmark's launch."""
    rows = kernel["launches"] if kernel else []
    return {row["variant"]: row for row in rows if row["launch"] == case.launch and row["rewritten_us"]}


def ask_tune(results: Json, examples: Path) -> dict[str, Json]:
    """By kernel, what `memlift tune` decides from the selection runs. It refuses them if the sources have changed."""
    decisions: dict[str, Json] = {}
    for run in results["selection"]:
        if not run["device"] or not run["kernels"]:
            continue
        with tempfile.NamedTemporaryFile("w", suffix=".json") as stored:
            json.dump(run, stored)
            stored.flush()
            file = Path(run["kernels"][0]["file"]).name
            report = memlift(examples, results["plan"]["arch"], "tune", file, "--results", stored.name, "--diff")
        decisions |= {entry["kernel"]: entry for entry in report["tuning"]}
    return decisions


def figures(results: Json, case: Case, decision: Json | None) -> Figures:
    selection, measurement = (kernel_in(results[each], case.kernel) for each in ("selection", "measurement"))
    rows = timed_rows(measurement, case)
    launches = [row for kernel in (selection, measurement) if kernel for row in kernel["launches"]]
    wrong = {row.get("variant") for row in launches if row["outcome"] == "wrong"}
    plain = next((row["original_us"] for row in rows.values()), None)
    found = Figures(case, plain, "-", {}, dict.fromkeys(VERSIONS, "not timed"))

    variants = {"fix": twin(FIXED, case.file), "hand-written": twin(HANDWRITTEN, case.file)}
    if decision and timed_rows(selection, case) and rows:
        if decision["speed"] == "faster":
            variants["tuned"], found.winner = decision["best"], f"`{decision['best']}`"
        else:
            found.winner, found.speedups["tuned"], found.cells["tuned"] = "the plain kernel", 1.0, "1×"
    for version, variant in variants.items():
        if variant in wrong:
            found.cells[version] = "**wrong**"
        elif row := rows.get(variant):
            found.speedups[version] = row["original_us"] / row["rewritten_us"]
            found.cells[version] = f"{found.speedups[version]:.2f}× ±{row['noise']:.1%}"
    return found


def floor_microseconds(case: Case, card: Json | None) -> float | None:
    if not card or card["arch"] not in OPERATIONS_PER_CYCLE:
        return None
    operations = card["sms"] * OPERATIONS_PER_CYCLE[card["arch"]][case.unit] * card["sm_khz"] / 1e3
    traffic = 2 * card["memory_khz"] / 1e3 * card["bus_bits"] / 8
    return float(max(case.operations / operations, case.traffic / traffic))


def kernel_table(kernels: list[Figures], card: Json | None) -> str:
    rows = [["kernel", "plain", *VERSIONS, "cuBLAS", "floor", "tune chose"]]
    for each in kernels:
        scale = [card["cublas_us"].get(each.case.cublas) if card else None, floor_microseconds(each.case, card)]
        ratios = [f"{each.plain / time:.2f}×" if each.plain and time else "-" for time in scale]
        plain = f"{each.plain:.0f} µs" if each.plain else "not timed"
        rows.append([each.label, plain, *each.cells.values(), *ratios, each.winner])
    return markdown(rows)


def target_table(kernels: list[Figures], streams: bool) -> str:
    def row(
        name: str, target: float, combine: Callable[[list[float]], float], needs: list[str], of: Callable[..., float]
    ) -> list[str]:
        timed = [each.speedups for each in kernels if each.speedups.keys() >= set(needs)]
        values = [of(*(speedups[version] for version in needs)) for speedups in timed]
        # Rounded down, so that a figure that misses its target never looks as if it met it.
        figure = math.floor(round(combine(values) * 1000, 6)) / 1000 if values else 0
        verdict = "met" if figure >= target else "**not met**"
        if len(values) < len(kernels):
            verdict = f"open: only {len(values)} of {len(kernels)} kernels have figures"
        return [name, f"at least {target}×", f"{figure:.3f}×" if values else "-", verdict]

    mean = statistics.geometric_mean
    worst = row("the worst kernel, `fix` or tuned, against plain", 0.98, min, ["fix", "tuned"], min)
    if streams:
        rows = [row("`fix` against plain, geometric mean", 2, mean, ["fix"], float), worst]
    else:
        rows = [
            row("tuned against plain, geometric mean", 1.3, mean, ["tuned"], float),
            worst,
            row("tuned against hand-written, geometric mean", 0.97, mean, ["tuned", "hand-written"], operator.truediv),
        ]
    return markdown([["figure", "target", "measured", ""], *rows])


def chart(kernels: list[Figures]) -> str:
    left, top, span, bar, group = 110, 40, 540, 12, 48
    scale = span / max([1.0, *(speedup for each in kernels for speedup in each.speedups.values())])
    bottom, one = top + group * len(kernels), left + scale
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for column, (version, colour) in enumerate(VERSIONS.items()):
        x = left + 100 * column
        parts.append(f'<rect x="{x}" y="10" width="12" height="12" fill="{colour}"/>')
        parts.append(f'<text x="{x + 17}" y="20">{version}</text>')
    parts.append(f'<path d="M{one:.1f} {top - 6}V{bottom}" stroke="#999"/>')
    parts.append(f'<text x="{one:.1f}" y="{bottom + 14}" text-anchor="middle">plain: 1×</text>')
    for index, each in enumerate(kernels):
        parts.append(f'<text x="{left - 8}" y="{top + group * index + 22}" text-anchor="end">{each.label}</text>')
        for position, (version, colour) in enumerate(VERSIONS.items()):
            y, width = top + group * index + bar * position, scale * each.speedups.get(version, 0)
            label = f"{each.speedups[version]:.2f}×" if width else "no figure"
            parts.append(f'<rect x="{left}" y="{y}" width="{width:.1f}" height="{bar - 1}" fill="{colour}"/>')
            parts.append(f'<text x="{left + width + 4:.1f}" y="{y + 9}" font-size="10">{label}</text>')
    size = f'width="{left + span + 50}" height="{bottom + 24}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a results.jsonl, or bench/benchmark.json")
    parser.add_argument(
        "--write",
        metavar="PAGE",
        type=Path,
        nargs="?",
        const=MANUAL,
        help="put the tables in the page (default: docs/benchmarks.md), and the chart beside it",
    )
    parser.add_argument("--examples", type=Path, help="as they were for the run")
    parser.add_argument("--streams", action="store_true", help="of the kernels with no tile, which get no chart")
    options = parser.parse_args()
    results = read_benchmark(options.results, "streams" if options.streams else "benchmark")
    decisions = ask_tune(results, options.examples or (STREAMS if options.streams else ROOT / "examples"))
    kernels = [figures(results, Case(**case), decisions.get(case["kernel"])) for case in results["plan"]["cases"]]
    seen: set[str] = set()
    for each in kernels:
        # A kernel's second launch is its small one.
        each.label = each.case.kernel + ", small" * (each.case.kernel in seen)
        seen.add(each.case.kernel)
    if not any(each.plain for each in kernels):
        fail(f"no launch of the benchmark was timed; the reports in the log beside {options.results.name} say why")

    device = " and ".join(sorted({run["device"] for run in results["measurement"] if run["device"]}))
    text = (
        f"Run on {device} on {results['date']}, built with nvcc {results['plan']['nvcc']}. "
        "Ratios are speed-ups over the plain kernel.\n\n"
        f"{target_table(kernels, options.streams)}\n{kernel_table(kernels, results['card'])}"
    )
    print(text, end="")
    if options.write and options.streams:
        replace_section(options.write, "streams", text)
    elif options.write:
        picture = options.write.with_suffix(".svg")
        replace_section(options.write, "results", f"{text}\n![Speed-ups over the plain kernels]({picture.name})\n")
        picture.write_text(chart(kernels))


if __name__ == "__main__":
    main()
