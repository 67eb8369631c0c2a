"""Decides which passages are worth showing, with the weights that `benchmarks/fit_gate.py` fits."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from knowledge.background import samples
from knowledge.ranking import COSINE, COVERAGE, WHOLE, Evidence, Scores
from knowledge.terms import fold

WEIGHTS = Path(__file__).with_name("gate.json")
WEAKEST = 0.5  # Of the best passage's score.
ALIKE = 0.06  # Two passages whose signals all differ by no more than this say the same.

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
        self, query: str, asked: Evidence, context: Evidence | None, k: int, gated: bool
    ) -> dict[int, float]:
        """Passages by position, with their scores."""
        scores, relevant = asked.signals @ self.ranking, self._relevant(asked)
        if (
            context
            and self._relevant(context)
            and judge(self.follow_up, follow_up_features(query, asked, context, self.ranking)) > 0
        ):
            scores, relevant = (scores + context.signals @ self.ranking) / 2, True
        if gated and not relevant:
            return {}
        best = top(scores, k)
        return {
            int(at): float(scores[at]) for at in best if not gated or scores[at] >= WEAKEST * scores[best[0]]
        }

    def _relevant(self, evidence: Evidence) -> bool:
        return judge(self.relevance, relevance_features(evidence, self.ranking)) > 0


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
    """Few on purpose: given every signal, the network learns to tell the sets that it is fitted on apart."""
    scores = evidence.signals @ ranking
    best, *rivals = top(scores, 16)
    # A passage that says the same as the best one is no rival to it.
    apart = np.abs(evidence.signals[rivals] - evidence.signals[best]).max(axis=1) > ALIKE
    behind = [*scores[rivals][apart], *[0] * 7]  # Padded, for a collection with few passages.
    # Capped at what the gate was fitted on.
    size = np.log(min(len(scores), 200))
    return np.array(
        [
            scores[best],
            scores[best] - behind[0],
            scores[best] - np.mean(behind[:7]),
            evidence.familiar,
            evidence.signals[:, COSINE].max(),
            evidence.signals[best, COVERAGE],
            size,
            *_manner(evidence),
            1 / len(scores),
            evidence.signals[best, WHOLE],
        ]
    )


def follow_up_features(query: str, asked: Evidence, context: Evidence, ranking: Scores) -> Scores:
    """Whether the query leans on something, and whether the passage of its context has anything for it."""
    scores = asked.signals @ ranking
    implied = int(np.argmax(scores / 2 + context.signals @ ranking))
    text = fold(query)
    return np.array(
        [
            scores[implied],
            scores.max() - scores[implied],
            asked.signals[implied, COVERAGE],
            bool(re.search(samples()["pointing"], text)),
            bool(re.search(samples()["asking"], text)),
            *_manner(asked),
        ]
    )


def _manner(evidence: Evidence) -> tuple[float, float, float]:
    meaning = evidence.meaning
    length = float(np.log1p(min(evidence.keywords, 100)))
    return (length, meaning.small_talk, meaning.follow_up) if meaning else (length, 0, 0)
