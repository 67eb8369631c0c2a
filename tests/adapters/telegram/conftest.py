import pytest

from adapters.telegram import api, listener, privacy
from tests.adapters.telegram.driving import RecordingHost, listening, opened
from tests.standins.server import eventually


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(api, "BACKOFF_SECONDS", (0.02,))
    monkeypatch.setattr(listener, "CHECK_SECONDS", 0.02)
    monkeypatch.setattr(privacy, "CHECK_SECONDS", 0.02)


@pytest.fixture
def host():
    return RecordingHost()


@pytest.fixture
def ana(telegram):
    return telegram.user("Ana")


@pytest.fixture
def group(telegram, ana):
    return telegram.group("Club", admins=[ana])


@pytest.fixture
async def platform(telegram):
    """Not yet listening."""
    async with opened(telegram) as platform:
        yield platform


@pytest.fixture
async def heard(telegram, platform, host):
    """Call it for the events since the last call, once every update is confirmed."""

    async def heard():
        await eventually(lambda: not telegram.pending)
        events, host.events = host.events, []
        return events

    async with listening(platform, host):
        yield heard
