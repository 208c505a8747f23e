#!/usr/bin/env python3
"""Presses keys in the debugger's terminal view, inside tmux, and prints what it shows as SVG.

docs/picture.py target/release/tercet > docs/debugger.svg
"""

import argparse
import itertools
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape

WIDTH, HEIGHT, MARGIN = 9, 19, 14
PAPER, INK = "#16181d", "#d5d9e0"
COLOURS = ["#16181d", "#f0717b", "#98c379", "#e5c07b", "#6cb2f5", "#c891e6", "#56c2cf", "#d5d9e0", "#6b7383"]
COLOURS += COLOURS[1:8]
KEYS = ["c", ":break 7", "Enter", *"r" * 12, *"sss"]


@dataclass(frozen=True)
class Pen:
    colour: str = INK
    bold: bool = False
    reverse: bool = False

    def after(self, codes: str) -> "Pen":
        """The pen that an escape sequence leaves."""
        pen, numbers = self, (int(code or 0) for code in codes.split(";"))
        for code in numbers:
            if code == 38:
                pen = replace(pen, colour=COLOURS[list(itertools.islice(numbers, 2))[1]])
            elif code in (0, 1, 7, 39):
                changed = {1: replace(pen, bold=True), 7: replace(pen, reverse=True), 39: replace(pen, colour=INK)}
                pen = changed.get(code, Pen())
        return pen


def capture(command: list[str], columns: int, rows: int, keys: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket"]
        size = ["-x", str(columns), "-y", str(rows)]
        subprocess.run([*tmux, "new-session", "-d", *size, "env", "-u", "NO_COLOR", *command], check=True)
        try:
            time.sleep(1)
            subprocess.run([*tmux, "send-keys", *keys], check=True)
            time.sleep(1.5)
            return subprocess.check_output([*tmux, "capture-pane", "-p", "-e"], encoding="utf-8")
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)


def shapes(screen: str) -> Iterator[str]:
    pen = Pen()
    for row, line in enumerate(screen.splitlines()):
        column, top = 0, MARGIN + row * HEIGHT
        for codes, text in re.findall(r"\x1b\[([\d;]*)m|( +|─+|━+|[^\x1b ─━]+)", line):
            left, width = MARGIN + column * WIDTH, len(text) * WIDTH
            column += len(text)
            if not text:
                pen = pen.after(codes)
                continue
            if pen.reverse:
                yield f'<path d="M{left} {top}h{width}v{HEIGHT}h-{width}" fill="{pen.colour}"/>'
            if text[0] in "─━":
                stroke = f'stroke="{pen.colour}" stroke-width="{3 if text[0] == "━" else 1}"'
                yield f'<path d="M{left} {top + 9.5}h{width}" {stroke}/>'
            elif text.strip():
                look = f'fill="{PAPER if pen.reverse else pen.colour}"' + ' font-weight="bold"' * pen.bold
                yield f'<text x="{left}" y="{top + 14}" {look}>{escape(text)}</text>'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tercet")
    parser.add_argument("--program", default="examples/bund/hanoi.bund")
    parser.add_argument("--size", nargs=2, type=int, default=[104, 26], metavar=("COLUMNS", "ROWS"))
    parser.add_argument("--keys", nargs="+", default=KEYS, help="as tmux names them")
    options = parser.parse_args()
    columns, rows = options.size
    screen = capture([options.tercet, "debug", options.program], columns, rows, options.keys)
    size = f'width="{columns * WIDTH + 2 * MARGIN}" height="{rows * HEIGHT + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono,Menlo,monospace" font-size="15"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}><rect {size} rx="8" fill="{PAPER}"/>')
    print(*shapes(screen), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
