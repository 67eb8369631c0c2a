"""Loading code quickly."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def outside_gc() -> Iterator[None]:
    """What the block loads is never garbage, and the collector's looking at it costs a fifth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
