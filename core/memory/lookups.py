"""What the last answers looked up. Without it, a small model makes up the answer to "and tomorrow?"."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict

from sqlite_utils import Database

from core.counters import MINUTE
from core.masking import mask
from core.memory.lines import Line
from core.memory.shredding import AMONG
from core.model.tokens import estimate_tokens
from core.sources import Lookup, Source

FRESH_SECONDS = 10 * MINUTE
ANSWERS = 3
MOST_TOKENS = 400


def stored(lookups: Sequence[Lookup]) -> str:
    """As the turn's record keeps them: masked, and cut to share the room."""
    room = MOST_TOKENS // max(len(lookups), 1)
    kept = [(asdict(source), _opening(mask(text), room)) for source, text in lookups]
    return json.dumps(kept, ensure_ascii=False)


def latest_lookups(db: Database, shown: Sequence[Line]) -> list[Lookup]:
    """Going by the lines in the prompt leaves out whatever is being erased."""
    answers = [line for line in shown if not line.person][-ANSWERS:]
    turns = [line.turn for line in answers if line.at > time.time() - FRESH_SECONDS]
    query = f"SELECT lookups FROM turns WHERE id {AMONG} AND lookups != '[]' ORDER BY id DESC"
    row = db.execute(query, [json.dumps(turns)]).fetchone() if turns else None
    return [(Source(**source), text) for source, text in json.loads(row[0])] if row else []


def _opening(text: str, tokens: int) -> str:
    """A forecast starts with the nearest days. Half a number would pass for a whole one, so it goes."""
    end = len(text)
    while (size := estimate_tokens(text[:end])) > tokens:
        end = end * tokens // size
    return text if end == len(text) else re.sub(r"[\d.,-]+$", "", text[:end]) + " […]"
