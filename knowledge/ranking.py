"""Scores every passage of a scope against a question."""

from collections.abc import Sequence

import numpy as np

from knowledge.embedding import Vectors
from knowledge.index import Index
from knowledge.terms import terms


def rank(indexes: Sequence[Index], query: str, vector: Vectors | None) -> Vectors:
    lengths = np.concatenate([np.add.reduceat(index.lengths, index.starts) for index in indexes])
    damping = 1.2 * (0.25 + 0.75 * lengths / max(lengths.mean(), 1))
    score, total = np.zeros(len(lengths)), 1e-9
    for term in np.unique(terms(query)):
        counts = np.concatenate(
            [
                np.bincount(
                    i.owners[i.places[i.terms.searchsorted(term) : i.terms.searchsorted(term, "right")]],
                    minlength=len(i.starts),
                )
                for i in indexes
            ]
        )
        holders = np.count_nonzero(counts)
        idf = np.log(1 + (len(lengths) - holders + 0.5) / (holders + 0.5))
        score += idf * counts * 2.2 / (counts + damping)
        total += idf
    score *= 0.5 / total
    if vector is not None:
        score += np.concatenate([np.maximum.reduceat(i.vectors @ vector, i.starts) for i in indexes])
    return score
