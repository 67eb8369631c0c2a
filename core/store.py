"""One SQLite connection on one thread. A transaction is a synchronous function of the database."""

import asyncio
import contextlib
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar, TypeVarTuple

from sqlite_utils import Database

T = TypeVar("T")
Args = TypeVarTuple("Args")

log = logging.getLogger(__name__)

LOCK_WAIT_SECONDS = 5
LOCK_RECHECK_SECONDS = 0.05  # Once it is known to be locked, since reads queue behind each wait.
LARGEST_BATCH = 200
_PASSING = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}


class StoreUnavailableError(Exception):
    """The disk is full or another program holds the database. Nothing was written."""


@dataclass(slots=True)
class _Job:
    run: Callable[[Database], Any]
    writes: bool
    done: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


def connect(path: Path) -> Database:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    connection = sqlite3.connect(
        path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=512
    )
    return Database(connection, execute_plugins=False)


class Store:
    """Runs jobs in the order given. Those that wait together share one commit, and so one fsync."""

    def __init__(self, db: Database) -> None:
        # FULL: what was confirmed survives a power cut. secure_delete: erased text leaves the file.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            db.execute(f"PRAGMA {pragma}")
        self.trouble: str | None = None
        self._db = db
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="store", daemon=True)
        self._thread.start()

    async def read(self, query: Callable[[Database, *Args], T], /, *args: *Args) -> T:
        """Run `query` outside any write transaction, after everything that was asked before it."""
        return await self._submit(lambda db: query(db, *args), writes=False)

    async def write(self, transaction: Callable[[Database, *Args], T], /, *args: *Args) -> T:
        """Run `transaction` whole or not at all, and return once it is on disk.

        Cancelling the caller does not withdraw it.
        """
        return await self._submit(lambda db: transaction(db, *args), writes=True)

    async def insist(self, job: Callable[[Database, *Args], T], /, *args: *Args, writes: bool = True) -> T:
        """Like `write` or `read`, but wait out a full disk or a lock for as long as it lasts."""
        pause = 0.05
        while True:
            try:
                return await self._submit(lambda db: job(db, *args), writes=writes)
            except StoreUnavailableError:
                await asyncio.sleep(pause)
                pause = min(pause * 2, 5)

    def later(
        self,
        transaction: Callable[[Database, *Args], T],
        /,
        *args: *Args,
        then: Callable[[T], object] | None = None,
    ) -> None:
        """Like `write`, for bookkeeping that nothing has to wait for."""

        def finished(done: asyncio.Future[T]) -> None:
            with contextlib.suppress(StoreUnavailableError):
                result = done.result()
                if then:
                    then(result)

        self._submit(lambda db: transaction(db, *args), writes=True).add_done_callback(finished)

    async def close(self) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)
        self._db.close()

    def _submit(self, run: Callable[[Database], T], *, writes: bool) -> asyncio.Future[T]:
        done: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put(_Job(run, writes, done))
        return done

    def _serve(self) -> None:
        for batch in self._batches():
            if batch[0].writes:
                self._commit(batch)
            else:
                self._run(batch[0])
            self._loop.call_soon_threadsafe(_settle, batch)

    def _batches(self) -> Iterator[list[_Job]]:
        """Each read alone, and writes that wait in a row together, until the store is closed."""
        writes: list[_Job] = []
        while job := self._jobs.get():
            if job.writes:
                writes.append(job)
            if writes and (not job.writes or len(writes) == LARGEST_BATCH or self._jobs.empty()):
                yield writes
                writes = []
            if not job.writes:
                yield [job]
        if writes:
            yield writes

    def _run(self, job: _Job) -> None:
        try:
            job.result = job.run(self._db)
        except Exception as error:
            job.error = StoreUnavailableError(str(error)) if _is_passing(error) else error

    def _commit(self, batch: list[_Job]) -> None:
        connection = self._db.conn
        try:
            connection.execute("BEGIN IMMEDIATE")
            for job in batch:
                connection.execute("SAVEPOINT job")
                self._run(job)
                if isinstance(job.error, StoreUnavailableError):
                    raise job.error  # SQLite may have rolled back the other jobs too.
                if job.error:
                    connection.execute("ROLLBACK TO job")
                connection.execute("RELEASE job")
            connection.execute("COMMIT")
        except (sqlite3.Error, StoreUnavailableError) as error:
            with contextlib.suppress(sqlite3.Error):
                connection.rollback()
            for job in batch:
                job.error = StoreUnavailableError(str(error))
            self._report(str(error))
        else:
            self._report(None)

    def _report(self, trouble: str | None) -> None:
        if trouble and not self.trouble:
            log.error("cannot write to the database (%s); nothing is confirmed until it works again", trouble)
            self._db.execute(f"PRAGMA busy_timeout={LOCK_RECHECK_SECONDS * 1000:.0f}")
        elif self.trouble and not trouble:
            log.info("the database can be written again")
            self._db.execute(f"PRAGMA busy_timeout={LOCK_WAIT_SECONDS * 1000:.0f}")
        self.trouble = trouble


def _is_passing(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING


def _settle(batch: list[_Job]) -> None:
    for job in batch:
        if job.done.cancelled():
            continue
        if job.error:
            job.done.set_exception(job.error)
        else:
            job.done.set_result(job.result)
