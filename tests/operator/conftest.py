import socket

import pytest

from tests.operator.machine import Machine
from tests.process import Kibitz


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
