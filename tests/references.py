"""The reference pages, made from the declarations. `python -m tests.references` writes them."""

from pathlib import Path

import click
from pydantic import SecretStr

from bot.cli import cli
from bot.settings import PlatformSettings, ProgramSettings, variable
from core.mcp.settings import McpSettings
from core.model.settings import ModelSettings
from core.registry import Registry
from core.settings import GeneralSettings, LimitSettings
from core.weather.settings import WeatherSettings
from core.websearch.settings import SearchSettings
from knowledge.settings import KnowledgeSettings

ROOT = Path(__file__).parent.parent
NOTE = "<!-- Written by `python -m tests.references`. -->"

SETTING_GROUPS = {
    "Platforms": PlatformSettings,
    "Model": ModelSettings,
    "General": GeneralSettings,
    "Limits": LimitSettings,
    "Embeddings": KnowledgeSettings,
    "Weather": WeatherSettings,
    "Web search": SearchSettings,
    "MCP": McpSettings,
    "Plugins, logs and HTTP": ProgramSettings,
}
AUDIENCES = {
    "anyone": "Anyone",
    "admin": "Admins",
    "owner": "The owner",
    "reset": "Admins, or everyone by `/settings reset`",
    "teach": "Admins, or everyone by `/settings teach`",
}


def _default(value):
    if isinstance(value, bool):
        return "`on`" if value else "`off`"
    return "" if value in (None, "") or isinstance(value, SecretStr) else f"`{value}`"


def settings_page():
    lines = [
        "# Settings\n",
        f"{NOTE}\n",
        "Settings come from the environment, or from `.env` in the current folder. Empty means unset.",
    ]
    for title, group in SETTING_GROUPS.items():
        lines += [f"\n## {title}\n", "| Name | Default | Meaning |", "| --- | --- | --- |"]
        for name, field in group.model_fields.items():
            lines.append(f"| `{variable(name)}` | {_default(field.default)} | {field.description} |")
    return "\n".join(lines) + "\n"


def _command_line(command, path):
    context = click.Context(command, info_name=path)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _command_line(command.get_command(context, name), f"{path} {name}")
        return
    options = [f"`{each.opts[-1]}`" for each in command.params if isinstance(each, click.Option)]
    usage = " ".join([path, *command.collect_usage_pieces(context)[1:]])
    yield f"| `{usage}` | {', '.join(options)} | {command.get_short_help_str(200)} |"


def commands_page():
    commands = sorted(Registry.built_in().commands.values(), key=lambda each: each.name)
    lines = [
        "# Commands\n",
        f"{NOTE}\n",
        "## In a chat\n",
        "These are in Telegram's menu (`/kb add` as `/kb_add`), are slash commands on Discord, and work as",
        "text after a mention and in the terminal. Admins are those whom the platform reports; in a private",
        "chat, the person is its admin.\n",
        "| Command | Who | What it does |",
        "| --- | --- | --- |",
        *(f"| `{c.usage}` | {AUDIENCES[c.who]} | {c.description} |" for c in commands if not c.hidden),
        "\n## On the command line\n",
        "`kibitz` alone serves the configured platforms, or opens the terminal chat if there are none.",
        "`--help` explains each option.\n",
        "| Command | Options | What it does |",
        "| --- | --- | --- |",
        *_command_line(cli, "kibitz"),
    ]
    return "\n".join(lines) + "\n"


PAGES = {"docs/settings.md": settings_page, "docs/commands.md": commands_page}

if __name__ == "__main__":
    for path, page in PAGES.items():
        (ROOT / path).write_text(page(), encoding="utf-8")
