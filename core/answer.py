"""Answering a question: gather its context, run the planner, and cite what was used."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial

from core import language
from core.citations import GAP_MARK, for_preview, without_gap_mark
from core.context import Context, Exchange
from core.events import Reply
from core.markdown import block_quote
from core.memory.lines import spoken
from core.memory.recollection import Recollection, recollect
from core.memory.traces import QUOTE_OPENING
from core.model.messages import Json, ModelRequest
from core.planner import plan
from core.prompt import clock, prompt, tagged
from core.question import REMEMBERED_QUOTE, Question, quoted, read_question
from core.sources import title_of
from core.steps import Step, brief
from core.toolbox import tools_for
from knowledge.library import Hit

_OWN_WORDS_QUOTED = re.compile(rf"{re.escape(QUOTE_OPENING)}you: .*")


async def answer(ctx: Context, text: str, *, only_from_knowledge: bool = False) -> Reply | None:
    """`only_from_knowledge` is for a question that nobody put to the bot: no passage, no answer."""
    question = (
        Question(text)
        if only_from_knowledge or not ctx.agent.model.configured
        else await read_question(ctx, text)
    )
    reply = await ctx.agent.registry.through(
        "turn", ctx, question.text, partial(_compose, ctx, question, only_from_knowledge)
    )
    said = without_gap_mark(reply)
    marked = said != reply
    from_a_tool = bool(ctx.steps) and ctx.steps[-1].kind == "tool"
    cited = ctx.sources.cite(said, question.text, guess=not (marked or from_a_tool))
    # What a photo or a file does not tell is no gap in the knowledge.
    gap = not (cited.sources or question.labels) and (marked or _admits_ignorance(ctx, said))
    asked = " ".join([question.text, *question.labels]).strip() + quoted(ctx, REMEMBERED_QUOTE)
    if only_from_knowledge and (gap or not said):
        ctx.exchange = Exchange(asked, "", gap=gap) if ctx.preferences.listen else None
        return None
    silence = ctx.say("turn.not_covered" if marked else "turn.no_answer")
    ctx.exchange = Exchange(asked, cited.bare or silence, cited.sources, gap)
    return Reply("\n\n".join([cited.text or silence, *question.notes]))


async def _compose(ctx: Context, question: Question, only_from_knowledge: bool, text: str) -> str:
    question.text = text  # Middleware may have changed it.
    memory = await recollect(ctx, text)
    hits = await _passages(ctx, question, "" if only_from_knowledge else memory.previous_question)
    if only_from_knowledge and not hits:
        return GAP_MARK
    await ctx.agent.budget.check_rate(ctx, "questions")  # A help-desk question first counts here.
    if not ctx.agent.model.configured:
        return _without_a_model(ctx, hits)
    ctx.preview.start()
    messages = [_instructions(ctx, memory), *memory.history, _latest(ctx, question, memory, hits)]
    ctx.said_by_people[:] = _said_by_people(ctx, question, memory)
    # What is shown early could not be changed by middleware, or taken back for silence.
    streams = not (only_from_knowledge or ctx.agent.registry.wraps("turn", "model"))
    show = partial(_show_early, ctx) if streams else None
    request = ModelRequest(messages, question_at=len(messages) - 1, on_text=show)
    return await plan(ctx, request, {} if only_from_knowledge else await tools_for(ctx))


def _show_early(ctx: Context, so_far: Callable[[], str]) -> None:
    ctx.preview.stream(lambda: for_preview(so_far()))


def _said_by_people(ctx: Context, question: Question, memory: Recollection) -> list[str]:
    """Without the bot's own words that they replied to: an address there may have been planted."""
    quote = ctx.message.quote
    earlier = [*ctx.said_by_people, *(each["content"] for each in memory.history if each["role"] == "user")]
    return [
        question.text,
        quote.text if quote and not quote.from_bot else "",
        *(_OWN_WORDS_QUOTED.sub("", text) for text in earlier),
    ]


async def _passages(ctx: Context, question: Question, previous: str) -> list[Hit]:
    began, quote = time.monotonic(), ctx.message.quote
    context = question.overheard or (quote and quote.text) or previous
    hits = await ctx.kb.search(question.text or context, context=context)
    if hits:
        found = brief("; ".join(dict.fromkeys(map(title_of, hits))))
        ctx.record(Step("knowledge", "search", time.monotonic() - began, result=found))
    return hits


def _instructions(ctx: Context, memory: Recollection) -> Json:
    """Nothing here changes from turn to turn, so the provider can cache the prompt up to the question."""
    chosen = ctx.preferences.language
    parts = (
        prompt("planner"),
        ctx.preferences.persona,
        prompt("language", name=language.say(chosen, "language.name")) if chosen else "",
        memory.standing,
    )
    return {"role": "system", "content": "\n\n".join(filter(None, parts))}


def _latest(ctx: Context, question: Question, memory: Recollection, hits: list[Hit]) -> Json:
    parts = (
        clock(datetime.now(ctx.zone)),
        memory.recalled,
        tagged("passages", ctx.sources.add_passages(hits)) if hits else "",
        tagged("last_results", ctx.sources.add_earlier(memory.lookups)) if memory.lookups else "",
        *question.documents,
        spoken(ctx.message.sender.name + quoted(ctx), question.text),
    )
    text = "\n".join(filter(None, parts))
    return {
        "role": "user",
        "content": [{"type": "text", "text": text}, *question.images] if question.images else text,
    }


def _without_a_model(ctx: Context, hits: list[Hit]) -> str:
    if not hits:
        is_a_question = language.matches("language.question", ctx.message.text)
        return ctx.say("turn.no_model") + (GAP_MARK if is_a_question else "")
    ctx.sources.add_passages(hits[:1])
    return f"{block_quote(hits[0].text)} [1]\n\n{ctx.say('turn.no_model_quote')}"


def _admits_ignorance(ctx: Context, said: str) -> bool:
    """For models that leave the mark out. After other tools, the question was not one for the knowledge."""
    other_tools = any(step.kind == "tool" and step.name != "kb_search" for step in ctx.steps)
    return not other_tools and language.matches("language.unknown", said[:200])
