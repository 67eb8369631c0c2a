import functools

import pytest

from tests.knowledge.shelves import opened, shelf_of
from tests.standins.embeddings import EmbeddingsStandIn


@pytest.fixture
async def embeddings():
    async with EmbeddingsStandIn.running() as service:
        yield service


@pytest.fixture
def reopen(tmp_path, embeddings):
    return functools.partial(opened, tmp_path, embedding_url=embeddings.url, embedding_model="first")


@pytest.fixture
async def library_and_store(reopen):
    async with reopen() as both:
        yield both


@pytest.fixture
def library(library_and_store):
    return library_and_store[0]


@pytest.fixture
def shelf(library):
    return shelf_of(library)
