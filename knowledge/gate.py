"""Decides which passages are worth showing, with the weights that `benchmarks/fit_gate.py` fits."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from knowledge.background import samples
from knowledge.ranking import Evidence, Scores
from knowledge.terms import fold

WEIGHTS = Path(__file__).with_name("gate.json")
WEAKEST = 0.5  # Of the best passage's score.

Layers = list[tuple[Scores, Scores]]


@dataclass(frozen=True, slots=True)
class Gate:
    """Each judgement is a small network whose output is above zero for yes."""

    ranking: Scores  # A weight for each of `Evidence.signals`.
    relevance: Layers
    follow_up: Layers

    @classmethod
    def from_json(cls, fitted: dict[str, list[list[object]]]) -> Self:
        relevance, follow_up = (
            [(np.array(weights), np.array(bias)) for weights, bias in fitted[name]]
            for name in ("relevance", "follow_up")
        )
        return cls(np.array(fitted["ranking"]), relevance, follow_up)

    def choose(
        self, query: str, alone: Evidence, together: Evidence | None, k: int, gated: bool
    ) -> dict[int, float]:
        """Passages by position, with their scores. `together` weighs the query with its context."""
        scores = alone.signals @ self.ranking
        relevant = judge(self.relevance, relevance_features(alone, self.ranking)) > 0
        if (
            together
            and judge(self.follow_up, follow_up_features(query, alone, together, self.ranking)) > 0
            and judge(self.relevance, relevance_features(together, self.ranking)) > 0
        ):
            implied = together.signals @ self.ranking
            scores, relevant = np.maximum(scores, implied) if relevant else implied, True
        if gated and not relevant:
            return {}
        best = top(scores, k)
        return {
            int(at): float(scores[at]) for at in best if not gated or scores[at] >= WEAKEST * scores[best[0]]
        }


@cache
def fitted(by_meaning: bool) -> Gate:
    """There is a second gate for when only keywords are to be had."""
    return Gate.from_json(json.loads(WEIGHTS.read_text())["meaning" if by_meaning else "keywords"])


def top(scores: Scores, k: int) -> list[int]:
    best = np.argpartition(-scores, k)[:k] if k < len(scores) else range(len(scores))
    return sorted(map(int, best), key=lambda at: (-scores[at], at))


def judge(layers: Layers, features: Scores) -> float:
    for weights, bias in layers[:-1]:
        features = np.maximum(features @ weights + bias, 0)
    return float((features @ layers[-1][0] + layers[-1][1])[0])


def relevance_features(evidence: Evidence, ranking: Scores) -> Scores:
    scores = evidence.signals @ ranking
    best, *rivals = top(scores, 8)
    behind = [*scores[rivals], *[0] * 7]
    # Capped at what the gate was fitted on.
    size = np.log(min(len(scores), 200))
    return np.array(
        [
            *evidence.signals[best],
            scores[best] - behind[0],
            scores[best] - np.mean(behind[:7]),
            evidence.known,
            size,
            1 / len(scores),
            *_manner(evidence),
        ]
    )


def follow_up_features(query: str, alone: Evidence, together: Evidence, ranking: Scores) -> Scores:
    """Whether the query leans on something, and whether the passage of its context has anything for it."""
    implied = int(np.argmax(together.signals @ ranking))
    scores = alone.signals @ ranking
    text = fold(query)
    return np.array(
        [
            scores[implied],
            scores.max() - scores[implied],
            alone.signals[implied, -1],
            bool(re.search(samples()["pointing"], text)),
            bool(re.search(samples()["asking"], text)),
            *_manner(alone),
        ]
    )


def _manner(evidence: Evidence) -> tuple[float, float, float]:
    meaning = evidence.meaning
    length = float(np.log1p(min(evidence.keywords, 100)))
    return (length, meaning.small_talk, meaning.follow_up) if meaning else (length, 0, 0)
