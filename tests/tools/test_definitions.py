"""What the built-in tools cost every request and every start."""

import json
import subprocess
import sys

from core.registry import Registry

NAMES = ("weather", "web_search", "read_page", "calculate", "send_file", "remind")


def test_the_definitions_stay_short():
    tools = Registry.built_in().tools
    assert len(json.dumps([tools[name].definition for name in NAMES], separators=(",", ":"))) < 1450


def test_declaring_them_loads_no_provider_and_no_parser():
    program = "import sys, core.registry as r; r.Registry.built_in(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = ("aiohttp", "ddgs", "dateutil.rrule", "core.maths", "core.weather.report", "core.reminders.book")
    assert "core.tools.remind" in loaded
    assert not [name for name in loaded if name.startswith(heavy) or ".providers." in name]
