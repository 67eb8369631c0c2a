"""Commands made of a prompt: those that ship, a chat's own, and the operator's files."""

import re

import pytest

from tests.conversations.plugged import install
from tests.harness import Chat
from tests.manual import examples, page

telegram = pytest.mark.only("telegram")
TRIAGE, REPLY = examples("recipes", "toml")
ADD_TLDR = examples("recipes", "text")[0].strip()
SHIPPED = re.findall(r"^\| `(/.*?)` \| `(/.*?)` \|$", page("recipes").replace("\\|", "|"), re.MULTILINE)
# For each row of the manual's table: the model's answer, what is seen, and what the prompts hold.
OUTCOMES = [
    ("Bonjour", "Bonjour", "into French,", "into French,"),
    ("Bom dia", "Bom dia", "into Brazilian Portuguese,", "into English,"),
    ('```json\n{"Label": "BUG"}\n```', "• label: bug", *['one of ["bug", "idea", "praise"]'] * 2),
    ('{"name": "*Mei*"}', "• name: *Mei*\n• due date: (not found)", *['"due date": string'] * 2),
    (
        '{"match": true, "reason": "Same."}',
        "• match: yes\n• reason: Same.",
        *["First: We ship on Friday"] * 2,
    ),
]


async def test_each_shipped_recipe_works_on_typed_text_and_on_a_reply(group, model):
    said = await group.ben.says("Ben's {text} | words")
    for (typed, replying), (answer, seen, *wanted) in zip(SHIPPED, OUTCOMES, strict=True):
        first, second = model.will_say(answer), model.will_say(answer)

        assert await group.ana.sends(typed) == seen
        assert await group.ana.sends(replying, reply_to=said) == seen
        assert (wanted[0] in first.request.text, wanted[1] in second.request.text) == (True, True)
        assert first.request.last.endswith(" ".join(typed.split()[-2:]))
        assert second.request.last.endswith("Ben's {text} | words")
        assert (len(first.request.messages), first.request.tools) == (2, [])


@telegram
async def test_a_language_can_be_given_as_people_type_it(group, model):
    model.otherwise = "Done."
    for typed, language, text in [
        ("to French good day", "French", "good day"),
        ("French: a: b", "French", "a: b"),
        ("英文｜你好", "英文", "你好"),
        ("英文　你好", "英文", "你好"),
        ("French run cat x | wc", "French", "run cat x | wc"),
    ]:
        await group.ana.sends(f"/translate {typed}")
        assert re.search(r"into (.*), keeping.*\n\n(.*)", model.requests[-1].last).groups() == (
            language,
            text,
        )


@telegram
async def test_a_reply_is_translated_into_the_senders_language_or_one_of_two_words(group, service, model):
    model.otherwise = "Done."
    said = await group.ben.says("hello")
    await group.joined_by(service.user("Jo", language="de")).jo.sends("/translate", reply_to=said)
    await group.ana.sends("/translate to Swiss German", reply_to=said)

    assert "whose tag is de," in model.requests[0].last
    assert "into Swiss German, keeping its tone and layout.\n\nhello" in model.requests[1].last


@telegram
@pytest.mark.parametrize(
    ("typed", "usage"), [("/translate French", "/translate LANGUAGE TEXT"), ("/match", "/match OTHER | TEXT")]
)
async def test_a_missing_value_shows_the_usage(group, typed, usage):
    assert usage in await group.ana.sends(typed)


@telegram
async def test_an_answer_that_does_not_fit_is_repaired_once(group, model):
    model.will_say('{"label": "rant"}')
    model.will_say('{"label": "bug"}', when='"label" is not one of')
    assert await group.ana.sends("/classify bug, idea | it broke") == "• label: bug"

    model.will_say("A bug.")
    model.will_say("{bug", when="not a JSON object")
    assert "even on a second try" in await group.ana.sends("/classify bug, idea | it broke")


async def test_an_admin_adds_lists_and_removes_a_recipe(group, model):
    model.otherwise = "Short."
    assert await group.ana.sends(ADD_TLDR) == "Only this chat's admins can do that."
    assert await group.admin.sends(ADD_TLDR) == "Added. Try /tldr TEXT."
    assert await group.ana.sends("/recipe list") == "• /tldr TEXT Sum this up in one line: {text}"
    assert await group.ana.asks("/tldr a long tale") == "Short."
    assert await group.ana.sends("/recipe run tldr a long tale") == "Short."
    assert [each.last for each in model.requests] == ["Sum this up in one line: a long tale"] * 2

    assert await group.ana.sends("/recipe remove tldr") == "Only this chat's admins can do that."
    assert await group.admin.sends("/recipe remove /TLDR") == "Removed /tldr."
    assert "I have no /tldr" in await group.ana.asks("/tldr a long tale")


async def test_a_recipe_stays_in_its_chat(bot, group, private):
    other = Chat.group(bot, "Other", like=group)
    await group.admin.sends("/recipe add door The code is 8812.")

    assert "I have no /door" in await other.ana.asks("/door please")
    assert "no recipes of its own" in await private.ana.sends("/recipe list")
    assert "no recipe called /door" in await other.admin.sends("/recipe remove door")
    assert "/door" in await group.ana.sends("/recipe list")


@telegram
@pytest.mark.parametrize("way", ["pasted", "fenced", "attached", "replied to", "installed"])
async def test_examples_and_fields(bot, group, model, way):
    saved = TRIAGE.replace("\n", "\r\n").encode("utf-16" if way == "attached" else "utf-8-sig")
    if way == "installed":
        await install(bot, {"Triage.TOML": saved})
    elif way == "attached":
        await group.admin.sends("/recipe add", files=[("Triage.toml", saved)])
    elif way == "replied to":
        await group.admin.sends(
            "/recipe add", reply_to=await group.ben.says("", files=[("triage.toml", saved)])
        )
    else:
        await group.admin.sends(
            "/recipe add triage " + (f"```toml\n{TRIAGE}```" if way == "fenced" else TRIAGE)
        )
    model.will_say('{"severity": "high", "version": null, "crash": "yes"}')

    assert (
        await group.ana.sends("/triage It dies") == "• severity: high\n• version: (not found)\n• crash: yes"
    )
    assert [each["content"] for each in model.requests[0].messages[1:]] == [
        "Triage this report: Typo on the start page in 2.1",
        '{"severity": "low", "version": "2.1", "crash": false}',
        "Triage this report: It dies",
    ]


@telegram
async def test_an_example_stands_for_the_recipes_own_variable(group, model):
    source = 'prompt = "Opposite of {word}?"\nexamples = [{ input = "hot", output = "cold" }]'
    await group.admin.sends(f"/recipe add flip {source}")
    model.will_say("down")
    await group.ana.sends("/flip up")
    assert model.requests[0].text.endswith("Opposite of hot?\ncold\nOpposite of up?")


@telegram
@pytest.mark.parametrize(
    "source", ["Explain in English.", "Explain in {my_language}.", 'prompt = "Explain in English."']
)
async def test_the_text_follows_a_prompt_that_asks_for_nothing(group, model, source):
    assert await group.admin.sends(f"/recipe add explain {source}") == "Added. Try /explain TEXT."
    step = model.will_say("A cache.")
    await group.ana.sends("/explain LRU")
    assert step.request.last == "Explain in English.\n\nLRU"


@telegram
async def test_steps_feed_one_another_and_defaults_fill_in(bot, group, model):
    await install(bot, {"reply.toml": REPLY})
    typed = re.findall(r"`(/reply .*?)`", page("recipes"))
    for command, tone in zip(typed, ("formal", "friendly"), strict=True):
        model.will_say("The {tone} parcel.", when="customer wants: Where is my parcel?")
        last = model.will_say("It is on its way.")

        assert await group.ana.sends(command) == "It is on its way."
        assert last.request.last == f"Write a {tone} reply that answers each point: The {{tone}} parcel."


@telegram
async def test_a_recipe_that_cannot_be_used_is_refused_with_the_cause(group):
    for typed, cause in [
        ("", "Add one like this"),
        ("reset Forget it", "/reset is one of my own commands"),
        ("kb Look", "/kb is one of my own commands"),
        ("a_very_long_recipe_name Do it", "up to 15"),
        ("总结 总结一下", "最多 15 个英文字母"),
        ("sum-up Do it", "starts with its name"),
        ("x [[steps]]\nprompt = 'a'\n[[steps]]\npromt = 'b'", "step 2: prompt: Field required"),
        ("x prompt = “curly”", "line 1"),
        ('x description = "No prompt."', "prompt: Field required"),
        ('x prompt = "{text}"\nfields = { a = "date" }', "a field is text, number"),
    ]:
        assert cause in await group.admin.sends(f"/recipe add {typed}")
    assert "Add one like this" in await group.admin.sends("/recipe add", files=[("x.toml", b"")])
    assert "20,000" in await group.admin.sends("/recipe add", files=[("x.toml", b"Go on. " * 3000)])
    assert "no recipes of its own" in await group.ana.sends("/recipe list")
