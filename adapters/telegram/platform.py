"""Telegram, as the core sees a platform."""

import contextlib
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, ReplyParameters

from adapters.telegram import diagnosis, parts
from adapters.telegram.api import DOWNLOAD_MEGABYTES, UPLOAD_MEGABYTES, Api, Lane, admin_ids
from adapters.telegram.listener import Listener, Webhook
from adapters.telegram.parts import Part
from core.events import Attachment, Button, File, Message, Person, Place
from core.platform import (
    Finding,
    Health,
    Host,
    Manners,
    MessageGoneError,
    PlatformError,
    Target,
    TooLargeError,
)

__all__ = ["TelegramPlatform", "Webhook"]

T = TypeVar("T")
Buttons = Sequence[Sequence[Button]]

_GROUP = Manners(
    "none", preview_seconds=3, typing_seconds=5, chat_rate=(20, 60), overall_rate=(30, 1), bare_commands=True
)
# One a second, in the short bursts that Telegram allows.
_PRIVATE = replace(_GROUP, streaming="draft", preview_seconds=1, chat_rate=(3, 3))


class TelegramPlatform:
    name = "telegram"

    def __init__(self, token: str, api_url: str, webhook: Webhook | None = None) -> None:
        self.health = Health()
        self._api = Api(token, api_url)
        self._webhook_url = webhook.url if webhook else ""
        self._listener = Listener(self._api, self.health, webhook)
        self._sends = Lane(self._api, 8)
        self._hints = Lane(self._api, 4)  # Typing and drafts.
        self._lookups = Lane(self._api, 4)
        self._files = Lane(self._api, 4)

    async def listen(self, host: Host) -> None:
        await self._listener.listen(host)

    async def deliver(self, secret_header: str, body: bytes) -> bool:
        """Take one webhook request and return once it is stored. False means a wrong secret."""
        return await self._listener.deliver(secret_header, body)

    async def diagnose(self, may_poll: bool = True) -> list[Finding]:
        """Check the set-up, leaving waiting updates where they are. A poll cuts off that of a running bot."""
        return await diagnosis.diagnose(self._lookups, self._webhook_url, may_poll)

    async def close(self) -> None:
        await self._api.close()

    def manners(self, place: Place) -> Manners:
        return _PRIVATE if place.private else _GROUP

    def render(self, markdown: str) -> list[Part]:
        return parts.render(markdown)

    async def send(self, target: Target, part: Part, buttons: Buttons = ()) -> str:
        async def attempt(part: Part) -> str:
            async with self._sends.bot() as bot:
                # Not `send_message`, which spends a fifth of a send's CPU time on parsing the answer.
                sent = await bot.do_api_request("sendMessage", _address(target) | _content(part, buttons))
                return str(sent["message_id"])

        return await _forgiving_links(attempt, part)

    async def send_file(self, target: Target, file: File) -> str:
        if len(file.content) > UPLOAD_MEGABYTES << 20:
            raise TooLargeError(UPLOAD_MEGABYTES)
        async with self._files.bot() as bot:
            sent = await bot.send_document(document=file.content, filename=file.name, **_address(target))
            return str(sent.message_id)

    async def edit(self, place: Place, message_id: str, part: Part, buttons: Buttons = ()) -> None:
        async def attempt(part: Part) -> None:
            async with self._sends.bot() as bot:
                await bot.edit_message_text(
                    chat_id=int(place.id), message_id=int(message_id), **_content(part, buttons)
                )

        try:
            await _forgiving_links(attempt, part)
        except PlatformError as refusal:
            if "not modified" not in str(refusal):
                raise

    async def delete(self, place: Place, message_id: str) -> None:
        with contextlib.suppress(MessageGoneError):
            async with self._sends.bot() as bot:
                await bot.delete_message(int(place.id), int(message_id))

    async def draft(self, target: Target, markdown: str) -> None:
        if self._busy or not (rendered := parts.render(markdown)):
            return
        async with self._hints.bot() as bot:
            await bot.send_message_draft(
                draft_id=zlib.crc32(target.key.encode()) >> 1 or 1,
                **_where(target.place),
                **_words(rendered[-1]),
            )

    async def typing(self, place: Place) -> None:
        if not self._busy:
            async with self._hints.bot() as bot:
                await bot.send_chat_action(action="typing", **_where(place))

    @property
    def _busy(self) -> bool:
        """A hint that has to queue would come after its answer, and take time from other answers."""
        return self._hints.full or self._sends.full

    async def is_admin(self, place: Place, person: Person) -> bool:
        if person.admin is not None:
            return person.admin
        # Asked afresh each time: it is rare, and an admin who was demoted must be refused at once.
        return place.private or person.id in await admin_ids(self._lookups, int(place.id))

    async def download(self, attachment: Attachment) -> bytes:
        if (attachment.size or 0) > DOWNLOAD_MEGABYTES << 20:
            raise TooLargeError(DOWNLOAD_MEGABYTES)
        async with self._files.bot() as bot:
            file = await bot.get_file(attachment.reference)
            return bytes(await file.download_as_bytearray())

    async def open_thread(self, message: Message, title: str) -> Place:
        return message.place


async def _forgiving_links(attempt: Callable[[Part], Awaitable[T]], part: Part) -> T:
    """Telegram's rules for addresses are unpublished, and one that it dislikes must not cost the answer."""
    try:
        return await attempt(part)
    except PlatformError as refusal:
        if type(refusal) is not PlatformError or "entit" not in str(refusal).lower():
            raise
    return await attempt(part.without_links())


def _where(place: Place) -> dict[str, Any]:
    return {"chat_id": int(place.id), "message_thread_id": int(place.thread) if place.thread else None}


def _address(target: Target) -> dict[str, Any]:
    address = _where(target.place) | {"disable_notification": target.quiet or None}
    if target.reply_to.isdecimal():  # A button press has an id too, but is no message.
        address["reply_parameters"] = ReplyParameters(int(target.reply_to), allow_sending_without_reply=True)
    return address


def _words(part: Part) -> dict[str, Any]:
    return {"text": part.text, "entities": part.entities or None}


def _content(part: Part, buttons: Buttons) -> dict[str, Any]:
    rows = [[InlineKeyboardButton(each.label, callback_data=each.command) for each in row] for row in buttons]
    return _words(part) | {
        "reply_markup": InlineKeyboardMarkup(rows) if rows else None,
        # A preview would have Telegram fetch an address that a model wrote.
        "link_preview_options": LinkPreviewOptions(is_disabled=True),
    }
