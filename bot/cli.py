"""The command line. Each command's module is loaded only when it runs, so `--help` is instant."""

import importlib
import os
import sys

import click

from bot.loading import outside_gc
from core.errors import ConfigurationError

EX_CONFIG = 78  # systemd is told not to restart on this.

COMMANDS = {
    "run": ("bot.serve:run", "Serve Telegram and Discord."),
    "chat": ("bot.chat:chat", "Talk to the bot in the terminal."),
    "setup": ("bot.setup:setup", "Enter and check the tokens and the model."),
    "doctor": ("bot.doctor:doctor", "Check everything that could keep the bot quiet."),
    "kb": ("bot.kb:kb", "Manage and search the knowledge base."),
    "backup": ("bot.backup:backup", "Copy the database, also while the bot runs."),
    "restore": ("bot.backup:restore", "Put a backup in the database's place."),
    "claim-code": ("bot.owner:claim_code", "Print a new code for becoming the owner."),
    "try-model": ("bot.scenarios:try_model", "See how well the model chooses tools."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        with outside_gc():
            command: click.Command = getattr(importlib.import_module(module), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(
    cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="kibitz")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """An assistant for Telegram and Discord groups.

    With no command, it serves the configured platforms, or opens the terminal chat if there are none.
    """
    if not ctx.invoked_subcommand:
        from bot.settings import load_settings

        settings = load_settings()
        command = cli.get_command(ctx, "run" if settings.telegram_token or settings.discord_token else "chat")
        assert command
        ctx.invoke(command)


def main() -> None:
    # numpy would start a thread a core, each with its own buffers, for products that are too small to share.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli(prog_name="kibitz")
    except ConfigurationError as error:
        click.echo(f"kibitz: {error}", err=True)
        sys.exit(EX_CONFIG)
