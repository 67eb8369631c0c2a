"""What a command, tool or middleware is given: one message, and handles bound to its place."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from core import access
from core.command import Who, parse_command
from core.errors import OverLimitError
from core.events import File
from core.inbox import Entry, relocated
from core.language import say
from core.memory.epochs import ForgottenError, current_epoch
from core.model.messages import Completion, ModelError, ModelRequest, Usage
from core.model.tokens import estimate_request
from core.moves import carry_over, current_chat, current_place
from core.preferences import Preferences, change_preferences, load_preferences
from core.preview import Preview
from core.sources import Source, Sources
from core.steps import Step, brief
from knowledge.library import Shelf

if TYPE_CHECKING:
    from aiohttp import ClientSession

    from core.agent import Agent

T = TypeVar("T")
Args = TypeVarTuple("Args")

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Standing:
    """What the database knows of a message's place and sender when work on it begins."""

    entry: Entry
    epoch: int
    preferences: Preferences
    own_timezone: str
    is_owner: bool
    is_blocked: bool


def read_standing(db: Database, entry: Entry) -> Standing:
    message = relocated(db, entry.message)
    return Standing(
        replace(entry, message=message),
        current_epoch(db, message.place.conversation),
        load_preferences(db, message.place.chat),
        load_preferences(db, message.person).timezone,
        access.is_owner(db, message),
        access.is_blocked(db, message),
    )


@dataclass(frozen=True, slots=True)
class Exchange:
    """A question and its answer, as the conversation will remember them."""

    question: str
    answer: str
    sources: tuple[Source, ...] = ()
    gap: bool = False  # The knowledge did not cover it.


class Context:
    def __init__(self, agent: "Agent", standing: Standing) -> None:
        self.agent, self.store, self.settings = agent, agent.store, agent.settings
        self.entry, self.epoch = standing.entry, standing.epoch
        self.message, self.place = self.entry.message, self.entry.message.place
        self.platform = agent.platforms[self.place.platform]
        self.preferences, self.is_owner = standing.preferences, standing.is_owner
        self._is_blocked = standing.is_blocked
        self.language = self.preferences.language_for(self.message, self.settings.language)
        self.chat_zone = ZoneInfo(self.preferences.timezone or self.settings.timezone)
        self.zone = ZoneInfo(standing.own_timezone) if standing.own_timezone else self.chat_zone
        self.preview = Preview(agent, self.entry, typing_only=self.answers_in_thread)
        self.sources = Sources()
        self.steps: list[Step] = []
        self.files: list[File] = []  # Sent with the reply.
        self.exchange: Exchange | None = None  # Set it, and the conversation remembers this reply.
        self.said_by_people: list[str] = [self.message.text]  # Whose URLs may be opened.
        self.counted_as: set[str] = set()  # The rate limits that this message has passed.
        self.began = time.monotonic()
        self.deadline = self.began + self.settings.turn_seconds

    @cached_property
    def kb(self) -> Shelf:
        return self.agent.library.shelf(self.place.readable_collections, self.place.own_collection)

    @property
    def http(self) -> "ClientSession":
        """For services that the operator chose. An address from a chat goes through `agent.fetcher`."""
        return self.agent.http

    @property
    def answers_in_thread(self) -> bool:
        return (
            self.preferences.threads
            and bool(self.place.channel)
            and not (self.place.thread or self.message.ticket)
        )

    @property
    def is_owed_a_reply(self) -> bool:
        """Otherwise nobody asked the bot, and a failure passes in silence."""
        asked = self.message.addressed or parse_command(self.message.text)
        return bool(asked) or self.preferences.speak == "always"

    @property
    def model_name(self) -> str:
        choices = self.agent.model.choices
        return self.preferences.model if self.preferences.model in choices else choices[0]

    def say(self, key: str, /, **values: object) -> str:
        """A fixed message in this person's language. Put their own text through `markdown.plain` first."""
        return say(self.language, key, **values)

    def progress(self, markdown: str) -> None:
        """Show one quiet line, which is edited as the work goes on."""
        self.preview.status(markdown)

    async def may(self, who: Who) -> bool:
        if who == "anyone" or (who in ("reset", "teach") and getattr(self.preferences, who) == "everyone"):
            return True
        if who == "owner":
            return self.is_owner
        if self.place.private:
            return True
        if self.message.sender.admin is not None:
            return self.message.sender.admin
        return await self.platform.is_admin(self.place, self.message.sender)

    async def prefer(self, **changes: object) -> None:
        """Change this chat's preferences."""
        self.preferences = await self.store.write(
            lambda db: change_preferences(db, current_chat(db, self.place.chat), changes)
        )
        self.language = self.preferences.language_for(self.message, self.settings.language)

    async def write(self, transaction: Callable[[Database, *Args], T], /, *args: *Args) -> T:
        """Write to the conversation's memory, unless it was erased since this work began."""

        def unless_erased(db: Database) -> T:
            if current_epoch(db, current_place(db, self.place).conversation) != self.epoch:
                raise ForgottenError
            result = transaction(db, *args)
            carry_over(db, self.place.chat)
            return result

        return await self.store.write(unless_erased)

    async def think(self, request: ModelRequest) -> Completion:
        """One model call, through the middleware and within the budgets."""
        if self._is_blocked:  # Since this question joined the queue.
            raise OverLimitError(self.say("access.ignored"), already_told=True)
        await self.agent.budget.check_rate(self, "questions")  # Also when a command asks the model.
        request = replace(request, model=request.model or self.preferences.model)
        return await self.agent.registry.through("model", self, request, self._metered)

    def record(self, step: Step) -> None:
        self.steps.append(step)
        log.debug("turn %d: %s %s took %.2f s", self.entry.id, step.kind, step.name, step.seconds)
        for observe in self.agent.observers:
            observe(step)

    async def _metered(self, request: ModelRequest) -> Completion:
        model, began = self.agent.model, time.monotonic()
        estimate = Usage(estimate_request(request), request.max_tokens or model.max_tokens)
        async with self.agent.budget.spending(self, estimate) as receipt:
            try:
                completion = await model.complete(request)
            except ModelError as error:
                receipt.usage = error.usage
                self.record(
                    Step("model", error.kind, time.monotonic() - began, "", "", error.usage.total, True)
                )
                self.agent.report_model_failure(error)
                raise
            receipt.usage, receipt.model = completion.usage, completion.model
        self.agent.model_trouble = None
        result = ", ".join(call.name for call in completion.calls) or brief(completion.text)
        self.record(
            Step("model", completion.model, time.monotonic() - began, "", result, completion.usage.total)
        )
        return completion
