"""Puts the default model into the cache as int8 ONNX. A process of its own, so its memory is given back."""

import logging
import platform
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from knowledge.embedding import DEFAULT_MODEL
from knowledge.embedding.child import follow_parent
from knowledge.embedding.encoders import NETWORK, VOCABULARY


def install(folder: Path) -> None:
    """`folder` appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if folder.exists():
            return
        print(f"Fetching the embedding model {DEFAULT_MODEL}. This happens once.", file=sys.stderr)
        partial = folder.with_name(f"{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        shutil.copyfile(hf_hub_download(DEFAULT_MODEL, VOCABULARY), partial / VOCABULARY)
        try:
            shutil.copyfile(hf_hub_download(DEFAULT_MODEL, _published()), partial / NETWORK)
        except EntryNotFoundError:
            print("Its ONNX file is not available, so it is being converted here.", file=sys.stderr)
            _export(partial / NETWORK)
        partial.rename(folder)


def _published() -> str:
    arm = platform.machine().lower() in {"arm64", "aarch64"}
    return "onnx/model_qint8_arm64.onnx" if arm else "onnx/model_quint8_avx2.onnx"


def _export(target: Path) -> None:
    import torch
    from onnxruntime.quantization import quantize_dynamic  # type: ignore[import-untyped]
    from sentence_transformers import SentenceTransformer

    class Network(torch.nn.Module):
        """One unpadded text at a time needs no attention mask, which saves a pass in every layer."""

        def __init__(self) -> None:
            super().__init__()
            options = {"attn_implementation": "eager"}
            self.bert: Any = SentenceTransformer(
                DEFAULT_MODEL, device="cpu", model_kwargs=options
            ).transformers_model

        def forward(self, input_ids: torch.Tensor) -> object:
            return self.bert.encoder(self.bert.embeddings(input_ids)).last_hidden_state

    exact = target.with_name("float32.onnx")
    torch.onnx.export(
        Network().eval(),
        (torch.ones((1, 8), dtype=torch.int64),),
        exact,
        input_names=["input_ids"],
        dynamic_axes={"input_ids": {1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )
    # Seven-bit weights cannot overflow the fast multiplication of processors without VNNI.
    quantize_dynamic(exact, target, per_channel=True, reduce_range=True)
    exact.unlink()


if __name__ == "__main__":
    follow_parent()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        install(Path(sys.argv[1]))
    except Exception as error:
        print(error)
        sys.exit(1)
