import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.model import markup
from core.model.messages import ModelError, Usage
from tests.model.requests import WEATHER, asking, following, noting
from tests.standins.server import eventually

OSLO, ROME = '{"city": "Oslo"}', '{"city": "Rome"}'


def piece(name=None, arguments=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


async def test_text_is_previewed_while_it_streams(model, client):
    step, previews = model.will_say("We ship on Friday.", held_after=7), []
    answer = asyncio.create_task(client.complete(asking(on_text=noting(previews))))
    await eventually(lambda: previews == ["We ship"])
    step.release()

    assert (await answer).text == previews[-1] == "We ship on Friday."


async def test_one_connection_serves_call_after_call(model, client):
    model.otherwise = "Yes."
    for _ in range(3):
        await client.complete(asking())

    assert len({request.port for request in model.requests}) == 1


async def test_hundreds_of_calls_are_in_flight_at_once(model, client):
    steps = [model.will_say(lambda request: request.last, held=True) for _ in range(150)]
    answers = asyncio.gather(*(client.complete(asking(str(number))) for number in range(150)))
    await steps[-1].requested()
    for step in steps:
        step.release()

    assert [answer.text for answer in await answers] == [str(number) for number in range(150)]


@pytest.mark.parametrize(
    "deltas",
    [
        pytest.param([piece("weather", OSLO, id="a"), piece("weather", ROME, id="b")], id="no index"),
        pytest.param([piece("weather", OSLO, id=""), piece("weather", ROME, id="")], id="no index or id"),
        pytest.param(
            [piece("weather", OSLO, id="a", index=0), piece("weather", ROME, id="b", index=0)], id="one index"
        ),
        pytest.param(
            [piece("weather", OSLO, id="a", index=0), piece("weather", ROME, id="a", index=1)], id="one id"
        ),
        pytest.param(
            [
                piece("weather", OSLO[:5], id="a", index=0),
                piece("weather", ROME[:5], id="b", index=1),
                piece(None, OSLO[5:], index=0),
                piece(None, ROME[5:], index=1, id=""),
            ],
            id="interleaved",
        ),
        pytest.param(
            [
                piece("weather", OSLO[:5], id="a", index=0),
                piece("weather", OSLO[5:], id="a", index=0),
                piece("weather", "", id="a", index=0),
                piece("weather", ROME, id="b", index=1),
            ],
            id="repeated name",
        ),
        pytest.param(
            [piece("weather", {"city": "Oslo"}, id="a"), piece("weather", {"city": "Rome"}, id="b")],
            id="arguments as objects",
        ),
        pytest.param(
            [
                "<tool",
                f'_call>{{"name": "weather", "arguments": {OSLO}}}</tool_call>\n',
                f'<tool_call>[{{"name": "weather", "arguments": {ROME}}}]',
            ],
            id="written as text",
        ),
    ],
)
async def test_two_calls_stay_two_however_they_are_streamed(model, client, deltas):
    model.will_stream(*deltas, finish="stop")
    model.will_say("Both sunny.")
    previews = []

    first = await client.complete(asking(tools=[WEATHER], on_text=noting(previews)))

    assert [(call.name, call.arguments) for call in first.calls] == [("weather", OSLO), ("weather", ROME)]
    assert len({call.id for call in first.calls if call.id}) == 2
    assert (first.text, previews) == ("", [])
    assert (await client.complete(following(first))).text == "Both sunny."


async def test_a_call_written_as_text_is_neither_run_nor_shown_when_no_tool_was_offered(model, client):
    model.will_say('Let me see. <tool_call>{"name": "weather", "arguments": {}}</tool_call>')
    answer = await client.complete(asking())

    assert (answer.text, answer.calls) == ("Let me see.", ())


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_and_signatures_go_back_unchanged_and_are_never_shown(model, client, field):
    signature, previews = {"google": {"thought_signature": "c2ln"}}, []
    model.will_stream({field: "I should "}, {field: "look."}, piece("weather", OSLO, extra_content=signature))
    step = model.will_say("Sunny.")

    first = await client.complete(asking(tools=[WEATHER], on_text=noting(previews)))
    await client.complete(following(first))

    sent_back = step.request.messages[2]
    assert sent_back[field] == "I should look."
    assert sent_back["tool_calls"][0]["extra_content"] == signature
    assert (first.text, previews) == ("", [])


async def test_reasoning_details_are_joined_into_the_blocks_that_were_signed(model, client):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "x"}
    details = [text | {"text": "Let me "}, text | {"text": "see."}, text | {"signature": "s"}, sealed]
    model.will_stream(*({"reasoning_details": [detail]} for detail in details), "Hi")

    answer = await client.complete(asking())

    assert answer.message["reasoning_details"] == [text | {"text": "Let me see.", "signature": "s"}, sealed]


async def test_cut_off_arguments_reach_the_planner_but_not_the_next_request(model, client):
    model.will_call_all(("weather", '{"city": "'))
    answer = await client.complete(asking(tools=[WEATHER]))

    assert answer.calls[0].arguments == '{"city": "'
    assert json.loads(answer.message["tool_calls"][0]["function"]["arguments"]) == {}


async def test_inline_reasoning_split_across_chunks_is_never_shown(model, client):
    model.will_stream("<th", "ink>hmm</thi", "nk>Hello")
    previews = []

    assert (await client.complete(asking(on_text=noting(previews)))).text == "Hello"
    assert previews == ["Hello"]


async def test_a_model_that_leaves_out_the_opening_tag_gets_no_more_early_previews(model, client):
    model.will_stream("hmm", "</think>", "Hello")
    model.will_stream("well", "</think>", "Again")
    previews = []

    assert (await client.complete(asking())).text == "Hello"
    await client.complete(asking(on_text=noting(previews)))

    assert previews == ["Again"]


@pytest.mark.parametrize(
    "text",
    ["Use `<think>` and `</think>`.", "```\n<think>x</think>\n```", "It writes <think> first.", "1 < 2 <"],
)
def test_an_answer_may_talk_about_tags(text):
    assert markup.read(text).visible == text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("§<>/`\n th"), st.text("ab 中\n"), st.sampled_from(["think", "thought", "tool_call"]))
def test_no_preview_holds_any_of_the_hidden_text(hidden, answer, tag):
    text = f"<{tag}>{hidden}</{tag}>{answer}"

    assert markup.read(text).visible == answer.strip()
    assert all(answer.strip().startswith(markup.preview(text[:end])) for end in range(len(text)))


async def test_an_emoji_cut_in_half_is_whole_again(model, client):
    model.will_stream("\ud83d", "\ude00 a\u2028b")
    assert (await client.complete(asking("\ud83d"))).text == "😀 a\u2028b"


async def test_a_server_that_does_not_stream_is_understood(model, client):
    choice = {"message": {"content": "Hi"}, "finish_reason": "length"}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 40}
    model.will_respond({"choices": [choice], "usage": usage})

    answer = await client.complete(asking())

    assert (answer.text, answer.cut_short, answer.usage) == ("Hi", True, Usage(10, 30))


async def test_usage_is_estimated_where_none_is_reported(model, client):
    model.reports_usage = False
    model.will_say("word " * 80)
    usage = (await client.complete(asking("字" * 200))).usage

    assert 200 < usage.prompt_tokens < 230
    assert 90 < usage.completion_tokens < 110


async def test_a_filtered_answer_is_a_refusal(model, client):
    model.will_stream(finish="content_filter")
    with pytest.raises(ModelError, match="content filter") as failure:
        await client.complete(asking())
    assert failure.value.kind == "refused"
