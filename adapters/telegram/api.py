"""Connections to the Bot API, and its failures in the core's terms."""

import asyncio
import contextlib
import logging
import ssl
import warnings
from collections.abc import AsyncIterator
from datetime import timedelta
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx
from telegram import Bot, error
from telegram.request import HTTPXRequest

from core.platform import (
    ChatMovedError,
    MessageGoneError,
    PlatformError,
    ShutOutError,
    TooLargeError,
    TryLaterError,
)

Json = dict[str, Any]

DOWNLOAD_MEGABYTES = 20
UPLOAD_MEGABYTES = 50
BACKOFF_SECONDS = (0.2, 1, 2, 5, 10, 30)

# Telegram answers these with a plain 400.
_SHUT_OUT = (
    "chat not found",
    "not enough rights",
    "have no rights",
    "chat_write_forbidden",
    "chat_restricted",
)
_GONE = ("message to edit not found", "message to delete not found", "message_id_invalid")


class TokenRejectedError(TryLaterError):
    """Worth trying later: what waits to be sent can go out once the token is mended."""


class ConflictError(TryLaterError):
    """A webhook or another poller is taking the updates."""


def pause(failure: PlatformError, attempt: int) -> float:
    asked = failure.after if isinstance(failure, TryLaterError) else None
    return asked or BACKOFF_SECONDS[min(attempt, len(BACKOFF_SECONDS)) - 1]


class Api:
    def __init__(self, token: str, url: str) -> None:
        self._token = quote(token.strip(), safe=":")
        self._url = url.rstrip("/")
        self._requests: list[HTTPXRequest] = []
        # Both libraries log URLs, and the token is part of every one.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        logging.getLogger("telegram").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", r"Please use 'Bot\.\w+' instead of 'Bot\.do_api_request")
        warnings.filterwarnings("ignore", ".*attribute `retry_after` will be")  # Both types are handled.

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        # Reading the trusted certificates takes 20 ms, so it is done once, and only for HTTPS.
        if self._url.startswith("http://"):
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx.create_ssl_context()

    def connect(self) -> Bot:
        """A client with one connection of its own."""
        request = HTTPXRequest(
            connect_timeout=10,
            # Patient, because a send that times out and is tried again may arrive twice.
            read_timeout=30,
            write_timeout=30,
            media_write_timeout=120,
            httpx_kwargs={
                "verify": self._tls,
                "limits": httpx.Limits(max_connections=1, keepalive_expiry=50),
            },
        )
        self._requests.append(request)
        return Bot(self._token, f"{self._url}/bot", f"{self._url}/file/bot", request, request)

    async def close(self) -> None:
        for request in self._requests:
            await request.shutdown()

    def explain(self, failure: Exception) -> PlatformError:
        reason = str(failure).replace(self._token, "<token>")[:200]
        words = reason.lower()
        match failure:
            case error.RetryAfter(retry_after=wait):
                return TryLaterError(reason, wait.total_seconds() if isinstance(wait, timedelta) else wait)
            case error.ChatMigrated():
                return ChatMovedError(str(failure.new_chat_id))
            case error.InvalidToken():
                return TokenRejectedError("Telegram rejected the token")
            case error.Conflict():
                return ConflictError(reason)
            case error.Forbidden():
                return ShutOutError(reason)
            case error.BadRequest() if any(phrase in words for phrase in _SHUT_OUT):
                return ShutOutError(reason)
            case error.BadRequest() if any(phrase in words for phrase in _GONE):
                return MessageGoneError(reason)
            case error.BadRequest() if "file is too big" in words:
                return TooLargeError(DOWNLOAD_MEGABYTES)
            case error.BadRequest():
                return PlatformError(reason)
            case error.TelegramError():
                return TryLaterError(reason)
        return PlatformError(f"Telegram's answer made no sense ({type(failure).__name__}: {reason})")


class Lane:
    """Up to `width` requests at once, which never wait for those of another lane.

    httpx looks over every connection and every waiting request of a pool for each request.
    Pools of one, with the queue in front of them, cost the same however busy they are.
    """

    def __init__(self, api: Api, width: int) -> None:
        self._api = api
        self._free = asyncio.Semaphore(width)
        self._idle: list[Bot] = []

    @property
    def full(self) -> bool:
        return self._free.locked()

    @contextlib.asynccontextmanager
    async def bot(self) -> AsyncIterator[Bot]:
        """Whatever goes wrong in the block comes out as a `PlatformError`."""
        async with self._free:
            bot = self._idle.pop() if self._idle else self._api.connect()
            try:
                yield bot
            except (error.TelegramError, AttributeError, LookupError, TypeError, ValueError) as failure:
                raise self._api.explain(failure) from None
            finally:
                self._idle.append(bot)

    async def fetch(self, method: str, shape: type, *, patience: float = 30, **parameters: object) -> Any:
        """The answer as plain JSON. The library's own types refuse a whole list for one odd item."""
        async with self.bot() as bot:
            answer = await bot.do_api_request(method, parameters, read_timeout=patience)
        if not isinstance(answer, shape):
            raise TryLaterError(f"the answer to {method} made no sense")
        return answer


async def identify(lane: Lane) -> Json:
    me: Json = await lane.fetch("getMe", dict, patience=10)
    if not {"id", "username"} <= me.keys():
        raise TryLaterError("the answer to getMe names no bot")
    return me


async def admin_ids(lane: Lane, group: int) -> set[str]:
    # Unlike getChatMember, this is also answered to a bot that is no admin itself.
    members = await lane.fetch("getChatAdministrators", list, chat_id=group)
    return {str(member["user"]["id"]) for member in members}
