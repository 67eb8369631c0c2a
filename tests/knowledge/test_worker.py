import asyncio
import subprocess
import sys

import numpy as np
import psutil
import pytest

from knowledge.embedding import DEFAULT_MODEL
from knowledge.embedding.encoders import OnnxEncoder
from knowledge.embedding.local import LocalEmbedder
from knowledge.errors import KnowledgeError
from tests.knowledge.shelves import CACHE_DIR, add, found, opened, shelf_of, workers
from tests.standins.server import eventually

TEXTS = [
    "Refunds take three working days.",
    "本群退款需要三个工作日（ＶＩＰ除外）。",
    "¿Dónde  está\tla\nbiblioteca?",
    "Сервер перезагружается ночью 😀 𓀀",
    "A long text is cut where the model stops reading. " * 30,
]


async def test_the_model_starts_only_once_there_is_knowledge_and_then_needs_no_network(tmp_path, monkeypatch):
    async with opened(tmp_path) as (library, _):
        await library.start()
        assert await found(shelf_of(library), "anything") == []
        assert not workers()
        await add(shelf_of(library), "Refunds take three working days.")
        assert workers()
    assert not workers()

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    async with opened(tmp_path) as (library, _):
        await library.start()
        (worker,) = await eventually(workers)
        worker.suspend()
        assert await found(shelf_of(library), "how many days do refunds take?", wait=False)
        worker.resume()
        assert await found(shelf_of(library), "退款要多久", wait=False)


async def test_questions_pass_documents_and_survive_a_cancelled_caller_and_a_dead_worker():
    embedder = LocalEmbedder(DEFAULT_MODEL, CACHE_DIR, 1)
    try:
        expected = await embedder.embed(TEXTS[:1], question=True)
        documents = [asyncio.create_task(embedder.embed(TEXTS[1:], question=False)) for _ in range(5)]
        await asyncio.sleep(0)
        await embedder.embed(TEXTS[:1], question=True)
        assert sum(task.done() for task in documents) <= 1
        for task in documents:
            task.cancel()
        assert np.array_equal(await embedder.embed(TEXTS[:1], question=True), expected)
        workers()[0].kill()
        assert np.array_equal(await embedder.embed(TEXTS[:1], question=True), expected)
    finally:
        await embedder.close()


async def test_a_helper_process_ends_when_its_parent_is_killed():
    child = "from knowledge.embedding.child import *; follow_parent(); print(os.getpid()); time.sleep(300)"
    starter = f"import subprocess, sys; subprocess.run([sys.executable, '-uc', {child!r}])"
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", starter, stdout=subprocess.PIPE)
    helper = psutil.Process(int(await parent.stdout.readline()))
    assert helper.is_running()
    parent.kill()
    assert await asyncio.wait_for(parent.stdout.read(), 30) == b""
    await parent.wait()


def test_neither_the_library_nor_its_worker_imports_anything_heavy():
    code = "import sys, knowledge.library, knowledge.embedding.worker; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "core",
        "bot",
        "telegram",
        "openai",
        "torch",
        "onnxruntime",
        "sklearn",
        "huggingface_hub",
    }


async def test_int8_agrees_with_sentence_transformers_run_from_a_folder(tmp_path):
    from huggingface_hub import snapshot_download
    from tokenizers import Tokenizer

    folder = snapshot_download(DEFAULT_MODEL, allow_patterns=["*.json", "model.safetensors"])
    quick, tokenizer = OnnxEncoder(CACHE_DIR, 1), Tokenizer.from_file(f"{folder}/tokenizer.json")
    assert [quick.tokens(text) for text in TEXTS] == [tokenizer.encode(text).ids for text in TEXTS]
    async with opened(tmp_path, embedding_model=folder) as (library, _):
        exact = await library.embed(TEXTS)
    assert (quick.encode(TEXTS, True) * exact).sum(axis=1).min() > 0.97


async def test_a_model_that_cannot_be_loaded_is_named_and_nothing_is_stored(tmp_path):
    async with opened(tmp_path, embedding_model=str(tmp_path / "missing")) as (library, _):
        with pytest.raises(KnowledgeError, match="model_failed") as failure:
            await add(shelf_of(library), "Tea is at four.")
        assert "missing" in failure.value.values["reason"]
        assert not await shelf_of(library).has_documents()
