import json

import pytest

from core.access import ChatList
from core.errors import ConfigurationError
from core.mcp.config import ServerConfig, read_config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_another_client_is_read(tmp_path, encoding):
    entries = {
        "笔记": {"command": "notes", "args": ["--port", 80], "autoApprove": ["write"]},
        "web": {"type": "http", "serverUrl": "http://127.0.0.1:9000/mcp"},
        "old": {"disabled": True},
    }
    (file := tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": entries}, ensure_ascii=False), encoding
    )

    servers = read_config(str(file))

    assert list(servers) == ["笔记", "web"]
    assert (servers["笔记"].args, servers["web"].url) == (["--port", "80"], "http://127.0.0.1:9000/mcp")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ('{"mcpServers": {,}}', "not JSON .*line 1 column 17"),
        ("[]", "must look like"),
        ('{"mcpServers": {"a": {}}}', 'server "a": give either'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-v"}}}', 'server "a": args'),
        ('{"mcpServers": {"a": {"url": "127.0.0.1:9000"}}}', "must start with http"),
        ('{"mcpServers": {"a": {"url": "http://127.0.0.1:9000", "type": "sse"}}}', "SSE"),
        ('{"mcpServers": {"a": {"command": "${NEVER_SET}"}}}', "needs NEVER_SET"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    if text:
        (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(ConfigurationError, match=f"KIBITZ_MCP_CONFIG.*{cause}"):
        read_config(str(tmp_path / "mcp.json"))


@pytest.mark.parametrize(
    "args",
    [
        ["--api-key", "very-secret"],
        ["--token=very-secret"],
        ["--header", "Authorization: Bearer very-secret"],
        ["postgresql://ana:very-secret@127.0.0.1/notes"],
    ],
)
def test_a_secret_among_the_arguments_is_hidden_and_the_others_are_not(args):
    config = ServerConfig(command="run", args=["notes-server", *args])
    assert config.masked("notes-server refused very-secret") == "notes-server refused [hidden]"


@pytest.mark.parametrize(
    ("listed", "is_open"),
    [
        ("*", True),
        ("7, -100", True),
        ("Telegram:-100", True),
        ("discord:-100", False),
        ("100", False),
        ("", False),
    ],
)
def test_chats_are_listed_by_id_with_or_without_their_platform(listed, is_open):
    assert ("telegram:-100" in ChatList(listed)) is is_open
