"""What the helper processes share."""

import os
import signal
import sys
import threading
import time
from pathlib import Path


def command(module: str, *arguments: str | int | Path) -> list[str]:
    # -P: the working directory must not shadow our packages.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and exit when it is gone, even in the middle of a download."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
