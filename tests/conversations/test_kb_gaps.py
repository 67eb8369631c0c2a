import re

import pytest

from tests.harness import Chat


async def ask_in_vain(member, model, *questions):
    for question in questions:
        model.will_say("I don't know. [?]")
        await member.asks(question)


def card(chat, words):
    return next(shown for shown in chat.room.shown if "❓" in shown.text and words in shown.text)


def number_of(shown):
    return re.search(r"#(\d+)", shown.text)[1]


async def test_gaps_are_grouped_by_meaning_and_an_answer_closes_its_group(group, model):
    await ask_in_vain(group.ana, model, "Where can I park my car?", "Where do I park the car?")
    await ask_in_vain(group.ben, model, "What is the wifi password?")
    await group.admin.says("/kb gaps")
    parking, wifi = [reply for reply in await group.replies() if "❓" in reply]
    assert "Asked 2 times" in parking
    assert "Where do I park the car?" in parking
    assert "Asked once" in wifi

    assert "closed" in await group.admin.sends("/kb add Behind the bakery.", reply_to=card(group, "park"))
    assert "Behind the bakery." in await group.ana.sends("/kb search where is the car park?")
    await group.admin.says("/kb gaps")
    assert await group.replies() == [wifi]


async def test_a_thumbed_down_answer_is_a_gap_until_it_is_dismissed(group, model):
    model.will_say("At noon.")
    await group.ana.asks("When is lunch?")
    answer = group.last
    assert "no unanswered" in await group.admin.sends("/kb gaps")
    await group.ana.says("👎", reply_to=answer)
    assert "When is lunch?" in await group.admin.sends("/kb gaps")
    await group.admin.presses("Dismiss")
    assert "Dismissed" in await group.reply()
    assert "no unanswered" in await group.admin.sends("/kb gaps")


@pytest.mark.only("telegram")
async def test_gaps_come_a_few_at_a_time(group, model):
    topics = ("Is there parking?", "Wifi password?", "Who is the treasurer?", "Are dogs allowed?", "Refunds?")
    await ask_in_vain(group.ana, model, "Which colour is the logo?", *topics)
    await group.admin.says("/kb gaps")
    assert len(await group.replies()) == 5
    await group.admin.presses("1 more")
    assert "logo" in await group.reply()


async def test_a_gap_cannot_be_seen_or_answered_from_elsewhere(bot, group, model):
    if group.service.name == "discord":
        asked_in = group.at(group.service.channel(group.room, "staff", staff_only=True))
    else:
        asked_in = Chat.group(bot, "Staff", like=group)
    await ask_in_vain(asked_in.admin, model, "When are the layoffs?")
    await asked_in.admin.sends("/kb gaps")
    number = number_of(card(asked_in, "layoffs"))

    assert "no unanswered" in await group.admin.sends("/kb gaps")
    assert "not from here" in await group.admin.sends(f"/kb answer {number} Never.")
    assert "When are the layoffs?" in await asked_in.admin.sends(f"/kb answer #{number}: Never.")


async def test_only_an_admins_reply_to_a_gap_becomes_an_entry(group, model):
    await ask_in_vain(group.ana, model, "When do we open?")
    await group.admin.sends("/kb gaps")
    gap = card(group, "open")

    model.will_say("Ask an admin.")
    assert await group.ben.sends("Never.", reply_to=gap) == "Ask an admin."
    assert "closed" in await group.admin.sends("9 sharp.", reply_to=gap)
    assert "9 sharp." in await group.ana.sends("/kb search opening time")
    assert "no unanswered" in await group.admin.sends("/kb gaps")


async def test_an_answer_closes_only_the_questions_that_were_shown(group, model):
    questions = [f"Where can I park my car at gate {gate}?" for gate in range(1, 9)]
    await ask_in_vain(group.ana, model, *questions)
    shown = await group.admin.sends("/kb gaps")
    assert [question for question in questions if question in shown] == questions[:6]
    assert "Asked 8 times" in shown
    assert "will stay open: 2" in shown

    await group.admin.sends("Behind the bakery.", reply_to=card(group, "park"))
    left = await group.admin.sends("/kb gaps")
    assert [question for question in questions if question in left] == questions[6:]


async def test_a_reply_to_an_old_message_leaves_later_questions_open(group, model):
    await ask_in_vain(group.ana, model, "Where can I park my car?")
    await group.admin.sends("/kb gaps")
    old = card(group, "park")
    await ask_in_vain(group.ben, model, "Where can I park my van?")
    assert "Asked 2 times" in await group.admin.sends("/kb gaps")

    await group.admin.sends("Behind the bakery.", reply_to=old)
    left = await group.admin.sends("/kb gaps")
    assert "van" in left
    assert "my car" not in left
