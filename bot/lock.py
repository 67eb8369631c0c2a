"""Two processes that served the same chats from the same data would answer everything twice."""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path

from core.errors import ConfigurationError


@contextlib.contextmanager
def sole_process(data_dir: Path, command: str) -> Iterator[None]:
    """The kernel lets go of the lock however the process ends, so there is never a stale one."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data_dir / f"{command}.lock").open("a")
    except OSError as error:
        raise ConfigurationError(
            f"Cannot write to {data_dir} ({error.strerror}): check KIBITZ_DATA_DIR."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigurationError(
                f"`kibitz {command}` is already running on {data_dir}: stop it first."
            ) from None
        yield
