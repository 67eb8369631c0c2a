"""discord.py's objects as the core's events."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, cast

import discord

from adapters.discord.deferral import ticket_of
from adapters.discord.slash import spell_out
from core.events import Attachment, Message, Person, Place, Quote

NAME = "discord"
_SPOKEN = (discord.MessageType.default, discord.MessageType.reply)
_PICTURES = ("image/jpeg", "image/png", "image/webp", "image/gif")
# Code and escapes are matched so that mentions inside them are passed over.
_MENTION = re.compile(r"```.*?```|``.+?``|`[^`]+`|\\.|<(?P<kind>@!?|@&|#)(?P<id>\d+)>(?P<gap> *)", re.DOTALL)

Author = discord.User | discord.Member


def direct_place(user_id: int) -> Place:
    return Place(NAME, str(user_id), private=True)


def server_place(guild: discord.Guild, channel_id: int, channel: object) -> Place:
    """`channel` is whatever discord.py knows of it. A place in doubt is restricted."""
    thread, hidden = "", False
    if isinstance(channel, discord.Thread):
        thread, hidden = str(channel.id), channel.is_private()
        channel_id, channel = channel.parent_id, guild.get_channel(channel.parent_id)
    everyone = guild.get_role(guild.id)
    public = (
        isinstance(channel, discord.abc.GuildChannel)
        and everyone is not None
        and channel.permissions_for(everyone).view_channel
    )
    title = guild.name or ""
    return Place(NAME, str(guild.id), str(channel_id), thread, restricted=hidden or not public, title=title)


def welcome_place(guild: discord.Guild) -> Place | None:
    for channel in filter(None, (guild.system_channel, *guild.text_channels)):
        if channel.permissions_for(guild.me).send_messages:
            return server_place(guild, channel.id, channel)
    return None


def manages(permissions: discord.Permissions) -> bool:
    return permissions.administrator or permissions.manage_guild


def person(user: Author) -> Person:
    """Messages read from history carry no roles, so they leave `admin` open."""
    admin = manages(user.guild_permissions) if isinstance(user, discord.Member) else None
    return Person(str(user.id), user.display_name, user.name, admin=admin)


def from_a_person(message: discord.Message) -> bool:
    return message.type in _SPOKEN and not (message.author.bot or message.author.system or message.webhook_id)


def said(message: discord.Message, place: Place, bot_id: int) -> Message:
    text, mentioned = _content(message, bot_id)
    quote = _quote(message, bot_id)
    return Message(
        place,
        str(message.id),
        person(message.author),
        text,
        message.created_at.timestamp(),
        addressed=place.private or mentioned or bool(quote and quote.from_bot),
        quote=quote,
        attachments=_attachments(message),
        link=message.jump_url,
    )


def commanded(interaction: discord.Interaction) -> Message:
    """A slash command, or a button press, which has no ticket: its answer may be an edit, or nothing."""
    data = cast(Mapping[str, Any], interaction.data)
    user, guild, resolved = interaction.user, interaction.guild, data.get("resolved", {})
    if guild:
        place = server_place(guild, interaction.channel_id or 0, interaction.channel)
    else:
        place = direct_place(user.id)
    names = {int(id): u.get("global_name") or u["username"] for id, u in resolved.get("users", {}).items()}
    command = data["custom_id"].partition("\n")[0] if interaction.message else spell_out(data)
    text, _ = _readable(command, guild, names, interaction.application_id)
    admin = manages(interaction.permissions) if guild else None
    return Message(
        place,
        str(interaction.id),
        Person(str(user.id), user.display_name, user.name, interaction.locale.value, admin=admin),
        text,
        interaction.created_at.timestamp(),
        addressed=True,
        attachments=tuple(map(_attachment, resolved.get("attachments", {}).values())),
        pressed=str(interaction.message.id) if interaction.message else "",
        ticket="" if interaction.message else ticket_of(interaction),
    )


def _quote(message: discord.Message, bot_id: int) -> Quote | None:
    quoted = message.reference and message.reference.resolved
    if not isinstance(quoted, discord.Message):
        return None
    text, _ = _content(quoted, bot_id)
    from_bot = quoted.author.id == bot_id
    return Quote(str(quoted.id), person(quoted.author), text, from_bot, _attachments(quoted), quoted.jump_url)


def _content(message: discord.Message, bot_id: int) -> tuple[str, bool]:
    names = {user.id: user.display_name for user in message.mentions}
    text, mentioned = _readable(message.content, message.guild, names, bot_id)
    forwarded = [_readable(old.content, message.guild, names, bot_id)[0] for old in message.message_snapshots]
    # As a quotation, so that a forwarded command is not run.
    return "\n".join([text, *(f"> {old}" for old in forwarded if old)]).strip(), mentioned


def _readable(
    text: str, guild: discord.Guild | None, names: Mapping[int, str], bot_id: int
) -> tuple[str, bool]:
    """The text with names for ids and without the bot's own mention, and whether it had one."""
    mentioned = False

    def spell(found: re.Match[str]) -> str:
        nonlocal mentioned
        if not found["id"]:
            return found[0]
        target = int(found["id"])
        role = guild.get_role(target) if guild else None
        if target == bot_id or (role and role.tags and role.tags.bot_id == bot_id):
            mentioned = True
            return ""
        named = role or (guild.get_channel_or_thread(target) if guild else None)
        return f"{found['kind'][0]}{named.name if named else names.get(target, 'unknown')}{found['gap']}"

    readable = _MENTION.sub(spell, text).strip()
    if mentioned and text.startswith("<@"):  # As in "@kibitz, /help".
        readable = readable.lstrip(",:，： ")
    return readable, mentioned


def _attachments(message: discord.Message) -> tuple[Attachment, ...]:
    holders: Iterable[discord.Message | discord.MessageSnapshot] = (message, *message.message_snapshots)
    return tuple(_attachment(file.to_dict()) for holder in holders for file in holder.attachments)


def _attachment(file: Mapping[str, Any]) -> Attachment:
    media_type = file.get("content_type", "").partition(";")[0]
    kind: Literal["document", "photo", "voice"] = (
        "photo" if media_type in _PICTURES else "voice" if media_type.startswith("audio/") else "document"
    )
    return Attachment(kind, file["filename"], file["url"], media_type, file["size"])
