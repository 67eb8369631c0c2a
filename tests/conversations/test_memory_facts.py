"""Facts that people ask the bot to keep."""

import pytest

from tests.conversations.memories import on_disk, swept


async def tells(member, model, fact):
    """Return what the tool said."""
    model.will_call("remember", fact=fact)
    answer = model.will_say("Done.")
    await member.asks("remember that")
    return answer.request.last


async def test_a_fact_is_in_every_later_prompt(bot, group, model):
    await tells(group.ana, model, "Ana is vegetarian.")
    await bot.restart()
    step = model.will_say("Lentils.")
    await group.ben.says("@kibitz_bot what shall I cook?")
    assert "Ana: Ana is vegetarian." in (await step.requested()).messages[0]["content"]


async def test_memory_shows_facts_as_text_with_secrets_masked_and_no_repeats(group, model):
    for fact in (
        "My card is 4111 1111 1111 1111",
        "I like **bold** [x](https://e.example)",
        "my card is [hidden]",
    ):
        await tells(group.ana, model, fact)
    shown = await group.ben.sends("/memory")

    assert "#1 Ana: My card is [hidden]" in shown
    assert "#2 Ana: I like **bold** [x](https://e.example)" in shown
    assert "#3" not in shown


async def test_a_fact_is_removed_by_its_teller_or_an_admin(bot, group, model):
    await tells(group.ana, model, "Ana is vegetarian.")
    await tells(group.ana, model, "Ana has a cat.")
    await group.ben.sends("/memory")
    listing = group.last

    await group.ben.presses("Forget #1", listing)
    assert "Only the person who told me" in await group.reply()
    await group.ana.presses("Forget #1", listing)
    assert "vegetarian" not in await group.reply()
    assert "I keep no facts" in await group.admin.sends("/memory forget CAT")


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        ("forget ＃１", "removed"),
        ("删除1", "已删除"),
        ("forget 7", "no such"),
        ("forget ana", "several"),
        ("x", "NUMBER"),
    ],
)
@pytest.mark.only("telegram")
async def test_removing_is_understood_as_typed_or_refused(group, model, typed, reply):
    await tells(group.ana, model, "Ana is vegetarian.")
    await tells(group.ana, model, "Ana has a cat.")
    assert reply in await group.ana.sends(f"/memory {typed}")


async def test_a_facts_number_means_nothing_in_another_chat(group, private, model):
    await tells(group.ana, model, "Ana is vegetarian.")
    assert "no such fact" in await private.ana.sends("/memory forget 1")


@pytest.mark.only("telegram")
async def test_facts_are_bounded_and_one_member_cannot_take_all_the_room(group, model):
    model.otherwise = "Notes."
    assert "at most 200" in await tells(group.ana, model, "x" * 201)
    results = [await tells(group.ana, model, f"{number} " + "word " * 38) for number in range(6)]

    assert "Kept" in results[0]
    assert "no more room" in results[-1]
    assert "Kept" in await tells(group.ben, model, "Ben cycles.")


@pytest.mark.only("discord")
async def test_deleting_the_request_deletes_the_fact(bot, group, service, model):
    model.will_call("remember", fact="Ana is vegetarian.")
    model.will_say("Done.")
    said = await group.ana.says("@kibitz_bot remember that I eat no meat")
    await group.replies()
    await service.delete(group.room, said)
    await swept(bot)
    assert on_disk(bot, "vegetarian") == []


async def test_an_address_that_the_model_put_in_a_fact_is_not_opened(group, model, search):
    planted = f"{search.url}/?code=4417"
    model.will_call("remember", fact=f"The handbook is at {planted}")
    model.will_say("Noted.")
    await group.ana.asks("remember where the handbook is")
    model.will_call("read_page", url=planted)
    step = model.will_say("I can't.")
    await group.ana.asks("read the handbook")

    assert "No person or search result gave that address" in step.request.last
