"""The terminal, as the core sees a platform. It reads a line once the last one has been answered."""

import asyncio
import os
import re
import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from adapters.terminal import files
from adapters.terminal.console import Console
from core.access import TERMINAL
from core.events import Attachment, Button, File, Message, Person, Place
from core.language import say
from core.markdown import code, plain
from core.platform import Health, Host, Manners, PlatformError, Target, TooLargeError
from core.refusal import RefusalError

LARGEST_FILE_MEGABYTES = 100

_MANNERS = Manners("draft", preview_seconds=0.08, typing_seconds=3600, bare_commands=True)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # A document could redraw the screen with these.


class TerminalPlatform:
    name = TERMINAL.platform

    def __init__(self, console: Console, language: str) -> None:
        self.health = Health(connected=True)
        self.is_busy: Callable[[], bool] = lambda: False
        self.awaits_confirmation: Callable[[], bool] = lambda: False
        self._console = console
        self._person = Person(TERMINAL.id, os.environ.get("USER") or "User", language=language)
        self._choices: dict[str, str] = {}  # The last reply's buttons, by the number that presses each.
        self._interrupted = False

    def interrupt(self) -> None:
        """Stop the answer that is being worked on."""
        self._interrupted = True

    async def listen(self, host: Host) -> None:
        commands = [f"/{item.name}" for item in host.menu]
        with_files = tuple(f"/{item.name} " for item in host.menu if item.takes_files)
        while True:
            await self._until_answered(host)
            line = await self._console.read(commands)
            if self._is_asking() and (line is None or line.strip() not in ("", *self._choices)):
                # Moving on is a no. Otherwise the next question would wait behind the call for minutes.
                self._choices = {}
                await self._say(host, "/stop")
                await self._until_answered(host)
            if line is None or line.strip().lower() in ("/quit", "/exit"):
                return
            if line.strip():
                await self._enter(host, line.strip(), with_files)

    async def close(self) -> None:
        pass

    def manners(self, place: Place) -> Manners:
        return _MANNERS

    def render(self, markdown: str) -> list[str]:
        return [_CONTROL.sub("", markdown)]

    async def send(self, target: Target, part: str, buttons: Sequence[Sequence[Button]] = ()) -> str:
        if numbered := dict(enumerate((button for row in buttons for button in row), 1)):
            self._choices = {str(number): button.command for number, button in numbered.items()}
            listed = "\n".join(f"{number}. {plain(button.label)}" for number, button in numbered.items())
            part += f"\n\n{say(self._person.language, 'buttons.by_number')}\n\n{listed}"
        self._console.show(part)
        return target.key

    async def send_file(self, target: Target, file: File) -> str:
        try:
            path = await asyncio.to_thread(files.save, file)
        except OSError as error:
            raise PlatformError(f"cannot save a file in this folder: {error.strerror}") from None
        return await self.send(target, f"📎 {code(str(path))}")

    async def edit(
        self, place: Place, message_id: str, part: str, buttons: Sequence[Sequence[Button]] = ()
    ) -> None:
        await self.send(Target(place, message_id), part, buttons)

    async def delete(self, place: Place, message_id: str) -> None:
        pass

    async def draft(self, target: Target, markdown: str) -> None:
        self._console.preview(self.render(markdown)[0])

    async def typing(self, place: Place) -> None:
        self._console.preview("")

    async def is_admin(self, place: Place, person: Person) -> bool:
        return True

    async def download(self, attachment: Attachment) -> bytes:
        if (attachment.size or 0) > LARGEST_FILE_MEGABYTES << 20:
            raise TooLargeError(LARGEST_FILE_MEGABYTES)
        try:
            return await asyncio.to_thread(Path(attachment.reference).read_bytes)
        except OSError as error:
            raise PlatformError(f"cannot read {attachment.name}: {error.strerror}") from None

    async def open_thread(self, message: Message, title: str) -> Place:
        return message.place

    def _is_asking(self) -> bool:
        return bool(self._choices) and self.awaits_confirmation()

    async def _enter(self, host: Host, line: str, with_files: tuple[str, ...]) -> None:
        line, self._choices = self._choices.get(line, line), {}
        try:
            await self._say(host, *files.with_attachments(line, with_files))
        except RefusalError as refusal:
            self._console.show(refusal.words(self._person.language))

    async def _say(self, host: Host, text: str, attachments: tuple[Attachment, ...] = ()) -> None:
        id = secrets.token_hex(8)
        await host.receive(
            [Message(TERMINAL, id, self._person, text, time.time(), True, attachments=attachments)]
        )

    async def _until_answered(self, host: Host) -> None:
        self._interrupted, pause = False, 0.001
        while self.is_busy() and not self._is_asking():
            if self._interrupted:
                self._interrupted = False
                await self._say(host, "/stop")
            await asyncio.sleep(pause)
            pause = min(pause * 1.1, 0.05)
