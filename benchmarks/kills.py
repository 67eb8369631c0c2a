"""SIGKILL at random moments under questions, `/kb add`, `/reset` and reminders, through both stand-ins.

    python -m benchmarks.kills [KILLS [SEED]]

The seed fixes what is said and the pauses; where each kill lands also depends on the machine.
Every fifth run may first finish what the earlier ones left, since a message that is under way at six
kills in a row is set aside.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.kills import run_kills


def main(kills=50, seed=0):
    with tempfile.TemporaryDirectory() as folder:
        outcome = asyncio.run(run_kills(Path(folder), kills, seed))
    print(f"{kills} kills, seed {seed}", *(f"{name}: {n}" for name, n in outcome.counts.items()), sep="\n")
    print(*outcome.faults or ["Nothing was lost, and the database is sound."], sep="\n")
    return bool(outcome.faults)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
