"""Parsing in a short-lived process, so that a hostile file can cost only its own time and memory."""

import asyncio
import contextlib
import importlib
import json
import logging
import os
import resource
import signal
import sys
from dataclasses import astuple
from weakref import WeakKeyDictionary

from knowledge.documents import Document, Omission, Section
from knowledge.errors import KnowledgeError
from knowledge.readers import limits

log = logging.getLogger(__name__)

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def parse(kind: str, data: bytes, title: str) -> Document:
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(limits.AT_ONCE)):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,  # Parsers quote the file in their warnings.
            env=_environment(),
        )
        try:
            async with asyncio.timeout(limits.SECONDS):
                output, _ = await process.communicate(_line([kind, title]) + data)
        except TimeoutError:
            raise KnowledgeError("reading.too_slow", seconds=limits.SECONDS) from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        log.warning("the %s reader ended with status %d", kind, process.returncode)
        killed = process.returncode == -signal.SIGKILL
        raise KnowledgeError("reading.too_complex" if killed else "reading.damaged")
    return await asyncio.to_thread(_received, output)


def serve() -> None:
    """The child: a request line and the file come in; an outcome line and a line a section go out."""
    os.nice(10)
    for limit, most in (
        (resource.RLIMIT_AS, limits.MEMORY_MEGABYTES * limits.MEGABYTE),
        (resource.RLIMIT_CPU, limits.SECONDS),  # Ends it even if the parent was killed.
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(ValueError):  # The system's own limit is lower.
            resource.setrlimit(limit, (most, most))
    sys.setrecursionlimit(50_000)  # Old pages nest a tag that is never closed thousands deep.
    kind, title = json.loads(sys.stdin.buffer.readline())
    send = sys.stdout.buffer.write
    try:
        document = importlib.import_module(f"knowledge.readers.{kind}").read(sys.stdin.buffer.read(), title)
        limits.check_length(sum(len(part.text) + sum(map(len, part.headings)) for part in document.sections))
    except KnowledgeError as error:
        send(_line({"key": error.key, "values": error.values}))
    except MemoryError:
        send(_line({"key": "reading.too_complex", "values": {}}))
    else:
        send(_line({"title": document.title, "omissions": list(map(astuple, document.omissions))}))
        for section in document.sections:
            send(_line([section.headings, section.text, section.page]))


def _environment() -> dict[str, str]:
    """No secrets. openpyxl imports numpy, whose thread pool would take up the memory allowance."""
    needed = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))}
    return needed | {"OPENBLAS_NUM_THREADS": "1"}


def _line(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace") + b"\n"


def _received(output: bytes) -> Document:
    outcome, *sections = (json.loads(line) for line in output.splitlines())
    if "key" in outcome:
        raise KnowledgeError(outcome["key"], **outcome["values"])
    return Document(
        outcome["title"],
        tuple(Section(tuple(path), *rest) for path, *rest in sections),
        tuple(Omission(*each) for each in outcome["omissions"]),
    )
