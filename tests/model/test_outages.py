import asyncio
import random
import time
from email.utils import formatdate

import pytest

from core.model import client as client_module
from core.model import patience
from core.model.client import ModelClient
from core.model.failures import retry_after
from core.model.messages import ModelError
from core.model.settings import ModelSettings
from tests.model.requests import asking, noting
from tests.standins.model import CUT, ModelStandIn

FAULTS = {
    "429": lambda model: model.will_fail(429),
    "500": lambda model: model.will_fail(500),
    "dropped": lambda model: model.will_stream("Half an", CUT),
    "closed early": lambda model: model.will_stream("Half an", finish=None),
    "garbled": lambda model: model.will_stream(b"data: {oops\n\n"),
    "error in the stream": lambda model: model.will_stream(b'data: {"error": {"code": 502}}\n\n'),
    "error as the body": lambda model: model.will_respond({"error": {"message": "Overloaded"}}),
    "error as the ending": lambda model: model.will_stream("Half an", finish="error"),
}


async def failure_of(client):
    with pytest.raises(ModelError) as failure:
        await client.complete(asking())
    return failure.value


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_passing_fault_leaves_no_trace_in_the_answer(model, client, fault):
    FAULTS[fault](model)
    model.will_say("Whole.")
    previews = []

    assert (await client.complete(asking(on_text=noting(previews)))).text == previews[-1] == "Whole."


async def test_a_hundred_questions_are_answered_though_a_fifth_of_calls_fail(model, client):
    dice = random.Random(0)
    for _ in range(100):
        while dice.random() < 0.2:
            dice.choice(list(FAULTS.values()))(model)
        model.will_say("Whole.")

    answers = await asyncio.gather(*(client.complete(asking()) for _ in range(100)))

    assert [answer.text for answer in answers] == ["Whole."] * 100


async def test_waits_grow_and_obey_retry_after(model, client, monkeypatch, caplog):
    monkeypatch.setattr(patience, "FIRST_WAIT", 0.01)
    caplog.set_level("INFO", patience.__name__)
    for headers in (None, {"Retry-After": "0.1"}, None):
        model.will_fail(429, headers=headers)
    model.will_say("Now.")

    await client.complete(asking())

    first, told, third = (record.args[0] for record in caplog.records if record.name == patience.__name__)
    assert told == 0.1
    assert third > 2 * first


def test_retry_after_may_be_a_date():
    assert retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) == pytest.approx(
        600, abs=60
    )
    assert retry_after({"retry-after": "soon"}) == 0


async def test_nobody_waits_an_hour(model, client):
    model.will_fail(429, headers={"Retry-After": "3600"})
    assert (await failure_of(client)).kind == "outage"


async def test_when_every_attempt_fails_their_cost_is_still_reported(model, connect):
    model.will_stream("word " * 80, CUT)
    model.will_stream("word " * 80, CUT)
    failure = await failure_of(connect(model_retries=1))

    assert failure.kind == "outage"
    assert failure.usage.completion_tokens >= 200


async def test_a_silent_model_is_tried_only_twice(model, connect):
    client = connect(model_timeout=0.3)
    client.prepare()
    model.will_say("Never.", held=True)
    model.will_say("Never.", held_after=2)

    assert "no response for 0.3 seconds" in str(await failure_of(client))


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (401, "Incorrect API key provided: sk-stand-in-key", "key"),
        (400, "API key not valid. Please pass a valid API key.", "key"),
        (402, "Insufficient Balance", "quota"),
        (429, "insufficient_quota", "quota"),
        (403, "Your input was flagged by moderation", "refused"),
        (404, "The model does not exist", "refused"),
    ],
)
async def test_what_a_retry_cannot_mend_fails_at_once_without_the_key(model, client, status, message, kind):
    model.will_fail(status, message)
    failure = await failure_of(client)

    assert failure.kind == kind
    assert message[:12] in str(failure)
    assert "sk-stand-in-key" not in str(failure)


@pytest.mark.parametrize(
    "body",
    [
        {
            "error": {
                "message": "Flagged",
                "metadata": {"reasons": ["the cause"], "flagged_input": "marmalade"},
            }
        },
        {"detail": [{"msg": "the cause", "input": {"content": "marmalade"}}]},
    ],
)
async def test_an_error_is_told_without_the_question_that_it_repeats(model, client, body):
    model.will_respond(body, 422)
    told = str(await failure_of(client))

    assert "the cause" in told
    assert "marmalade" not in told


async def test_a_server_that_has_gone_is_an_outage(connect):
    async with ModelStandIn.running() as gone:
        client = connect(OPENAI_BASE_URL=gone.url, model_retries=1)
    assert (await failure_of(client)).kind == "outage"


async def test_with_no_model_set_a_call_names_the_fix():
    client = ModelClient(ModelSettings())

    assert not client.configured
    assert "kibitz setup" in str(await failure_of(client))


async def test_the_fallback_takes_over_and_the_dead_model_is_not_waited_for_again(model, connect):
    async with ModelStandIn.running() as spare:
        client = connect(fallback_model="spare", fallback_base_url=spare.url, extra_body='{"seed": 1}')
        spare.otherwise = "From the spare."
        for _ in range(3):
            model.will_fail(503)

        answers = [await client.complete(asking()) for _ in range(2)]

    assert [(answer.text, answer.model) for answer in answers] == [("From the spare.", "spare")] * 2
    assert len(model.requests) == 3
    assert spare.requests[0].key != model.requests[0].key
    assert "seed" not in spare.requests[0].body


async def test_the_first_choice_is_used_again_once_it_is_back(model, connect, monkeypatch):
    monkeypatch.setattr(client_module, "DOWN_SECONDS", 0)
    client = connect(fallback_model="spare")
    model.will_fail(402)
    model.otherwise = "Yes."

    assert [(await client.complete(asking())).model for _ in range(2)] == ["spare", "stand-in"]


async def test_a_failing_fallback_does_not_hide_a_model_that_has_recovered(model, connect):
    for status in (500, 500, 500, 401):
        model.will_fail(status)
    model.will_say("Back.")

    assert (await connect(fallback_model="spare").complete(asking())).model == "stand-in"


async def test_a_refusal_is_not_an_outage(model, connect):
    model.will_fail(400, "Not allowed.")
    assert (await failure_of(connect(fallback_model="spare"))).kind == "refused"


async def test_a_voice_note_is_transcribed_under_a_name_that_services_accept(model, connect):
    model.will_fail(500, audio=True)
    model.will_hear(" When do we ship? ")

    assert await connect(transcription_model="ear").transcribe('a"\n.oga', b"OggS") == "When do we ship?"
    assert model.transcriptions[-1].body == {"model": "ear", "name": "audio.ogg", "data": b"OggS"}


async def test_without_a_transcription_model_nothing_is_sent(client):
    assert not client.can_transcribe
    with pytest.raises(ModelError, match="KIBITZ_TRANSCRIPTION_MODEL"):
        await client.transcribe("note.ogg", b"OggS")
