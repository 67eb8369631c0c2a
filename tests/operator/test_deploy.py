import contextlib
import os
import shutil
import sqlite3
import sys

import pytest

from core.migrations import open_database

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the service is for Linux")
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


class Service:
    def __init__(self, machine):
        self.machine, root = machine, machine.root
        self.command, self.settings = root / "usr/local/bin/kibitz", root / "etc/kibitz/.env"
        self.lib, self.database = root / "usr/local/lib/kibitz", root / "var/lib/kibitz/kibitz.db"
        self.units = root / "etc/systemd/system"

    def install(self, **env):
        return self.machine.run(self.machine.checkout / "deploy/install.sh", PIP_FIND_LINKS="wheels", **env)

    def start(self):
        open_database(self.database).close()
        self.machine.run("systemctl", "start", "kibitz")

    @property
    def release(self):
        return (self.lib / "current").readlink()

    @property
    def active(self):
        return self.machine.run("systemctl", "is-active").returncode == 0

    def query(self, sql):
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as db:
            return db.execute(sql).fetchall()


@pytest.fixture
def installed(machine):
    service = Service(machine)
    result = service.install()
    assert result.returncode == 0, result.stderr
    return service


@needs_systemd
def test_the_units_are_valid_and_confined(machine, installed):
    units = sorted(installed.units.iterdir())
    verdict = machine.run("systemd-analyze", "verify", "--recursive-errors=no", *units)
    assert (len(units), verdict.returncode, verdict.stderr) == (3, 0, "")
    for unit in installed.units.glob("*.service"):
        assert (
            machine.run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit).returncode
            == 0
        )


def test_an_upgrade_keeps_the_user_the_settings_and_one_old_release(machine, installed):
    assert installed.settings.stat().st_mode & 0o777 == 0o600
    assert "enable --quiet --now kibitz-backup.timer" in machine.calls("systemctl")
    installed.settings.write_text("KIBITZ_ALLOW=1\n")
    installed.start()

    releases = []
    for _ in range(2):
        assert "upgraded and running" in installed.install().stdout
        releases.append(installed.release)
    assert installed.active
    assert sorted((installed.lib / "releases").iterdir()) == sorted(releases)
    assert (len(machine.calls("useradd")), installed.settings.read_text()) == (1, "KIBITZ_ALLOW=1\n")


def test_a_failed_build_never_stops_the_service(machine, installed):
    installed.start()
    old = installed.release
    assert installed.install(PIP_FAILS="1").returncode == 1
    assert (installed.release, list(old.parent.iterdir())) == (old, [old])
    assert "stop kibitz" not in machine.calls("systemctl")


def test_a_release_that_migrates_and_does_not_start_is_undone(machine, installed):
    installed.start()
    installed.query("INSERT INTO outbox (platform, letter) VALUES ('telegram', 'unsent')")
    old, unit = installed.release, (installed.units / "kibitz.service").read_text()
    (machine.checkout / "deploy/kibitz.service").write_text("broken")
    migrate = "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('core', '999')"
    (machine.folder / "migrate.py").write_text(
        f"import sqlite3; sqlite3.connect('{installed.database}', isolation_level=None).execute({migrate!r})"
    )
    (machine.folder / "calls.on-start").write_text(
        f'[ "$(readlink {installed.lib}/current)" = {old} ] || {{ python3 migrate.py; exit 1; }}\n'
        f"{installed.command} kb list"
    )

    failed = installed.install()
    assert failed.returncode == 1
    assert "the old release is running again" in failed.stderr
    assert (installed.release, installed.active) == (old, True)
    assert (installed.units / "kibitz.service").read_text() == unit
    assert installed.query("SELECT letter FROM outbox") == [("unsent",)]


def test_sudo_kibitz_works_as_the_service_with_its_settings_and_data(machine, installed):
    (machine.folder / ".env").write_text("KIBITZ_LOG_LEVEL=not-the-services\n")
    installed.settings.write_text("TELEGRAM_BOT_TOKEN=1:token\n")
    assert "on Telegram: /claim" in machine.run(installed.command, "claim-code").stdout

    assert machine.run(installed.command, "backup", machine.folder / "saved.db").returncode == 0
    installed.database.unlink()
    assert machine.run(installed.command, "restore", "saved.db").returncode == 0
    assert installed.query("SELECT name FROM marks") == [("claim:telegram",)]
    assert all(call.startswith("--reuid=kibitz --regid=kibitz") for call in machine.calls("setpriv"))
    assert ["dac_read_search" in call for call in machine.calls("setpriv")] == [False, False, True]


def test_sudo_kibitz_setup_writes_the_services_settings(machine, installed):
    installed.settings.write_text("KIBITZ_PROVIDER=nonsense\n")
    assert machine.run(installed.command, "setup", typed="\n\nnone\n").returncode == 0
    assert installed.settings.read_text() == "KIBITZ_PROVIDER=\n"


def test_restarts_in_a_row_wait_longer_until_a_clean_stop_or_a_long_run(machine):
    def restart(result):
        for step in ("stopped", "wait"):
            backoff = machine.checkout / "deploy/backoff.sh"
            machine.run(
                backoff, step, RUNTIME_DIRECTORY=machine.folder, SERVICE_RESULT=result
            ).check_returncode()

    for result in ("success", *["exit-code"] * 6, "success", "watchdog"):
        restart(result)
    os.utime(machine.folder / "pause", (0, 0))
    restart("signal")
    restart("signal")
    assert machine.calls("sleep") == ["1", "5", "21", "85", "120", "120", "1", "1"]
