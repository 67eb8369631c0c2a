"""Groups texts by meaning, in a short-lived process: scikit-learn would double the bot's memory."""

import asyncio
import io
import json
import sys
from asyncio.subprocess import PIPE

import numpy as np

from knowledge.embedding import Vectors
from knowledge.embedding.child import command, follow_parent
from knowledge.errors import KnowledgeError


async def cluster(vectors: Vectors, similarity: float) -> list[list[int]]:
    """Groups of row numbers whose mean cosine is at least `similarity`, largest first."""
    if len(vectors) == 1:
        return [[0]]
    request = io.BytesIO()
    np.save(request, vectors)
    process = await asyncio.create_subprocess_exec(
        *command(__name__, str(similarity)), stdin=PIPE, stdout=PIPE
    )
    try:
        reply, _ = await process.communicate(request.getvalue())
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise KnowledgeError("library.clustering_failed")
    groups: dict[int, list[int]] = {}
    for row, label in enumerate(json.loads(reply)):
        groups.setdefault(label, []).append(row)
    return sorted(groups.values(), key=len, reverse=True)


def _labels(vectors: Vectors, similarity: float) -> list[int]:
    from sklearn.cluster import AgglomerativeClustering  # type: ignore[import-untyped]

    model = AgglomerativeClustering(
        None, metric="cosine", linkage="average", distance_threshold=1 - similarity
    )
    return [int(label) for label in model.fit_predict(vectors)]


if __name__ == "__main__":
    follow_parent()
    print(json.dumps(_labels(np.load(io.BytesIO(sys.stdin.buffer.read())), float(sys.argv[1]))))
