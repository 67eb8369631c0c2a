"""The ways to reach the real `kibitz` process, each with an admin who says something and awaits the reply."""

import contextlib
import re
import shutil
from pathlib import Path

from core.access import TERMINAL
from core.events import Place
from core.migrations import open_database
from core.store import Store
from tests.process import Kibitz
from tests.standins.chat import User
from tests.standins.server import eventually

PATIENCE = 90


class Interface:
    """As it stands, the command line. It works on the terminal's knowledge."""

    def __init__(self, folder, env):
        self.kibitz, self.place, self.admin = Kibitz(folder, env), TERMINAL, User(TERMINAL.id, "Admin")

    @contextlib.asynccontextmanager
    async def store(self):
        store = Store(open_database(self.kibitz.database))
        try:
            yield store
        finally:
            await store.close()

    def watch(self):
        plugins = self.kibitz.database.with_name("plugins")
        plugins.mkdir()
        shutil.copy(Path(__file__).with_name("watcher.py"), plugins)

    @contextlib.asynccontextmanager
    async def running(self):
        yield

    async def says(self, text, expected, file=None):
        """Return once the reply matches the regular expression `expected`."""
        process = await self.kibitz.run(*text.removeprefix("/").split(), *self._saved(file))
        assert process.status == 0, process.output
        assert re.search(expected, process.stdout), process.output

    def _saved(self, file):
        if file:
            (self.kibitz.folder / file[0]).write_bytes(file[1])
        return file[:1] if file else ()


class Terminal(Interface):
    """`kibitz chat`, through pipes."""

    @contextlib.asynccontextmanager
    async def running(self):
        async with self.kibitz.started("chat") as self.process:
            yield

    async def says(self, text, expected, file=None):
        start = len(self.process.stdout)
        self.process.child.stdin.write(" ".join([text, *self._saved(file)]).encode() + b"\n")
        await _replied(self.process, expected, lambda: self.process.stdout[start:])


class Group(Interface):
    """`kibitz run`, in a group on a platform's stand-in."""

    def __init__(self, folder, env, service):
        super().__init__(folder, env | service.env)
        self.service, self.admin = service, service.user("Admin")
        self.room = service.group("Team", admins=[self.admin])
        self.place = Place(*self.room.chat.split(":"), self.room.id if service.name == "discord" else "")

    @contextlib.asynccontextmanager
    async def running(self):
        async with self.kibitz.started("run") as self.process:
            await self.service.connected()
            yield

    async def says(self, text, expected, file=None, user=None):
        old = {shown.id for shown in self.room.shown}
        text = text if text.startswith("/") else f"{self.service.handle} {text}"
        await self.service.post(self.room, user or self.admin, text, files=[file] if file else [])
        await _replied(
            self.process, expected, lambda: "\n".join(_all_of(x) for x in self.room.shown if x.id not in old)
        )


def _all_of(shown):
    return shown.text + (shown.file[1].decode() if shown.file else "")


async def _replied(process, expected, reply):
    try:
        await eventually(lambda: re.search(expected, reply()), PATIENCE)
    except TimeoutError:
        raise SystemExit(f"No {expected!r} in {reply()[-500:]!r}\n{process.stderr[-2000:]}") from None
