"""Discord as a `core.platform.Platform`."""

import contextlib
import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import discord
from discord.http import Route

from adapters.discord import gateway, incoming
from adapters.discord.deferral import Deferrals
from adapters.discord.rest import (
    NO_HISTORY_PERMISSION,
    UPLOAD_MEGABYTES,
    RefusedError,
    Rest,
    attempt,
    configure_library,
)
from adapters.discord.splitter import split
from core.events import Attachment, Button, File, Message, Person, Place
from core.markdown import shorten
from core.platform import (
    Finding,
    Health,
    Host,
    Manners,
    MessageGoneError,
    PlatformError,
    ShutOutError,
    Target,
    TooLargeError,
    TryLaterError,
)

DOWNLOAD_MEGABYTES = 50
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    create_public_threads=True,
    read_message_history=True,
    attach_files=True,
)
_MANNERS = Manners("edit", preview_seconds=1.2, typing_seconds=10, chat_rate=(5, 5), overall_rate=(50, 1))
# An embed would make Discord fetch whatever URL a model wrote.
_NO_EMBEDS = discord.MessageFlags(suppress_embeds=True).value
_SILENT = discord.MessageFlags(suppress_notifications=True).value
_THREAD_EXISTS = 160004
_REMEMBERED = 1000

Buttons = Sequence[Sequence[Button]]


class DiscordPlatform:
    name = incoming.NAME

    def __init__(self, token: str, api_url: str | None = None, gateway_url: str | None = None) -> None:
        configure_library(api_url, gateway_url)
        self.health = Health()
        self._token = token
        self._rest = Rest(token)
        self._deferrals = Deferrals()
        self._direct_channels: dict[str, str] = {}  # By person.
        # By the message that answered: a slash command also works where the bot cannot see the channel.
        self._tickets: dict[str, str] = {}

    async def listen(self, host: Host) -> None:
        await gateway.listen(self._token, host, self.health, self._deferrals)

    async def close(self) -> None:
        await self._rest.close()

    def manners(self, place: Place) -> Manners:
        return _MANNERS

    def render(self, markdown: str) -> list[str]:
        return split(markdown)

    async def send(self, target: Target, part: str, buttons: Buttons = ()) -> str:
        sent = await self._deliver(target, _body(part, buttons))
        message_id: str = sent["id"]
        if sent["content"] != part or bool(sent.get("components")) != bool(buttons):
            # Discord knew the nonce and returned the earlier message, a preview from before a restart.
            try:
                await self.edit(target.place, message_id, part, buttons)
            except MessageGoneError:
                return await self.send(replace(target, key=message_id), part, buttons)
        return message_id

    async def send_file(self, target: Target, file: File) -> str:
        if len(file.content) > UPLOAD_MEGABYTES * 2**20:
            raise TooLargeError(UPLOAD_MEGABYTES)
        body = _body("", ()) | {"attachments": [{"id": "0", "filename": file.name}]}
        return str((await self._deliver(target, body, file))["id"])

    async def edit(self, place: Place, message_id: str, part: str, buttons: Buttons = ()) -> None:
        await self._change("PATCH", place, message_id, json=_body(part, buttons))

    async def delete(self, place: Place, message_id: str) -> None:
        with contextlib.suppress(MessageGoneError):
            await self._change("DELETE", place, message_id)

    async def draft(self, target: Target, markdown: str) -> None:
        raise PlatformError("Discord has no drafts")

    async def typing(self, place: Place) -> None:
        await self._rest.request(await self._route("POST", place, "/typing"))

    async def is_admin(self, place: Place, person: Person) -> bool:
        if place.private:
            return person.id == place.id
        try:
            async with attempt():
                guild = await (await self._rest.client()).fetch_guild(int(place.id), with_counts=False)
                return incoming.manages((await guild.fetch_member(int(person.id))).guild_permissions)
        except (RefusedError, ShutOutError):
            return False  # They or the bot have left.

    async def download(self, attachment: Attachment) -> bytes:
        if (attachment.size or 0) > DOWNLOAD_MEGABYTES * 2**20:
            raise TooLargeError(DOWNLOAD_MEGABYTES)
        try:
            async with attempt(120):
                return await (await self._rest.client()).http.get_from_cdn(attachment.reference)
        except ShutOutError as error:
            raise PlatformError(str(error)) from None  # A dead link says nothing about the chat.

    async def open_thread(self, message: Message, title: str) -> Place:
        place = message.place
        if place.private or place.thread or message.ticket or message.pressed:
            return place
        route = await self._route("POST", place, "/messages/{message_id}/threads", message.id)
        try:
            await self._rest.request(route, json={"name": shorten(title, 100) or "…"})
        except TryLaterError:
            raise
        except PlatformError as error:
            if not (isinstance(error, RefusedError) and error.code == _THREAD_EXISTS):
                return place
        return replace(place, thread=message.id)  # A thread takes the id of the message that it is under.

    async def diagnose(self) -> list[Finding]:
        try:
            application = await self._application()
        except PlatformError as error:
            return [Finding("Discord token", False, str(error))]
        intent = (
            application.flags.gateway_message_content or application.flags.gateway_message_content_limited
        )
        findings = [
            Finding("Discord token", True, f"accepted for {application.name}"),
            Finding("Discord Message Content intent", intent, "on" if intent else gateway.INTENT_OFF),
        ]
        if application.interactions_endpoint_url:
            fix = "They go to another server. In the developer portal, clear the Interactions Endpoint URL."
            findings.append(Finding("Discord slash commands", False, fix))
        return findings

    async def invite_link(self) -> str:
        return discord.utils.oauth_url((await self._application()).id, permissions=PERMISSIONS)

    async def _application(self) -> discord.AppInfo:
        async with attempt(15):
            return await (await self._rest.client()).application_info()

    async def _deliver(self, target: Target, body: dict[str, Any], file: File | None = None) -> Any:
        if target.ticket:
            await self._deferrals.wait_for(target.ticket)
            with contextlib.suppress(RefusedError, MessageGoneError):  # A ticket lasts 15 minutes.
                sent = await self._rest.request(_response("PATCH", target.ticket), **_payload(body, file))
                _remember(self._tickets, sent["id"], target.ticket)
                return sent
        body = body | {
            "nonce": hashlib.sha256(target.key.encode()).hexdigest()[:25],
            "enforce_nonce": True,
            "flags": _NO_EMBEDS | (_SILENT if target.quiet else 0),
        }
        route = await self._route("POST", target.place, "/messages")
        if target.reply_to:
            reply = body | {"message_reference": {"message_id": target.reply_to, "fail_if_not_exists": False}}
            try:
                return await self._rest.request(route, **_payload(reply, file))
            except RefusedError as error:
                if error.code != NO_HISTORY_PERMISSION:
                    raise
        return await self._rest.request(route, **_payload(body, file))

    async def _change(self, method: str, place: Place, message_id: str, **options: Any) -> None:
        if ticket := self._tickets.get(message_id):
            try:
                await self._rest.request(_response(method, ticket), **options)
                return
            except RefusedError:
                self._tickets.pop(message_id, None)
        route = await self._route(method, place, "/messages/{message_id}", message_id)
        await self._rest.request(route, **options)

    async def _route(self, method: str, place: Place, path: str, message_id: str = "") -> Route:
        channel = self._direct_channels.get(place.id) if place.private else place.thread or place.channel
        if place.private and not channel:
            opening = Route("POST", "/users/@me/channels")
            channel = (await self._rest.request(opening, json={"recipient_id": place.id}))["id"]
            _remember(self._direct_channels, place.id, channel)
        return Route(method, "/channels/{channel_id}" + path, channel_id=channel, message_id=message_id)


def _response(method: str, ticket: str) -> Route:
    application, _, token = ticket.partition("/")
    path = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"
    return Route(method, path, webhook_id=application, webhook_token=token)


def _body(text: str, buttons: Buttons) -> dict[str, Any]:
    """Buttons are plain data: discord.py's views would stay in memory and die with the process."""
    taken: set[str] = set()
    rows = [[_button(button, taken) for button in row] for row in buttons if row]
    return {
        "content": text,
        "components": [{"type": 1, "components": row} for row in rows],
        "allowed_mentions": {"parse": [], "replied_user": False},
        "flags": _NO_EMBEDS,
    }


def _button(button: Button, taken: set[str]) -> dict[str, Any]:
    # Discord refuses a message in which two buttons have one id.
    custom_id = f"{button.command}\n{len(taken)}" if button.command in taken else button.command
    taken.add(custom_id)
    return {"type": 2, "style": 2, "label": shorten(button.label, 80), "custom_id": custom_id}


def _payload(body: dict[str, Any], file: File | None) -> dict[str, Any]:
    if not file:
        return {"json": body}
    upload = discord.File(io.BytesIO(file.content), "upload")  # The real name is in the body.
    form = [
        {"name": "payload_json", "value": json.dumps(body)},
        {"name": "files[0]", "value": upload.fp, "filename": upload.filename},
    ]
    return {"form": form, "files": [upload]}


def _remember(recent: dict[str, str], key: str, value: str) -> None:
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
