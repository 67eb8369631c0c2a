"""A command is declared once. Menus, `/help` and the reference all come from that."""

import inspect
import re
import unicodedata
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack, get_args

from core import language
from core.events import Reply
from core.platform import MenuItem

if TYPE_CHECKING:
    from core.context import Context

# "reset" and "teach" mean whoever the chat's preferences name for those.
Who = Literal["anyone", "admin", "owner", "reset", "teach"]
Body = Callable[..., Awaitable[object]]

_WORD = r"[A-Za-zＡ-Ｚａ-ｚ][\dA-Za-z_Ａ-Ｚａ-ｚ＿]{0,31}+"
_END = r"(?![\dA-Za-zÀ-ÖØ-öø-ɏ_/-]|\.\w)(?:[:：,，]|[.。!！?？]$)?"
_COMMAND = re.compile(rf"\s*[/／]({_WORD}){_END}(.*)", re.DOTALL)
_NEXT_WORD = re.compile(rf"\s*({_WORD}){_END}(.*)", re.DOTALL)
_NAME = re.compile(r"[a-z][a-z0-9_]{0,14}( [a-z][a-z0-9_]{0,15})?")  # What both platforms' menus take.


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    description: str
    body: Body
    argument: str = ""
    argument_required: bool = False
    who: Who = "anyone"
    takes_files: bool = False
    queued: bool = False  # It calls the model, so it waits its turn as a question does.
    barrier: bool = False  # Questions sent after it wait until it is done.
    hidden: bool = False  # Only buttons send it.

    def described_in(self, tag: str) -> str:
        return language.catalogue(tag).get(f"commands.{self.name}", self.description)

    @property
    def usage(self) -> str:
        argument = self.argument.upper() if self.argument_required else f"[{self.argument.upper()}]"
        return f"/{self.name} {argument}" if self.argument else f"/{self.name}"

    @property
    def menu_item(self) -> MenuItem:
        descriptions = {tag: self.described_in(tag)[:100] for tag in language.languages()}
        return MenuItem(
            self.name,
            descriptions,
            self.argument,
            self.argument_required,
            self.takes_files,
            self.who == "owner",
        )

    async def run(self, ctx: "Context", argument: str) -> str | Reply | None:
        given = self.argument and (argument or self.argument_required)  # Otherwise its default applies.
        reply = await (self.body(ctx, argument) if given else self.body(ctx))
        return reply if reply is None or isinstance(reply, Reply) else str(reply)


class CommandOptions(TypedDict, total=False):
    who: Who
    takes_files: bool
    queued: bool
    barrier: bool
    hidden: bool


def command(name: str, **options: Unpack[CommandOptions]) -> Callable[[Body], Command]:
    """Declare `async def body(ctx)`, or `body(ctx, text)` to be given what follows the command."""
    check_name(name)
    if options.get("who", "anyone") not in get_args(Who):
        raise ValueError(f"`who` must be one of {', '.join(get_args(Who))}")

    def declare(body: Body) -> Command:
        description = (inspect.getdoc(body) or name).splitlines()[0]
        match list(inspect.signature(body).parameters.values()) if inspect.iscoroutinefunction(body) else []:
            case [_]:
                return Command(name, description, body, **options)
            case [_, text]:
                argument = text.name.lower()[:32]  # As Discord takes it.
                return Command(name, description, body, argument, text.default is text.empty, **options)
        raise TypeError(f"/{name} must be an `async def` that takes the context, and at most one text")

    return declare


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a command: use up to 15 small Latin letters, digits or _")
    return name


def parse_command(text: str) -> tuple[str, str] | None:
    """The word after the slash and the rest, however wide or capital its letters are."""
    return _split(_COMMAND.fullmatch(text))


def first_word(text: str) -> tuple[str, str]:
    """A leading Latin word in lower case and the rest, or no word and all of the text."""
    return _split(_NEXT_WORD.fullmatch(text)) or ("", text.strip())


def _split(found: re.Match[str] | None) -> tuple[str, str] | None:
    return (unicodedata.normalize("NFKC", found[1]).lower(), found[2].strip()) if found else None
