"""Check the Telegram adapter's requests, and the stand-in's updates and answers, against the Bot API.

    python -m benchmarks.check_telegram_spec api.json

The file describes the API as JSON, with "methods" and "types" that each list their "fields".
"""

import argparse
import asyncio
import contextlib
import json
import re
import sys
from pathlib import Path

from adapters.telegram.incoming import KINDS
from adapters.telegram.platform import TelegramPlatform, Webhook
from core.events import Button, File
from core.platform import MenuItem, Target
from tests.standins.server import eventually
from tests.standins.telegram import TelegramStandIn

SCALARS = {
    "Integer": (int,),
    "Float": (int, float),
    "String": (str,),
    "Boolean": (bool,),
    "InputFile": (tuple,),
}
ANSWER = "# Hi\n\n**b** *i* ~~s~~ `c` [l](https://example.com) @alice\n\n> q\n\n```py\nx\n```"


def faults(spec, value, names, path):
    """What keeps `value` from being one of the named types."""
    return min((_faults_as(spec, value, name, path) for name in names), key=len)


def _faults_as(spec, value, name, path):
    if name.startswith("Array of ") and isinstance(value, list):
        return [fault for item in value for fault in faults(spec, item, [name[9:]], f"{path}[]")]
    described = spec["types"].get(name, {})
    if "subtypes" in described:
        return faults(spec, value, described["subtypes"], path)
    if "fields" in described and isinstance(value, dict):
        return field_faults(spec, value, described["fields"], path)
    return [] if type(value) in SCALARS.get(name, ()) else [f"{path} is not {name}"]


def field_faults(spec, value, fields, path):
    found = [f"{path}.{key} is unknown" for key in value.keys() - {field["name"] for field in fields}]
    for field in fields:
        name = field["name"]
        if name not in value:
            found += [f"{path}.{name} is missing"] * field["required"]
            continue
        found += faults(spec, value[name], field["types"], f"{path}.{name}")
        choices = re.findall(r'["“](\w+)["”]', field["description"])
        if name in ("type", "status") and choices and value[name] not in choices:
            found.append(f"{path}.{name} cannot be {value[name]}")
    return found


class Recorder(list):
    menu = (MenuItem("kb add", {"en": "Add", "zh": "添加"}),)
    stored = None

    async def receive(self, events, marks=None):
        self.extend(events)
        self.stored = marks or self.stored

    async def marks(self, prefix):
        return self.stored


@contextlib.asynccontextmanager
async def listening(telegram, host, webhook=None):
    platform = TelegramPlatform(telegram.token, telegram.url, webhook)
    task = asyncio.create_task(platform.listen(host))
    await eventually(lambda: platform.health.connected)
    yield platform
    task.cancel()
    await asyncio.wait([task])
    await platform.close()


async def exercise(telegram):
    host, ana = Recorder(), telegram.user("Ana")
    async with listening(telegram, host, Webhook("https://bot.example/telegram", "secret")):
        pass
    async with listening(telegram, host) as platform:
        group = telegram.group("Club", admins=[ana])
        topic = telegram.thread(group, "Help")
        files = [("a.md", b"a"), ("b.jpg", b"b"), ("c.ogg", b"c")]
        posted = await telegram.post(topic, ana, "/kb@kibitz_bot add `x` ```py\ny```", files=files)
        await telegram.post(telegram.private(ana), ana, "hi")
        await eventually(lambda: len(host) == 4)

        asked, [part], buttons = host[0], platform.render(ANSWER), [[Button("Next", "/kb list 2")]]
        target = Target(asked.place, "key", reply_to=asked.id, quiet=True)
        sent = await platform.send(target, platform.render("…")[0], buttons)
        await platform.edit(asked.place, sent, part, buttons)
        await platform.delete(asked.place, await platform.send_file(target, File("a.md", b"a")))
        await platform.draft(Target(host[3].place, "key"), ANSWER)
        await platform.typing(asked.place)
        await platform.is_admin(asked.place, asked.sender)
        await platform.download(asked.attachments[0])

        await telegram.post(topic, ana, "@kibitz_bot why?", reply_to=sent, quote="Hi", as_chat=group)
        await telegram.edit(topic, posted, "changed")
        await telegram.react(topic, ana, topic.shown[0], "👍")
        await telegram.add_bot(group, ana)
        telegram.promote_bot(group, ana)
        telegram.migrate(telegram.group("Old", basic=True))
        await telegram.press(topic, ana, topic.shown[0], "Next")
        await eventually(lambda: telegram.calls("answerCallbackQuery") and "zh" in telegram.menus)


async def check(spec):
    async with TelegramStandIn.running() as telegram:
        await exercise(telegram)
    found = faults(spec, telegram.updates, ["Array of Update"], "updates")
    found += [f"no update was a {kind}" for kind in KINDS if not any(kind in u for u in telegram.updates)]
    for method, parameters in telegram.requests:
        found += field_faults(spec, parameters, spec["methods"][method].get("fields", []), method)
    for method, result in telegram.results:
        found += faults(spec, result, spec["methods"][method]["returns"], f"{method}()")
    methods = sorted({method for method, _ in telegram.requests})
    print(f"{spec['version']}: {len(telegram.updates)} updates, {len(methods)} methods: {', '.join(methods)}")
    print("\n".join(sorted(set(found))) or "Everything conforms.")
    return bool(found)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path)
    sys.exit(asyncio.run(check(json.loads(parser.parse_args().spec.read_bytes()))))
