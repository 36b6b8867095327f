"""Reads the results.jsonl that the `run` of `./dev gpu` writes. docs/gpu.md has its format."""

import json
from pathlib import Path

from suite import Json, fail

HEADING = {"format": "memlift-gpu-run", "version": 1}


def read_text(path: Path) -> str:
    try:
        return path.read_text()
    except (OSError, ValueError) as error:
        fail(f"cannot read {path}: {error}")


def read_suites(path: Path) -> dict[str, dict[str, Json]]:
    """By suite and then by step, the lines that have results."""
    try:
        heading, *lines = map(json.loads, read_text(path).splitlines())
    except ValueError:
        heading = None
    if not isinstance(heading, dict) or not HEADING.items() <= heading.items():
        fail(f"{path} is not version {HEADING['version']} of the results.jsonl that a GPU's run writes")
    suites: dict[str, dict[str, Json]] = {}
    for line in lines:
        if line["results"]:
            suites.setdefault(line["suite"], {})[line["step"]] = line
    return suites


def read_benchmark(path: Path, suite: str = "benchmark") -> Json:
    """From a run's results, or from a benchmark.json, in the latter's form."""
    try:
        whole = json.loads(read_text(path))
    except ValueError:
        whole = None
    if isinstance(whole, dict) and (whole.get("format"), whole.get("version")) == ("memlift-benchmark", 1):
        return whole
    steps = read_suites(path).get(suite, {})
    if "plan" not in steps:
        fail(f"the run that wrote {path} did not reach the {suite}")
    results = {name: line["results"] for name, line in steps.items()}
    passes = {each: [results[name] for name in results if name.endswith(each)] for each in ("selection", "measurement")}
    return {
        "date": max(line["date"] for line in steps.values()),
        "plan": results["plan"],
        "card": results.get("card"),
    } | passes
