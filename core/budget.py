"""Rate limits and daily budgets. Tokens are set aside before a call, so many at once cannot overshoot."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, NoReturn
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from core.counters import MINUTE, count, counted, first_time
from core.errors import OverLimitError
from core.events import Reply
from core.language import say
from core.letters import Letter, notify_owner
from core.markdown import code
from core.model.messages import Usage

if TYPE_CHECKING:
    from core.agent import Agent
    from core.context import Context

WARNING_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class Account:
    kind: Literal["member", "chat", "overall"]
    holder: str
    limit: int
    day: str
    until: float

    @property
    def name(self) -> str:
        return f"tokens:{self.day}:{self.kind}:{self.holder}"

    def used_up(self, ctx: "Context") -> str:
        return ctx.say(f"limit.{self.kind}", time=f"{datetime.fromtimestamp(self.until, ctx.zone):%H:%M %Z}")


@dataclass(slots=True)
class Receipt:
    """Starts as the estimate, which stands if the call is cut off before it reports."""

    usage: Usage = field(default_factory=Usage)
    model: str = ""


class Budget:
    def __init__(self, agent: "Agent") -> None:
        self._agent, self._settings = agent, agent.settings
        self._reserved: Counter[str] = Counter()  # By account, for the calls in flight.
        self._settled = asyncio.Event()

    def today(self) -> datetime:
        return datetime.now(ZoneInfo(self._settings.timezone)).replace(
            hour=0, minute=0, second=0, microsecond=0
        )

    def accounts(self, ctx: "Context") -> list[Account]:
        settings, today = self._settings, self.today()
        if not settings.rate_limit:
            return []
        period = (today.date().isoformat(), (today + timedelta(days=1)).timestamp())
        accounts = [Account("overall", "", settings.daily_tokens, *period)]
        if not ctx.place.private:
            accounts.append(Account("chat", ctx.place.chat, settings.chat_daily_tokens, *period))
        if not ctx.is_owner:
            accounts.append(Account("member", ctx.message.person, settings.member_daily_tokens, *period))
        return accounts

    async def check_rate(self, ctx: "Context", kind: Literal["questions", "commands"]) -> None:
        if self._settings.rate_limit and not ctx.is_owner and not ctx.entry.resumed:
            name = f"{kind}:{ctx.message.person}"
            made, until = await ctx.store.insist(count, name, 1, time.time() + MINUTE)
            if made > getattr(self._settings, f"{kind}_per_minute"):
                await self._refuse(
                    ctx, name, until, ctx.say("limit.rate", seconds=int(until - time.time()) + 1)
                )

    @contextlib.asynccontextmanager
    async def spending(self, ctx: "Context", estimate: Usage) -> AsyncIterator[Receipt]:
        """Set aside the most that a call can cost, and afterwards book what its receipt says."""
        accounts, day = self.accounts(ctx), self.today().date().isoformat()
        held = Counter({account.name: estimate.total for account in accounts})
        if accounts:
            await self._reserve(ctx, accounts, estimate.total)
        self._reserved += held
        receipt = Receipt(Usage(estimate.prompt_tokens))
        try:
            yield receipt
        finally:
            self._reserved -= held
            self._settle(ctx.place.chat, day, accounts, estimate.total, receipt)

    async def _reserve(self, ctx: "Context", accounts: list[Account], tokens: int) -> None:
        while True:
            settled = self._settled
            if not (short := await ctx.store.insist(_charge_if_room, accounts, tokens)):
                return
            # What others have set aside is mostly given back, so the account may not really be short.
            if short.name not in self._reserved and settled is self._settled:
                break
            await settled.wait()
        if short.kind != "member":
            self._agent.outbox.post(await ctx.store.insist(self._alert, short, "limit.owner_spent"))
        await self._refuse(ctx, short.name, short.until, short.used_up(ctx))

    async def _refuse(self, ctx: "Context", limit: str, until: float, words: str) -> NoReturn:
        told = f"told:{ctx.message.person}:{ctx.place.chat}:{limit}"
        first = await ctx.store.insist(first_time, told, until - time.time())
        raise OverLimitError(words, already_told=not first)

    def _settle(self, chat: str, day: str, accounts: list[Account], reserved: int, receipt: Receipt) -> None:
        in_flight = {account.name: self._reserved[account.name] for account in accounts}

        def book(db: Database) -> list[Letter]:
            _note_usage(db, chat, day, receipt)
            letters = []
            for account in accounts:
                spent, _ = count(db, account.name, receipt.usage.total - reserved, account.until)
                if (
                    account.kind != "member"
                    and spent - in_flight[account.name] >= account.limit * WARNING_SHARE
                ):
                    letters += self._alert(db, account, "limit.owner_warning")
            return letters

        self._agent.store.later(book, then=self._agent.outbox.post)
        self._settled.set()
        self._settled = asyncio.Event()

    def _alert(self, db: Database, account: Account, key: str) -> list[Letter]:
        def compose(language: str) -> Reply:
            budget = say(language, f"limit.{account.kind}_budget", chat=code(account.holder))
            return Reply(say(language, key, budget=budget, limit=f"{account.limit:,}"))

        if not first_time(db, f"{key}:{account.name}", account.until - time.time()):
            return []
        return notify_owner(db, self._settings.language, compose)


def _charge_if_room(db: Database, accounts: list[Account], tokens: int) -> Account | None:
    """Charge every account, or none and return the one that is short."""
    short = next((each for each in accounts if counted(db, each.name) + tokens > each.limit), None)
    if not short:
        for account in accounts:
            count(db, account.name, tokens, account.until)
    return short


def _note_usage(db: Database, chat: str, day: str, receipt: Receipt) -> None:
    db.execute(
        "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
        " SET prompt_tokens = prompt_tokens + ?4, completion_tokens = completion_tokens + ?5",
        [chat, day, receipt.model, receipt.usage.prompt_tokens, receipt.usage.completion_tokens],
    )
