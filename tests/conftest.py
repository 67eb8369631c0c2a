"""A real agent, with its real store and client libraries, between stand-in servers.

    async def test_it_answers(group, model):
        model.will_say("Friday.")
        assert await group.ana.asks("when do we ship?") == "Friday."

`group` and `private` run a test on Telegram and on Discord. `@pytest.mark.only("telegram")` picks one,
and `@pytest.mark.env(KIBITZ_ALLOW="")` changes settings.
"""

import pytest
from hypothesis import settings

from tests.harness import Bot, Chat
from tests.standins.discord import DiscordStandIn
from tests.standins.model import ModelStandIn
from tests.standins.search import SearchStandIn
from tests.standins.telegram import TelegramStandIn
from tests.standins.weather import WeatherStandIn

STAND_INS = {"telegram": TelegramStandIn, "discord": DiscordStandIn}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "only(platform): run on this platform alone")
    config.addinivalue_line("markers", "env(**variables): settings for the bot")


def pytest_generate_tests(metafunc):
    if "platform_name" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only")
        metafunc.parametrize("platform_name", only.args if only else list(STAND_INS))


@pytest.fixture
async def model():
    async with ModelStandIn.running() as model:
        yield model
        model.assert_finished()


@pytest.fixture
async def service(platform_name):
    """The chat platform's stand-in."""
    async with STAND_INS[platform_name].running() as service:
        yield service


@pytest.fixture
async def telegram():
    async with TelegramStandIn.running() as telegram:
        yield telegram


@pytest.fixture
async def discord():
    async with DiscordStandIn.running() as discord:
        yield discord


@pytest.fixture
async def weather():
    async with WeatherStandIn.running() as weather:
        yield weather


@pytest.fixture
async def search():
    async with SearchStandIn.running() as search:
        yield search


@pytest.fixture
def extra_env():
    """Override it in a test module for settings that need a fixture, such as a stand-in's address."""
    return {}


@pytest.fixture
async def bot(request, service, model, weather, search, extra_env, tmp_path):
    env = service.env | model.env | weather.env | search.env | extra_env
    for marker in reversed(list(request.node.iter_markers("env"))):
        env |= marker.kwargs
    async with Bot(tmp_path, env, service) as bot:
        yield bot


@pytest.fixture
def group(bot):
    """A group with the members `ana` and `ben`, and `admin`."""
    return Chat.group(bot, "Team")


@pytest.fixture
def private(bot, group):
    """The private chat of the group's `ana`."""
    return group.ana.in_private()
