"""What the Discord stand-in keeps: servers, channels and messages, and their JSON."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

from tests.standins.chat import Room, User

VIEW, SEND, HISTORY, MANAGE_SERVER = 1 << 10, 1 << 11, 1 << 16, 1 << 5
TEXT, DIRECT, PUBLIC_THREAD, PRIVATE_THREAD = 0, 1, 11, 12
LONG_AGO = "2020-01-01T00:00:00+00:00"
_EPOCH = 1420070400000


def now():
    return datetime.now(UTC).isoformat()


class Snowflakes:
    last = 0

    def __call__(self):
        self.last = max(self.last + 1, (int(time.time() * 1000) - _EPOCH) << 22)
        return str(self.last)


def user_json(user):
    return {
        "id": user.id,
        "username": "_".join(user.name.lower().split()),
        "global_name": None if user.bot else user.name,
        "discriminator": "0",
        "avatar": None,
        "bot": user.bot,
    }


@dataclass
class Server:
    id: str
    name: str
    bot: User
    owner: User
    admins: set[str]
    admin_role: str
    bot_role: str
    channels: list["Channel"] = field(default_factory=list)
    joined_at: str = LONG_AGO

    def permissions(self, user):
        manages = user.id in self.admins or user.id == self.owner.id
        return VIEW | SEND | HISTORY | (MANAGE_SERVER if manages else 0)

    def member_json(self, user):
        is_bot = user.id == self.bot.id
        roles = [self.bot_role] if is_bot else [self.admin_role] if user.id in self.admins else []
        joined_at = self.joined_at if is_bot else LONG_AGO
        return {"user": user_json(user), "roles": roles, "flags": 0, "joined_at": joined_at}

    def json(self):
        def role(id, name, permissions, **more):
            return {"id": id, "name": name, "permissions": str(permissions), **more}

        return {
            "id": self.id,
            "name": self.name,
            "owner_id": self.owner.id,
            "member_count": 2,
            "roles": [
                role(self.id, "@everyone", VIEW | SEND | HISTORY),
                role(self.admin_role, "staff", MANAGE_SERVER),
                role(self.bot_role, "kibitz", 0, managed=True, tags={"bot_id": self.bot.id}),
            ],
            "channels": [channel.json() for channel in self.channels if not channel.parent],
            "threads": [
                channel.json() for channel in self.channels if channel.parent and not channel.archived
            ],
            "members": [self.member_json(self.bot)],
        }


@dataclass
class Channel(Room):
    kind: int = TEXT
    server: Server | None = field(default=None, repr=False, compare=False)
    parent: "Channel | None" = None
    recipient: User | None = None
    staff_only: bool = False
    archived: bool = False
    closed: bool = False  # To the bot.
    history_hidden: bool = False
    messages: dict[str, dict] = field(default_factory=dict, repr=False)  # Oldest first.

    def where(self):
        return {"channel_id": self.id} | ({"guild_id": self.server.id} if self.server else {})

    def json(self):
        common = {"id": self.id, "type": self.kind, "last_message_id": next(reversed(self.messages), None)}
        if not self.server:
            return common | {"recipients": [user_json(self.recipient)]}
        common |= {"guild_id": self.server.id, "name": self.title}
        if self.parent:
            metadata = {
                "archived": self.archived,
                "auto_archive_duration": 1440,
                "archive_timestamp": LONG_AGO,
            }
            counts = {"message_count": len(self.messages), "member_count": 1}
            owned = {"parent_id": self.parent.id, "owner_id": self.server.owner.id}
            return common | counts | owned | {"thread_metadata": metadata}
        overwrites = [
            {"id": self.server.id, "type": 0, "allow": "0", "deny": str(VIEW)},
            {"id": self.server.admin_role, "type": 0, "allow": str(VIEW), "deny": "0"},
            {"id": self.server.bot_role, "type": 0, "allow": str(VIEW), "deny": "0"},
        ]
        position = [channel.id for channel in self.server.channels].index(self.id)
        return common | {"position": position, "permission_overwrites": overwrites if self.staff_only else []}


@dataclass
class Interaction:
    id: str
    channel: Channel
    pressed: str | None
    created: float = field(default_factory=time.monotonic)
    acknowledged: bool = False
    expired: bool = False
    held_place: str | None = None  # The id that the "thinking" response got when it was deferred.
    response: str | None = None  # The id of the message that `@original` means.


@cache
def _parser():
    from markdown_it import MarkdownIt

    # Discord shows HTML, underlined headings and indented code as they were typed.
    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable(["lheading", "code"])


def display(shown, content):
    """Set `shown` to what a person sees of `content`."""
    text, gap, end = "", "", 0
    shown.links, shown.styles, starts = [], [], []
    for block in _parser().parse(content):
        if block.type == "list_item_open":
            gap += f"{block.info}. " if block.info else "• "
        if block.type not in ("inline", "fence"):
            continue
        text += ("\n\n" if block.map[0] > end else "\n") * bool(text) + gap
        gap, end = "", block.map[1]
        if block.type == "fence":
            text += block.content.removesuffix("\n")
            shown.styles.append(("pre", block.content.removesuffix("\n")))
        for token in block.children or ():
            text += "\n" if token.type.endswith("break") else token.content
            if token.type == "code_inline":
                shown.styles.append(("code", token.content))
            elif token.type == "link_open":
                shown.links.append(token.attrs["href"])
            elif token.type in ("strong_open", "em_open"):
                starts.append(len(text))
            elif token.type in ("strong_close", "em_close"):
                shown.styles.append(("bold" if token.tag == "strong" else "italic", text[starts.pop() :]))
    shown.text = text
    shown.versions.append(text)
