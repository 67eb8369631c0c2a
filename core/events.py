"""What happens in a chat, the same on every platform."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Place:
    """Where something was said. Ids are the platform's own."""

    platform: str
    id: str  # The group or server. For a private chat, the person.
    channel: str = ""  # A Discord channel, or a thread's parent.
    thread: str = ""  # A Telegram topic or a Discord thread.
    private: bool = False
    restricted: bool = False  # Some members of the server cannot see this channel or thread.
    title: str = ""

    @property
    def chat(self) -> str:
        """What is approved, configured and budgeted as one."""
        return f"{self.platform}:{self.id}"

    @property
    def conversation(self) -> str:
        """What has one memory."""
        return "/".join(filter(None, (self.chat, self.channel, self.thread)))

    @property
    def readable_collections(self) -> tuple[str, ...]:
        if not self.channel:
            return (self.chat,)
        return tuple(dict.fromkeys((self.chat, f"{self.chat}/{self.channel}", self.conversation)))

    @property
    def own_collection(self) -> str:
        """Where `/kb add` puts things: as widely as the people who could have read them here."""
        return self.conversation if self.restricted else self.chat


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    handle: str = ""  # What follows the @ when others mention them.
    language: str = ""  # The language tag of their app, where the platform tells.
    anonymous: bool = False  # Speaks as a group or channel, so `id` is nobody's own.
    admin: bool | None = None  # Of this chat, where the event itself says; otherwise ask the platform.


@dataclass(frozen=True, slots=True)
class Attachment:
    kind: Literal["document", "photo", "voice"]
    name: str
    reference: str  # What `Platform.download` needs.
    media_type: str = ""
    size: int | None = None


@dataclass(frozen=True, slots=True)
class Quote:
    """The message that another replies to."""

    id: str
    author: Person
    text: str
    from_bot: bool = False
    attachments: tuple[Attachment, ...] = ()
    link: str = ""


@dataclass(frozen=True, slots=True)
class Message:
    """Something typed, a slash command spelt out as text, or a button's command."""

    place: Place
    id: str  # Unique within the chat, and the same when the platform delivers it again.
    sender: Person
    text: str  # Without the bot's own mention; other people's mentions read "@name".
    at: float
    addressed: bool = False
    quote: Quote | None = None
    attachments: tuple[Attachment, ...] = ()
    album: str = ""  # Messages that share this were sent as one.
    link: str = ""
    pressed: str = ""  # The id of the bot's message whose button this is.
    ticket: str = ""  # What the adapter needs to answer a slash command. A secret.

    @property
    def person(self) -> str:
        """The sender across chats. It is also the `chat` of their private chat with the bot."""
        return f"{self.place.platform}:{self.sender.id}"


@dataclass(frozen=True, slots=True)
class Edited:
    """`message` is the new version, under the old id."""

    message: Message


@dataclass(frozen=True, slots=True)
class Deleted:
    place: Place
    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Rated:
    """A thumb on a message: 1 up, -1 down, 0 taken back. `place` may lack the topic."""

    place: Place
    message_id: str
    sender: Person
    rating: int


@dataclass(frozen=True, slots=True)
class Joined:
    """The bot was added to a chat. `place` is somewhere it may speak."""

    place: Place
    by: Person | None = None


@dataclass(frozen=True, slots=True)
class Moved:
    """A group has a new id, as when Telegram makes it a supergroup."""

    place: Place
    new_id: str


Event = Message | Edited | Deleted | Rated | Joined | Moved


@dataclass(frozen=True, slots=True)
class Button:
    """Pressing it is the same as typing `command`, with the presser's own rights."""

    label: str
    command: str  # At most 64 bytes, which is all that Telegram carries.


def in_rows(buttons: Sequence[Button], width: int) -> tuple[tuple[Button, ...], ...]:
    return tuple(tuple(buttons[start : start + width]) for start in range(0, len(buttons), width))


@dataclass(frozen=True, slots=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""  # Markdown.
    buttons: tuple[tuple[Button, ...], ...] = ()  # At most five rows of five.
    files: tuple[File, ...] = ()
    replaces: bool = False  # Take the place of the message whose button was pressed, if one was.
