"""Score search through the real command line.

    python benchmarks/retrieval.py DATA_FOLDER

DATA_FOLDER has a folder for each set, with docs/ and questions.jsonl, whose lines are
{"q": "...", "answers": ["text that a right passage contains"], "doc": "file.md"}. No answers means that
nothing should be found. KIBITZ_EMBEDDING_* settings apply as usual.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from statistics import fmean

CACHE_DIR = Path(os.environ.get("KIBITZ_CACHE_DIR", Path.home() / ".cache" / "kibitz"))
KIBITZ = Path(sys.executable).with_name("kibitz")
COLUMNS = (
    "hit@1",
    "hit@3",
    "Passage length",
    "Answerable kept",
    "Unanswerable rejected",
    "Small talk let in",
)
SAMPLES = tomllib.loads(Path(__file__).with_name("chat_samples.toml").read_text(encoding="utf-8"))


def lines(text):
    return text.strip().replace("\n", "|").split("|")


def read_sets(folder):
    return {
        file.parent.name: (
            file.parent.resolve(),
            [json.loads(line) for line in file.read_bytes().splitlines()],
        )
        for file in sorted(folder.glob("*/questions.jsonl"))
    }


def is_right(question, source, text):
    text = " ".join(text[:1200].split())
    answered = any(" ".join(answer.split()) in text for answer in question["answers"])
    return answered and Path(source).name == question["doc"]


def score(folder, questions, home):
    def kb(*arguments, queries=()):
        return subprocess.run(
            [KIBITZ, "kb", *arguments],
            input="".join(" ".join(query.split()) + "\n" for query in queries).encode(),
            env=os.environ | {"KIBITZ_DATA_DIR": home},
            cwd=home,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout

    def search(queries, *flags):
        output = kb("search", "--json", "-k", "3", *flags, queries=queries)
        return [json.loads(line)["hits"] for line in output.splitlines()]

    kb("add", folder / "docs")
    answerable = [question for question in questions if question["answers"]]
    asked = [question["q"] for question in answerable]
    ranked = search(asked, "--ungated")
    right = [
        [is_right(question, hit["source"], hit["text"]) for hit in hits]
        for question, hits in zip(answerable, ranked, strict=True)
    ]
    return (
        100 * fmean(any(hits[:1]) for hits in right),
        100 * fmean(map(any, right)),
        fmean(len(hit["text"]) for hits in ranked for hit in hits),
        100 * fmean(map(bool, search(asked))),
        100 * fmean(not hits for hits in search(q["q"] for q in questions if not q["answers"])),
        100 * fmean(map(bool, search(lines(SAMPLES["small_talk"])))),
    )


def main(folder):
    print("| Set |", " | ".join(COLUMNS), "|\n|" + " --- |" * (len(COLUMNS) + 1))
    rows = []
    for name, (path, questions) in read_sets(folder).items():
        with tempfile.TemporaryDirectory() as home:
            rows.append(score(path, questions, home))
        print(f"| {name} |", *(f"{value:.1f} |" for value in rows[-1]), flush=True)
    print("| Mean |", *(f"{fmean(column):.1f} |" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
