"""The main job on a real model. Opt in with REAL_MODEL_URL and REAL_MODEL; see docs/models.md.

REAL_MODEL_DOCUMENT may name a Markdown article on oxygen to learn from. Run with -s for the transcript.
"""

import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

URL = os.environ.get("REAL_MODEL_URL")
ARTICLE = b"# Oxygen\n\nThe name oxygen was coined in 1777 by Antoine Lavoisier."

pytestmark = [
    pytest.mark.skipif(not URL, reason="REAL_MODEL_URL is not set"),
    pytest.mark.only("telegram"),
    pytest.mark.timeout(900),
]


@pytest.fixture
def extra_env():
    return {
        "KIBITZ_PROVIDER": "ollama",
        "OPENAI_BASE_URL": URL,
        "KIBITZ_MODEL": os.environ["REAL_MODEL"],
        "KIBITZ_EXTRA_BODY": '{"temperature": 0}',
    }


@pytest.fixture(autouse=True)
def forecast_starts_today(monkeypatch):
    monkeypatch.setattr("tests.standins.weather.TODAY", datetime.now(UTC).date())


async def ask(member, text):
    answer = await member.asks(text)
    print(f"\n> {text}\n{answer}")
    return answer


async def test_a_tool_question_and_its_follow_up(group):
    """The forecast is the stand-in's: 21 °C now, and light rain with a high of 22 °C tomorrow."""
    now = await ask(group.ana, "What's the weather in Beijing?")
    assert all(each in now for each in ("21", "Open-Meteo"))
    assert "couldn't finish" not in now

    tomorrow = await ask(group.ana, "and tomorrow?")
    assert all(each in tomorrow for each in ("rain", "22", "Open-Meteo"))


async def test_a_cited_answer_from_a_file(group):
    path = os.environ.get("REAL_MODEL_DOCUMENT")
    await group.admin.sends("/kb add", files=[("oxygen.md", Path(path).read_bytes() if path else ARTICLE)])

    answer = await ask(group.ana, "Who coined the name oxygen?")

    assert "Lavoisier" in answer
    assert "[1] Oxygen" in answer
