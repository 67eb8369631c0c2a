"""The worker process. It answers each line of JSON on standard input with one on standard output."""

import base64
import json
import os
import sys
from pathlib import Path

from knowledge.embedding import DEFAULT_MODEL
from knowledge.embedding.child import follow_parent
from knowledge.embedding.encoders import OnnxEncoder, TorchEncoder


def serve(model: str, cache_dir: Path, threads: int) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not pass for a reply.
    try:
        encoder = OnnxEncoder(cache_dir, threads) if model == DEFAULT_MODEL else TorchEncoder(model, threads)
        for line in sys.stdin:
            vectors = encoder.encode(**json.loads(line))
            print(json.dumps({"vectors": base64.b64encode(vectors.tobytes()).decode()}), file=replies)
    except BrokenPipeError:
        os._exit(1)
    except Exception as error:
        print(json.dumps({"error": str(error).strip().partition("\n")[0] or repr(error)}), file=replies)


if __name__ == "__main__":
    follow_parent()
    serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
