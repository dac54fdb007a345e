#!/usr/bin/env python3
"""Times Wharf's XSLT beside Saxon-HE, and checks that both give the same output. Needs Java 17 and Maven.

run.py [CASE...]                      the benchmark, or some of its cases
run.py --compare STYLESHEET INPUT...  only the check, on any files
run.py --prepare                      only the builds and the inputs; BENCH_PREPARED=1 then skips them
"""

import json
import os
import re
import statistics
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import inputs

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parents[1] / "target"))
WORK = TARGET / "xslt-bench"
SIZES = {"1.7 KB": 1_000, "100 KB": 100_000, "10 MB": 10_000_000}
# Seconds. Saxon's warm-up ends sooner, once the JVM has finished compiling its code.
WARM_UP = {"saxon": os.environ.get("BENCH_WARM_UP", "60"), "wharf": "0.2"}
SECONDS = os.environ.get("BENCH_SECONDS", "1")
COMMANDS = {
    "saxon": ["java", "-XX:+UseParallelGC", "-Xms2g", "-cp", f"{WORK}/jars/*:{WORK}", "Timing"],
    "wharf": [str(TARGET / "release/examples/timing")],
}


def main(arguments: list[str]) -> int:
    if not os.environ.get("BENCH_PREPARED"):
        prepare()
    if arguments[:1] == ["--prepare"]:
        return 0
    if arguments[:1] == ["--compare"]:
        # The standard leaves the layout of indented output to each processor.
        os.environ["UNINDENTED"] = "1"
        files = [Path(name) for name in arguments[2:]]
        for side in COMMANDS:
            run(side, Path(arguments[1]), files, "0", "0")
        different = [file.name for index, file in enumerate(files) if not same_output(Path(arguments[1]), index)]
        print(f"{len(files) - len(different)} of {len(files)} outputs are the same", *different)
        return int(bool(different))
    sheets = sorted([*HERE.glob("stylesheets/*.xsl"), *WORK.glob("*.xsl")], key=lambda sheet: sheet.stem)
    return benchmark([sheet for sheet in sheets if not arguments or sheet.stem in arguments])


def benchmark(sheets: list[Path]) -> int:
    files = [WORK / f"{size}.xml" for size in SIZES.values()]
    ratios = []
    print("| Stylesheet | Input | Saxon, µs | Wharf, µs | Ratio |\n|---|---|--:|--:|--:|")
    for sheet in sheets:
        saxon, wharf = (run(side, sheet, files, WARM_UP[side], SECONDS) for side in COMMANDS)
        for index, size in enumerate(SIZES):
            ratios.append(saxon[index] / wharf[index])
            print(f"| {sheet.stem} | {size} | {saxon[index]:,.1f} | {wharf[index]:,.1f} | {ratios[-1]:.1f} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, lowest {min(ratios):.2f}", flush=True)
    different = [f"{sheet.stem}-{index}" for sheet in sheets for index in range(len(SIZES)) if not same_output(sheet, index)]
    print(f"These outputs in {WORK} differ: {different}" if different else "All outputs are the same")
    return int(bool(different))


def prepare() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cargo", "build", "-q", "--release", "-p", "wharf-xslt", "--example", "timing"], cwd=HERE, check=True)
    if not (WORK / "jars").exists():
        subprocess.run(["mvn", "-q", "dependency:copy-dependencies", f"-DoutputDirectory={WORK}/jars"], cwd=HERE, check=True)
    subprocess.run(["javac", "-cp", f"{WORK}/jars/*", "-d", WORK, HERE / "Timing.java"], check=True)
    for size in SIZES.values():
        (WORK / f"{size}.xml").write_text(inputs.orders(size), encoding="utf-8")
    (WORK / "many-templates.xsl").write_text(inputs.many_templates(), encoding="utf-8")
    (WORK / "rule-set.xsl").write_text(inputs.rule_set(), encoding="utf-8")


def run(side: str, sheet: Path, files: list[Path], warm_up: str, seconds: str) -> list[float]:
    pairs = [str(path) for index, file in enumerate(files) for path in (file, WORK / f"{sheet.stem}-{index}.{side}")]
    printed = subprocess.check_output([*COMMANDS[side], warm_up, seconds, str(sheet), *pairs], text=True)
    return [float(line) for line in printed.split()]


def same_output(sheet: Path, index: int) -> bool:
    saxon, wharf = ((WORK / f"{sheet.stem}-{index}.{side}").read_bytes() for side in COMMANDS)
    return saxon == wharf or canonical(saxon) == canonical(wharf)


def canonical(output: bytes) -> object:
    """XML as Canonical XML 2.0, HTML as its tags and text, JSON as its value. Generated ids count by first use."""
    ids: dict[bytes, int] = {}
    output = re.sub(rb"\bd\d+e\d+\b", lambda found: b"id%d" % ids.setdefault(found[0], len(ids)), output)
    if output.lower().startswith((b"<!doctype html", b"<html")):
        return Html(output.decode()).events
    try:
        return ElementTree.canonicalize(output) if output.startswith(b"<") else json.loads(output)
    except (ElementTree.ParseError, ValueError):
        return output


class Html(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.events: list[object] = []
        self.feed(text[text.lower().index("<html") :].strip())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.events.append((tag, dict(attrs)))

    def handle_endtag(self, tag: str) -> None:
        self.events.append((tag,))

    def handle_data(self, data: str) -> None:
        self.events.append(data)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
