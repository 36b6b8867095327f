"""Prints lit's JSON report as one closing line: 'N passed, N failed'."""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    for outcome, code in (("passed", "PASS"), ("failed", "FAIL")):
        parser.add_argument(
            f"--also-{outcome}",
            action="append_const",
            dest="others",
            const=code,
            default=[],
            help=f"count one more check, which ran outside lit and {outcome}",
        )
    options = parser.parse_args()
    codes = [test["code"] for test in json.loads(options.report.read_text())["tests"]] + options.others
    passed = sum(code in ("PASS", "FLAKYPASS", "XFAIL") for code in codes)
    skipped = sum(code in ("UNSUPPORTED", "SKIPPED", "EXCLUDED") for code in codes)
    print(f"{passed} passed, {len(codes) - passed - skipped} failed" + (f", {skipped} skipped" if skipped else ""))


if __name__ == "__main__":
    main()
