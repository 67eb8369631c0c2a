"""The seam between the agent and a chat platform."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from core.events import Attachment, Button, Event, File, Message, Person, Place

Part = Any  # One message's worth of formatted text, in the adapter's own form. Compared with ==.


class PlatformError(Exception):
    """The platform refused this request and would refuse it again. Holds no secret."""


class TryLaterError(PlatformError):
    """A 429, a 5xx or a network failure. `after` is the wait that the platform asked for."""

    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class ShutOutError(PlatformError):
    """The bot is blocked, kicked or may not speak here."""


class MessageGoneError(PlatformError):
    """The message to edit no longer exists."""


class ChatMovedError(PlatformError):
    def __init__(self, new_id: str) -> None:
        super().__init__(f"the chat is now {new_id}")
        self.new_id = new_id


class TooLargeError(PlatformError):
    """A file is over the platform's limit for downloads or uploads."""

    def __init__(self, megabytes: int) -> None:
        super().__init__(f"the limit is {megabytes} MB")
        self.megabytes = megabytes


@dataclass(frozen=True, slots=True)
class Target:
    """Where one outgoing message goes."""

    place: Place
    key: str  # Unique to this message and the same after a restart, so a platform can drop repeats.
    reply_to: str = ""  # If that message is gone, the reply is sent all the same.
    ticket: str = ""  # Set on the first message that answers a slash command.
    quiet: bool = False


@dataclass(frozen=True, slots=True)
class MenuItem:
    """A command as a platform's menu shows it."""

    name: str  # "reset" or "kb add". A word that leads several names is never a command itself.
    descriptions: Mapping[str, str]  # By language. "en" is always there.
    argument: str = ""  # What its one free-text argument is called, if it has one.
    argument_required: bool = False
    takes_files: bool = False
    owner_only: bool = False


@dataclass(frozen=True, slots=True)
class Manners:
    """How a platform wants to be spoken to in one kind of place."""

    # How a growing answer is shown: not at all, with `draft`, or by editing real messages.
    streaming: Literal["none", "draft", "edit"]
    preview_seconds: float  # Before the first preview, and between previews.
    typing_seconds: float  # How long one "typing" lasts.
    # (count, seconds): at most so many sends and edits in any such time, in one chat and in all.
    chat_rate: tuple[int, float] | None = None
    overall_rate: tuple[int, float] | None = None
    bare_commands: bool = False  # A known command needs no mention.


@dataclass(slots=True)
class Health:
    connected: bool = False
    last_contact: float = 0  # Unix time of the last good poll or heartbeat.
    problem: str = ""  # Why it is not connected, with the fix.
    # Catalogue keys for what keeps messages from arriving though it is connected.
    warnings: set[str] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `kibitz doctor`."""

    subject: str
    ok: bool
    detail: str  # For a failure, the cause and its fix.


class Host(Protocol):
    """The agent, as an adapter sees it."""

    @property
    def menu(self) -> Sequence[MenuItem]: ...

    async def receive(self, events: Sequence[Event], marks: Mapping[str, str] | None = None) -> None:
        """Return once `events` and `marks` are on disk, however long that takes. Repeats are dropped."""

    async def marks(self, prefix: str) -> dict[str, str]:
        """The adapter's own bookmarks, such as the last message seen in a channel."""


class Platform(Protocol):
    """Each request is made once and fails with a `PlatformError`; the outbox paces and retries."""

    name: str
    health: Health

    async def listen(self, host: Host) -> None:
        """Hand events to `host` until cancelled, reconnecting as needed.

        Raises `ConfigurationError` for what only the operator can mend, such as a rejected token.
        """

    async def close(self) -> None:
        """Release connections. Until then, sending works even after `listen` was cancelled."""

    def manners(self, place: Place) -> Manners: ...

    def render(self, markdown: str) -> list[Part]:
        """Native formatting, in parts that each fit one message and are valid alone."""

    async def send(self, target: Target, part: Part, buttons: Sequence[Sequence[Button]] = ()) -> str:
        """Return the new message's id."""

    async def send_file(self, target: Target, file: File) -> str: ...

    async def edit(
        self, place: Place, message_id: str, part: Part, buttons: Sequence[Sequence[Button]] = ()
    ) -> None:
        """An edit that changes nothing succeeds."""

    async def delete(self, place: Place, message_id: str) -> None: ...

    async def draft(self, target: Target, markdown: str) -> None:
        """Show a preview that leaves no message behind. Only where `manners` say "draft"."""

    async def typing(self, place: Place) -> None: ...

    async def is_admin(self, place: Place, person: Person) -> bool: ...

    async def download(self, attachment: Attachment) -> bytes: ...

    async def open_thread(self, message: Message, title: str) -> Place:
        """A thread under `message`, or its own place where there can be none."""
