#!/usr/bin/env python3
"""Fills fuzz/corpus/ from the project's cases, examples and benchmarks. The argument is a `tercet` binary."""

import hashlib
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LONGEST = 4096
TARGETS = {
    ".bund": ["bund_source"],
    ".json": ["bund_json", "bund_tiers"],
    ".bundc": ["bundc"],
    ".asm": ["hec", "hec_tiers"],
    ".run": ["hec"],
    ".oct": ["octopus"],
    ".bin": ["octopus"],
}
BINARY_FORMS = {".bund": ".bundc", ".json": ".bundc", ".asm": ".run", ".oct": ".bin"}

DOCUMENT = '{"a": [{"n": 1, "s": "x\\u00e9\\n"}, {"n": -2.5e3, "b": [true, null]}], "": {}}'
TABLE = 'name,n\r\n"a ""b"",\nc",1.5\n\n d ,-7\n'
# One for each of the readers in fuzz_targets/bund_data.rs, by its index.
DATA = [
    f"0\n{DOCUMENT}",
    f"1$..a[?@.n > 0 && match(@.s, 'x.*') || length(@.b) == 2]['n', 0, -1:3:2].*\n{DOCUMENT}",
    f"2\n{TABLE}",
    f"3,\n{TABLE}",
    f"4n\n{TABLE}",
    "5(?i)^(\\w+)\\s*([^,é]{1,3}|\\d*?)\\b\nÉa 12, b",
    "6\n{a} \\{ { b } {a} {c}{d}{e}{f}",
    "7--key=1\n-12.5e3",
    f"8\n\ufeff{DOCUMENT}\r\n\n{DOCUMENT}\n[1, 2]",
]


def files() -> Iterator[tuple[str, bytes]]:
    """Each file's name and contents."""
    for topic in ROOT.glob("conformance/*/*.toml"):
        for case in tomllib.loads(topic.read_text())["case"]:
            yield from ((name, text.encode()) for name, text in case.get("files", {}).items())
            yield from ((name, bytes.fromhex("".join(text.split()))) for name, text in case.get("hex", {}).items())
    for folder in ["examples", "bench/bund", "bench/hec", "bench/octopus"]:
        yield from ((path.name, path.read_bytes()) for path in (ROOT / folder).rglob("*.*") if path.is_file())


def add(targets: list[str], contents: bytes) -> None:
    for target in targets:
        folder = ROOT / "fuzz" / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


def main(tercet: str, scratch: Path) -> None:
    for name, contents in files():
        extension = Path(name).suffix.lower()
        if extension not in TARGETS or len(contents) > LONGEST:
            continue
        add(TARGETS[extension], contents)
        if extension == ".bund":
            # Only code that repeats is optimised.
            add(["bund_tiers"], b"6 { drop " + contents + b"\n} times")
        if binary_form := BINARY_FORMS.get(extension):
            text, binary = scratch / f"text{extension}", scratch / "binary"
            text.write_bytes(contents)
            if subprocess.run([tercet, "asm", text, "-o", binary], capture_output=True).returncode == 0:
                add(TARGETS[binary_form], binary.read_bytes())
    for data in DATA:
        add(["bund_data"], data.encode())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(sys.argv[1], Path(directory))
