"""An OpenAI-compatible embeddings service."""

from collections.abc import Sequence

import numpy as np
import openai

from knowledge.embedding import Vectors, unit
from knowledge.errors import KnowledgeError
from knowledge.settings import KnowledgeSettings

LARGEST_BATCH = 64
_TOO_MUCH = {400, 413, 422}


class ServiceEmbedder:
    ready = True

    def __init__(self, settings: KnowledgeSettings) -> None:
        self._model = settings.embedding_model
        self._dimensions = settings.embedding_dimensions
        self._batch = LARGEST_BATCH
        self.name = f"service:{self._model}:{self._dimensions or 'full'}"
        # Without a key of its own the SDK would hand this service the chat model's.
        key = settings.embedding_key.get_secret_value() or "none"
        self._client = openai.AsyncOpenAI(base_url=settings.embedding_url, api_key=key, timeout=60)

    async def embed(self, texts: Sequence[str], *, question: bool) -> Vectors:
        rows: list[list[float]] = []
        size = self._batch
        while len(rows) < len(texts):
            batch = texts[len(rows) : len(rows) + size]
            reply = await self._request(batch)
            if not isinstance(reply, str):
                rows += reply
            elif len(batch) > 1:
                size = len(batch) // 2
            else:
                raise self._failure(reply)
        self._batch = size
        if len({len(row) for row in rows}) != 1 or not rows[0]:
            raise self._failure("its vectors differ in length")
        vectors = np.array(rows, dtype=np.float32)
        if not np.isfinite(vectors).all():
            raise self._failure("its vectors are not numbers")
        return unit(vectors)

    async def close(self) -> None:
        await self._client.close()

    async def _request(self, texts: Sequence[str]) -> list[list[float]] | str:
        """The vectors, or a complaint that a smaller batch may not meet."""
        try:
            response = await self._client.embeddings.create(
                model=self._model, input=list(texts), dimensions=self._dimensions or openai.omit
            )
            items = sorted(response.data, key=lambda item: item.index or 0)
            rows = [list(item.embedding) for item in items]
        except openai.APIStatusError as error:
            # The service's own words are not repeated: they can quote the key.
            if self._dimensions and "dimension" in error.message.lower():
                raise self._failure("it refuses KIBITZ_EMBEDDING_DIMENSIONS") from None
            if error.status_code in _TOO_MUCH:
                return f"HTTP {error.status_code}"
            raise self._failure(f"HTTP {error.status_code}") from None
        except openai.APIConnectionError:
            raise self._failure("it cannot be reached") from None
        except (AttributeError, TypeError, ValueError):
            return "its reply holds no vectors"
        return rows if len(rows) == len(texts) else f"it returned {len(rows)} vectors for {len(texts)} texts"

    def _failure(self, reason: str) -> KnowledgeError:
        return KnowledgeError("library.service_failed", model=self._model, reason=reason)
