"""One line an event, on standard error, with every secret blanked."""

import logging
import os
from collections.abc import Sequence
from urllib.parse import quote

from core.masking import MASK, mask

OWN_LOGGERS = ("adapters", "bot", "core", "knowledge")


class _Blanking(logging.Formatter):
    def __init__(self, secrets: Sequence[str]) -> None:
        # The journal stamps each line itself.
        stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
        super().__init__(stamp + "%(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = {form for secret in secrets if len(secret) > 5 for form in (secret, quote(secret))}

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for secret in self._secrets:
            line = line.replace(secret, MASK)
        return mask(line)


def start_logging(level: str, secrets: Sequence[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Blanking(secrets))
    # Below this level, libraries log whole requests.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in OWN_LOGGERS:
        logging.getLogger(name).setLevel(level.upper())
