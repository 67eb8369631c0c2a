"""Time and memory to read each format, at a usual size and at ten times that.

    python -m benchmarks.readers

Figures are those of the process that does the parsing, with its start and imports.
"""

import asyncio
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from knowledge.readers import read_file

PARAGRAPHS = 400  # About 40 pages.
ROWS = 2_000
WORDS = "members may bring one guest to each evening but the fee is due before Friday at the office"


def sentence(dice: random.Random, length: int) -> str:
    return " ".join(dice.choices(WORDS.split(), k=length)).capitalize() + "."


def files(scale: int) -> dict[str, bytes]:
    dice = random.Random(0)
    parts = [(f"Part {n}", [sentence(dice, 60) for _ in range(10)]) for n in range(PARAGRAPHS * scale // 10)]
    rows = [["Item", "Price", "Notes"], *([f"Item {n}", n, sentence(dice, 12)] for n in range(ROWS * scale))]
    return in_each_format(parts, rows)


def in_each_format(parts: list[tuple[str, list[str]]], rows: list[list]) -> dict[str, bytes]:
    """By ending. A part is a page's heading and paragraphs."""
    from tests.knowledge.readers import samples

    styled = [pair for head, body in parts for pair in [("Heading 1", head), *((None, t) for t in body)]]
    return {
        "txt": "\n\n".join(text for _, text in styled).encode(),
        "md": "".join(f"# {text}\n\n" if style else f"{text}\n\n" for style, text in styled).encode(),
        "html": "".join(f"<h1>{text}</h1>" if style else f"<p>{text}</p>" for style, text in styled).encode(),
        "pdf": samples.pdf(*([(14, head), *((10, text) for text in body)] for head, body in parts)),
        "docx": samples.saved(samples.word(*styled)),
        "csv": "\n".join(",".join(map(str, row)) for row in rows).encode(),
        "xlsx": samples.saved(samples.workbook(Prices=rows)),
    }


def measure(path: Path) -> None:
    """Runs in a process of its own, since a peak of memory is never forgotten."""
    started = time.perf_counter()
    document = asyncio.run(read_file(path.name, path.read_bytes()))
    seconds = time.perf_counter() - started
    parser = resource.getrusage(resource.RUSAGE_CHILDREN)
    characters = sum(len(section.text) for section in document.sections)
    print(
        f"| {path.stem} {path.suffix[1:]} | {characters:,} | {seconds:.2f} s "
        f"| {parser.ru_utime + parser.ru_stime:.2f} s | {parser.ru_maxrss / 1024:.0f} MiB |"
    )


def main() -> None:
    print("| File | Characters | Time | CPU | Peak memory |\n| --- | --- | --- | --- | --- |", flush=True)
    sizes = {"1×": files(1), "10×": files(10)}
    with tempfile.TemporaryDirectory() as folder:
        for ending in sizes["1×"]:
            for size, made in sizes.items():
                path = Path(folder, f"{size}.{ending}")
                path.write_bytes(made[ending])
                subprocess.run([sys.executable, "-m", "benchmarks.readers", path], check=True)


if __name__ == "__main__":
    measure(Path(sys.argv[1])) if sys.argv[1:] else main()
