"""A stand-in for Discord, REST and gateway, with the interface in `chat.py`.

Beyond that interface:

    channel(room, title, staff_only=False) -> Room    another channel of the same server
    thread(room, title, private=True)
    await delete(room, *ids)
    await unreact(room, user, shown, emoji)
    expire_interactions()                             as if 15 minutes had passed
    await gateway.drop(resumable=True)
    gateway.message_content = False                   the intent's switch; then 4014
    broken[method, route] = status                    until the entry is removed
    held_history = asyncio.Event()                    history is read only once it is set
    held_deferrals = asyncio.Event()                  interactions are acknowledged only once it is set
    room.history_hidden = True                        replies are refused, as without Read Message History
    requests, commands, channels, interactions
"""

import asyncio
import contextlib
import mimetypes
import re

from aiohttp import web

from tests.standins.chat import User
from tests.standins.discord_gateway import Gateway
from tests.standins.discord_rest import API, Api, ApiError
from tests.standins.discord_world import (
    DIRECT,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    Channel,
    Interaction,
    Server,
    Snowflakes,
    now,
    user_json,
)
from tests.standins.server import eventually, serve

_LOCALES = {"en": "en-US", "zh": "zh-CN", "zh-hans": "zh-CN"}


class DiscordStandIn:
    name = "discord"
    handle = "@kibitz_bot"
    token = "MTAwMDAwMDAwMDAwMDAwMDAx.StandIn.not-a-real-discord-token-000000"

    def __init__(self):
        self.new_id = Snowflakes()
        self.users, self.servers, self.channels, self.interactions, self.commands = {}, {}, {}, {}, {}
        self.requests, self.failures, self.broken = [], [], {}
        self.held = self.held_history = self.held_deferrals = None
        self.bot = self.user("kibitz_bot", bot=True)
        self.founder = self.user("Founder")  # Owns every server, so that admins are admins by role.
        self.gateway = Gateway(self.token, self._opening_events)
        self._direct, self._files = {}, {}

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        discord = cls()
        app = web.Application(client_max_size=32 * 2**20)
        app.add_routes(Api(discord).routes())
        app.add_routes([web.get("/gateway", discord.gateway.handle), web.get("/cdn/{id}", discord._download)])
        async with serve(app) as discord.url:
            discord.api_url = discord.url + API
            discord.gateway_url = discord.url.replace("http", "ws") + "/gateway"
            discord.env = {
                "DISCORD_BOT_TOKEN": discord.token,
                "DISCORD_API_URL": discord.api_url,
                "DISCORD_GATEWAY_URL": discord.gateway_url,
            }
            yield discord

    def user(self, name, language="en", bot=False):
        user = User(self.new_id(), name, language, bot)
        self.users[user.id] = user
        return user

    def group(self, title, admins=(), members=()):
        id, roles = self.new_id(), (self.new_id(), self.new_id())
        server = self.servers[id] = Server(id, title, self.bot, self.founder, {a.id for a in admins}, *roles)
        room = self._add_channel(Channel(f"discord:{id}", self.new_id(), title, server=server))
        self.gateway.dispatch("GUILD_CREATE", server.json() | {"unavailable": False})
        return room

    def private(self, user):
        if user.id not in self._direct:
            room = Channel(f"discord:{user.id}", self.new_id(), kind=DIRECT, recipient=user)
            self._direct[user.id] = self._add_channel(room)
        return self._direct[user.id]

    def channel(self, room, title, staff_only=False):
        channel = Channel(room.chat, self.new_id(), title, server=room.server, staff_only=staff_only)
        self.gateway.dispatch("CHANNEL_CREATE", self._add_channel(channel).json())
        return channel

    def thread(self, room, title, private=False):
        return self.add_thread(room, self.new_id(), title, PRIVATE_THREAD if private else PUBLIC_THREAD)

    async def post(self, room, user, text, reply_to=None, files=(), **fields):
        """`fields` go into the message's JSON, for kinds of message that people cannot type."""
        words = text.split(maxsplit=1)
        if text.startswith("/") and words[0][1:] in self.commands and not user.bot:
            if not reply_to and (data := self._slash_command(text, files)):
                return self._interact(room, user, 2, data)
            if room.server and self.handle not in text:
                text = f"{self.handle} {text}"
        fields = self._typed(text) | {"attachments": [self.attach(*file) for file in files]} | fields
        return self.add_message(room, user, self.new_id(), getattr(reply_to, "id", reply_to), **fields)["id"]

    async def edit(self, room, id, text):
        if any(id == interaction.id for interaction in self.interactions.values()):
            return  # Nobody can edit a slash command.
        room.messages[id] |= self._typed(text) | {"edited_timestamp": now()}
        self.announce("MESSAGE_UPDATE", room, room.messages[id])

    async def delete(self, room, *ids):
        self.remove_message(room, *ids)

    async def press(self, room, user, shown, label):
        data = {"component_type": 2, "custom_id": shown.buttons[label]}
        return self._interact(room, user, 3, data, room.messages[shown.id])

    async def react(self, room, user, shown, emoji):
        member = {"member": room.server.member_json(user)} if room.server else {}
        self.gateway.dispatch("MESSAGE_REACTION_ADD", _reaction(room, user, shown, emoji) | member)

    async def unreact(self, room, user, shown, emoji):
        self.gateway.dispatch("MESSAGE_REACTION_REMOVE", _reaction(room, user, shown, emoji))

    async def add_bot(self, room, user):
        """Discord does not say who added it."""
        await asyncio.sleep(0.002)  # Discord's clock ticks in milliseconds, and this comes after the start.
        room.server.joined_at, room.closed = now(), False
        self.gateway.dispatch("GUILD_CREATE", room.server.json())

    async def connected(self):
        await eventually(lambda: self.gateway.live)

    def fail(self, count, status, retry_after=None):
        wait = {"retry_after": retry_after or 0.01, "global": False} if status == 429 else {}
        self.failures += [ApiError(status, 0, "Failed on purpose", **wait) for _ in range(count)]

    def shut_out(self, room):
        room.closed = True

    def hold_sends(self):
        self.held = asyncio.Event()
        return self.held

    def expire_interactions(self):
        for interaction in self.interactions.values():
            interaction.expired = True

    # The rest is shared with the REST API.

    def add_thread(self, room, id, title, kind):
        thread = self._add_channel(Channel(room.chat, id, title, kind=kind, server=room.server, parent=room))
        self.gateway.dispatch("THREAD_CREATE", thread.json() | {"newly_created": True})
        return thread

    def add_message(self, room, user, id, reply_to, **fields):
        message = {"id": id, "channel_id": room.id, "type": 0, "author": user_json(user), "timestamp": now()}
        if reply_to:
            quoted = room.messages.get(reply_to)
            message |= {
                "type": 19,
                "message_reference": room.where() | {"message_id": reply_to},
                "referenced_message": quoted
                and {k: v for k, v in quoted.items() if k != "referenced_message"},
            }
        message = room.messages[id] = message | {"mentions": [], "attachments": []} | fields
        self.announce("MESSAGE_CREATE", room, message)
        return message

    def remove_message(self, room, *ids):
        for id in ids:
            del room.messages[id]
        room.shown[:] = [shown for shown in room.shown if shown.id not in ids]
        if len(ids) == 1:
            self.gateway.dispatch("MESSAGE_DELETE", room.where() | {"id": ids[0]})
        else:
            self.gateway.dispatch("MESSAGE_DELETE_BULK", room.where() | {"ids": ids})

    def announce(self, event, room, message):
        """Only the gateway's copy of a message says what server it is in and what roles its author has."""
        member = (
            {"member": room.server.member_json(self.users[message["author"]["id"]])} if room.server else {}
        )
        self.gateway.dispatch(event, message | room.where() | member)

    def attach(self, name, content):
        id = self.new_id()
        self._files[id] = content
        url = f"{self.url}/cdn/{id}"
        media_type = "audio/ogg" if name.endswith(".ogg") else mimetypes.guess_type(name)[0]
        typed = {"content_type": media_type} if media_type else {}
        return {"id": id, "filename": name, "size": len(content), "url": url, "proxy_url": url} | typed

    async def _download(self, request):
        if request.match_info["id"] not in self._files:
            raise web.HTTPNotFound
        return web.Response(body=self._files[request.match_info["id"]])

    def _add_channel(self, channel):
        self.channels[channel.id] = channel
        if channel.server:
            channel.server.channels.append(channel)
        return channel

    def _opening_events(self, session_id):
        ready = {
            "user": user_json(self.bot),
            "session_id": session_id,
            "resume_gateway_url": self.gateway_url,
            "application": {"id": self.bot.id, "flags": 0},
            "guilds": [{"id": id, "unavailable": True} for id in self.servers],
        }
        yield "READY", ready
        for server in self.servers.values():
            yield "GUILD_CREATE", server.json() | {"unavailable": False}

    def _typed(self, text):
        content = re.sub(rf"(?<![a-zA-Z0-9]){self.handle}(?![a-zA-Z0-9_])", f"<@{self.bot.id}>", text)
        ids = dict.fromkeys(re.findall(r"<@!?(\d+)>", content))
        return {"content": content, "mentions": [user_json(self.users[id]) for id in ids if id in self.users]}

    def _slash_command(self, text, files):
        """The interaction's data, or None for what the command's form would not accept."""
        name, rest = _first_word(text[1:])
        entry = self.commands[name]
        data = leaf = {"id": self.new_id(), "name": name, "type": 1, "options": []}
        if subcommands := {option["name"]: option for option in entry["options"] if option["type"] == 1}:
            name, rest = _first_word(rest)
            if not (entry := subcommands.get(name)):
                return None
            leaf = {"name": name, "type": 1, "options": []}
            data["options"].append(leaf)
        accepted = {option["type"]: option for option in entry["options"]}
        missing = not rest and accepted.get(3, {}).get("required")
        if missing or (rest and 3 not in accepted) or len(files) > (11 in accepted):
            return None
        if rest:
            typed = self._typed(rest)
            leaf["options"].append({"name": accepted[3]["name"], "type": 3, "value": typed["content"]})
            data["resolved"] = {"users": {user["id"]: user for user in typed["mentions"]}}
        if files:
            file = self.attach(*files[0])
            leaf["options"].append({"name": accepted[11]["name"], "type": 11, "value": file["id"]})
            data.setdefault("resolved", {})["attachments"] = {file["id"]: file}
        return data

    def _interact(self, room, user, kind, data, message=None):
        id = self.new_id()
        token = f"interaction-secret-{id}"
        self.interactions[token] = Interaction(id, room, message and message["id"])
        event = room.where() | {
            "id": id,
            "type": kind,
            "token": token,
            "version": 1,
            "application_id": self.bot.id,
            "attachment_size_limit": 10 * 2**20,
            "channel": room.json(),
            "locale": _LOCALES.get(user.language.lower(), user.language),
            "data": data,
        }
        if room.server:
            event["member"] = room.server.member_json(user) | {
                "permissions": str(room.server.permissions(user))
            }
        else:
            event["user"] = user_json(user)
        self.gateway.dispatch("INTERACTION_CREATE", event | ({"message": message} if message else {}))
        return id


def _first_word(text):
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    return first, rest.strip()


def _reaction(room, user, shown, emoji):
    return room.where() | {
        "user_id": user.id,
        "message_id": shown.id,
        "emoji": {"id": None, "name": emoji},
        "type": 0,
    }
