"""Puts the times of a GPU's run into model/timings.tsv, for the next fit: those of the corpus and of the benchmark.

A variant that the table has for the same card and launch gets the new times. Recording a run twice changes nothing.
"""

import argparse
import csv
import re
from collections.abc import Iterator
from pathlib import Path

from results import read_suites, read_text
from suite import ROOT, Json, fail

Row = dict[str, str]
# The table has no column for these.
BUILT_WITH = {"arch": "sm_90", "nvcc": "13.0"}


def card_of(device: str) -> str:
    model = re.search(r"\b[A-Z]+\d+\w*", device.split("(")[0])
    return model[0] if model else fail(f"'{device}' names no card, such as H100")


def sites(row: Row) -> frozenset[tuple[str, frozenset[str]]]:
    """Its rewrites, in whatever order they and their knobs are spelled."""
    parts = (site.partition(":") for site in row["rewrites"].split())
    return frozenset((place, frozenset(knobs.split(","))) for place, _, knobs in parts)


def timed_rows(run: Json, plan: Json, launches: dict[tuple[str, str], Row]) -> Iterator[Row]:
    """Each is a row of the same kernel and launch, with the variant's own columns. `old_fix` marks today's `fix`."""
    for kernel in run["kernels"]:
        name = kernel["kernel"].split("<")[0]
        own = plan["kernels"][name]
        variants = {each["name"]: each for each in own["variants"] if "rewrites" in each and each["verdict"] == "same"}
        wrong = {result["variant"] for result in kernel["launches"] if result["outcome"] == "wrong"}
        for variant in sorted(wrong):
            print(f"{name}: {variant} is wrong on the GPU, and is left out")
        for result in kernel["launches"]:
            like, variant = launches.get((name, str(own["blocks"][result["launch"]]))), variants.get(result["variant"])
            if not like or not variant or not result["rewritten_us"] or result["variant"] in wrong:
                continue
            if "L2 dirty" in result["reason"]:
                fail("the run's flush left L2 dirty, so its times are not like those of the table")
            yield like | {
                "card": card_of(run["device"]),
                "rewrites": variant["rewrites"],
                "old_fix": str(int("fix" in variant)),
                "registers": str(variant["registers"]),
                "shared_bytes": str(variant["sharedBytes"]),
                "local_bytes": str(variant["localBytes"]),
                "plain_us": f"{result['original_us']:.1f}",
                "variant_us": f"{result['rewritten_us']:.1f}",
                "noise": f"{result['noise']:.3f}",
            }


def merge(table: list[Row], timed: list[Row]) -> list[Row]:
    """A launch on a card keeps the one row that is marked as what `fix` wrote, if it has one."""

    def launch(row: Row) -> tuple[str, ...]:
        return row["kernel"], row["card"], row["blocks"]

    marked = {launch(row) for row in table if row["old_fix"] == "1"}
    merged = list(table)
    places = {(launch(row), sites(row)): index for index, row in enumerate(table)}
    for row in timed:
        index = places.setdefault((launch(row), sites(row)), len(merged))
        if index == len(merged):
            merged.append(row | {"old_fix": "0"})
        is_fix = merged[index]["old_fix"] == "1" or (row["old_fix"] == "1" and launch(row) not in marked)
        merged[index] = row | {"rewrites": merged[index]["rewrites"], "old_fix": str(int(is_fix))}
    return merged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the results.jsonl of a run")
    parser.add_argument("--table", type=Path, default=ROOT / "bench/model/timings.tsv")
    options = parser.parse_args()
    table = list(csv.DictReader(read_text(options.table).splitlines(), delimiter="\t"))
    launches = {(row["kernel"], row["blocks"]): row for row in table}

    timed: list[Row] = []
    for steps in read_suites(options.results).values():
        plan = steps.pop("plan", {}).get("results")
        if plan and not BUILT_WITH.items() <= plan.items():
            wanted = "for {arch} by nvcc {nvcc}"
            fail(f"the table's kernels were built {wanted.format_map(BUILT_WITH)}, and these {wanted.format_map(plan)}")
        for step, line in steps.items():
            if plan and "kernels" in line["results"] and not step.endswith(".selection"):
                timed += timed_rows(line["results"], plan, launches)
    if not timed:
        fail(f"{options.results} has no time of a launch that the table knows")

    merged = merge(table, timed)
    partial = options.table.with_suffix(".partial")
    with partial.open("w") as out:
        writer = csv.DictWriter(out, list(table[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(merged)
    partial.replace(options.table)
    changed = sum(old != new for old, new in zip(table, merged, strict=False))
    print(f"{options.table}: {len(merged) - len(table)} rows are new, and {changed} have new times")


if __name__ == "__main__":
    main()
