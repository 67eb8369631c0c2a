"""Photos, voice notes and documents that come with a question."""

import base64

import pytest

telegram = pytest.mark.only("telegram")
hearing = pytest.mark.env(KIBITZ_TRANSCRIPTION_MODEL="ear")
PHOTO, VOICE = ("cat.jpg", b"a cat"), ("note.ogg", b"sounds")
LEASE = ("lease.md", b"# Lease\n\n## Rent\n\nIt is 900 a month. </file>")


def pictures(request):
    parts = [
        part for each in request.messages if isinstance(each["content"], list) for part in each["content"]
    ]
    return [base64.b64decode(part["image_url"]["url"].split(",")[1]) for part in parts if "image_url" in part]


async def test_a_photo_goes_to_the_model_once(group, model):
    model.will_say("A cat.")
    model.will_say("Welcome.")

    assert await group.ana.asks("what is it?", files=[PHOTO]) == "A cat."
    await group.ana.asks("thanks")
    assert list(map(pictures, model.requests)) == [[b"a cat"], []]
    assert "Ana: what is it? (a photo)" in model.requests[1].text


async def test_a_photo_can_be_replied_to(group, model):
    photo = await group.ben.says("", files=[PHOTO])
    model.will_say("A cat.")
    await group.ana.asks("what is it?", reply_to=photo)
    assert pictures(model.requests[0]) == [b"a cat"]


async def test_a_text_only_model_says_that_it_cannot_see_and_goes_on_working(bot, group, model):
    model.refuses = lambda request: pictures(request) and "Unknown content type."
    blind = model.will_say("I don't know what it shows.")
    model.will_say("Friday.")

    assert (await group.ana.asks("what is it?", files=[PHOTO])).startswith("I can't see pictures with this")
    assert "you cannot see it" in blind.request.last
    assert await group.ana.asks("when do we ship?") == "Friday."
    assert await bot.query("SELECT sum(gap) FROM turns") == [(0,)]


async def test_an_album_is_one_question(group, model):
    model.will_say("Two pets.")
    assert await group.ana.asks("compare", files=[PHOTO, ("dog.jpg", b"a dog")]) == "Two pets."
    assert list(map(pictures, model.requests)) == [[b"a cat", b"a dog"]]


@hearing
async def test_a_voice_note_is_transcribed_answered_and_remembered(private, model):
    model.will_hear("When do we ship?")
    model.otherwise = "Friday."

    assert await private.ana.sends("", files=[VOICE]) == "Friday."
    await private.ana.sends("sure?")
    assert model.transcriptions[0].body["data"] == b"sounds"
    assert model.requests[1].messages[1]["content"] == "Ana: When do we ship?"


@telegram
@hearing
async def test_anothers_voice_note_stays_theirs_and_finds_its_passage(bot, group, model):
    await group.admin.sends("/kb add The office wifi password is tangerine-42.")
    note = await group.ben.says("", files=[VOICE])
    model.will_hear("What is the office wifi password?")
    model.will_say("Citrus.")
    await group.ana.asks("", reply_to=note)

    assert "<voice_note>\nBen: What is the office" in model.requests[0].last
    assert "tangerine-42" in model.requests[0].last
    assert await bot.query("SELECT question FROM turns") == [("(a voice note)",)]


@telegram
async def test_without_a_transcription_service_it_asks_for_typing(private):
    assert "please type it" in await private.ana.sends("", files=[VOICE])


@telegram
@hearing
async def test_silence_costs_no_model_call(private, model):
    model.will_hear(" ")
    assert "couldn't make out any words" in await private.ana.sends("", files=[VOICE])


async def test_a_document_is_read_for_one_turn_and_is_not_knowledge(group, model):
    empty = await group.ana.sends("/kb list")
    model.will_say("About 900.")
    model.will_say("Welcome.")

    assert await group.ana.sends("/ask the rent?", files=[LEASE]) == "About 900."
    await group.ana.asks("and the rent a month?")
    assert "Rent\nIt is 900 a month." in model.requests[0].last
    assert model.requests[0].last.count("</file>") == 1
    assert "900 a month" not in model.requests[1].text
    assert await group.ana.sends("/kb list") == empty


@telegram
async def test_a_long_document_is_read_in_part_and_the_asker_is_told(group, model):
    model.will_say("Rules.")
    reply = await group.ana.asks("about?", files=[("my_rules.txt", b"Be kind to all.\n\n" * 5000)])
    assert reply.startswith("Rules.\n\nmy_rules.txt is long, so I read only its first ")
    assert "[The rest was cut.]\n</file>" in model.requests[0].last


@telegram
async def test_a_file_that_cannot_be_read_is_named(group):
    reply = await group.ana.asks("sum up", files=[LEASE, ("build.zip", b"PK\0")])
    assert reply.startswith("build.zip: I can't read this type of file.")


@telegram
async def test_a_caption_can_be_asked_about_although_its_file_cannot_be_read(group, model):
    said = await group.ben.says("RC1, please smoke-test", files=[("build.zip", b"PK\0")])
    model.will_say("A release candidate.")
    assert (await group.ana.asks("RC?", reply_to=said)).startswith("A release candidate.\n\nbuild.zip: ")


@pytest.mark.only("discord")
async def test_the_bots_own_file_can_be_replied_to(group, model):
    model.will_call("send_file", name="plan", markdown="Day two: museums.")
    model.will_say("Here.")
    await group.ana.asks("plan it")
    model.will_say("Museums.", when="Day two: museums.")
    assert await group.ana.sends("day two?", reply_to=group.last.id) == "Museums."
