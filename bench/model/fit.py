"""Fits the cost model's constants to the timings, and prints its error on families that the fit has not seen."""

import argparse
import os
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import score
import streams
from model import STREAMS, TILES, Constants, Model, Vector
from scipy.optimize import least_squares
from score import Predicted, Verdict
from timings import ROOT, Described, Row, describe, read_rows

# An error past this, in the logarithm of a speed-up, counts by its size and not by its square.
ROBUST_SCALE = 0.05
# Against a kernel's speed-ups: its plain time, which keeps the constants physical, and each constant's value before.
TIME_WEIGHT, PRIOR_WEIGHT = 0.7, 0.6


def fit(model: Model, rows: list[Row], constants: Constants, file: Path) -> Vector:
    """Those of one list. The others stay as they are."""
    free = constants.of(file)
    questions = model.questions(rows, compiled=True)
    gains, plain = np.log([row.speedup for row in rows]), np.log([row.plain_us for row in rows])
    counts = Counter((row.kernel, row.launch) for row in rows)
    # A kernel with many variants counts for more, but not in proportion.
    shares = np.array([counts[row.kernel, row.launch] for row in rows], dtype=float)

    def softened(errors: Vector) -> Vector:
        return np.asarray(errors / (1 + (errors / ROBUST_SCALE) ** 2) ** 0.25)

    def values(logarithms: Vector) -> Vector:
        every = constants.in_use.copy()
        every[free] = constants.before[free] * np.exp(logarithms)
        return every

    def residuals(logarithms: Vector) -> Vector:
        times = np.log(model.times(values(logarithms), questions))
        return np.concatenate(
            [
                softened(times[:, 0] - times[:, 1] - gains) / shares**0.25,
                softened(times[:, 0] - plain) * TIME_WEIGHT / shares**0.25,
                logarithms * PRIOR_WEIGHT,
            ]
        )

    found = least_squares(residuals, np.zeros(free.sum()), ftol=1e-3, x_scale=0.3)
    return values(found.x)


def predict(model: Model, judge: Model, rows: list[Row], constants: Vector) -> dict[Row, Predicted]:
    """`judge` decides, and may know less of the launches than `model`, which gives the times."""
    rows = [row for row in rows if row in judge.entries]
    source, compiled = (model.times(constants, model.questions(rows, each)) for each in (False, True))
    verdicts = (judge.verdicts(constants, judge.questions(rows, each)) for each in (False, True))
    first, second = ([Verdict(line[0], bool(line[1])) for line in each] for each in verdicts)
    return {
        row: Predicted(one[0] / one[1], other[0] / other[1], other[0], *judged)
        for row, one, other, *judged in zip(rows, source, compiled, first, second, strict=True)
    }


def report(title: str, predicted: dict[Row, Predicted], timed: list[Row], verbose: bool) -> None:
    print(f"\n{title}")
    chosen = score.picks(predicted, timed)
    for suite in sorted({row.suite for row in timed}):
        print(f"  pick, {suite}: {score.summary(chosen, [row for row in timed if row.suite == suite])}")
    for kernel, own in score.by_kernel(timed).items() if verbose else ():
        gains = " ".join(f"{gain:.2f}" for gain in score.measured(own, chosen[kernel]).values())
        print(f"    {kernel} {gains} {chosen[kernel] or 'left alone'}")


def report_errors(predicted: dict[Row, Predicted]) -> None:
    measures: dict[str, Callable[[Row, Predicted], float]] = {
        "speed-ups, with ptxas's figures": lambda row, each: each.speedup / row.speedup,
        "speed-ups, from the source alone": lambda row, each: each.source_speedup / row.speedup,
        "plain kernels' times": lambda row, each: each.plain_us / row.plain_us,
        "speed-ups, were all predicted as 1": lambda row, _: 1 / row.speedup,
    }
    for name, ratio in measures.items():
        print(f"  {name}: {score.accuracy([ratio(row, each) for row, each in predicted.items()])}")


def study(options: argparse.Namespace, file: Path, recorded: list[Row], known: Described, guessed: Described) -> None:
    model, blind = (Model(options.build / "lib/libmemliftCostModel.so", each) for each in (known, guessed))
    constants = Constants.read()
    # A row that rewrites nothing times the plain kernel against itself.
    timed, rows = ([row for row in each if row.rewrites != "none"] for each in (recorded, known.rows))
    print(f"{len(rows)} of {len(timed)} timings are of rewrites that the model is told of")
    for suite in sorted({row.suite for row in timed}):
        own = [row for row in timed if row.suite == suite]
        print(f"  best recorded, {suite}: {score.summary(score.best_recorded(own), own)}")

    families = sorted({row.family for row in rows})
    if options.no_fit:
        fits, title = dict.fromkeys(families, constants.in_use), "The constants in use, on the kernels of their fit"
    else:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            subsets = [[row for row in rows if row.family != family] for family in families]
            fits = dict(zip(families, pool.map(lambda some: fit(model, some, constants, file), subsets), strict=True))
        title = "Each family left out of the fit"
    for judge, launches in ((model, "launches known"), (blind, "no launch known")):
        predicted: dict[Row, Predicted] = {}
        for family, values in fits.items():
            predicted |= predict(model, judge, [row for row in rows if row.family == family], values)
        report(f"{title}, {launches}", predicted, timed, options.verbose)
        if judge is model:
            report_errors(predicted)
    if options.write:
        constants.write(fit(model, rows, constants, file), file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="memlift's build folder")
    parser.add_argument("--write", action="store_true", help="put the fit on all kernels into rules/cost")
    parser.add_argument("--only", choices=("tiles", "streams"), help="the kernels with a tile, or those with none")
    parser.add_argument("--no-fit", action="store_true", help="only score the constants that are in use")
    parser.add_argument("--verbose", action="store_true", help="list each kernel's pick")
    parser.add_argument("--work", type=Path, help="a folder for its files; by default, fit/ in the build folder")
    options = parser.parse_args()
    folder, program = options.work or options.build / "fit", options.build / "bin/memlift-describe"
    if options.only != "streams":
        known, blind = (describe(folder, program, launches=each) for each in (True, False))
        study(options, TILES, read_rows(), known, blind)
    if not options.only:
        print()
    if options.only != "tiles":
        study(options, STREAMS, streams.read_rows(), *streams.describe(folder, program))


if __name__ == "__main__":
    main()
