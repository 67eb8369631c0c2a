import socket

import pytest

from tests.operator.machine import Machine
from tests.process import Kibitz
from tests.standins.discord import DiscordStandIn
from tests.standins.telegram import TelegramStandIn


@pytest.fixture
async def telegram():
    async with TelegramStandIn.running() as telegram:
        yield telegram


@pytest.fixture
async def discord():
    async with DiscordStandIn.running() as discord:
        yield discord


@pytest.fixture
def kibitz(tmp_path, telegram, model):
    return Kibitz(tmp_path, telegram.env | model.env)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
