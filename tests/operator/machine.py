"""A scratch machine for the shell scripts: a copy of them, and recording stand-ins for what they call."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]

# Real Python, but for `venv` and `pip install`. What it installs calls this environment's kibitz.
_PYTHON = f"""
case "$1 $2 $3" in
"-m venv "*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
"-m pip --version") ;;
"-m pip install")
    shift 3
    echo "pip install $*" >>"$CALLS"
    [ -z "${{PIP_FAILS:-}}" ] || exit 1
    ln -sf "{Path(sys.executable).with_name("kibitz")}" "$(dirname "$0")/kibitz" ;;
"-m pip config") [ -z "${{PIP_FILE_SAYS:-}}" ] && exec "{sys.executable}" "$@" || echo "$PIP_FILE_SAYS" ;;
*) exec "{sys.executable}" "$@" ;;
esac
"""
# A start runs the script `on-start`, if there is one, and fails if that does.
_SYSTEMCTL = """
case $1 in
start) [ ! -e "$CALLS.on-start" ] || . "$CALLS.on-start" || exit 1; touch "$CALLS.active" ;;
stop) rm -f "$CALLS.active" ;;
is-active) [ -e "$CALLS.active" ] && echo active ;;
esac
"""
_RECORD = 'echo "$(basename "$0") $*" >>"$(dirname "$0")/../calls"\n'
_STAND_INS = {
    "python3": _PYTHON,
    "systemctl": _RECORD + _SYSTEMCTL,
    "setpriv": _RECORD + 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"',
    "getent": 'grep -q ^useradd "$CALLS"',
    **dict.fromkeys(("useradd", "chown", "sleep"), _RECORD),
}


class Machine:
    def __init__(self, folder):
        self.folder, self.checkout, self.root = folder, folder / "check out", folder / "root"
        shutil.copytree(REPOSITORY / "deploy", self.checkout / "deploy")
        for name in ("run", "test", "pyproject.toml"):
            shutil.copy(REPOSITORY / name, self.checkout)
        (self.root / "run/systemd/system").mkdir(parents=True)
        (folder / "bin").mkdir()
        (folder / "calls").touch()
        for name, script in _STAND_INS.items():
            self.stand_in(name, script)

    def stand_in(self, name, script):
        (path := self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def calls(self, program):
        lines = (self.folder / "calls").read_text().splitlines()
        return [line.removeprefix(f"{program} ") for line in lines if line.startswith(f"{program} ")]

    def run(self, *command, typed="", **env):
        basics = {
            "PATH": f"{self.folder}/bin:{os.defpath}",
            "CALLS": self.folder / "calls",
            "DESTDIR": self.root,
            "PIP_CONFIG_FILE": os.devnull,
        }
        return subprocess.run(
            command, env=basics | env, cwd=self.folder, input=typed, capture_output=True, text=True
        )
