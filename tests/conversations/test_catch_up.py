"""/summary and /export."""

import re

import pytest
from markdown_it import MarkdownIt

from core.commands import summary
from core.counters import DAY, HOUR
from tests.conversations.memories import overheard, small_talk


async def test_it_covers_what_was_said_since_i_last_spoke(bot, group, model):
    await group.ben.says("old news")
    await group.ana.says("bye")
    await group.ben.says("we ship on Friday")
    await group.admin.says("@Ana can you test it?")
    model.will_say("**Decisions**\n- Ship on Friday [2]")

    reply = await group.ana.sends("/summary")

    assert "[2] Ben: we ship on Friday\n[1] Admin: @Ana can you test it?" in model.requests[0].last
    assert "old news" not in model.requests[0].text
    assert re.search(r"Ship on Friday \(\d\d:\d\d\)", reply)
    assert "Mentions of you: 1" in reply
    assert "Messages covered: 2," in reply
    assert group.last.links == [link for (link,) in await bot.query("SELECT link FROM messages WHERE id > 2")]


async def test_links_are_never_the_models(bot, group, model):
    await group.ben.says("see https://docs.example/plan")
    model.will_say(
        "See https://docs.example/plan, [it](https://t.me/c/1/2), https://evil.example, t.me/c/1/3 [1, 99]"
    )
    reply = await group.ana.sends("/summary")

    [(stored,)] = await bot.query("SELECT link FROM messages")
    assert set(group.last.links) - {"https://docs.example/plan"} == {stored}
    assert "https://docs.example/plan" in reply
    assert not re.search("evil|t.me/c/1/|99", reply)


@pytest.mark.parametrize(
    ("period", "count"), [("2h", 1), ("3 days", 2), ("3小时", 1), ("２ Weeks", 3), ("since 2020-01-01", 3)]
)
async def test_it_covers_a_period(group, model, period, count):
    for age in (10 * DAY, 2 * DAY, HOUR):
        await overheard(group.ana, ["news"], age=age)
    model.will_say("News.")
    await group.ana.sends(f"/summary {period}")
    assert model.requests[0].last.count("Ana: news") == count


@pytest.mark.parametrize(
    ("period", "reply"),
    [
        ("", "since you last spoke"),
        ("2020-01-01", "no messages"),
        ("3/4", "day first or month"),
        ("*x*", "“*x*”"),
    ],
)
async def test_with_nothing_to_summarise_it_says_why_at_no_cost(group, period, reply):
    await group.ana.says("hello")
    assert reply in await group.ana.sends(f"/summary {period}")


async def test_it_is_written_in_the_askers_language(group, model):
    await group.ben.says("we ship on Friday")
    model.will_say("周五发布。")
    assert "涵盖 1 条消息" in await group.ana.sends("/summary 三天")
    assert "Write in 简体中文" in model.requests[0].text


@pytest.mark.env(KIBITZ_RATE_LIMIT="on")
@pytest.mark.parametrize(
    "text", ["we talked about the plan for the launch next week", "我们讨论了下周发布的计划安排"]
)
async def test_five_thousand_messages_fit_a_members_budget(bot, group, model, text):
    await overheard(group.ben, [f"{text} #{number}." for number in range(5000)])
    model.otherwise = "A note [5000]."

    reply = await group.ana.sends("/summary")

    assert "Messages covered: 5,000," in reply
    assert len(set(re.findall(r"#\d+\.", "".join(request.last for request in model.requests)))) == 5000
    [(spent,)] = await bot.query("SELECT amount FROM counters WHERE name LIKE 'tokens:%:member:%'")
    assert spent < bot.settings.member_daily_tokens


@pytest.mark.parametrize(
    "limit",
    [
        pytest.param("context", marks=pytest.mark.env(KIBITZ_CONTEXT_TOKENS="4096")),
        pytest.param(
            "budget", marks=pytest.mark.env(KIBITZ_RATE_LIMIT="on", KIBITZ_MEMBER_DAILY_TOKENS="30000")
        ),
        "failure",
    ],
)
@pytest.mark.only("telegram")
async def test_what_cannot_all_be_read_is_covered_from_the_newest_and_says_so(group, model, limit):
    await overheard(group.ben, small_talk(4000))
    model.otherwise = "A note."
    if limit == "failure":
        model.refuses = lambda request: "No." if "number 0 " in request.last else None

    reply = await group.ana.sends("/summary")

    read = "".join(request.last for request in model.requests if not model.refuses(request))
    count = int(re.search(r"only the latest ([\d,]+)", reply)[1].replace(",", ""))
    assert {int(number) for number in re.findall(r"number (\d+)", read)} == set(range(4000 - count, 4000))


async def test_admins_export_the_conversation_and_text_stays_text(bot, group, model):
    typed = ["# not a heading", "<script>x</script> [a](b) `c` **d**", "title\n===\n10. ten\n    - deep\n---"]
    await overheard(group.ben, typed)
    model.will_say("**Friday**. <img src=x> ![i](https://e.example/i.png)")
    await group.ana.asks("when do we ship?")

    assert await group.ana.sends("/export") == "Only this chat's admins can do that."
    assert "Messages covered: 5," in await group.admin.sends("/export")

    name, content = group.last.file
    html = MarkdownIt().render(content.decode())
    assert name.endswith(".md")
    assert set(re.findall(r"<(\w+)", html.partition("</h1>")[2])) == {"p", "strong", "blockquote", "br"}
    assert html.index("# not a heading") < html.index("10. ten") < html.index("<strong>Friday</strong>")
    assert "&lt;script&gt;x&lt;/script&gt; [a](b) `c` **d**" in html


@pytest.mark.only("telegram")
async def test_an_export_that_is_too_large_holds_the_latest_and_says_so(group, monkeypatch):
    monkeypatch.setattr(summary, "LARGEST_EXPORT", 1000)
    await overheard(group.ben, small_talk(1200))
    assert "only the latest 500" in await group.admin.sends("/export")
    assert group.last.file[1].rstrip().endswith(b"number 1199 about lunch and the weather")
