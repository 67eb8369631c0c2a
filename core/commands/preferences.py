"""Each chat its own way."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from core import language
from core.command import command
from core.context import Context
from core.errors import UserError
from core.events import Button, Reply, in_rows
from core.markdown import code, plain, shorten
from core.preferences import change_preferences
from core.timezones import zone_label, zone_named

LONGEST_PERSONA = 1000
LONGEST_NAME = 40
CLEARED = "default"

_SWITCH: dict[str, object] = {"on": True, "off": False}
_AUDIENCE: dict[str, object] = {"admins": "admins", "everyone": "everyone"}


@command("settings", who="admin", barrier=True)
async def settings(ctx: Context, change: str = "") -> Reply:
    """Set my persona, language and time zone, when I speak, and who may reset or teach."""
    name, value = _setting_in(ctx, change) if change else ("", "")
    if name in ("persona", "timezone") and not value:
        return Reply(ctx.say(f"settings.how_{name}"))
    if name:
        await ctx.prefer(**{name: _parsed(ctx, name, value)})
    return _panel(ctx)


@command("timezone", barrier=True)
async def timezone(ctx: Context, zone: str = "") -> str:
    """Set your own time zone, for reminders and dates."""
    if not zone:
        return f"{_time_in(ctx, ctx.zone)} {ctx.say('timezone.how')}"
    if ctx.message.sender.anonymous:
        return ctx.say("settings.how_timezone")
    name = _zone(ctx, zone)
    await ctx.store.write(change_preferences, ctx.message.person, {"timezone": name})
    groups_zone = "" if ctx.place.private else ctx.preferences.timezone
    return _time_in(ctx, ZoneInfo(name or groups_zone or ctx.settings.timezone))


@command("model", who="admin", barrier=True)
async def model(ctx: Context, name: str = "") -> Reply:
    """Pick among the models that my owner allows."""
    if not (choices := ctx.agent.model.choices):
        return Reply(ctx.say("status.no_model"))
    if name:
        # Buttons go by number, since a name can be longer than a button may carry.
        named = {key: each for number, each in enumerate(choices, 1) for key in (str(number), each.lower())}
        if name.lower() not in named:
            return Reply(ctx.say("model.not_allowed", names=", ".join(map(code, choices))))
        await ctx.prefer(model=named[name.lower()])
    buttons = [Button(shorten(each, 40), f"/model {number}") for number, each in enumerate(choices[:10], 1)]
    text = ctx.say("model.current" if len(choices) > 1 else "model.only", name=code(ctx.model_name))
    return Reply(text, in_rows(buttons, 2) if len(choices) > 1 else (), replaces=True)


def _choices(ctx: Context) -> dict[str, dict[str, object]]:
    """For each setting that has a button here: its values, by the word that is typed for them."""
    choices: dict[str, dict[str, object]] = {
        "language": {"auto": ""} | {each: each for each in language.languages()}
    }
    if not ctx.place.private:
        choices["speak"] = {each: each for each in ("addressed", "helpdesk", "always")}
        choices |= {"listen": _SWITCH, "reset": _AUDIENCE, "teach": _AUDIENCE}
    if ctx.place.channel:
        choices["threads"] = _SWITCH
    return choices


def _setting_in(ctx: Context, typed: str) -> tuple[str, str]:
    """The setting that `typed` starts with, by its name or its label, and the value after it."""
    names = ["persona", "timezone", *_choices(ctx)]
    for end in range(min(len(typed), LONGEST_NAME), 0, -1):
        within_a_word = re.fullmatch("[A-Za-z]{2}", typed[end - 1 : end + 1])
        if typed[end - 1].isalnum() and not within_a_word and (name := _meant(typed[:end], names)):
            return name, typed[end:].strip().lstrip("=:＝：").strip()
    raise UserError(ctx.say("settings.unknown", names=", ".join(names)))


def _meant(typed: str, words: Iterable[str]) -> str | None:
    """Which of `words` was typed: as it is, as a panel shows it in any language, or by another spelling."""
    for word in words:
        keys = [f"{table}.{word}" for table in ("setting_names", "setting_values", "spellings")]
        known = [language.catalogue(each).get(key, "") for each in language.languages() for key in keys]
        if word in language.languages():
            known += [language.catalogue(word).get(f"language.{key}", "") for key in ("name", "aliases")]
        if _bare(typed) and _bare(typed) in map(_bare, ",".join([word, *known]).split(",")):
            return word
    return None


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).lower()


def _parsed(ctx: Context, name: str, value: str) -> object:
    if name == "timezone":
        return _zone(ctx, value)
    if name == "persona":
        if len(value) > LONGEST_PERSONA:
            raise UserError(ctx.say("settings.persona_too_long", limit=LONGEST_PERSONA))
        return "" if _meant(value, [CLEARED]) else value
    values = _choices(ctx)[name]
    if not (
        word := _meant(value[:LONGEST_NAME], values) or (name == "language" and language.supported(value))
    ):
        raise UserError(ctx.say("settings.bad_value", name=name, values=", ".join(values)))
    return values[str(word)]


def _zone(ctx: Context, typed: str) -> str:
    if _meant(typed, [CLEARED]):
        return ""
    if not (name := zone_named(typed)):
        raise UserError(ctx.say("timezone.unknown", name=plain(shorten(typed, 40))))
    return name


def _time_in(ctx: Context, zone: ZoneInfo) -> str:
    return ctx.say("timezone.now", zone=plain(zone_label(zone)), time=f"{datetime.now(zone):%H:%M}")


def _label(ctx: Context, word: str) -> str:
    return (
        language.say(word, "language.name")
        if word in language.languages()
        else ctx.say(f"setting_values.{word}")
    )


def _panel(ctx: Context) -> Reply:
    shown = {
        "persona": plain(shorten(ctx.preferences.persona, 200)) or ctx.say("setting_values.none"),
        "timezone": plain(zone_label(ZoneInfo(ctx.preferences.timezone or ctx.settings.timezone))),
    }
    buttons = [Button(ctx.say(f"setting_names.{name}"), f"/settings {name}") for name in shown]
    for name, values in _choices(ctx).items():
        words, current = list(values), getattr(ctx.preferences, name)
        at = next((index for index, word in enumerate(words) if values[word] == current), 0)
        shown[name], following = _label(ctx, words[at]), words[(at + 1) % len(words)]
        buttons.append(Button(ctx.say(f"setting_names.{name}"), f"/settings {name} {following}"))
    lines = (f"- {ctx.say(f'setting_names.{name}')}: **{value}**" for name, value in shown.items())
    # Speaking unasked needs every message, which the platform may be holding back.
    warnings = sorted(ctx.platform.health.warnings) if ctx.preferences.speak != "addressed" else []
    text = "\n".join([ctx.say("settings.title"), *lines, *(f"\n⚠️ {ctx.say(key)}" for key in warnings)])
    return Reply(text, in_rows(buttons, 2), replaces=True)
