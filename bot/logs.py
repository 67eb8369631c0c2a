"""One line an event, on standard error, with every secret blanked."""

import logging
import os
import re
import sqlite3
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from core.masking import MASK, mask

OWN_LOGGERS = ("adapters", "bot", "core", "knowledge")

log = logging.getLogger(__name__)

_SYSLOG_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]*:[^/\s]*@")
# These speak of the code or the system. Any other error may quote what someone wrote.
_IMPERSONAL = (AttributeError, ImportError, NameError, OSError, sqlite3.Error)


class _Blanking(logging.Formatter):
    def __init__(self, secrets: Sequence[str], debugging: bool) -> None:
        super().__init__()
        self._debugging, self._journal = debugging, _writes_to_journal()
        forms = {form for secret in secrets if len(secret) > 5 for form in (secret, quote(secret))}
        self._secrets = sorted(forms, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        lines = record.getMessage().splitlines()
        if record.name == "asyncio" and not self._debugging:
            del lines[1:]  # They show a task's arguments and result.
        text = f"{record.levelname} {' '.join(lines)}"
        if record.exc_info and (error := record.exc_info[1]):
            trace = traceback.format_exception(error) if self._debugging else _without_words(error, set())
            text += "\n" + "".join(trace).rstrip()
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        text = mask(_URL_PASSWORD.sub(f"{MASK}@", text))
        if self._journal:  # It stamps each line itself.
            return f"<{_SYSLOG_PRIORITIES.get(record.levelno, 3)}>{text}"
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {text}"


def _without_words(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    for inner in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if inner and id(inner) not in seen:
            yield from _without_words(inner, seen)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    words = error if isinstance(error, _IMPERSONAL) else "(KIBITZ_LOG_LEVEL=debug shows its message)"
    yield f"{type(error).__name__}: {words}\n"


def _writes_to_journal() -> bool:
    """The variable alone proves nothing: a desktop's terminals inherit it."""
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def start_logging(level: str, secrets: Sequence[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Blanking(secrets, debugging=level == "debug"))
    # Below this level, libraries log whole requests.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in OWN_LOGGERS:
        logging.getLogger(name).setLevel(level.upper())
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # Its tracebacks can quote a server's output.
    # Python would print all of these as they are.
    logging.captureWarnings(True)
    logging.raiseExceptions = False
    sys.excepthook = lambda _, error, __: log.critical("kibitz crashed", exc_info=error)
    threading.excepthook = lambda failure: log.error("a thread crashed", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: log.warning("a clean-up failed", exc_info=failure.exc_value)
