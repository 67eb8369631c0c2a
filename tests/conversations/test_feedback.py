"""Thumbs, and what /feedback, /stats and /status show of a chat."""

import pytest

from tests.harness import Chat
from tests.standins.server import eventually


async def answered(member, model, question="when do we ship?", answer="Friday."):
    model.will_say(answer)
    await member.asks(question)
    return member.chat.last


async def test_a_thumb_counts_once_a_person_whether_reaction_or_reply(service, group, model):
    answer = await answered(group.ana, model)
    await service.react(group.room, group.ana.user, answer, "👍")
    await service.react(group.room, group.ben.user, answer, "👍")
    assert await group.ben.sends("👎🏽", reply_to=answer.id) == ""
    assert "👍 1 👎 1" in await group.admin.sends("/stats")


async def test_a_thumb_can_be_taken_back(service, group, model):
    answer = await answered(group.ana, model)
    await service.react(group.room, group.ana.user, answer, "👎")
    assert "Friday." in await group.admin.sends("/feedback")
    if service.name == "discord":
        await service.unreact(group.room, group.ana.user, answer, "👎")
    else:
        await service.react(group.room, group.ana.user, answer, "")
    assert "No answer here" in await group.admin.sends("/feedback")


async def test_admins_review_poor_answers_with_their_sources_in_that_chat_alone(bot, service, group, model):
    await group.admin.sends("/kb add", files=[("wifi.md", b"# Wifi\n\nThe wifi password is tangerine-42.")])
    answer = await answered(group.ana, model, "what is the wifi password?", "Orange [1].")
    await service.react(group.room, group.ana.user, answer, "👎")

    review = await group.admin.sends("/feedback")
    assert all(part in review for part in ("what is the wifi password?", "Orange", "Wifi"))
    assert "what is the wifi password?" in await group.admin.sends("/kb gaps")
    assert "admins" in await group.ana.sends("/feedback")
    assert "No answer here" in await Chat.group(bot, "Other", like=group).admin.sends("/feedback")


@pytest.mark.only("discord")
async def test_a_staff_channels_answers_never_show_in_public(service, group, model):
    staff = group.at(service.channel(group.room, "staff", staff_only=True))
    hidden = [staff, staff.thread("pay"), group.at(service.thread(group.room, "aside", private=True))]
    for place in hidden:
        answer = await answered(place.admin, model, "who is leaving?", "Ben is.")
        await service.react(place.room, place.admin.user, answer, "👎")
        assert "Ben is." in await place.admin.sends("/feedback")

    for command in ("/feedback", "/kb gaps", "/why"):
        assert "leaving" not in await group.admin.sends(command)


@pytest.mark.env(KIBITZ_INPUT_PRICE="1000", KIBITZ_OUTPUT_PRICE="2000")
async def test_stats_show_admins_their_chat_and_the_owner_all(bot, group, model):
    other = Chat.group(bot, "Secret club", like=group)
    await bot.make_owner(group.admin)
    await group.admin.sends("/kb add The wifi password is tangerine-42.")
    await answered(group.ana, model, "what is the wifi password?", "It is tangerine-42 [1].")
    await answered(group.ana, model, "tell me a joke about cats", "No.")
    await answered(other.ana, model)
    await bot.execute("INSERT INTO activity VALUES (?, date('now', '-1 day'), 8, 4)", group.room.chat)
    await bot.execute("INSERT INTO activity VALUES (?, date('now', '-14 days'), 99, 0)", group.room.chat)
    usage = "SELECT prompt_tokens, completion_tokens FROM usage WHERE chat = ?"
    ((read, written),) = await bot.query(usage, group.room.chat)

    here = await group.admin.sends("/stats")
    for line in (
        "Questions: 10 (2 today)",
        "from knowledge: 50%",
        f"Tokens: {read + written:,}",
        f"Cost: {(read + 2 * written) / 1000:.2f}",
        "············█▂",
    ):
        assert line in here
    assert "Secret club" not in here
    everywhere = await group.admin.in_private().admin.sends("/stats")
    assert "Questions: 11 (3 today)" in everywhere
    assert "Secret club" in everywhere
    assert "admins" in await group.ana.sends("/stats")
    assert "Questions: 0" in await group.ana.in_private().ana.sends("/stats")


async def test_status_answers_while_a_question_is_still_being_worked_on(bot, group, model):
    slow = model.will_say("Friday.", held=True)
    await group.ana.says("@kibitz_bot when do we ship?")
    await slow.requested()
    await group.ben.says("/status")
    await eventually(lambda: any("This chat is" in shown.text for shown in group.room.shown))
    slow.release()

    status = await group.reply()
    assert all(part in status for part in ("when mentioned", "still working on here: 1", group.room.chat))


@pytest.mark.env(OPENAI_BASE_URL="", OPENAI_API_KEY="", KIBITZ_MODEL="")
async def test_status_and_model_say_when_no_model_is_connected(group):
    for command in ("/status", "/model"):
        assert "kibitz setup" in await group.admin.sends(command)
