"""Check every kind of request that the Discord adapter makes against Discord's OpenAPI file.

    python -m benchmarks.check_discord_spec openapi.json

The file is `specs/openapi.json` in https://github.com/discord/discord-api-spec.
"""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from core.events import Button, File
from core.platform import Target
from tests.standins.discord_host import Bench
from tests.standins.discord_rest import API, Api

# Discord reads 1 and 0 in a query as booleans.
FROM_TEXT = {"integer": int, "boolean": {"1": True, "true": True, "0": False, "false": False}.get}


async def exercise():
    """The requests of one run through every feature, and the routes that the stand-in serves."""
    async with Bench.running() as bench:
        discord, platform = bench.discord, bench.platform
        await platform.diagnose()
        await bench.start()
        question, command = await bench.hears("@kibitz_bot why?"), await bench.hears("/ask why?")
        private = discord.private(bench.ben)
        direct = await bench.hears("hi", private)
        await bench.after(discord.delete(private, direct.id))
        await platform.is_admin(question.place, question.sender)
        await platform.open_thread(question, "Why?")
        buttons = [[Button("Next", "/kb list 2")]]
        for message, room in ((question, bench.room), (command, bench.room), (direct, private)):
            target = Target(message.place, message.id, message.id, message.ticket, quiet=True)
            await platform.typing(message.place)
            sent = await platform.send(target, "Be", buttons)
            await bench.after(discord.press(room, bench.ben, room.shown[-1], "Next"))
            await platform.edit(message.place, sent, "Because.")
            await platform.delete(message.place, sent)
        for message in (question, await bench.hears("/reset")):
            target = Target(message.place, f"file {message.id}", message.id, message.ticket)
            await platform.send_file(target, File("plan.md", b"# Plan"))
        return discord.requests, {(route.method, route.path) for route in Api(discord).routes()}


def faults(spec, request):
    path = spec["paths"].get(request.route, {})
    if not (operation := path.get(request.method.lower())):
        yield "no such operation"
        return
    declared = {p["name"]: p["schema"] for p in path.get("parameters", []) + operation.get("parameters", [])}
    for name, value in (request.path | request.query).items():
        if name not in declared:
            yield f"no such parameter: {name}"
        else:
            typed = FROM_TEXT.get(declared[name].get("type"), str)(value)
            yield from _mismatch(spec, declared[name], typed)
    if request.body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        yield from _mismatch(spec, schema, request.body)
    elif operation.get("requestBody", {}).get("required"):
        yield "the body is missing"


def _mismatch(spec, schema, value):
    validator = Draft202012Validator(schema | {"components": spec["components"]})
    if error := best_match(validator.iter_errors(value)):
        yield f"{error.json_path}: {error.message[:200]}"


def _closed(schema):
    """The file allows unknown fields, which would let a misspelt one pass."""
    return (
        schema | {"additionalProperties": False}
        if schema.get("type") == "object" and "properties" in schema
        else schema
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("spec", type=Path)
    spec = json.loads(parser.parse_args().spec.read_bytes(), object_hook=_closed)
    requests, served = asyncio.run(exercise())
    used = {(request.method, API + request.route) for request in requests}
    problems = {f"{r.method} {r.route}: {fault}" for r in requests for fault in faults(spec, r)}
    problems |= {f"{method} {route}: never requested" for method, route in served - used}
    print(
        *sorted(problems),
        f"{len(requests)} requests of {len(used)} kinds, {len(problems)} problems",
        sep="\n",
    )
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
