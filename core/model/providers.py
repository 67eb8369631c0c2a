"""Services that need only a name and a key."""

from dataclasses import dataclass, field

from core.model.messages import Json


@dataclass(frozen=True, slots=True)
class Provider:
    title: str
    base_url: str
    model: str = ""  # The default. Empty where only the operator knows what is installed.
    needs_key: bool = True
    context_tokens: int = 32_768  # Less than most models take, since every token is paid for.
    cap_field: str = "max_tokens"
    with_tools: Json = field(default_factory=dict)  # Fields without which tools are refused.
    drops_images: bool = False  # A text-only model is given the question alone, and makes a picture up.


PROVIDERS = {
    "openai": Provider(
        "OpenAI",
        "https://api.openai.com/v1",
        "gpt-6-luna",
        cap_field="max_completion_tokens",
        with_tools={"reasoning_effort": "none"},
    ),
    "dashscope": Provider(
        "DashScope (Qwen)", "https://dashscope.aliyuncs.com/compatible-mode/v1", "qwen-plus"
    ),
    "deepseek": Provider("DeepSeek", "https://api.deepseek.com", "deepseek-flash"),
    "gemini": Provider(
        "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.8-flash"
    ),
    "openrouter": Provider("OpenRouter", "https://openrouter.ai/api/v1", "openrouter/auto"),
    # Ollama cuts a longer prompt without a word, so the client has to stay within its default.
    "ollama": Provider(
        "Ollama", "http://127.0.0.1:11434/v1", needs_key=False, context_tokens=4096, drops_images=True
    ),
}
