"""Which model turns text into vectors, and where it runs."""

from pydantic import BaseModel, Field, SecretStr

from knowledge.embedding import DEFAULT_MODEL


class KnowledgeSettings(BaseModel):
    embedding_model: str = Field(
        DEFAULT_MODEL,
        min_length=1,
        description="A sentence-transformers model or local folder, or a model of the embeddings service.",
    )
    embedding_url: str = Field(
        "", description="Base URL of an OpenAI-compatible embeddings service, used instead of a local model."
    )
    embedding_key: SecretStr = Field(SecretStr(""), description="API key of the embeddings service.")
    embedding_dimensions: int | None = Field(
        None, gt=0, description="Vector length to ask of the embeddings service, if it offers a choice."
    )
    embedding_threads: int = Field(1, gt=0, description="Processor threads that a local model may use.")
