import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.model.messages import ModelError
from core.model.rewriting import fitted
from core.model.tokens import estimate_request, estimate_tokens
from tests.model.requests import PHOTO, SYSTEM, WEATHER, asking, called, user

LOOK = [{"type": "text", "text": "What is this?"}, PHOTO]


def turns(count):
    return [
        message
        for number in range(count)
        for message in (
            user(f"Question {number}."),
            *called(f"call_{number}", "Rain. " * 60),
            {"role": "assistant", "content": f"Answer {number}."},
        )
    ]


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "registry.ollama.ai/library/gemma:2b does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
        (400, "Function calling is not enabled for this model"),
        (400, "Unrecognized request argument supplied: tools"),
    ],
)
async def test_a_model_without_tools_still_answers_and_is_not_offered_them_again(
    model, client, status, message
):
    model.will_fail(status, message)
    model.otherwise = "Sunny."

    await client.complete(asking(tools=[WEATHER]))
    await client.complete(asking(tools=[WEATHER], since=called("a", "21 degrees")))

    assert [request.tools for request in model.requests] == [["weather"], [], []]
    assert [message["role"] for message in model.requests[-1].messages] == ["system", "user"]
    assert "21 degrees" in model.requests[-1].last


async def test_a_refused_schema_costs_only_that_request_its_tools(model, client):
    model.will_fail(400, "Invalid schema for function 'weather': 'examples' is not supported")
    model.otherwise = "Sunny."
    for _ in range(2):
        await client.complete(asking(tools=[WEATHER]))

    assert [request.tools for request in model.requests] == [["weather"], [], ["weather"]]


async def test_calls_that_another_model_made_are_retold_to_one_that_wants_its_own_signature(model, client):
    model.will_fail(400, "Function call is missing a thought_signature in functionCall parts.")
    step = model.will_say("Sunny.")
    await client.complete(asking(tools=[WEATHER], since=called("a", "21 degrees")))

    assert step.request.tools == ["weather"]
    assert step.request.messages[-1] == user("Hello?\n\nResult of weather {}:\n\n21 degrees")


async def test_a_text_only_model_is_told_of_the_picture_and_the_next_question_works(model, client):
    model.refuses = lambda request: request.holds("image_url") and "unknown variant, expected `text`"
    model.otherwise = "Fine."

    assert not (await client.complete(asking(LOOK))).saw_images
    assert "cannot see it" in model.requests[-1].messages[-1]["content"]
    assert (await client.complete(asking())).saw_images


@pytest.mark.parametrize("sees", [True, False])
async def test_ollama_is_asked_whether_the_model_sees_since_it_never_refuses_a_picture(model, connect, sees):
    model.capabilities = ["completion", "vision"] if sees else ["completion"]
    step = model.will_say("Fine.")

    assert (await connect(provider="ollama").complete(asking(LOOK))).saw_images is sees
    assert ("cannot see it" in step.request.last) is not sees


async def test_one_broken_picture_does_not_blind_the_model(model, client):
    model.will_fail(400, "You uploaded an unsupported image.")
    model.otherwise = "A cat."

    assert [(await client.complete(asking(LOOK))).saw_images for _ in range(2)] == [False, True]
    assert model.requests[-1].messages[-1]["content"] == LOOK


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("stream_options", "Extra inputs are not permitted: stream_options"),
        ("max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
    ],
)
async def test_a_refused_field_is_left_out_from_then_on(model, connect, field, message):
    client = connect(provider="openai" if field == "reasoning_effort" else "")
    model.refuses = lambda request: field in request.body and message
    model.otherwise = "Yes."
    for _ in range(2):
        await client.complete(asking(tools=[WEATHER]))

    assert [field in request.body for request in model.requests] == [True, False, False]
    assert model.requests[-1].tools == ["weather"]


async def test_a_model_whose_tools_need_another_api_still_chats(model, connect):
    model.refuses = lambda request: request.tools and "Function tools need reasoning_effort 'none'."
    model.will_say("Yes.")

    assert (await connect(provider="openai").complete(asking(tools=[WEATHER]))).text == "Yes."


async def test_a_preset_and_the_operator_both_shape_the_request(model, connect):
    client = connect(
        provider="openai", other_models="big， small", extra_body='{"stream_options": null, "seed": 7}'
    )
    step = model.will_say("Yes.")
    await client.complete(asking(tools=[WEATHER], model="small", max_tokens=50))

    assert client.choices == ("stand-in", "big", "small")
    assert {
        name: value for name, value in step.request.body.items() if name not in ("messages", "tools")
    } == {
        "model": "small",
        "stream": True,
        "max_completion_tokens": 50,
        "reasoning_effort": "none",
        "seed": 7,
    }


async def test_a_withdrawn_choice_gives_way_to_the_default(model, client):
    model.will_say("Yes.")
    assert (await client.complete(asking(model="costly"))).model == "stand-in"


async def test_the_oldest_history_goes_first_when_the_context_is_small(model, connect):
    step = model.will_say("Yes.")
    await connect(context_tokens=1024).complete(asking(history=turns(20)))

    assert "Question 19." in step.request.text
    assert "Question 10." not in step.request.text
    assert step.request.body["max_tokens"] == 256


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 4096 tokens.",
        "the request exceeds the available context size",
        "Range of input length should be [1, 30720]",
        "The input token count (9000) exceeds the maximum number of tokens allowed",
    ],
)
async def test_an_overflow_shrinks_the_request_until_it_fits(model, client, message):
    model.refuses = lambda request: len(request.text) > 3000 and message
    step = model.will_say("Yes.")
    page = "Title. " + "filler " * 5000 + "The end."

    await client.complete(asking("Will it rain?", turns(20), called("now", page), tools=[WEATHER]))

    assert step.request.messages[:2] == [SYSTEM, user("Will it rain?")]
    assert step.request.last.startswith("Title.")
    assert step.request.last.endswith("The end.")


async def test_tools_give_way_when_they_alone_fill_the_context(model, connect):
    wordy = {"type": "function", "function": {"name": "wordy", "description": "word " * 2000}}
    step = model.will_say("Yes.")
    await connect(context_tokens=1024).complete(asking(tools=[wordy]))

    assert (step.request.tools, step.request.last) == ([], "Hello?")


async def test_a_request_that_never_fits_fails_as_too_long(model, client):
    model.refuses = lambda request: "context_length_exceeded"
    with pytest.raises(ModelError) as failure:
        await client.complete(asking(history=turns(5)))
    assert failure.value.kind == "too_long"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.integers(0, 8),
    st.lists(st.tuples(st.text("a中1 ", min_size=1), st.integers(1, 900)), max_size=3),
    st.integers(600, 4000),
)
def test_a_fitted_request_is_within_budget_and_keeps_calls_with_their_results(count, results, budget):
    since = [each for n, (text, times) in enumerate(results) for each in called(f"now_{n}", text * times)]
    smaller = fitted(asking("Why?", turns(count), since), budget)

    assert estimate_request(smaller) <= budget
    assert smaller.messages[smaller.question_at] == user("Why?")
    assert len(smaller.messages) == smaller.question_at + 1 + len(since)
    calls = [call["id"] for message in smaller.messages for call in message.get("tool_calls", [])]
    assert calls == [message["tool_call_id"] for message in smaller.messages if message["role"] == "tool"]


def test_chinese_counts_for_more_than_english_and_a_picture_not_by_its_bytes():
    assert (estimate_tokens("word" * 100), estimate_tokens("字" * 100), estimate_tokens("")) == (100, 100, 0)
    assert estimate_request(asking(LOOK)) < 1100
