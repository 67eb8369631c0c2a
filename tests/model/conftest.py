import pytest

from core.model import patience
from core.model.client import ModelClient
from core.model.settings import ModelSettings


@pytest.fixture
async def connect(model, monkeypatch):
    monkeypatch.setattr(patience, "FIRST_WAIT", 0.001)
    clients = []

    def connect(**settings):
        clients.append(ModelClient(ModelSettings(**model.env | {"model": "stand-in"} | settings)))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()


@pytest.fixture
def client(connect):
    return connect()
