"""Rate limits and daily budgets. Tokens are set aside before a call, so many at once cannot overshoot."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal, NoReturn
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from core.counters import MINUTE, count, counted, first_time
from core.errors import OverLimitError
from core.events import Reply
from core.language import say
from core.letters import Letter, notify_owner
from core.markdown import plain
from core.model.messages import Usage
from core.moves import current_chat
from core.preferences import chat_label
from core.timezones import zone_label

if TYPE_CHECKING:
    from core.agent import Agent
    from core.context import Context

WARNING_SHARE = 0.8
ORDINARY_PROMPT = 8000  # Tokens. While there is room for one, a budget is not called used up.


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

    def once(self, what: str) -> str:
        """A counter's name for what happens once a day, or once more if the limit is raised."""
        return f"{what}:{self.limit}:{self.name}"

    def used_up(self, ctx: "Context") -> str:
        return ctx.say(f"limit.{self.kind}", time=self.lifts_at(ctx))

    def lifts_at(self, ctx: "Context") -> str:
        return f"{datetime.fromtimestamp(self.until, ctx.zone):%H:%M} ({plain(zone_label(ctx.zone))})"


@dataclass(slots=True)
class _Hold:
    """Tokens set aside for one call. The transaction sets `charged`, so a cancelled wait cannot lose it."""

    accounts: list[Account]
    tokens: int
    charged: int = 0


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
        """Count this message, once, against its sender's rate."""
        if not self._settings.rate_limit or ctx.is_owner or ctx.entry.resumed or kind in ctx.counted_as:
            return
        name = f"{kind}:{ctx.message.person}"
        made, until = await ctx.store.insist(count, name, 1, time.time() + MINUTE)
        if made > getattr(self._settings, f"{kind}_per_minute"):
            await self._refuse(ctx, name, until, ctx.say("limit.rate", seconds=int(until - time.time()) + 1))
        ctx.counted_as.add(kind)

    def share_used(self, db: Database, account: Account) -> int | None:
        """In per cent, or None if too little is left for a question."""
        spent = counted(db, account.name)
        if spent >= account.limit or counted(db, account.once("refused")):
            return None
        return 100 * spent // account.limit

    @contextlib.asynccontextmanager
    async def spending(self, ctx: "Context", estimate: Usage) -> AsyncIterator[Receipt]:
        """Set aside the most that a call can cost, and afterwards book what its receipt says."""
        hold, day = _Hold(self.accounts(ctx), estimate.total), self.today().date().isoformat()
        try:
            if hold.accounts:
                await self._reserve(ctx, hold)
        except asyncio.CancelledError:
            self._settle(ctx, day, hold, Receipt())
            raise
        held = Counter({account.name: hold.tokens for account in hold.accounts})
        self._reserved += held
        receipt = Receipt(Usage(estimate.prompt_tokens))
        try:
            yield receipt
        finally:
            self._reserved -= held
            self._settle(ctx, day, hold, receipt)

    async def _reserve(self, ctx: "Context", hold: _Hold) -> None:
        while True:
            settled = self._settled
            if not (shortage := await ctx.store.insist(_charge_if_room, hold)):
                return
            short, left = shortage
            # What others have set aside is mostly given back, so the account may not really be short.
            if short.name not in self._reserved and settled is self._settled:
                break
            await settled.wait()
        if left >= ORDINARY_PROMPT + self._agent.model.max_tokens:
            raise OverLimitError(ctx.say("limit.too_big", time=short.lifts_at(ctx)), already_told=False)
        self._agent.outbox.post(await ctx.store.insist(self._note_refusal, short))
        await self._refuse(ctx, short.once("budget"), short.until, short.used_up(ctx))

    async def _refuse(self, ctx: "Context", limit: str, until: float, words: str) -> NoReturn:
        # The one notice is not spent where it may go unsaid: on a question that was not put to the bot,
        # or half-way through a turn, which then answers with what it has.
        if not ctx.is_owed_a_reply or any(step.kind == "model" for step in ctx.steps):
            raise OverLimitError(words, already_told=False)
        told = f"told:{ctx.message.person}:{ctx.place.chat}:{limit}"
        first = await ctx.store.insist(first_time, told, until - time.time())
        raise OverLimitError(words, already_told=not first)

    def _note_refusal(self, db: Database, account: Account) -> list[Letter]:
        count(db, account.once("refused"), 1, account.until)
        return self._alert(db, account, "limit.owner_spent")

    def _settle(self, ctx: "Context", day: str, hold: _Hold, receipt: Receipt) -> None:
        in_flight = [self._reserved[account.name] for account in hold.accounts]

        def book(db: Database) -> list[Letter]:
            _note_usage(db, current_chat(db, ctx.place.chat), day, receipt)
            letters = []
            for account, others in zip(hold.accounts, in_flight, strict=True):
                account = replace(account, holder=current_chat(db, account.holder))
                spent, _ = count(db, account.name, receipt.usage.total - hold.charged, account.until)
                if spent - others >= account.limit * WARNING_SHARE:
                    letters += self._alert(db, account, "limit.owner_warning")
            return letters

        self._agent.store.later(book, then=self._agent.outbox.post)
        self._settled.set()
        self._settled = asyncio.Event()

    def _alert(self, db: Database, account: Account, key: str) -> list[Letter]:
        def compose(language: str) -> Reply:
            budget = say(language, f"limit.{account.kind}_budget", chat=chat_label(db, account.holder))
            return Reply(say(language, key, budget=budget, limit=f"{account.limit:,}"))

        if account.kind == "member" or not first_time(db, account.once(key), account.until - time.time()):
            return []
        return notify_owner(db, self._settings.language, compose)


def _charge_if_room(db: Database, hold: _Hold) -> tuple[Account, int] | None:
    """Charge every account, or none and return the shortest with what is left in it."""
    balances = ((each, each.limit - counted(db, each.name)) for each in hold.accounts)
    shortest, left = min(balances, key=lambda balance: balance[1])
    if left < hold.tokens:
        return shortest, left
    for account in hold.accounts:
        count(db, account.name, hold.tokens, account.until)
    hold.charged = hold.tokens
    return None


def _note_usage(db: Database, chat: str, day: str, receipt: Receipt) -> None:
    db.execute(
        "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
        " SET prompt_tokens = prompt_tokens + ?4, completion_tokens = completion_tokens + ?5",
        [chat, day, receipt.model, receipt.usage.prompt_tokens, receipt.usage.completion_tokens],
    )
