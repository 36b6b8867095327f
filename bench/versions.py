"""Bundles the versions of a file's kernels, and notes what each is, so that its time can be a row of timings.tsv."""

import json
import math
from pathlib import Path

from suite import FIXED, Json, memlift, output


def spell(sites: list[Json]) -> str:
    """As the column `rewrites`."""
    words = []
    for site in sorted(sites, key=lambda each: (each["line"], each["rule"])):
        knobs = ",".join(f"{name}={value}" for name, value in sorted(site["knobs"].items()))
        words.append(f"{site['rule'].removeprefix('memlift-')}@{site['line']}{':' if knobs else ''}{knobs}")
    return " ".join(words) or "none"


def twin(folder: str, file: str) -> str:
    """The name of the variant that is the file's twin in that folder."""
    return f"against:{folder}/{file}"


def bundle_versions(
    source: Path, file: str, arch: str, target: Path, only: list[str], flags: list[str]
) -> dict[str, Json]:
    """Fixes the file's copy in FIXED, and bundles that with the variants. Gives, by kernel, its part of the plan."""
    fixed = memlift(source / FIXED, arch, "fix", file, *only, "--device=cpu")
    report = memlift(
        source, arch, "bundle", "--variants", file, *only, *flags, f"--against={FIXED}/{file}", "-o", target
    )
    variants = {entry["kernel"]: entry["variants"] for entry in report.get("tuning", [])}
    manifest = target / "bundle.json"
    plan = {}
    for bundled in json.loads(manifest.read_text())["files"] if manifest.exists() else []:
        for kernel in bundled["kernels"]:
            name = kernel["name"].split("<")[0]
            for each in variants[name]:
                if each["name"] == twin(FIXED, file):
                    own = [site for site in fixed["findings"] if site["kernel"].split("<")[0] == name]
                    each |= {"rewrites": spell(own), "fix": True}
                elif each["sites"]:
                    each["rewrites"] = spell(each["sites"])
                del each["sites"]
            blocks = {launch["text"]: math.prod(launch["grid"]) for launch in kernel["launches"]}
            plan[name] = {"variants": variants[name], "blocks": blocks}
    return plan


def report_verdicts(kernel: str, variants: list[Json]) -> None:
    """Those of the CPU."""
    others = [each for each in variants if each["verdict"] != "same"]
    lines = [f"{kernel}: {len(variants) - len(others)} of {len(variants)} versions are the same"]
    print(
        *lines, *(f"  {each['name']} is {each['verdict']}: {each['reason']}" for each in others), sep="\n", flush=True
    )


def write_suite(folder: Path, arch: str, plan: Json, steps: dict[str, str]) -> None:
    """The plan is the first step, so the results of a run need nothing beside them."""
    nvcc = output("nvcc", "--version").split("release ")[1].split(",")[0]
    (folder / "plan.json").write_text(json.dumps({"arch": arch, "nvcc": nvcc} | plan))
    (folder / "steps").write_text("".join(f"{name} {file}\n" for name, file in ({"plan": "plan.json"} | steps).items()))
