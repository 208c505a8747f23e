#!/usr/bin/env python3
"""Time each job of jobs.toml in BUND and in this Python, at three sizes, and check that their answers agree."""

import argparse
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

SIZES = (10, 20_000, 200_000)


class Timing(NamedTuple):
    answer: str
    nanoseconds_per_item: float


def fastest(command: Sequence[str], runs: int) -> Timing:
    """Runs a program that prints its answer, and then the nanoseconds that it took."""
    printed = [subprocess.check_output(command, text=True, timeout=60).split() for _ in range(runs)]
    return Timing(printed[0][0], min(int(took) for _, took in printed) / SIZES[-1])


def in_bund(job: str, given: list[str], size: int) -> str:
    return f"""{size} :> n  {" ".join(given)}  0 :> answer  time.now :> began
        {SIZES[-1] // size} {{ drop {job} := answer }} times
        began time.now -  answer println println"""


def in_python(job: str, given: list[str], size: int) -> str:
    *steps, answer = job.strip().splitlines()
    loop = [f"    {line}" for line in (*steps, f"answer = {answer}")]
    body = [*"\n".join(given).splitlines(), "began = time.perf_counter_ns()",
            f"for _ in range({SIZES[-1] // size}):", *loop, "print(answer, time.perf_counter_ns() - began)"]
    imports = "import base64, collections, json, math, re, statistics, time"
    return "\n".join([imports, "def main(n):", *(f"    {line}" for line in body), f"main({size})"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="A ratio above 1 means that tercet is faster.")
    parser.add_argument("tercet", metavar="BINARY")
    parser.add_argument("--only", metavar="FAMILY,…")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    families = tomllib.loads(Path(__file__).with_name("jobs.toml").read_text(encoding="utf-8"))
    inputs = families.pop("inputs")
    chosen = options.only.split(",") if options.only else list(families)
    if unknown := set(chosen) - set(families):
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    print("Nanoseconds for each item (Python's time over Tercet's).\n")
    print("| job |", " | ".join(f"{size:,} items" for size in SIZES), "|\n| --- |" + " ---: |" * len(SIZES))
    ratios: dict[str, list[float]] = {}
    for family in chosen:
        for name, job in families[family].items():
            bund, python = ([inputs[given][language] for given in job.get("given", [])] for language in (0, 1))
            cells = []
            for size in SIZES:
                ours = fastest([options.tercet, "run", "-e", in_bund(job["bund"], bund, size)], options.runs)
                theirs = fastest([sys.executable, "-c", in_python(job["python"], python, size)], options.runs)
                if ours.answer != theirs.answer:
                    sys.exit(f"{family}.{name} at {size}: BUND gave {ours.answer}, and Python {theirs.answer}")
                ratios.setdefault(family, []).append(theirs.nanoseconds_per_item / ours.nanoseconds_per_item)
                cells.append(f"{ours.nanoseconds_per_item:.1f} ({ratios[family][-1]:.2f})")
            print(f"| {family}.{name} |", " | ".join(cells), "|", flush=True)
    print("\n| family | geometric mean | worst |\n| --- | ---: | ---: |")
    for family, found in ratios.items():
        print(f"| {family} | {geometric_mean(found):.1f} | {min(found):.2f} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
