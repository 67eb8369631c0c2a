"""Why the bot may be quiet."""

from core.access import is_admitted
from core.command import command
from core.context import Context
from core.counters import counted
from core.markdown import code, plain


@command("status")
async def status(ctx: Context) -> str:
    """See how I'm doing here, and why I might be quiet."""
    agent, lines = ctx.agent, []
    if not ctx.place.private:
        admitted = await ctx.store.read(is_admitted, agent.allowed, ctx.place.chat)
        speaks = ctx.say(f"status.speak_{ctx.preferences.speak}")
        lines.append(speaks if admitted else ctx.say("status.not_approved"))
        lines += [f"⚠️ {ctx.say(key)}" for key in sorted(ctx.platform.health.warnings)]
    if not agent.model.configured:
        lines.append(f"⚠️ {ctx.say('status.no_model')}")
    elif agent.model_trouble:
        lines.append(f"⚠️ {ctx.say(f'model_failed.{agent.model_trouble}')}")
    else:
        lines.append(ctx.say("status.model", name=code(ctx.model_name)))
    lines.append(ctx.say("status.knowledge", count=await ctx.kb.count()))
    for account in agent.budget.accounts(ctx):
        share = await ctx.store.read(agent.budget.share_used, account)
        if share is None:
            lines.append(f"⚠️ {account.used_up(ctx)}")
        elif account.kind != "overall" or ctx.is_owner:
            lines.append(ctx.say(f"status.{account.kind}_budget", share=share))
    if await ctx.store.read(counted, f"questions:{ctx.message.person}") > ctx.settings.questions_per_minute:
        lines.append(f"⚠️ {ctx.say('limit.rate_status', limit=ctx.settings.questions_per_minute)}")
    if waiting := agent.dispatcher.questions_before(ctx.entry):
        lines.append(ctx.say("status.waiting", count=len(waiting)))
    if ctx.is_owner and ctx.place.private:
        troubled = (each for each in agent.platforms.values() if each.health.problem)
        lines += [f"⚠️ {each.name.title()}: {plain(each.health.problem)}" for each in troubled]
    lines.append(ctx.say("status.id", id=code(ctx.place.chat)))
    return "\n".join(f"- {line}" for line in lines)
