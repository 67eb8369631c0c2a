#!/usr/local/lib/kibitz/current/bin/python -I
"""`sudo kibitz COMMAND`: run it as the service runs, with its user, settings and working folder."""

import os
import re
import shutil
import sys
from pathlib import Path

from dotenv import dotenv_values

PROGRAM = "/usr/local/lib/kibitz/current/bin/kibitz"
UNIT = Path("/etc/systemd/system/kibitz.service")
SETTINGS = Path("/etc/kibitz/.env")
HOME = "/var/lib/kibitz"


def main(arguments: list[str]) -> None:
    if not os.access(SETTINGS, os.R_OK):
        sys.exit("kibitz: only root can read the service's settings: run this with sudo.")
    if arguments[:1] == ["run"]:
        sys.exit("kibitz: the service does that: sudo systemctl start kibitz")
    env = {name: os.environ[name] for name in ("PATH", "TERM", "LANG") if name in os.environ}
    with SETTINGS.open(encoding="utf-8-sig", errors="replace") as stream:
        saved = {
            name: value for name, value in dotenv_values(stream=stream, interpolate=False).items() if value
        }
    if arguments[:1] == ["setup"]:  # Stays root, to write the settings. It opens none of the data.
        env |= {name: value for name, value in saved.items() if name.upper().endswith("_PROXY")}
        os.chdir(SETTINGS.parent)
        os.execve(PROGRAM, [PROGRAM, *arguments], env)

    env |= {"HOME": HOME, "USER": "kibitz"}
    env |= re.findall(r"^Environment=(\w+)=(.*)$", UNIT.read_text(), re.MULTILINE)
    env |= saved
    options = ["--reuid=kibitz", "--regid=kibitz", "--init-groups", "--no-new-privs"]
    if arguments[:2] == ["kb", "add"] or arguments[:1] == ["restore"]:
        # These read the operator's files, wherever they are. Neither runs a plugin or an MCP server.
        options += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        words = 2 if arguments[0] == "kb" else 1
        arguments[words:] = map(_from_here, arguments[words:])
    setpriv = shutil.which("setpriv") or sys.exit("kibitz: setpriv is missing: install util-linux.")
    os.chdir(HOME)
    os.umask(0o077)
    os.execve(setpriv, [setpriv, *options, PROGRAM, *(arguments or ["--help"])], env)


def _from_here(argument: str) -> str:
    return str(Path(argument).absolute()) if argument and os.access(argument, os.F_OK) else argument


if __name__ == "__main__":
    main(sys.argv[1:])
