"""Turning text into vectors, in a worker process or through a service."""

import os
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

# ONNX Runtime would report to its maker. Every process that loads it has imported this package first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    name: str  # Stored with the vectors. Those of two names are never compared.

    @property
    def ready(self) -> bool:
        """Whether `embed` would answer without loading a model first."""

    async def embed(self, texts: Sequence[str], *, question: bool) -> Vectors:
        """One unit vector a text, or a KnowledgeError. Questions go ahead of documents."""

    async def close(self) -> None: ...


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)
