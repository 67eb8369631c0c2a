"""Two processes that served the same chats from the same data would answer everything twice."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from core.errors import ConfigurationError

_HELD = (BlockingIOError, PermissionError)  # Systems differ.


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
            os.lockf(lock.fileno(), os.F_TLOCK, 0)
        except _HELD:
            raise ConfigurationError(
                f"`kibitz {command}` is already running on {data_dir}: stop it first."
            ) from None
        yield


def is_running(data_dir: Path, command: str) -> bool:
    """Looks without taking the lock, which would turn away a process that is just starting."""
    with contextlib.suppress(OSError), (data_dir / f"{command}.lock").open() as lock:
        try:
            os.lockf(lock.fileno(), os.F_TEST, 0)
        except _HELD:
            return True
    return False
