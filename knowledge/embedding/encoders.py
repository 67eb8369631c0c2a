"""The models that the worker process can run."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from knowledge.embedding import DEFAULT_MODEL, Vectors, unit
from knowledge.embedding.child import command

NETWORK = "model.onnx"
VOCABULARY = "sentencepiece.bpe.model"
LONGEST = 128
START, END, UNKNOWN = 0, 2, 3


class OnnxEncoder:
    """The default model in int8, at a quarter of the memory that torch takes."""

    def __init__(self, cache_dir: Path, threads: int) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from sentencepiece import SentencePieceProcessor

        folder = cache_dir / f"{DEFAULT_MODEL.rpartition('/')[2]}-int8"
        if not folder.exists():
            done = subprocess.run(
                command("knowledge.embedding.install", folder), stdout=subprocess.PIPE, text=True
            )
            if done.returncode:
                raise OSError(done.stdout or "installing it was cut short, perhaps for lack of memory")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        self._session = onnxruntime.InferenceSession(folder / NETWORK, options, ["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._pieces = SentencePieceProcessor(model_file=str(folder / VOCABULARY))

    def tokens(self, text: str) -> list[int]:
        # The model numbers its vocabulary one higher than sentencepiece, whose 0 is the unknown piece.
        pieces = self._pieces.encode(text)[: LONGEST - 2]
        return [START, *(piece + 1 if piece else UNKNOWN for piece in pieces), END]

    def encode(self, texts: Sequence[str], question: bool) -> Vectors:
        # One at a time: int8 scales are set per run, so in a batch a vector would depend on its neighbours.
        return unit(np.stack([self._encode(text) for text in texts]))

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self.tokens(text)], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        return np.asarray(states[0].mean(axis=0))


class TorchEncoder:
    """Any sentence-transformers model or folder."""

    def __init__(self, model: str, threads: int) -> None:
        import torch
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(threads)
        name = str(Path(model).expanduser())
        try:
            self._model = SentenceTransformer(name, local_files_only=True)
        except OSError:
            self._model = SentenceTransformer(name)

    def encode(self, texts: Sequence[str], question: bool) -> Vectors:
        encode = self._model.encode_query if question else self._model.encode_document
        return unit(np.asarray(encode(list(texts), show_progress_bar=False)))
