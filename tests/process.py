"""The real `kibitz` command in a process of its own.

    kibitz = Kibitz(tmp_path, service.env | model.env)
    assert (await kibitz.run("backup")).status == 0
    async with kibitz.started("run") as bot:
        await service.connected()
        ...
        assert await bot.stop() == 0

It works in `folder`, and sees none of the developer's own settings. An empty value unsets a variable.
"""

import asyncio
import contextlib
import os
import signal
import sqlite3
import sys
from asyncio.subprocess import PIPE
from pathlib import Path

from tests.harness import base_env
from tests.standins.server import eventually

_SETTINGS = ("KIBITZ_", "TELEGRAM_", "DISCORD_", "OPENAI_", "NOTIFY_SOCKET", "WATCHDOG_")


class Kibitz:
    def __init__(self, folder, env=None, program=None):
        self.folder, self.env = folder, base_env(folder) | (env or {})
        self.program = program or Path(sys.executable).with_name("kibitz")

    @property
    def database(self):
        return Path(self.env["KIBITZ_DATA_DIR"], "kibitz.db")

    def query(self, sql, *parameters):
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as db:
            return db.execute(sql, parameters).fetchall()

    async def run(self, *arguments, typed="", **env):
        """Run a command to its end, with `typed` on its standard input."""
        async with self.started(*arguments, **env) as process:
            process.child.stdin.write(typed.encode())
            process.child.stdin.close()
            await process.ended()
            return process

    @contextlib.asynccontextmanager
    async def started(self, *arguments, **env):
        """Whatever still runs at the end of the block is killed."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
        child = await asyncio.create_subprocess_exec(
            self.program,
            *map(str, arguments),
            cwd=self.folder,
            env={name: str(value) for name, value in (inherited | self.env | env).items() if value},
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        process = Process(child)
        try:
            yield process
        finally:
            await process.stop(signal.SIGKILL)


class Process:
    def __init__(self, child):
        self.child, self.stdout, self.stderr = child, "", ""
        self._reading = asyncio.gather(self._read("stdout"), self._read("stderr"))

    @property
    def status(self):
        return self.child.returncode

    @property
    def output(self):
        return self.stdout + self.stderr

    async def printed(self, text):
        await eventually(lambda: text in self.output or self._reading.done(), timeout=60)
        assert text in self.output

    async def stop(self, number=signal.SIGTERM):
        with contextlib.suppress(ProcessLookupError):
            self.child.send_signal(number)
        return await self.ended()

    async def ended(self):
        await asyncio.shield(self._reading)
        return await self.child.wait()

    async def _read(self, stream):
        async for line in getattr(self.child, stream):
            setattr(self, stream, getattr(self, stream) + line.decode(errors="replace"))
