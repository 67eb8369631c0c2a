"""`kibitz try-model`."""

import tomllib

from bot.scenarios import SCENARIOS
from core.registry import Registry
from tests.process import Kibitz

ALL = tomllib.loads(SCENARIOS.read_text(encoding="utf-8"))["scenarios"]


def test_the_scenarios_name_only_real_tools():
    named = {name for each in ALL for tools in (each["tools"], *each.get("or", [])) for name in tools}
    assert named <= Registry.built_in().tools.keys()


async def test_the_score_counts_right_choices_and_runs_no_tool(model, tmp_path):
    model.will_call("weather", place="Shanghai")
    model.will_call("calculate", expression="1")
    model.otherwise = "Hello."

    done = await Kibitz(tmp_path, model.env).run("try-model")

    assert "ok   What's the weather like in Shanghai? → weather" in done.stdout
    assert "MISS Will it rain in Berlin tomorrow? → calculate, expected weather" in done.stdout
    assert f"chose well in {1 + sum(not each['tools'] for each in ALL)} of 30" in done.stdout
    assert len(model.requests) == 30
