#!/usr/bin/env python3
"""Times the debugger beside the interpreter, and weighs its history. It needs Linux.

bench/debugger/measure.py target/release/tercet [CASE…]
"""

import random
import re
import subprocess
import sys
import time
from pathlib import Path

BENCH = Path(__file__).parent.parent

# A command line, a place that is reached only at the end, and something to watch that does not change before then.
CASES = {
    "bund": (["debugger/records.bund"], "11", "done"),
    "hec": (["hec/sieve.asm", "--heap", "8MiB"], "47", "$R24"),
    "octopus": (["octopus/calls.oct"], "17", "r15"),
}
STEPS = 100_000_000


class Session:
    def __init__(self, tercet: str, arguments: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([tercet, "debug", *arguments], stdin=pipe, stdout=pipe, text=True, cwd=BENCH)
        self.step = 0
        self.time()

    def time(self, *commands: str) -> float:
        """Sends commands, of which the last moves, and gives the milliseconds until it has."""
        assert self.process.stdin and self.process.stdout
        started = time.perf_counter()
        self.process.stdin.writelines(command + "\n" for command in commands)
        self.process.stdin.flush()
        matches = (re.match(r"step (\d+)", line) for line in self.process.stdout)
        self.step = int(next(match for match in matches if match)[1])
        return (time.perf_counter() - started) * 1000

    def peak(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) >> 10


def measure(tercet: str, name: str) -> None:
    arguments, last_line, unchanging = CASES[name]
    started = time.perf_counter()
    subprocess.run([tercet, "run", "--jit", "off", *arguments], stdout=subprocess.DEVNULL, cwd=BENCH, check=True)
    interpreted = (time.perf_counter() - started) * 1000
    session = Session(tercet, arguments)
    debugged, steps = session.time("continue"), session.step
    print(f"{name}: {steps:,} steps; interpreter {interpreted:.0f} ms, continue {debugged:.0f} ms")
    print(f"  back, worst of 10 at the end: {max(session.time('back') for _ in range(10)):.0f} ms")
    goals = sorted(random.Random(1).sample(range(steps - 99), 10), reverse=True)
    far = max(max(session.time(f"back {session.step - goal}"), session.time("back")) for goal in goals)
    print(f"  back, worst of 20 all over the run: {far:.0f} ms; peak memory {session.peak()} MiB")
    session.process.communicate()
    session = Session(tercet, arguments)
    session.time(f"step {max(0, steps - STEPS)}")
    start, spent = session.step, session.time(f"break {last_line}", "continue")
    print(f"  with a breakpoint: {(session.step - start) / spent / 1000:.0f} million steps a second")
    session.time("delete", f"back {STEPS // 10}")
    start, spent = session.step, session.time(f"watch {unchanging}", "continue")
    print(f"  with a watch: {(session.step - start) / spent / 1000:.0f} million steps a second")
    session.process.communicate()


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        measure(str(Path(sys.argv[1]).resolve()), case)
