import subprocess
import sys

import pytest
from pydantic import ValidationError

from core.model.providers import PROVIDERS
from core.model.settings import ModelSettings

LOCAL = {"OPENAI_BASE_URL": "http://127.0.0.1:8080/v1", "model": "local"}


@pytest.mark.parametrize("name", [name for name, provider in PROVIDERS.items() if provider.needs_key])
def test_a_name_and_a_key_suffice(name):
    endpoint = ModelSettings(provider=name.upper(), OPENAI_API_KEY=" key\n").main_endpoint()

    assert (endpoint.provider, endpoint.key.get_secret_value()) == (PROVIDERS[name], "key")
    assert endpoint.model


def test_a_known_address_brings_its_preset_however_it_is_typed():
    settings = ModelSettings(OPENAI_BASE_URL="http://localhost:11434/v1/chat/completions/", model="qwen3")
    provider = settings.main_endpoint().provider

    assert (provider.base_url, provider.context_tokens) == ("http://localhost:11434/v1", 4096)


def test_the_key_goes_only_to_its_own_service():
    settings = ModelSettings(
        **LOCAL,
        OPENAI_API_KEY="main",
        fallback_model="spare",
        transcription_model="ear",
        transcription_base_url="http://127.0.0.1:9000/v1",
    )

    assert settings.fallback_endpoint().key.get_secret_value() == "main"
    assert not settings.transcription_endpoint().key


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"provider": "deepseek"}, "OPENAI_API_KEY is not set"),
        ({"provider": "ollama"}, "KIBITZ_MODEL is not set"),
        ({"provider": "acme"}, "KIBITZ_PROVIDER must be one of openai"),
        ({"model": "local"}, "Set KIBITZ_PROVIDER"),
        ({"OPENAI_API_KEY": "key"}, "Set KIBITZ_PROVIDER"),
        (LOCAL | {"model": ""}, "KIBITZ_MODEL is not set"),
        (LOCAL | {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not a web address"),
        (LOCAL | {"OPENAI_BASE_URL": "http://host:port"}, "OPENAI_BASE_URL is not a web address"),
        (LOCAL | {"OPENAI_API_KEY": "“key”"}, "Copy the key again"),
        (LOCAL | {"extra_body": "temperature=0"}, "KIBITZ_EXTRA_BODY is not a JSON object"),
        (LOCAL | {"extra_body": '{"stream": false}'}, "KIBITZ_EXTRA_BODY sets stream"),
        (LOCAL | {"fallback_provider": "gemini"}, "KIBITZ_FALLBACK_API_KEY is not set"),
        (LOCAL | {"fallback_api_key": "key"}, "KIBITZ_FALLBACK_MODEL is not set"),
        (LOCAL | {"transcription_api_key": "key"}, "KIBITZ_TRANSCRIPTION_MODEL is not set"),
        ({"fallback_provider": "ollama", "fallback_model": "spare"}, "no main one"),
    ],
)
def test_half_a_configuration_names_the_setting_in_one_line(settings, advice):
    with pytest.raises(ValidationError) as failure:
        ModelSettings(**settings)

    [error] = failure.value.errors()
    assert advice in error["msg"]
    assert "\n" not in error["msg"]


def test_the_sdk_is_loaded_only_when_asked_for():
    script = f"""
import sys
from core.model.client import ModelClient, ModelSettings
client = ModelClient(ModelSettings(**{LOCAL}))
assert "openai" not in sys.modules
client.prepare()
assert "openai" in sys.modules and not {{"aiohttp", "openai.resources"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
