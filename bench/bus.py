#!/usr/bin/env python3
"""Time agents on loopback: small jobs a second, an agent's memory over them, and the gain from a second agent."""

import argparse
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

COPY = "{ println } stdin.lines"
FIB = """:fib { :> n  2 n < { n } { 1 n - fib  2 n - fib  + } if.else } register
         { convert.to_int fib println } stdin.lines"""
ROUNDS = 5


@contextmanager
def agent(tercet: Path, *options: str) -> Iterator[int]:
    """An agent that is ready, as its process id."""
    with tempfile.NamedTemporaryFile() as log, \
            subprocess.Popen([tercet, "agent", *options], stderr=log, env={}) as process:
        try:
            while "ready" not in (text := Path(log.name).read_text()):
                if process.poll() is not None:
                    raise SystemExit(text)
                time.sleep(0.01)
            yield process.pid
        finally:
            process.kill()


def free_endpoint() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp/127.0.0.1:{probe.getsockname()[1]}"


def seconds(tercet: Path, endpoint: str, lines: str, expected: str, *options: str) -> float:
    """The time of one `feed --map`, whose output is checked."""
    began = time.perf_counter()
    command = [str(tercet), "feed", "--bus", endpoint, "--map", *options]
    if subprocess.check_output(command, input=lines, text=True, env={}) != expected:
        raise SystemExit("the output is wrong")
    return time.perf_counter() - began


def resident_mib(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def small_jobs(tercet: Path, jobs: int) -> None:
    """Each line is a job, in a machine of its own and with its line in the log. Eight are under way at a time."""
    endpoint, lines = free_endpoint(), "".join(f"{line}\n" for line in range(jobs // ROUNDS))
    total, memory = 0.0, []
    with agent(tercet, "--listen", endpoint, "-n", "8") as pid:
        for _ in range(ROUNDS):
            total += seconds(tercet, endpoint, lines, lines, "--batch", "1", "-e", COPY)
            memory.append(f"{resident_mib(pid):.1f}")
    print(f"small jobs    {jobs / total:,.0f} a second, over {jobs:,}")
    print(f"agent memory  {', '.join(memory)} MiB, after each {jobs // ROUNDS:,}")


def scaling(tercet: Path, count: int) -> None:
    endpoint = free_endpoint()
    job = ("32\n" * count, "2178309\n" * count, "-e", FIB)
    with agent(tercet, "--listen", endpoint, "-n", "1"):
        one = seconds(tercet, endpoint, *job)
        with agent(tercet, "--bus", endpoint, "-n", "1"):
            two = seconds(tercet, endpoint, *job)
    print(f"second agent  {one / two:.2f} times as fast: {one:.2f} s on one, {two:.2f} s on two")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tercet", type=Path, default=Path("target/release/tercet"), help="the binary")
    parser.add_argument("--jobs", type=int, default=100_000, help="how many small jobs")
    parser.add_argument("--lines", type=int, default=800, help="how often the map computes fib(32)")
    arguments = parser.parse_args()
    small_jobs(arguments.tercet.resolve(), arguments.jobs)
    scaling(arguments.tercet.resolve(), arguments.lines)
