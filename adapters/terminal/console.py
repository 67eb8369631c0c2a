"""Lines in and replies out: plainly for pipes, with editing and formatting for a person."""

import asyncio
import contextlib
import re
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.markdown import Markdown

_ESCAPE = re.compile(r"(```[\s\S]*?```|(?<!\\)`[^`\n]*`)|\\([!-/:-@\[-`{-~])")


class Console(Protocol):
    async def read(self, commands: Sequence[str]) -> str | None:
        """The next line, or None at the end."""

    def preview(self, markdown: str) -> None: ...

    def show(self, markdown: str) -> None: ...


class Pipes:
    async def read(self, commands: Sequence[str]) -> str | None:
        line = await asyncio.to_thread(sys.stdin.buffer.readline)
        return line.decode("utf-8-sig", errors="replace") if line else None

    def preview(self, markdown: str) -> None:
        pass

    def show(self, markdown: str) -> None:
        print(_ESCAPE.sub(lambda found: found[1] or found[2], markdown), flush=True)


class Interactive:
    def __init__(self) -> None:
        import prompt_toolkit
        import rich.console
        from rich.live import Live

        self._session: prompt_toolkit.PromptSession[str] = prompt_toolkit.PromptSession()
        self._screen = rich.console.Console()
        self._live = Live(console=self._screen, transient=True, redirect_stdout=False)

    async def read(self, commands: Sequence[str]) -> str | None:
        from prompt_toolkit.completion import WordCompleter
        from prompt_toolkit.patch_stdout import patch_stdout

        self._live.stop()
        completer = WordCompleter(list(commands), sentence=True, ignore_case=True)
        try:
            with patch_stdout(raw=True):  # A reminder may arrive while a line is being typed.
                return await self._session.prompt_async(
                    "you › ", completer=completer, reserve_space_for_menu=4, handle_sigint=False
                )
        except KeyboardInterrupt:  # It drops a half-typed line, and otherwise leaves.
            return "" if self._session.default_buffer.text else None
        except EOFError:
            return None

    def preview(self, markdown: str) -> None:
        from rich.spinner import Spinner

        if markdown or not self._live.is_started:
            self._live.update(_formatted(markdown) if markdown else Spinner("dots"))
            self._live.start()

    def show(self, markdown: str) -> None:
        self._live.stop()
        self._screen.print(_formatted(markdown), "")


@contextlib.contextmanager
def without_echo() -> Iterator[None]:
    """Keys pressed during an answer would tear its preview. They appear at the next prompt instead."""
    before, silent = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    silent[tty.LFLAG] &= ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSANOW, silent)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def _formatted(markdown: str) -> "Markdown":
    from rich.markdown import Markdown

    formatted = Markdown(markdown, hyperlinks=False)
    for token in (child for block in formatted.parsed for child in block.children or ()):
        if token.type == "softbreak":  # In a chat, a new line is a new line.
            token.type = "hardbreak"
    return formatted
