import asyncio
import json
import re
import subprocess
import sys

import psutil
import pytest

from core.errors import ToolError
from core.mcp.connection import UnknownOutcomeError
from tests.standins.mcp_server import HttpMcpStandIn, stdio_entry
from tests.standins.server import eventually

MUTE = {"command": sys.executable, "args": ["-S", "-c", "import sys; sys.stdin.read()"]}


@pytest.fixture
async def http():
    async with HttpMcpStandIn.running() as server:
        yield server


async def test_every_page_of_tools_is_offered_and_a_broken_tool_is_left_out(connect, caplog):
    servers = await connect({"paged": stdio_entry()})
    names = [tool.name for tool in servers.tools("paged")]

    assert names == sorted(names)
    assert {"paged__lookup", "paged__store", "paged_read_resource"} < set(names)
    assert len(names) == 12
    assert "dangling of MCP server paged is left out" in caplog.text
    assert "It has no name" in caplog.text


async def test_names_are_valid_and_distinct_whatever_the_servers_are_called(connect):
    servers = await connect(
        dict.fromkeys(["天气", "地图", "a b", "a.b", "1", "x" * 70, "x" * 71], stdio_entry())
    )
    names = [tool.name for server in servers.names for tool in servers.tools(server)]

    assert len(set(names)) == 7 * 12
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert sum(name.endswith("__lookup") for name in names) == 7


async def test_only_a_tool_marked_read_only_runs_unconfirmed(connect):
    servers = await connect({"s": stdio_entry()})
    tools = map(servers.named, ["s__lookup", "s_read_resource", "s__store"])

    assert [(tool.needs_confirmation, tool.side_effects) for tool in tools] == [(0, 0), (0, 0), (1, 1)]


async def test_results_and_failures_reach_the_model_as_text(connect):
    servers = await connect({"s": stdio_entry()})

    assert await servers.call("s__lookup", key="a", page=None) == 'lookup got {"key": "a"}'
    assert await servers.call("s__picture") == "[image/png data, which cannot be shown]"
    with pytest.raises(ToolError, match="No such key"):
        await servers.call("s__fail")


async def test_resources_are_listed_across_pages_and_read(connect):
    servers = await connect({"s": stdio_entry()})

    assert len((await servers.call("s_list_resources")).splitlines()) == 5
    assert await servers.call("s_list_resources", containing="note 4") == "note://4 Note 4"
    assert await servers.call("s_read_resource", uri="note://4") == "The text of note://4"
    with pytest.raises(ToolError, match="Not found"):
        await servers.call("s_read_resource", uri="memo://4")


async def test_a_new_tool_appears_when_the_server_announces_it(connect):
    servers = await connect({"s": stdio_entry()})
    await servers.call("s__learn")

    assert await eventually(lambda: "s__learnt" in [tool.name for tool in servers.tools("s")])


async def test_a_child_gets_its_own_variables_and_none_of_our_secrets(connect, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "ours")
    monkeypatch.setenv("NOTES_TOKEN", "theirs")
    servers = await connect({"s": stdio_entry(TOKEN="${NOTES_TOKEN}")})
    environment = json.loads(await servers.call("s__environment"))

    assert environment["TOKEN"] == "theirs"
    assert "ours" not in environment.values()


async def test_a_server_that_died_between_calls_is_started_again(connect):
    servers = await connect({"s": stdio_entry()})
    first = await servers.call("s__pid")
    psutil.Process(int(first)).kill()

    later = await asyncio.gather(*(servers.call("s__pid") for _ in range(5)))

    assert len(set(later)) == 1
    assert first not in later


async def test_an_action_caught_in_a_crash_is_not_sent_twice(connect, tmp_path):
    servers = await connect({"s": stdio_entry(tmp_path / "journal")})

    with pytest.raises(UnknownOutcomeError, match="may or may not have happened"):
        await servers.call("s__crash")
    await servers.call("s__store", key="a")

    assert (tmp_path / "journal").read_text() == "crash\nstore a\n"


async def test_a_hung_server_times_out_and_is_replaced(connect):
    servers = await connect({"s": stdio_entry()}, mcp_timeout=1.5)
    first = await servers.call("s__pid")

    with pytest.raises(ToolError, match=r"no answer in 1\.5 seconds"):
        await servers.call("s__hang")

    assert await servers.call("s__pid") != first
    assert not psutil.pid_exists(int(first))


async def test_a_server_that_never_answers_delays_no_other(connect):
    servers = await connect({"mute": MUTE, "s": stdio_entry()}, wait=False, mcp_timeout=600)
    await eventually(lambda: servers.tools("s"))

    assert await servers.call("s__lookup") == "lookup got {}"
    assert not servers.tools("mute")


async def test_closing_leaves_no_process_behind(connect):
    before = set(psutil.Process().children())
    servers = await connect({"mute": MUTE, "s": stdio_entry()}, wait=False)
    await eventually(lambda: servers.tools("s"))

    await servers.close()

    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("status", [404, 400])
@pytest.mark.parametrize("tool", ["lookup", "store"])
async def test_an_expired_session_is_renewed_and_the_call_runs_once(connect, http, status, tool):
    servers = await connect({"web": http.entry})
    http.session, http.expiry_status = 1, status

    assert await servers.call(f"web__{tool}") == f"{tool} got {{}}"
    assert http.calls == [tool]


async def test_the_next_call_brings_back_a_server_that_was_down(connect, http):
    servers = await connect({"web": http.entry})
    http.down = True
    with pytest.raises(ToolError, match="unavailable"):
        await servers.call("web__lookup")
    http.down = False

    assert await servers.call("web__lookup") == "lookup got {}"


async def test_a_server_that_was_down_at_the_start_joins_later(connect, http):
    http.down = True
    servers = await connect({"web": http.entry})
    assert not servers.tools("web")
    http.down = False

    assert await eventually(lambda: servers.tools("web"))


async def test_the_doctor_names_each_cause_and_no_secret(connect, http, caplog):
    async with HttpMcpStandIn.running() as gone:
        pass
    complain = "import os, sys; sys.exit('Bad token ' + os.environ['TOKEN'])"
    servers = await connect(
        {
            "sound": stdio_entry(),
            "missing": {"command": "no-such-program"},
            "dying": {"command": sys.executable, "args": ["-c", complain], "env": {"TOKEN": "very-secret"}},
            "locked": {"url": f"{http.url}?key=very-secret"},
            "gone": gone.entry,
        }
    )
    sound, missing, dying, locked, unreachable = findings = await servers.diagnose()

    assert [finding.ok for finding in findings] == [True, False, False, False, False]
    assert sound.detail == "12 tools"
    assert "no-such-program could not be started" in missing.detail
    assert "Bad token [hidden]" in dying.detail
    assert "HTTP 401" in locked.detail
    assert "connect" in unreachable.detail.lower()
    assert "very-secret" not in caplog.text + str(findings)


def test_the_sdk_is_not_loaded_without_a_server():
    script = """
import asyncio, sys
from core.mcp.servers import McpServers, McpSettings
assert asyncio.run(McpServers(McpSettings()).diagnose()) == []
assert "mcp" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
