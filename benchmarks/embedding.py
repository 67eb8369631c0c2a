"""Time the int8 encoder against sentence-transformers, on the same sentences and one thread.

python benchmarks/embedding.py DATA_FOLDER
"""

import random
import sys
import time
from pathlib import Path
from statistics import median

from retrieval import CACHE_DIR, read_sets

from knowledge.chunker import chunk
from knowledge.embedding import DEFAULT_MODEL
from knowledge.embedding.encoders import OnnxEncoder, TorchEncoder
from knowledge.readers import read_text


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main(folder):
    chance = random.Random(0)
    files = sorted(folder.glob("*/docs/*"))
    passages = [passage for file in files for passage in chunk(read_text(file.read_text("utf-8"), file.stem))]
    sentences = [view.meaning for passage in chance.sample(passages, 50) for view in passage.views()[1:]]
    questions = chance.sample([each["q"] for _, asked in read_sets(folder).values() for each in asked], 50)
    print("| Encoder | Load, s | Question, ms | Sentences/s |\n| --- | --- | --- | --- |")
    results = []
    for kind, source in ((OnnxEncoder, CACHE_DIR), (TorchEncoder, DEFAULT_MODEL)):
        encoder, load = timed(kind, source, 1)
        question = median(timed(encoder.encode, [text], True)[1] for text in questions)
        vectors, seconds = timed(encoder.encode, sentences, False)
        results.append(vectors)
        print(f"| {kind.__name__} | {load:.1f} | {question * 1000:.1f} | {len(sentences) / seconds:.0f} |")
    cosines = (results[0] * results[1]).sum(axis=1)
    print(f"\nProcessor time. Cosine between the two: mean {cosines.mean():.4f}, least {cosines.min():.4f}.")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
