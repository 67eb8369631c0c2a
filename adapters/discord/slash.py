"""The menu as slash commands, and a slash command as text."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import discord
from discord.http import Route

from adapters.discord.rest import attempt
from core.language import DEFAULT, languages, say
from core.markdown import shorten
from core.platform import Host, MenuItem

_SUBCOMMAND, _STRING, _ATTACHMENT = 1, 3, 11
_SERVER, _DIRECT = 0, 1


async def publish(client: discord.Client, host: Host) -> None:
    """Overwrite the bot's commands if they have changed; Discord rations such writes."""
    commands = _commands(host.menu)
    key = f"discord:menu:{client.application_id}"
    digest = hashlib.sha256(json.dumps(commands, sort_keys=True).encode()).hexdigest()
    if digest not in (await host.marks(key)).values():
        async with attempt():
            route = Route("PUT", "/applications/{id}/commands", id=client.application_id)
            await client.http.request(route, json=commands)
        await host.receive([], {key: digest})


def spell_out(command: Mapping[str, Any]) -> str:
    """What an interaction's data would be if typed, such as "/kb add the text"."""
    words, options = [command["name"]], command.get("options", [])
    if options and options[0]["type"] == _SUBCOMMAND:
        words.append(options[0]["name"])
        options = options[0].get("options", [])
    return "/" + " ".join(words + [option["value"] for option in options if option["type"] == _STRING])


def _commands(menu: Sequence[MenuItem]) -> list[dict[str, Any]]:
    families: dict[str, list[MenuItem]] = {}
    for item in menu:
        families.setdefault(item.name.split()[0], []).append(item)
    return [_command(name, items) for name, items in families.items()]


def _command(name: str, items: list[MenuItem]) -> dict[str, Any]:
    if items[0].name == name:
        command = _entry(items[0])
    else:
        options: list[dict[str, Any]] = [_entry(item) | {"type": _SUBCOMMAND} for item in items]
        summary = ", ".join(option["name"] for option in options)
        command = _described(name, {DEFAULT: summary}) | {"options": options}
    if all(item.owner_only for item in items):
        # This only tidies members' menus. The core decides who may run what.
        command["default_member_permissions"] = discord.Permissions(manage_guild=True).value
    return command | {"type": 1, "contexts": [_SERVER, _DIRECT], "integration_types": [_SERVER]}


def _entry(item: MenuItem) -> dict[str, Any]:
    options = []
    if item.argument:
        name = "-".join(re.findall(r"\w+", item.argument.lower()))[:32]
        required = item.argument_required and not item.takes_files
        options.append(_option(name, "discord.text_option") | {"type": _STRING, "required": required})
    if item.takes_files:
        options.append(_option("attachment", "discord.file_option") | {"type": _ATTACHMENT})
    return _described(item.name.split()[-1], item.descriptions) | {"options": options}


def _option(name: str, key: str) -> dict[str, Any]:
    return _described(name, {language: say(language, key) for language in languages()})


def _described(name: str, descriptions: Mapping[str, str]) -> dict[str, Any]:
    localised = {
        locale.value: shorten(text, 100)
        for language, text in descriptions.items()
        for locale in discord.Locale
        if language != DEFAULT and language in (locale.value.lower(), locale.value.partition("-")[0])
    }
    return {
        "name": name,
        "description": shorten(descriptions[DEFAULT], 100),
        "description_localizations": localised,
    }
