"""The real process, killed."""

import random
import signal

import pytest

from core.dispatch import SET_ASIDE_AFTER, SUSPECT_AFTER
from tests.kills import kibitz_at_rest, run_kills
from tests.process import Kibitz
from tests.standins.model import CUT
from tests.standins.server import eventually

CRASH = '''
import os

from kibitz import tool


@tool()
async def crash() -> str:
    """End the process."""
    os._exit(70)
'''


@pytest.fixture
def kibitz(tmp_path, service, model):
    return Kibitz(tmp_path, service.env | model.env)


class Hundred:
    """Questions from five people in twenty servers, each with an answer of its own."""

    def __init__(self, service, model):
        self.service, self.asked = service, []
        self.people = [service.user(f"Member{number}") for number in range(5)]
        self.rooms = [service.group("Team") for _ in range(20)]
        model.otherwise = lambda request: f"Answer {request.last.split()[-1]}"

    @property
    def shown(self):
        return sorted((shown.reply_to or "", shown.text) for room in self.rooms for shown in room.shown)

    async def ask(self):
        await self.service.connected()
        for number in range(100):
            room, user = self.rooms[number % 20], self.people[number // 20]
            id = await self.service.post(room, user, f"@kibitz_bot question {number}")
            self.asked.append((id, f"Answer {number}"))

    async def each_is_answered_once(self, kibitz, process):
        await eventually(lambda: set(self.shown) >= set(self.asked), timeout=200)
        await kibitz_at_rest(kibitz)
        assert await process.stop() == 0
        assert self.shown == sorted(self.asked)


@pytest.mark.only("discord")
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=lambda how: how.name)
async def test_a_hundred_questions_outlive_a_signal_while_the_model_thinks(kibitz, service, model, how):
    hundred = Hundred(service, model)
    thinking = [model.will_say("Half of an answer", held_after=4) for _ in range(30)]
    async with kibitz.started("run") as process:
        await hundred.ask()
        await thinking[-1].requested()
        await eventually(lambda: any(text == "Half" for _, text in hundred.shown))
        await process.stop(how)
    async with kibitz.started("run") as process:
        await hundred.each_is_answered_once(kibitz, process)


@pytest.mark.only("discord")
async def test_a_hundred_questions_outlive_a_kill_with_half_the_answers_out(kibitz, service, model):
    hundred = Hundred(service, model)
    later = [
        model.will_say(model.otherwise, held=True, when=f"question {number}") for number in range(60, 100)
    ]
    async with kibitz.started("run") as process:
        await hundred.ask()
        await eventually(lambda: len(hundred.shown) >= 50)
        gate, before = service.hold_sends(), len(hundred.shown)
        for step in later:
            step.release()
        await eventually(lambda: len(hundred.shown) > before)
        await process.stop(signal.SIGKILL)
    assert len(hundred.shown) < 100
    gate.set()
    async with kibitz.started("run") as process:
        await hundred.each_is_answered_once(kibitz, process)


@pytest.mark.only("discord")
async def test_a_hundred_questions_outlive_faults_on_both_sides(kibitz, service, model):
    hundred, dice = Hundred(service, model), random.Random(0)
    for number in range(80, 100):
        service.fail(1, dice.choice([429, 502, 503]))
        if status := dice.choice([429, 500, None]):
            model.will_fail(status, when=f"question {number}")
        else:
            model.will_stream("Half of", CUT, when=f"question {number}")
    async with kibitz.started("run") as process:
        await hundred.ask()
        await hundred.each_is_answered_once(kibitz, process)
    assert not service.failures


async def test_a_message_that_keeps_killing_the_process_is_set_aside_and_the_rest_answered(
    kibitz, service, model, tmp_path
):
    (tmp_path / "crash.py").write_text(CRASH)
    kibitz.env["KIBITZ_PLUGINS_DIR"] = tmp_path
    ana, ben = service.user("Ana"), service.user("Ben")
    guilty, innocent = service.private(ana), service.private(ben)
    for run in range(SET_ASIDE_AFTER + 1):
        # The innocent turn is under way at each crash, for as long as the two run side by side.
        crash = model.will_call("crash", when="poison", held=True)
        bystander = model.will_say("Friday.", when="when?", held=True) if run <= SUSPECT_AFTER else None
        async with kibitz.started("run") as process:
            if not run:
                await service.connected()
                await service.post(guilty, ana, "poison")
                await service.post(innocent, ben, "when?")
            await (bystander or crash).requested()
            crash.release()
            assert await process.ended() == 70
    model.will_say("Friday.", when="when?")
    async with kibitz.started("run"):
        await kibitz_at_rest(kibitz)

    assert [shown.text for shown in innocent.shown] == ["Friday."]
    assert [shown.text[:33] for shown in guilty.shown] == ["I kept crashing on this message, "]


async def test_kills_at_random_moments_lose_nothing(tmp_path):
    outcome = await run_kills(tmp_path, kills=3, seed=1)
    assert outcome.faults == []
    assert outcome.counts["question"]
