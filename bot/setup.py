"""`kibitz setup`: asking for the tokens and the model, trying each, and writing `.env`."""

import asyncio
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial

import click

from bot.checks import MAIN_MODEL, check_model, check_platforms, show
from bot.env_file import EnvFile
from bot.logs import start_logging
from bot.settings import ENV_FILE, Settings, load_settings, refuse_socks_proxy, unreadable_line
from core.errors import ConfigurationError
from core.model.providers import PROVIDERS
from core.platform import Finding, PlatformError

Variables = Mapping[str, str]

_TOKEN_SOURCES = {
    "Telegram": "Send /newbot to @BotFather.",
    "Discord": "Make an application at https://discord.com/developers/applications. Under Bot, "
    "switch on Message Content Intent and press Reset Token.",
}
_MODEL = ("KIBITZ_PROVIDER", "OPENAI_BASE_URL", "OPENAI_API_KEY", "KIBITZ_MODEL")
# Each step is checked with its own variables alone, so that a fault elsewhere does not block it.
_TELEGRAM, _DISCORD = ("TELEGRAM_", "KIBITZ_WEBHOOK_URL", "KIBITZ_HTTP_PORT"), ("DISCORD_",)
_MODEL_CALL = (*_MODEL, "KIBITZ_EXTRA_BODY")


@click.command()
def setup() -> None:
    """Enter and check the tokens and the model, and save them in .env."""
    refuse_socks_proxy()
    file = EnvFile(ENV_FILE)
    start_logging("critical", [])
    click.echo("Enter keeps what is set or skips the question, and - removes it. Secrets are not shown.")
    known = file.values | {name: value for name, value in os.environ.items() if value}
    changes: dict[str, str] = {}
    for platform, own in (("Telegram", _TELEGRAM), ("Discord", _DISCORD)):
        click.echo(f"\n{platform}: {_TOKEN_SOURCES[platform]}")
        changes |= _until_it_works(partial(_ask_token, platform), _check_platform, known, own)
    click.echo("\nThe model: a provider, `other` for any OpenAI-compatible service, or `none`.")
    changes |= _until_it_works(_ask_model, _check_model, known, _MODEL_CALL)

    file.save(changes)
    click.echo(f"\nSaved in {file.path}, which only its owner can read.")
    if problem := unreadable_line(EnvFile(ENV_FILE).lines):
        click.echo(problem)
    for name, value in changes.items():
        if os.environ.get(name, "") not in ("", value):
            click.echo(f"{name} is also set in the environment, which wins: unset it there.")
    try:
        load_settings({name: value for name, value in (known | changes).items() if value})
    except ConfigurationError as error:
        raise ConfigurationError(f"Another setting in {file.path} needs mending. {error}") from None
    _next_steps(known | changes)


def _until_it_works(
    ask: Callable[[Variables], dict[str, str]],
    check: Callable[[Settings], list[Finding]],
    known: dict[str, str],
    own: tuple[str, ...],
) -> dict[str, str]:
    while True:
        answers = ask(known)
        try:
            findings = check(_settings(known | answers, own))
        except ConfigurationError as error:
            findings = [Finding("Settings", False, str(error))]
        for finding in findings:
            show(finding)
        # The first is about what was typed. The others are mended elsewhere, such as at @BotFather.
        if not findings or findings[0].ok or click.confirm("Keep it anyway?"):
            return answers


def _settings(variables: Variables, prefixes: tuple[str, ...]) -> Settings:
    return load_settings(
        {name: each for name, each in variables.items() if each and name.startswith(prefixes)}
    )


def _ask(question: str, current: str, secret: bool = False) -> str:
    shown = f"{question} [{'set' if secret else current}]" if current else question
    typed = click.prompt(shown, default="", show_default=False, hide_input=secret and sys.stdin.isatty())
    # People paste a whole line of a .env file or an HTTP header, or type with a full-width keyboard.
    typed = re.sub(r"^([A-Z]+_[A-Z_]+=|Bot |Bearer )", "", unicodedata.normalize("NFKC", typed).strip())
    typed = typed.strip("\"'`<>“”‘’ \u200b")
    return "" if typed == "-" else typed or current


def _ask_token(platform: str, known: Variables) -> dict[str, str]:
    name = f"{platform.upper()}_BOT_TOKEN"
    return {name: _ask(f"{platform} token", known.get(name, ""), secret=True)}


def _ask_model(known: Variables) -> dict[str, str]:
    preset, url, key, model = (known.get(name, "") for name in _MODEL)
    current = _present_choice(preset, url, key)
    choices = click.Choice([*PROVIDERS, "other", "none"], case_sensitive=False)
    choice = click.prompt("Provider", current, type=choices)
    if choice == "none":
        return dict.fromkeys(_MODEL, "")
    if choice != current:  # One service never gets another's key.
        url = key = model = ""
    provider = PROVIDERS.get(choice)
    if not provider and (address := _ask("Address, such as http://127.0.0.1:8080/v1", url)) != url:
        url, key = address, ""
    if not provider or provider.needs_key:
        key = _ask("API key", key, secret=True)
    model = _ask("Model", model or (provider.model if provider else ""))
    return dict(zip(_MODEL, (choice if provider else "", url, key, model), strict=True))


def _present_choice(preset: str, url: str, key: str) -> str:
    preset = preset.lower().replace("qwen", "dashscope")
    if preset in PROVIDERS:
        return preset
    if url:
        return "other"
    return "openai" if key and not preset else "none"


def _check_platform(settings: Settings) -> list[Finding]:
    return asyncio.run(check_platforms(settings, may_poll=False))


def _check_model(settings: Settings) -> list[Finding]:
    endpoint = settings.main_endpoint()
    return [asyncio.run(check_model(settings, endpoint, MAIN_MODEL))] if endpoint else []


def _next_steps(variables: Variables) -> None:
    if not (variables["TELEGRAM_BOT_TOKEN"] or variables["DISCORD_BOT_TOKEN"]):
        click.echo("With no token, `./run` or `kibitz chat` opens the chat in this terminal.")
        return
    steps = [
        "Start kibitz: `./run`, or `sudo systemctl restart kibitz` for the service.",
        "Send the bot the /claim line that it prints, in private. `kibitz claim-code` prints a new one.",
    ]
    if variables["TELEGRAM_BOT_TOKEN"]:
        steps.append("Add the bot to a Telegram group, and mention it there.")
    if variables["DISCORD_BOT_TOKEN"]:
        steps.append(asyncio.run(_invitation(_settings(variables, _DISCORD))))
    click.echo("Next:\n" + "\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1)))


async def _invitation(settings: Settings) -> str:
    from adapters.discord.platform import DiscordPlatform

    discord = DiscordPlatform(settings.discord_token.get_secret_value(), settings.discord_api_url or None)
    try:
        return f"Add the bot to a Discord server: {await discord.invite_link()}"
    except PlatformError:
        return "Run `kibitz setup` again for Discord's invite link, once its token works."
    finally:
        await discord.close()
