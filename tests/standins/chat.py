"""What the chat stand-ins have in common, so that one conversation suite runs on all of them.

A stand-in has `name`, `handle` (the text that mentions the bot in `post`, always "@kibitz_bot"),
`env` (the settings that point kibitz at it), and:

    user(name, language="en", bot=False) -> User
    group(title, admins=(), members=()) -> Room      a group, or a server with one public channel
    private(user) -> Room
    thread(room, title) -> Room                      a forum topic, or a thread under a channel
    await post(room, user, text, reply_to=None, files=()) -> id
        `files` are (name, bytes); the name's ending makes a photo (.jpg, .png) or a voice note
        (.ogg). Text that starts with "/" arrives as that platform's users send commands.
    await edit(room, id, text)
    await press(room, user, shown, label)
    await react(room, user, shown, emoji)
    await add_bot(room, user)
    await connected()                                until a bot is listening
    fail(count, status, retry_after=None)            the next sends and edits get this status
    shut_out(room)                                   the bot may no longer speak there
    hold_sends() -> asyncio.Event                    sends take effect but are not answered until set
"""

from dataclasses import dataclass, field


@dataclass
class User:
    id: str
    name: str
    language: str = "en"
    bot: bool = False


@dataclass
class Shown:
    """A message from the bot as people see it: formatting applied, so no markup in `text`."""

    id: str
    text: str = ""
    links: list[str] = field(default_factory=list)
    styles: list[tuple[str, str]] = field(default_factory=list)  # ("bold" | "italic" | "code" | "pre", text)
    buttons: dict[str, str] = field(default_factory=dict)  # By label.
    file: tuple[str, bytes] | None = None
    reply_to: str | None = None
    pings: bool = False
    quiet: bool = False
    versions: list[str] = field(default_factory=list)


@dataclass
class Room:
    chat: str  # As `core.events.Place.chat` spells it.
    id: str
    title: str = ""
    shown: list[Shown] = field(default_factory=list)  # Oldest first, without the deleted.
    drafts: list[str] = field(default_factory=list)
    typing: int = 0
