"""The Discord stand-in's REST API, as strict as the real one about what kibitz could get wrong."""

import json
import re
import time
from dataclasses import dataclass

from aiohttp import web

from tests.standins.chat import Shown
from tests.standins.discord_world import PUBLIC_THREAD, display, now, user_json

API = "/api/v10"
SILENT = 1 << 12
_MENTIONS = {"everyone": r"@everyone|@here", "roles": r"<@&\d+>", "users": r"<@!?\d+>"}


@dataclass
class Request:
    method: str
    route: str  # As Discord's OpenAPI file spells it.
    path: dict[str, str]
    query: dict[str, str]
    body: object = None
    file: bytes | None = None


class ApiError(Exception):
    def __init__(self, status, code, message, **more):
        self.status, self.body = status, {"code": code, "message": message, **more}


def _require(condition, what):
    if not condition:
        raise ApiError(400, 50035, f"Invalid Form Body: {what}")


class Api:
    def __init__(self, discord):
        self.discord = discord
        self._nonces = {}

    def routes(self):
        message = "/channels/{channel_id}/messages/{message_id}"
        original = "/webhooks/{webhook_id}/{webhook_token}/messages/@original"
        table = [
            ("GET", "/users/@me", lambda _: user_json(self.discord.bot)),
            ("GET", "/oauth2/applications/@me", self.application),
            ("PUT", "/applications/{application_id}/commands", self.set_commands),
            ("POST", "/users/@me/channels", self.open_direct),
            ("GET", "/guilds/{guild_id}", lambda request: self._server(request).json()),
            ("GET", "/guilds/{guild_id}/members/{user_id}", self.member),
            ("GET", "/channels/{channel_id}", lambda request: self._channel(request).json()),
            ("POST", "/channels/{channel_id}/typing", self.typing),
            ("GET", "/channels/{channel_id}/messages", self.history),
            ("POST", "/channels/{channel_id}/messages", self.create),
            ("PATCH", message, self.edit),
            ("DELETE", message, self.delete),
            ("POST", message + "/threads", self.open_thread),
            ("POST", "/interactions/{interaction_id}/{interaction_token}/callback", self.acknowledge),
            ("PATCH", original, self.edit_original),
            ("DELETE", original, self.delete_original),
        ]
        return [web.route(method, API + path, self._handler(path, answer)) for method, path, answer in table]

    def _handler(self, route, answer):
        discord, sends = self.discord, answer in (self.create, self.edit, self.edit_original)

        async def handle(http):
            request = Request(http.method, route, dict(http.match_info), dict(http.query))
            if http.content_type == "multipart/form-data":
                form = await http.post()
                request.body = json.loads(form["payload_json"])
                with form["files[0]"].file as file:
                    request.file = file.read()
            elif http.can_read_body:
                request.body = await http.json()
            discord.requests.append(request)
            if answer == self.history and discord.held_history:
                await discord.held_history.wait()
            if answer == self.acknowledge and discord.held_deferrals:
                await discord.held_deferrals.wait()
            try:
                if "token}" not in route and http.headers.get("Authorization") != f"Bot {discord.token}":
                    raise ApiError(401, 0, "401: Unauthorized")
                if status := discord.broken.get((http.method, route)):
                    raise ApiError(status, 0, "Broken on purpose")
                if sends and discord.failures:
                    raise discord.failures.pop(0)
                status, body = 200, answer(request)
            except ApiError as error:
                status, body = error.status, error.body
            if sends and discord.held:
                await discord.held.wait()
            # discord.py wants no charset, takes a 429 without Via for a ban, and without a
            # stated allowance makes one request at a time.
            headers = {"Content-Type": "application/json", "Via": "1.1 google", "X-RateLimit-Limit": "50"}
            headers |= {"X-RateLimit-Remaining": "49", "X-RateLimit-Reset-After": "0.01"}
            if body is None:
                return web.Response(status=204)
            return web.Response(status=status, body=json.dumps(body).encode(), headers=headers)

        return handle

    def application(self, _):
        discord = self.discord
        return {
            "id": discord.bot.id,
            "name": "kibitz",
            "description": "",
            "icon": None,
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": user_json(discord.founder),
            "verify_key": "",
            "flags": 1 << 19 if discord.gateway.message_content else 0,
        }

    def set_commands(self, request):
        def check(entries, most):
            _require(len({entry["name"] for entry in entries}) == len(entries) <= most, "names")
            required = [entry.get("required", False) for entry in entries]
            _require(required == sorted(required, reverse=True), "required options come first")
            for entry in entries:
                name = entry["name"]
                _require(re.fullmatch(r"[-\w]{1,32}", name) and name == name.lower(), name)
                texts = [entry["description"], *entry.get("description_localizations", {}).values()]
                _require(all(1 <= len(text) <= 100 for text in texts), f"description of {name}")
                check(entry.get("options", []), 25)

        check(request.body, 100)
        self.discord.commands = {command["name"]: command for command in request.body}
        return request.body

    def open_direct(self, request):
        if not (user := self.discord.users.get(request.body["recipient_id"])):
            raise ApiError(400, 50033, "Invalid Recipient(s)")
        return self.discord.private(user).json()

    def member(self, request):
        if not (user := self.discord.users.get(request.path["user_id"])):
            raise ApiError(404, 10007, "Unknown Member")
        return self._server(request).member_json(user)

    def typing(self, request):
        self._channel(request).typing += 1

    def history(self, request):
        limit = int(request.query.get("limit", 50))
        _require(1 <= limit <= 100, "limit")
        messages = list(self._channel(request).messages.values())
        if before := request.query.get("before"):
            messages = [message for message in messages if int(message["id"]) < int(before)]
        elif after := request.query.get("after"):
            messages = [message for message in messages if int(message["id"]) > int(after)][:limit]
        return messages[-limit:][::-1]

    def create(self, request):
        channel, body = self._channel(request), request.body
        nonce = body.get("nonce")
        _require(len(nonce or "") <= 25, "nonce")
        if body.get("enforce_nonce") and nonce in self._nonces:
            return self._nonces[nonce]
        reference = body.get("message_reference", {})
        reply_to = reference.get("message_id")
        if reply_to and channel.history_hidden:
            raise ApiError(403, 160002, "Cannot reply without permission to read message history")
        if reply_to and reply_to not in channel.messages:
            _require(reference.get("fail_if_not_exists") is False, "unknown message_reference")
            reply_to = None
        message = self._show(channel, self.discord.new_id(), request, reply_to)
        if nonce:
            self._nonces[nonce] = message
        return message

    def edit(self, request):
        return self._edit(self._channel(request), request.path["message_id"], request)

    def delete(self, request):
        self._delete(self._channel(request), request.path["message_id"])

    def open_thread(self, request):
        channel, message_id = self._channel(request), request.path["message_id"]
        _require(1 <= len(request.body["name"]) <= 100, "name")
        if channel.parent or not channel.server:
            raise ApiError(400, 50024, "Cannot execute action on this channel type")
        self._message(channel, message_id)
        if message_id in self.discord.channels:
            raise ApiError(400, 160004, "A thread has already been created for this message")
        return self.discord.add_thread(channel, message_id, request.body["name"], PUBLIC_THREAD).json()

    def acknowledge(self, request):
        interaction = self.discord.interactions.get(request.path["interaction_token"])
        if not interaction or interaction.expired or time.monotonic() - interaction.created > 3:
            raise ApiError(404, 10062, "Unknown interaction")
        if interaction.acknowledged:
            raise ApiError(400, 40060, "Interaction has already been acknowledged")
        _require(request.body["type"] in ((5, 6) if interaction.pressed else (5,)), "type")
        interaction.acknowledged, interaction.held_place = True, self.discord.new_id()
        interaction.response = interaction.pressed if request.body["type"] == 6 else None
        return {"interaction": {"id": interaction.id, "type": 3 if interaction.pressed else 2}}

    def edit_original(self, request):
        interaction = self._interaction(request)
        if interaction.response:
            return self._edit(interaction.channel, interaction.response, request)
        channel = interaction.channel
        message = self._show(channel, interaction.held_place, request, None)
        # Discord shows the command above its response, as it does a message above a reply.
        interaction.response, channel.shown[-1].reply_to = message["id"], interaction.id
        channel.shown.sort(key=lambda shown: int(shown.id))
        channel.messages = dict(sorted(channel.messages.items(), key=lambda item: int(item[0])))
        return message

    def delete_original(self, request):
        interaction = self._interaction(request)
        self._delete(interaction.channel, interaction.response)

    def _interaction(self, request):
        interaction = self.discord.interactions.get(request.path["webhook_token"])
        if not interaction or not interaction.acknowledged:
            raise ApiError(404, 10015, "Unknown Webhook")
        if interaction.expired:
            raise ApiError(401, 50027, "Invalid Webhook Token")
        return interaction

    def _server(self, request):
        if not (server := self.discord.servers.get(request.path["guild_id"])):
            raise ApiError(404, 10004, "Unknown Guild")
        return server

    def _channel(self, request):
        if not (channel := self.discord.channels.get(request.path["channel_id"])):
            raise ApiError(404, 10003, "Unknown Channel")
        if channel.closed or (channel.parent and channel.parent.closed):
            raise ApiError(403, 50001 if channel.server else 50007, "Missing Access")
        return channel

    def _message(self, channel, message_id):
        if message_id not in channel.messages:
            raise ApiError(404, 10008, "Unknown Message")
        return channel.messages[message_id]

    def _show(self, channel, message_id, request, reply_to):
        shown = Shown(message_id, reply_to=reply_to, quiet=bool(request.body.get("flags", 0) & SILENT))
        fields = self._apply(shown, request)
        shown.pings |= bool(reply_to) and request.body.get("allowed_mentions", {"replied_user": True}).get(
            "replied_user", False
        )
        channel.shown.append(shown)
        return self.discord.add_message(channel, self.discord.bot, message_id, reply_to, **fields)

    def _edit(self, channel, message_id, request):
        message = self._message(channel, message_id)
        if message["author"]["id"] != self.discord.bot.id:
            raise ApiError(403, 50005, "Cannot edit a message authored by another user")
        shown = next(shown for shown in reversed(channel.shown) if shown.id == message_id)
        message |= self._apply(shown, request) | {"edited_timestamp": now()}
        self.discord.announce("MESSAGE_UPDATE", channel, message)
        return message

    def _delete(self, channel, message_id):
        self._message(channel, message_id)
        self.discord.remove_message(channel, message_id)

    def _apply(self, shown, request):
        body = request.body
        content, rows = body.get("content", "").strip(), body.get("components", [])
        buttons = [button for row in rows for button in row["components"]]
        _require(len(body.get("content", "")) <= 2000, "content must be 2000 or fewer in length")
        _require(len(rows) <= 5 and all(1 <= len(row["components"]) <= 5 for row in rows), "components")
        _require(all(1 <= len(b["label"]) <= 80 and len(b["custom_id"]) <= 100 for b in buttons), "button")
        _require(len({button["custom_id"] for button in buttons}) == len(buttons), "custom_id is duplicated")
        if not content and not rows and request.file is None:
            raise ApiError(400, 50006, "Cannot send an empty message")
        fields = {"content": content, "components": rows, "flags": body.get("flags", 0)}
        if request.file is not None:
            if len(request.file) > 10 * 2**20:
                raise ApiError(413, 40005, "Request entity too large")
            shown.file = (body["attachments"][0]["filename"], request.file)
            fields["attachments"] = [self.discord.attach(*shown.file)]
        display(shown, content)
        shown.buttons = {button["label"]: button["custom_id"] for button in buttons}
        allowed = body.get("allowed_mentions", {"parse": list(_MENTIONS)}).get("parse", [])
        shown.pings |= any(re.search(_MENTIONS[kind], content) for kind in allowed)
        return fields
