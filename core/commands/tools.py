"""Switching a chat's tools, and granting it MCP servers."""

import hashlib
import math
import unicodedata
from dataclasses import dataclass

from sqlite_utils import Database

from core.command import command, first_word
from core.context import Context
from core.errors import UserError
from core.events import Button, Reply, in_rows
from core.markdown import code, shorten
from core.preferences import Preferences, change_preferences, load_preferences
from core.toolbox import has_every_server, installed_tools

ROW = 2
PAGE = 4 * ROW  # The fifth row of buttons turns the page.


@dataclass(frozen=True, slots=True)
class Switch:
    name: str
    about: str
    on: bool
    is_server: bool = False

    @property
    def handle(self) -> str:
        """Stands for the name on a button, which carries only 64 bytes."""
        return hashlib.sha256(self.name.encode()).hexdigest()[:12]

    @property
    def label(self) -> str:
        return f"{'✅' if self.on else '⬜'} {'MCP ' if self.is_server else ''}{self.name}"

    @property
    def button(self) -> Button:
        verbs = ("grant", "withdraw") if self.is_server else ("on", "off")
        return Button(shorten(self.label, 80), f"/tools {verbs[self.on]} {self.handle}")


@command("tools", barrier=True)
async def tools(ctx: Context, change: str = "") -> Reply:
    """Admins: see and switch my tools in this chat."""
    if not (ctx.is_owner or await ctx.may("admin")):  # The owner grants servers, admin here or not.
        raise UserError(ctx.say("command.admins_only"))
    change = unicodedata.normalize("NFKC", change)
    if not change or (change.isdecimal() and len(change) < 6):
        return _panel(ctx, int(change or 1) - 1)
    verb, name = first_word(change)
    if verb not in ("on", "off", "grant", "withdraw") or not name:
        raise UserError(ctx.say("tools_command.usage"))
    is_server = verb in ("grant", "withdraw")
    if is_server and not ctx.is_owner:
        raise UserError(ctx.say("command.owner_only"))
    if is_server and ctx.agent.mcp.names and has_every_server(ctx):
        raise UserError(ctx.say("mcp.always_granted"))
    position, switch = _find(ctx, name, is_server)
    field = "mcp_servers" if is_server else "tools_off"
    ctx.preferences = await ctx.store.write(
        _set_listed, ctx.place.chat, field, switch.name, verb in ("off", "grant")
    )
    return _panel(ctx, position // PAGE, ctx.say(f"tools_command.{verb}", name=code(switch.name)))


def _switches(ctx: Context) -> list[Switch]:
    servers = ctx.agent.mcp.names if ctx.is_owner and not has_every_server(ctx) else ()
    switches = [
        Switch(name, _state(ctx, name), name in ctx.preferences.mcp_servers, True) for name in servers
    ]
    for name, each in installed_tools(ctx).items():
        about = ctx.say("mcp.asks_first") if each.needs_confirmation else ""
        switches.append(Switch(name, about, name not in ctx.preferences.tools_off))
    return switches


def _state(ctx: Context, server: str) -> str:
    count = len(ctx.agent.mcp.tools(server))
    return ctx.say("mcp.server", count=count) if count else ctx.say("mcp.no_tools")


def _find(ctx: Context, typed: str, is_server: bool) -> tuple[int, Switch]:
    typed = typed.strip("`")
    found = [
        (position, each)
        for position, each in enumerate(_switches(ctx))
        if each.is_server == is_server and typed.casefold() in (each.name.casefold(), each.handle)
    ]
    if not found:
        key = "mcp.unknown_server" if is_server else "tools_command.unknown"
        raise UserError(ctx.say(key, name=code(shorten(typed, 64))))
    return max(found, key=lambda pair: pair[1].name == typed)


def _set_listed(db: Database, chat: str, field: str, name: str, listed: bool) -> Preferences:
    """Read and written in one transaction, so that two quick presses both count."""
    names = set(getattr(load_preferences(db, chat), field))
    return change_preferences(db, chat, {field: sorted(names | {name} if listed else names - {name})})


def _panel(ctx: Context, page: int, news: str = "") -> Reply:
    switches = _switches(ctx)
    pages = max(1, math.ceil(len(switches) / PAGE))
    page = min(max(page, 0), pages - 1)
    shown = switches[page * PAGE : (page + 1) * PAGE]
    turns = {"previous": page - 1, "next": page + 1}
    turning = [
        Button(ctx.say(f"tools_command.{name}"), f"/tools {other + 1}")
        for name, other in turns.items()
        if 0 <= other < pages
    ]
    rows = in_rows([each.button for each in shown], ROW) + in_rows(turning, ROW)
    parts = (
        news,
        ctx.say("tools_command.heading", page=page + 1, pages=pages),
        "\n".join(f"- {code(each.label)} {each.about}".rstrip() for each in shown),
        ctx.say("tools_command.how"),
    )
    return Reply("\n\n".join(filter(None, parts)), rows, replaces=True)
