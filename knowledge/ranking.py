"""Scores every passage of a scope against a question, by meaning and by keywords."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from knowledge.background import Meaning, common_terms
from knowledge.index import Index
from knowledge.terms import Terms, terms

Scores = NDArray[np.float64]

SATURATION, LENGTH_EFFECT = 1.2, 0.75  # BM25's k1 and b.
SENTENCE_KEYWORDS = 1.2  # What a sentence gains by holding every keyword.
UNKNOWN_TERM = 0.25  # Words that no passage has count for little: the question may be in another language.
COMMON_TERM = 0.1
PRIOR_PASSAGES = 10  # Imagined passages without the term, so that one note's words still count as rare.

SIGNALS = ("sentence", "whole", "question", "bm25", "heading", "cosine", "coverage")
WHOLE, COSINE, COVERAGE = map(SIGNALS.index, ("whole", "cosine", "coverage"))


@dataclass(frozen=True, slots=True)
class Evidence:
    """`signals` has a row a passage and these columns:

    sentence: the best sentence's meaning and keywords together.
    whole: the meaning of all its sentences.
    question: the meaning of its heading if that is a question, and otherwise `cosine`.
    bm25: its keywords.
    heading: how nearly the heading and the question have the same keywords.
    cosine: the best sentence's meaning.
    coverage: the share of the question's keywords in the best sentence.
    """

    signals: Scores
    keywords: int  # How many the question has, apart from common words.
    familiar: float  # The share of its common words that some passage has: low in another language.
    meaning: Meaning | None


class _Matches:
    """Where one index has the question's terms: once a sentence, and grouped by passage."""

    def __init__(self, index: Index, wanted: Terms) -> None:
        first, last = index.terms.searchsorted(wanted), index.terms.searchsorted(wanted, "right")
        places = np.concatenate(
            [index.places[:0], *(index.places[a:b] for a, b in zip(first, last, strict=True))]
        )
        term = np.repeat(np.arange(len(wanted)), last - first)
        passage = index.owners[places]
        groups = np.flatnonzero(np.diff(term * len(index.starts) + passage, prepend=-1))
        self.term, self.passage = term[groups], passage[groups]
        self.count = np.diff(groups, append=len(places))
        self.in_heading = places[groups] == index.starts[self.passage]
        first_in_sentence = np.diff(term * len(index.owners) + places, prepend=-1) != 0
        # A sentence is credited with its heading's terms, so those are not counted in it again.
        own = first_in_sentence & ~self.in_heading.repeat(self.count)
        self.sentence, self.sentence_term = places[own], term[own]


def weigh(indexes: Sequence[Index], query: str, meaning: Meaning | None) -> Evidence:
    wanted = np.unique(terms(query))
    matches = [_Matches(index, wanted) for index in indexes]
    passages = sum(len(index.starts) for index in indexes)
    holders = np.sum([np.bincount(each.term, minlength=len(wanted)) for each in matches], axis=0)
    common = np.isin(wanted, common_terms())
    # The larger a collection, the better its own statistics tell which words are common.
    worth = np.where(common, (passages + COMMON_TERM * PRIOR_PASSAGES) / (passages + PRIOR_PASSAGES), 1)
    idf = worth * np.log1p((passages + PRIOR_PASSAGES - holders + 0.5) / (np.maximum(holders, 1) + 0.5))
    total, known = idf.sum(), idf[holders > 0].sum()
    # At least one rare term's worth, or a question of common words would match in full.
    counted = max(known + UNKNOWN_TERM * (total - known), np.log1p(passages + PRIOR_PASSAGES))
    usual_length = max(sum(index.lengths.sum() for index in indexes) / passages, 1)
    signals = [
        _signals(index, each, idf / counted, usual_length, meaning)
        for index, each in zip(indexes, matches, strict=True)
    ]
    familiar = np.count_nonzero(holders[common]) / (np.count_nonzero(common) + 1)
    return Evidence(np.concatenate(signals), int(np.count_nonzero(~common)), familiar, meaning)


def _signals(
    index: Index, found: _Matches, weights: Scores, usual_length: float, meaning: Meaning | None
) -> Scores:
    starts, size = index.starts, len(index.starts)
    weight = weights[found.term]
    length = np.add.reduceat(index.lengths, starts)[found.passage] / usual_length
    damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * length)
    bm25 = np.bincount(found.passage, weight * found.count * (SATURATION + 1) / (found.count + damping), size)
    in_heading = np.bincount(found.passage, weight * found.in_heading, size)
    of_heading = np.bincount(found.passage, found.in_heading, size) / np.maximum(index.lengths[starts], 1)
    coverage = in_heading[index.owners] + np.bincount(
        found.sentence, weights[found.sentence_term], len(index.owners)
    )

    cosines, whole = np.zeros(len(index.owners)), np.zeros(size)
    if meaning and index.vectors is not None:
        # Not `@`: that wakes threads which go on spinning, and take the processor from the model.
        products = np.vecdot(index.vectors, meaning.vector).astype(np.float64)
        cosines = products - meaning.floor
        whole = np.add.reduceat(products, starts) / index.spans - meaning.floor
    cosine = np.maximum.reduceat(cosines, starts)
    both = cosines + SENTENCE_KEYWORDS * coverage
    both[starts] = -np.inf  # A heading alone answers nothing.
    question = np.where(index.asks, cosines[starts], cosine)
    sentence, covered = np.maximum.reduceat(both, starts), np.maximum.reduceat(coverage, starts)
    return np.column_stack([sentence, whole, question, bm25, in_heading * of_heading, cosine, covered])
