"""Use over the last two weeks."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlite_utils import Database

from core.command import command
from core.context import Context
from core.markdown import code, plain

DAYS = 14
BUSIEST = 10
_BARS = "▁▂▃▄▅▆▇█"


@dataclass(slots=True)
class Figures:
    questions: Counter[str] = field(default_factory=Counter)  # By day.
    tokens: Counter[tuple[str, str]] = field(default_factory=Counter)  # By chat and its title.
    from_knowledge: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    ratings: Counter[int] = field(default_factory=Counter)


@command("stats", who="admin")
async def stats(ctx: Context) -> str:
    """Questions, tokens, cost and feedback over the last two weeks."""
    everywhere = ctx.is_owner and ctx.place.private
    days = [ctx.agent.budget.today() - timedelta(days=ago) for ago in reversed(range(DAYS))]
    figures = await ctx.store.read(_figures, None if everywhere else ctx.place.chat, days[0])
    daily, asked = [figures.questions[f"{day:%F}"] for day in days], figures.questions.total()
    lines = [
        ctx.say("stats.questions", count=f"{asked:,}", today=f"{daily[-1]:,}"),
        ctx.say("stats.knowledge", share=round(100 * figures.from_knowledge / max(asked, 1))),
        ctx.say("stats.tokens", count=f"{figures.tokens.total():,}"),
    ]
    prices = ctx.settings
    if prices.input_price or prices.output_price:
        cost = figures.prompt_tokens * prices.input_price + figures.completion_tokens * prices.output_price
        lines.append(ctx.say("stats.cost", cost=f"{cost / 1e6:,.{2 if cost >= 1e5 else 4}f}"))
    lines.append(ctx.say("stats.feedback", up=figures.ratings[1], down=figures.ratings[-1]))
    chart = "".join(_BARS[count * (len(_BARS) - 1) // max(daily)] if count else "·" for count in daily)
    parts = [
        "\n- ".join([ctx.say("stats.everywhere" if everywhere else "stats.here"), *lines]),
        f"{days[0]:%m-%d} `{chart}` {days[-1]:%m-%d}",
    ]
    if everywhere and figures.tokens:
        busiest = figures.tokens.most_common(BUSIEST)
        rows = (f"{plain(title)} {code(chat)}: {tokens:,}" for (chat, title), tokens in busiest)
        parts.append("\n- ".join([ctx.say("stats.busiest"), *rows]))
    return "\n\n".join(parts)


def _figures(db: Database, chat: str | None, since: datetime) -> Figures:
    figures, scope = Figures(), {"chat": chat, "day": f"{since:%F}", "at": since.timestamp()}
    here = "chat = :chat" if chat else "true"
    for day, questions, from_knowledge in db.execute(
        "SELECT day, sum(questions), sum(from_knowledge)"
        f" FROM activity WHERE day >= :day AND {here} GROUP BY day",
        scope,
    ):
        figures.questions[day] = questions
        figures.from_knowledge += from_knowledge
    for key, title, prompt, completion in db.execute(
        "SELECT chat, coalesce(title, ''), sum(prompt_tokens), sum(completion_tokens)"
        f" FROM usage LEFT JOIN chats USING (chat) WHERE day >= :day AND {here} GROUP BY chat",
        scope,
    ):
        figures.tokens[key, title] = prompt + completion
        figures.prompt_tokens += prompt
        figures.completion_tokens += completion
    thumbs = db.execute(
        f"SELECT rating, count(*) FROM ratings WHERE at >= :at AND {here} GROUP BY rating", scope
    )
    figures.ratings.update(dict(thumbs))
    return figures
