"""Every fixed message exists in every shipped language, and a new language needs no code."""

import ast
import re
import shutil
import tomllib
from pathlib import Path
from string import Formatter

import pytest

from core import language
from core.registry import Registry

ROOT = Path(__file__).parent.parent
ENGLISH = language.catalogue("en")
TRANSLATIONS = [each for each in language.languages() if each != "en"]
PATTERNS = ("language.script", "language.question", "language.unknown")


def placeholders(text):
    return {name.partition(".")[0] for _, name, _, _ in Formatter().parse(text) if name is not None}


def source_nodes():
    for package in ("adapters", "bot", "core", "knowledge"):
        for path in (ROOT / package).rglob("*.py"):
            yield from ((path.name, node) for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def keys_in(node):
    """The keys that an expression can be, as patterns: what an f-string fills in may be anything."""
    match node:
        case ast.Constant(str(text)):
            return [re.escape(text)]
        case ast.IfExp(body=body, orelse=orelse):
            return keys_in(body) + keys_in(orelse)
        case ast.JoinedStr(parts):
            return ["".join((keys_in(part) or [".+"])[0] for part in parts)]
    return []


@pytest.mark.parametrize("tongue", TRANSLATIONS)
def test_every_message_is_translated_with_the_same_placeholders(tongue):
    translated = language.catalogue(tongue)
    assert ENGLISH.keys() - translated.keys() == set()
    differing = [
        key
        for key, text in ENGLISH.items()
        if key not in PATTERNS and placeholders(text) != placeholders(translated[key])
    ]
    assert differing == []
    extra = translated.keys() - ENGLISH.keys() - set(PATTERNS)
    assert {key for key in extra if not key.startswith("commands.")} == set()


@pytest.mark.parametrize("tongue", TRANSLATIONS)
def test_every_command_is_described(tongue):
    described = {key for key in language.catalogue(tongue) if key.startswith("commands.")}
    assert described == {f"commands.{name}" for name in Registry.built_in().commands}


@pytest.mark.parametrize("tongue", language.languages())
def test_no_key_is_defined_in_two_files(tongue):
    files = [tomllib.loads(path.read_text("utf-8")) for path in (language.LOCALES / tongue).glob("*.toml")]
    assert sum(len(table) for file in files for table in file.values()) == len(language.catalogue(tongue))


def test_every_key_in_the_source_exists_and_is_given_its_values():
    calls, problems = 0, []
    for file, node in source_nodes():
        called = isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", ""))
        if called not in ("say", "RefusalError", "KnowledgeError"):
            continue
        given = {keyword.arg for keyword in node.keywords}
        for pattern in (key for argument in node.args[:2] for key in keys_in(argument) if "\\." in key):
            calls += 1
            texts = [text for key, text in ENGLISH.items() if re.fullmatch(pattern, key)]
            if not any(None in given or placeholders(text) <= given for text in texts):
                problems.append(f"{file}:{node.lineno} {pattern}")
    assert calls > 100
    assert problems == []


def test_keys_that_are_passed_around_exist_too():
    tables = {key.partition(".")[0] for key in ENGLISH}
    written = {node.value for _, node in source_nodes() if isinstance(node, ast.Constant)}
    dotted = (re.fullmatch(r"([a-z_]+)\.([a-z_]*[a-z])", text) for text in written if isinstance(text, str))
    endings = ("jpg", "ogg", "json", "toml", "txt", "md", "db", "onnx")
    keys = {found[0] for found in dotted if found and found[1] in tables and found[2] not in endings}
    loggers = {"discord.client", "discord.gateway", "discord.http", "discord.state", "telegram.ext"}
    assert keys - ENGLISH.keys() - set(PATTERNS) - loggers == set()


@pytest.fixture
def portuguese(tmp_path, monkeypatch):
    """A translator's first few lines, saved with a byte order mark as some editors do."""
    folder = shutil.copytree(language.LOCALES, tmp_path / "locales") / "pt_BR"
    folder.mkdir()
    (folder / "start.toml").write_text(
        '[language]\nname = "Português"\n[command]\nadmins_only = "Só para administradores."\n'
        '[commands]\nreset = "Esquecer esta conversa."\n',
        encoding="utf-8-sig",
    )
    monkeypatch.setattr(language, "LOCALES", folder.parent)
    for cached in (caches := (language._folders, language.catalogue)):
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


async def test_a_new_language_is_a_new_folder(portuguese, bot, group):
    group.joined_by(bot.service.user("Rui", language="pt-BR"))
    assert await group.rui.sends("/settings") == "Só para administradores."
    assert "Language: Português" in await group.admin.sends("/settings language português")
    assert "Esquecer esta conversa." in await group.ana.sends("/help")
