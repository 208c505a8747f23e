#!/usr/bin/env python3
"""Draws docs/speed.svg from the first table of docs/performance.md."""

from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LEFT, TOP, ROW, SCALE = 100, 44, 24, 140


def ratios() -> list[tuple[str, float]]:
    """Each kernel, with LuaJIT's time over Tercet's, best first."""
    table = next(part for part in (DOCS / "performance.md").read_text().split("\n\n") if part.startswith("| kernel"))
    head, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines())

    def seconds(row: list[str], peer: str) -> float:
        return float(row[head.index(peer)].split()[0])

    found = [(row[0], seconds(row, "LuaJIT") / seconds(row, "Tercet")) for row in rows]
    return sorted(found, key=lambda kernel: -kernel[1])


def draw(kernels: list[tuple[str, float]]) -> str:
    width, bottom = LEFT + round(kernels[0][1] * SCALE) + 60, TOP + ROW * len(kernels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 30}"'
        ' font-family="sans-serif" font-size="13" fill="#24292f">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        '<text x="14" y="26" font-size="15" font-weight="bold">BUND\'s speed as a multiple of LuaJIT\'s</text>',
    ]
    for row, (name, ratio) in enumerate(kernels):
        y, length = TOP + row * ROW, round(ratio * SCALE)
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{length}" height="{ROW - 6}" rx="2" fill="#2f6fdd"/>',
            f'<text x="{LEFT + max(length, SCALE) + 6}" y="{y + 14}">{ratio:.1f}×</text>',
        ]
    parts += [
        f'<path d="M{LEFT + SCALE} {TOP - 4}V{bottom}" stroke="#24292f" stroke-dasharray="3"/>',
        f'<text x="{LEFT + SCALE}" y="{bottom + 16}" text-anchor="middle">LuaJIT</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw(ratios()))
