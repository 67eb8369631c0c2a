"""Every feature through every interface that has it, at a usual size and at ten times that.

    python -m benchmarks.features

Each interface and size has a real `kibitz` process and a database of its own. At 1× that holds 5,000
messages, 20 documents with 1,000 random vectors, 20 gaps and two weeks of 10 chats' use. A long answer
has 3,000 characters, and a file 10 pages or 200 rows. The files repeat a few sentences, so nearly all
their vectors are reused and their rows time reading and storing; "new text" embeds 10 sentences.

A time runs from the message to the whole reply, and is a median where a feature can be repeated. The
stand-ins answer at once, and pacing is off. The last columns are the worst of the three chat interfaces,
as `watcher.py` saw it inside the process. A stall far above its CPU time was spent waiting: for the disk,
another thread, or a busy machine.
"""

import asyncio
import contextlib
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import seeding
from benchmarks.interfaces import Group, Interface, Terminal
from benchmarks.readers import in_each_format, sentence
from core.memory import index
from tests.standins.chat import User
from tests.standins.discord import DiscordStandIn
from tests.standins.model import ModelStandIn
from tests.standins.server import eventually
from tests.standins.telegram import TelegramStandIn

SCALES = (1, 10)
INTERFACES = ("Telegram", "Discord", "Terminal", "Command line")
LONGEST_STALL = 0.05  # Beyond it, the table names the interface.
ADDED = "(?i)added"


def files(scale):
    """By ending. Each has text of its own, or it would be skipped as the twin of another."""
    dice = random.Random(0)
    pool = [sentence(dice, 16) for _ in range(10)]
    parts = [
        (f"Part {n % 2}", [" ".join(dice.choices(pool, k=4)) for _ in range(8)]) for n in range(10 * scale)
    ]
    rows = [["Item", "Notes"], *(["Guest", dice.choice(pool)] for _ in range(200 * scale))]
    made = in_each_format(parts, rows)
    made["html"] = made["html"].replace(b"</p>", b"</p><p>Of the page.</p>", 1)
    made["md"] += b"Of the notes."
    made["csv"] += b"\nGuest,Of the list."
    return made


def long_answer(scale):
    dice = random.Random(0)
    block = "## {}\n\n{} **{}**\n\n- `{}`\n- [{}](https://example.org/)\n\n```\n{}\n```\n\n"
    return "".join(block.format(*(sentence(dice, n) for n in (3, 24, 4, 3, 3, 8))) for _ in range(10 * scale))


class Run:
    """One interface at one size."""

    def __init__(self, interface, model, scale):
        self.interface, self.model, self.scale = interface, model, scale
        self.spans = defaultdict(list)  # By feature: when each try began and ended.

    async def seed(self):
        place, scale = self.interface.place, self.scale
        people = [self.interface.admin, *(User(str(-n), f"Member{n}") for n in range(1, 10))]
        async with self.interface.store() as store:
            await store.write(seeding.fill_history, place, people, 5000 * scale)
            await store.write(seeding.fill_records, place, 20 * scale, 10 * scale)
            await seeding.fill_knowledge(store, place, 1000 * scale)
            await index.catch_up(store, place.conversation)
        self.interface.watch()

    @contextlib.contextmanager
    def timing(self, feature):
        began = time.monotonic()
        yield
        self.spans[feature].append((began, time.monotonic()))

    async def time(self, feature, text, expected, times=1, file=None):
        for _ in range(times):
            with self.timing(feature):
                await self.interface.says(text, expected, file)

    async def teach(self, files):
        """Untimed, and with the real model: something to find, and the sentences that the files repeat."""
        for file in (
            ("wifi.txt", seeding.NOTES[0].encode()),
            *((f"small.{x}", files[x]) for x in ("txt", "md", "csv")),
        ):
            await self.interface.says("/kb add", ADDED, file)

    async def knowledge(self, files, times):
        await self.time("Search", "/kb search wireless password", "bluefish42", times)
        await self.time("`/kb list`", "/kb list", "Volume 3", times)
        dice = random.Random(self.scale)
        text = " ".join(sentence(dice, 16) for _ in range(10 * self.scale))
        await self.time("Add new text", "/kb add", ADDED, file=("new.txt", text.encode()))
        for ending, content in files.items():
            await self.time(f"Add a .{ending} file", "/kb add", ADDED, file=(f"handbook.{ending}", content))

    async def in_a_chat(self, small, files):
        self.model.otherwise = "Fine."
        async with contextlib.AsyncExitStack() as stack:
            with self.timing("Start to first answer"):
                await stack.enter_async_context(self.interface.running())
                await self.interface.says("hello", "Fine")
            await self.teach(small)
            await self.time("A question", "what is the wifi password?", "Fine", 9)
            assert any(request.holds("bluefish42") for request in self.model.requests[-2:])
            await self.time("Recall", "who mentioned the boiler?", "Fine", 5)
            assert any(seeding.OLD_NEWS in request.last for request in self.model.requests[-2:])
            for _ in range(3):
                self.model.will_say(f"{long_answer(self.scale)}Finis", when="at length")
                await self.time("A long answer", "tell me at length", "Finis")
            await self.time("`/summary`", "/summary 30 days", "Messages covered", 3)
            await self.time("`/export`", "/export", r"\.md|old\d|Member\d")
            await self.time("`/stats`", "/stats", "Feedback", 5)
            await self.time("`/kb gaps`", "/kb gaps", "(❓[^❓]*){5}")
            await self.knowledge(files, 5)
            for command, expected in (("/forgetme", "erased"), ("/reset", "forgotten")):
                with self.timing(f"`{command}`, until the rows are gone"):
                    await self.time(f"`{command}`", command, expected)
                    await eventually(lambda: not self.interface.kibitz.query("SELECT 1 FROM erasures"))

    async def on_the_command_line(self, small, files):
        await self.time("`kibitz --help`", "--help", "Commands", 5)
        await self.time("Backup", "backup", r"\.db")
        await self.teach(small)
        await self.knowledge(files, 1)

    def stalls(self, feature, kind):
        """The length and CPU time of each that fell within the feature."""
        record = self.interface.kibitz.folder / "stalls"
        for line in record.read_text().splitlines() if record.exists() else ():
            began, ended, cpu = map(float, line.split()[1:])
            if line.startswith(kind) and any(
                began < end and start < ended for start, end in self.spans[feature]
            ):
                yield ended - began, cpu


async def measure(folder, name, scale, small, files):
    async with contextlib.AsyncExitStack() as stack:
        model = await stack.enter_async_context(ModelStandIn.running())
        if stand_in := {"Telegram": TelegramStandIn, "Discord": DiscordStandIn}.get(name):
            interface = Group(folder, model.env, await stack.enter_async_context(stand_in.running()))
        else:
            interface = (Terminal if name == "Terminal" else Interface)(folder, model.env)
        run = Run(interface, model, scale)
        await run.seed()
        await (run.on_the_command_line if name == "Command line" else run.in_a_chat)(small, files)
        return run


def row(feature, scale, runs):
    def took(run):
        spans = run.spans[feature]
        return f"{statistics.median(end - start for start, end in spans) * 1000:,.0f}" if spans else ""

    def worst(kind):
        named = zip(INTERFACES, runs, strict=True)
        found = [(*stall, name) for name, run in named for stall in run.stalls(feature, kind)]
        if not found:
            return "0" if runs[0].spans[feature] else ""
        longest, _, name = max(found)
        cpu = max(cpu for _, cpu, _ in found)
        return f"{longest * 1000:,.0f} ({cpu * 1000:,.0f})" + (f", {name}" if longest > LONGEST_STALL else "")

    return [feature, f"{scale}×", *map(took, runs), worst("loop"), worst("database")]


async def main(root):
    runs, small = defaultdict(list), files(2)
    for scale in SCALES:
        made = files(scale)
        for name in INTERFACES:
            print(f"{name} at {scale}×…", file=sys.stderr)
            runs[scale].append(await measure(Path(tempfile.mkdtemp(dir=root)), name, scale, small, made))
    features = dict.fromkeys(feature for run in runs[1] for feature in run.spans)
    header = [
        "Feature, in ms",
        "Size",
        *INTERFACES,
        "Longest loop stall (CPU)",
        "Longest database wait (CPU)",
    ]
    rows = [row(feature, scale, runs[scale]) for feature in features for scale in SCALES]
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        asyncio.run(main(root))
