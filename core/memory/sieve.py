"""A Bloom filter of each block's terms, so that a search reads only the blocks that are worth it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BITS = 16  # Of a position in the filter.
_SCRAMBLERS = (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35)


def sieve_of(terms: NDArray[np.uint32]) -> bytes:
    bits = np.zeros(1 << BITS, bool)
    bits[_positions(terms)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def may_hold(sieves: Sequence[bytes], terms: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """A row for each sieve and a column for each term. A no is certain."""
    rows = np.frombuffer(b"".join(sieves), np.uint8).reshape(-1, (1 << BITS) // 8)
    byte, bit = np.divmod(_positions(terms), 8)
    return np.asarray((rows[:, byte] >> bit & 1).all(axis=2))


def most_promising(holds: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    """The rows with the most and the rarest of the terms, in order. Of equals, the later wins."""
    promise = holds @ np.log((len(holds) + 1) / (holds.sum(axis=0) + 0.5))
    best = np.argsort(promise, kind="stable")[-count:]
    return np.sort(best[promise[best] > 0])


def _positions(terms: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return terms[:, None] * np.array(_SCRAMBLERS, np.uint32) >> np.uint32(32 - BITS)
