"""Which models answer, and where they are."""

import json
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, model_validator

from core.model.messages import Json
from core.model.providers import PROVIDERS, Provider


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One model on one service."""

    provider: Provider
    key: SecretStr
    model: str
    extra: Json


class ModelSettings(BaseModel):
    provider: str = Field("", description=f"A preset for the model service: {', '.join(PROVIDERS)}.")
    openai_base_url: str = Field(
        "", validation_alias="OPENAI_BASE_URL", description="The address of any OpenAI-compatible service."
    )
    openai_api_key: SecretStr = Field(
        SecretStr(""),
        validation_alias="OPENAI_API_KEY",
        description="The model service's key, which a local server may not need.",
    )
    model: str = Field("", description="The model that answers, if not the preset's own.")
    other_models: str = Field("", description="More models of the same service that `/model` may pick.")
    extra_body: str = Field("", description="A JSON object of fields to add to every model request.")
    context_tokens: int | None = Field(
        None, ge=1024, description="The most tokens in a request with its answer: 32768, or 4096 for Ollama."
    )
    max_output_tokens: int = Field(
        4096, ge=16, description="The most tokens in one model response, up to a quarter of the context."
    )
    model_timeout: float = Field(
        120, gt=0, description="Seconds of silence from the model after which a call counts as failed."
    )
    model_retries: int = Field(7, ge=0, description="How many times a failed model call is tried again.")
    fallback_model: str = Field("", description="The model that takes over in an outage.")
    fallback_provider: str = Field("", description="The fallback's preset, if it is on another service.")
    fallback_base_url: str = Field("", description="The fallback's address, if it is on another service.")
    fallback_api_key: SecretStr = Field(SecretStr(""), description="The key of the fallback's service.")
    fallback_extra_body: str = Field("", description="A JSON object of fields for the fallback's requests.")
    transcription_model: str = Field("", description="The model that turns voice notes into text.")
    transcription_base_url: str = Field(
        "", description="The transcription model's address, if it is on another service."
    )
    transcription_api_key: SecretStr = Field(SecretStr(""), description="The transcription service's key.")

    @model_validator(mode="after")
    def _models_are_fully_described(self) -> Self:
        self.main_endpoint()
        self.transcription_endpoint()
        if self.fallback_endpoint() and not self.main_endpoint():
            raise ValueError("A fallback model is set but no main one. Set KIBITZ_PROVIDER or KIBITZ_MODEL.")
        return self

    def main_endpoint(self) -> Endpoint | None:
        name, url, key = self.provider, self.openai_base_url, self.openai_api_key
        if not (name or url or key or self.model):
            return None
        if not (name or url):
            if not (key and self.model):
                raise ValueError(
                    f"{'OPENAI_API_KEY' if key else 'KIBITZ_MODEL'} is set, but not which service to use. "
                    f"Set KIBITZ_PROVIDER ({', '.join(PROVIDERS)}), or OPENAI_BASE_URL and KIBITZ_MODEL."
                )
            name = "openai"
        provider = _provider(name, url, "KIBITZ_PROVIDER", "OPENAI_BASE_URL")
        extra = _fields(self.extra_body, "KIBITZ_EXTRA_BODY")
        return _endpoint(provider, key, self.model or provider.model, extra, "OPENAI_API_KEY", "KIBITZ_MODEL")

    def fallback_endpoint(self) -> Endpoint | None:
        return self._second_endpoint(
            "KIBITZ_FALLBACK",
            self.fallback_provider,
            self.fallback_base_url,
            self.fallback_api_key,
            self.fallback_model,
            self.fallback_extra_body,
        )

    def transcription_endpoint(self) -> Endpoint | None:
        url, key, model = self.transcription_base_url, self.transcription_api_key, self.transcription_model
        if (url or key) and not model:  # A preset's default model would be one for chat.
            raise ValueError("KIBITZ_TRANSCRIPTION_MODEL is not set. Name the model, such as whisper-1.")
        return self._second_endpoint("KIBITZ_TRANSCRIPTION", "", url, key, model, "")

    def _second_endpoint(
        self, prefix: str, name: str, url: str, key: SecretStr, model: str, extra_body: str
    ) -> Endpoint | None:
        if not (name or url or key or model):
            return None
        if name or url:  # Another service never gets the main one's key.
            provider = _provider(name, url, f"{prefix}_PROVIDER", f"{prefix}_BASE_URL")
            model = model or provider.model
        elif main := self.main_endpoint():
            provider, key = main.provider, key or main.key
        else:
            raise ValueError(f"{prefix}_MODEL has no service. Set {prefix}_BASE_URL or OPENAI_BASE_URL.")
        extra = _fields(extra_body, f"{prefix}_EXTRA_BODY")
        return _endpoint(provider, key, model, extra, f"{prefix}_API_KEY", f"{prefix}_MODEL")


def _provider(name: str, url: str, name_setting: str, url_setting: str) -> Provider:
    name = name.strip().lower()
    preset = PROVIDERS.get("dashscope" if name == "qwen" else name)
    if name and not preset:
        raise ValueError(f"{name_setting} must be one of {', '.join(PROVIDERS)}. Others need {url_setting}.")
    if preset and not url:
        return preset
    url = url.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        address = urlsplit(url.replace("//localhost:", "//127.0.0.1:"))
        sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError(f"{url_setting} is not a web address. Write it like http://127.0.0.1:8080/v1.")
    known = (each for each in PROVIDERS.values() if urlsplit(each.base_url).netloc == address.netloc)
    preset = preset or next(known, None)
    return replace(preset, base_url=url) if preset else Provider(str(address.hostname), url, needs_key=False)


def _endpoint(
    provider: Provider, key: SecretStr, model: str, extra: Json, key_setting: str, model_setting: str
) -> Endpoint:
    secret = key.get_secret_value().strip()
    if provider.needs_key and not secret:
        raise ValueError(f"{key_setting} is not set. Set it to your key for {provider.title}.")
    if not (secret.isascii() and secret.isprintable()):
        raise ValueError(f"{key_setting} holds a character that no key has. Copy the key again.")
    if not model.strip():
        raise ValueError(f"{model_setting} is not set. Set it to a model that {provider.title} serves.")
    return Endpoint(provider, SecretStr(secret), model.strip(), extra)


def _fields(text: str, setting: str) -> Json:
    try:
        fields = json.loads(text or "{}")
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ValueError(f"""{setting} is not a JSON object. Write it like '{{"temperature": 0.3}}'.""")
    if taken := fields.keys() & {"model", "messages", "tools", "stream"}:
        raise ValueError(f"{setting} sets {min(taken)}, which kibitz sets itself. Take it out.")
    return fields
