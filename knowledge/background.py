"""Ordinary talk, against which a match with a passage is judged."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from knowledge.embedding import Embedder, Vectors
from knowledge.terms import Terms, terms


@cache
def samples() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("background.toml").read_text(encoding="utf-8"))


@cache
def common_terms() -> Terms:
    return np.unique(terms(samples()["common"]))


@dataclass(frozen=True, slots=True)
class Meaning:
    """A message as one model sees it, on a scale that is about the same for every model."""

    vector: Vectors  # Times a passage's vector, less `floor`: 0 if unrelated, 1 for a typical answer.
    floor: float
    small_talk: float  # 0 for nothing like it, 1 for the very same.
    follow_up: float


@dataclass(frozen=True, slots=True)
class Background:
    small_talk: Vectors
    follow_ups: Vectors
    unrelated: float  # The mean cosine of a question and an unrelated answer,
    related: float  # of a question and its answer,
    baseline: float  # and of two unrelated messages.

    @classmethod
    async def measure(cls, embedder: Embedder) -> Self:
        questions, answers = zip(*samples()["answered"], strict=True)
        asked = await embedder.embed(questions, question=True)
        cosines = asked @ (await embedder.embed(answers, question=False)).T
        small_talk = await embedder.embed(samples()["small_talk"], question=True)
        follow_ups = await embedder.embed(samples()["follow_ups"], question=True)
        matched = np.eye(len(cosines), dtype=bool)
        baseline = float((asked @ small_talk.T).mean())
        return cls(
            small_talk, follow_ups, float(cosines[~matched].mean()), float(cosines[matched].mean()), baseline
        )

    @property
    def dimensions(self) -> int:
        return int(self.small_talk.shape[1])

    def meaning(self, vector: Vectors) -> Meaning:
        scale = max(self.related - self.unrelated, 0.05)
        small_talk, follow_up = (
            (float((examples @ vector).max()) - self.baseline) / max(1 - self.baseline, 0.05)
            for examples in (self.small_talk, self.follow_ups)
        )
        return Meaning(vector / np.float32(scale), self.unrelated / scale, small_talk, follow_up)
