import contextlib
import shutil
import signal
import sqlite3

import pytest

from core import migrations
from tests.process import Kibitz
from tests.standins.server import eventually


def note(kibitz, text):
    kibitz.query("REPLACE INTO marks VALUES ('note', ?)", text)


def note_in(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT value FROM marks WHERE name = 'note'").fetchone()[0]


def backups(kibitz, pattern):
    return sorted(kibitz.database.with_name("backups").glob(pattern))


def damage(path):
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 8192)


@pytest.fixture
def kibitz(kibitz):
    migrations.open_database(kibitz.database).close()
    kibitz.query("PRAGMA journal_mode=WAL")
    note(kibitz, "old")
    return kibitz


@pytest.fixture
def saved(kibitz, tmp_path):
    """A backup from before the note changed."""
    path = shutil.copy(kibitz.database, tmp_path / "saved.db")
    note(kibitz, "new")
    return path


async def test_a_backup_made_while_the_bot_runs_is_restored_after_a_kill(kibitz, telegram):
    async with kibitz.started("run") as bot:
        await telegram.connected()
        note(kibitz, "backed up")
        assert (await kibitz.run("backup")).status == 0
        [backup] = backups(kibitz, "*")
        note(kibitz, "only in the log")

        refused = await kibitz.run("restore", backup)
        assert "already running" in refused.stderr
        assert await bot.stop(signal.SIGKILL) == -signal.SIGKILL

    assert (await kibitz.run("restore", backup)).status == 0
    [replaced] = backups(kibitz, "replaced-*")
    assert (note_in(kibitz.database), note_in(replaced)) == ("backed up", "only in the log")
    assert {path.stat().st_mode & 0o777 for path in (backup, replaced, kibitz.database)} == {0o600}


async def test_nothing_answered_since_the_backup_is_answered_again(service, model, tmp_path):
    kibitz = Kibitz(tmp_path, service.env | model.env)
    room = service.private(ana := service.user("Ana"))

    async def answered(question):
        await service.post(room, ana, question)
        await finished(question)

    async def finished(question):
        await eventually(lambda: room.shown and room.shown[-1].text == f"Re: {question}")

    slow = model.will_say("Re: one", held=True)
    model.will_say("Re: two")
    async with kibitz.started("run") as bot:
        await service.connected()
        await service.post(room, ana, "one")
        await slow.requested()
        await kibitz.run("backup", "saved.db")
        slow.release()
        await finished("one")
        await answered("two")
        await bot.stop()

    assert (await kibitz.run("restore", "saved.db")).status == 0
    model.will_say("Re: three")
    async with kibitz.started("run") as bot:
        await bot.printed("Telegram knows" if service.name == "telegram" else "Discord is connected")
        await answered("three")
    assert model.requests[-1].last.endswith("three")
    assert [shown.text for shown in room.shown] == ["Re: one", "Re: two", "Re: three"]


@pytest.mark.parametrize(("options", "left"), [((), 0), (("--resume",), 1)])
async def test_unsent_replies_are_restored_only_on_request(kibitz, tmp_path, options, left):
    kibitz.query("INSERT INTO outbox (platform, letter) VALUES ('telegram', '{}')")
    await kibitz.run("restore", shutil.copy(kibitz.database, tmp_path / "saved.db"), *options)
    assert kibitz.query("SELECT count(*) FROM outbox") == [(left,)]


async def test_keep_deletes_only_the_oldest_of_its_own_files(kibitz, tmp_path):
    (folder := tmp_path / "copies").mkdir()
    for name in ("kibitz-20200101-000000.db", "kibitz-20210101-000000.db", "kibitz-mine.db"):
        (folder / name).touch()
    await kibitz.run("backup", folder, "--keep", 2)

    older, newest, mine = sorted(folder.iterdir())
    assert (older.name, note_in(newest), mine.name) == ("kibitz-20210101-000000.db", "old", "kibitz-mine.db")


async def test_a_backup_overwrites_no_file(kibitz, saved):
    assert "exists already" in (await kibitz.run("backup", saved)).stderr
    assert note_in(saved) == "old"


async def test_a_damaged_database_pushes_out_no_backup_and_can_be_replaced(kibitz, saved, tmp_path):
    good = saved.rename(tmp_path / "kibitz-20200101-000000.db")
    damage(kibitz.database)
    damaged = kibitz.database.read_bytes()

    assert (await kibitz.run("backup", tmp_path, "--keep", 1)).status == 1
    assert (await kibitz.run("restore", good)).status == 0
    assert note_in(kibitz.database) == "old"
    assert backups(kibitz, "replaced-*.db")[0].read_bytes()[4096:] == damaged[4096:]


def from_the_future(path):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('core', '999_future')")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("a shopping list\n" * 100), "not a database"),
        (lambda path: path.write_bytes(b""), "not a kibitz database"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "malformed"),
        (damage, "Cannot restore"),
        (from_the_future, "newer kibitz"),
    ],
)
async def test_a_bad_file_is_not_restored(kibitz, saved, spoil, cause):
    spoil(saved)
    [line] = (await kibitz.run("restore", saved)).stderr.splitlines()
    assert cause in line
    assert note_in(kibitz.database) == "new"


async def test_a_database_that_another_program_has_open_is_not_replaced(kibitz, saved):
    with contextlib.closing(sqlite3.connect(kibitz.database)) as other:
        other.execute("SELECT * FROM marks").fetchall()
        assert "Another program" in (await kibitz.run("restore", saved)).stderr
    assert note_in(kibitz.database) == "new"


async def test_a_plain_copy_is_restored_with_the_log_beside_it(kibitz, tmp_path):
    with contextlib.closing(sqlite3.connect(kibitz.database)) as running:
        running.execute("SELECT * FROM marks").fetchall()
        note(kibitz, "only in the log")
        copy = shutil.copytree(kibitz.database.parent, tmp_path / "copy")
    shutil.rmtree(kibitz.database.parent)

    await kibitz.run("restore", copy / "kibitz.db")
    assert note_in(kibitz.database) == "only in the log"


@pytest.mark.parametrize("command", ["run", "claim-code"])
async def test_a_newer_database_is_refused_untouched(kibitz, command):
    from_the_future(kibitz.database)
    before = kibitz.database.read_bytes()
    refused = await kibitz.run(command)

    assert refused.status == 78
    assert "newer kibitz" in refused.stderr
    assert kibitz.database.read_bytes() == before


def test_a_migration_backs_up_first(kibitz, monkeypatch):
    sets = migrations.migration_sets()
    sets[0](name="999_future")(lambda db: db.execute("UPDATE marks SET value = 'migrated'"))
    monkeypatch.setattr(migrations, "migration_sets", lambda: sets)
    migrations.open_database(kibitz.database).close()

    [backup] = backups(kibitz, "before-migration-*")
    assert (note_in(backup), note_in(kibitz.database)) == ("old", "migrated")
