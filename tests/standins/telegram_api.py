"""The Telegram stand-in as a bot sees it: the Bot API, the queue of updates, and staged faults."""

import asyncio
import itertools
import json
import re
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.chat import Shown
from tests.standins.server import eventually
from tests.standins.telegram_text import RefusalError, keyboard, look

TOKEN = "4242:stand-in-secret"
BOT = {"id": 4242, "is_bot": True, "first_name": "kibitz", "username": "kibitz_bot"}
SENDS = ("sendMessage", "editMessageText", "sendDocument")
RIGHTS = (
    "be_edited manage_chat delete_messages manage_video_chats restrict_members promote_members change_info"
)
RIGHTS += " invite_users post_stories edit_stories delete_stories"


@dataclass
class Chat:
    json: dict
    admins: list = field(default_factory=list)
    rooms: dict = field(default_factory=dict)  # By topic id; None is the chat itself.
    messages: dict = field(default_factory=dict)
    last_id: int = 0
    bot_status: str = "member"


def person(user):
    names = {"first_name": user.name, "username": user.name.lower(), "language_code": user.language}
    return {"id": int(user.id), "is_bot": user.bot} | names


def member(user, status):
    details = {"status": status, "user": user}
    if status == "administrator":
        details |= {"is_anonymous": False} | {f"can_{right}": True for right in RIGHTS.split()}
    return details | ({"until_date": 0} if status == "kicked" else {})


class BotApi:
    def __init__(self):
        self.url = ""
        self.privacy_mode = False
        self.webhook = {}  # What setWebhook was given.
        self.webhook_error = ""
        self.menus = {}  # By language; "" is the default.
        self.requests = []  # (method, parameters)
        self.results = []  # (method, what it returned)
        self.updates = []  # All that there ever were.
        self.pending = deque()  # Those that no offset has confirmed.
        self._chats, self._files = {}, {}
        self._ids, self._update_ids = itertools.count(1001), itertools.count(500_001)
        self._allowed = ["message", "edited_message", "callback_query", "my_chat_member"]
        self._failures = []
        self._gate = self._poll = None
        self._hang = False
        self.app = web.Application(client_max_size=50 << 20)
        self.app.router.add_post("/bot{token}/{method}", self._handle)
        self.app.router.add_get("/file/bot{token}/files/{id}", self._download)

    def calls(self, method):
        return [parameters for name, parameters in self.requests if name == method]

    def _chat(self, room):
        return self._chats[int(room.chat.partition(":")[2])]

    def _write(self, room, sender, content, reply_to=None):
        chat = self._chat(room)
        chat.last_id += 1
        message = {"message_id": chat.last_id, "date": int(time.time()), "chat": chat.json, "from": sender}
        if room is not chat.rooms[None]:
            message |= {"message_thread_id": int(room.id), "is_topic_message": True}
            reply_to = reply_to or room.id
        elif reply_to and chat.json["type"] == "supergroup":
            message["message_thread_id"] = int(reply_to)
        if reply_to:
            replied = chat.messages[int(reply_to)]
            message["reply_to_message"] = {k: v for k, v in replied.items() if k != "reply_to_message"}
        chat.messages[chat.last_id] = message | content
        return chat.messages[chat.last_id]

    # Delivery and its faults

    def inject(self, **content):
        update = json.loads(json.dumps({"update_id": next(self._update_ids)} | content))
        self.updates.append(update)
        self.pending.append(update)
        self._wake("update")

    def redeliver(self):
        """Hand over every update again, as when a confirmation never arrived."""
        for update in self.updates[:]:
            self.inject(**{kind: content for kind, content in update.items() if kind != "update_id"})

    def restart_ids(self):
        self._update_ids = itertools.count(1)

    def hang_next_poll(self):
        self._hang = True
        self._wake("update")

    def fail(self, count, status, retry_after=None, methods=SENDS):
        self._failures += [(methods, status, retry_after)] * count

    def hold_sends(self):
        self._gate = asyncio.Event()
        return self._gate

    async def connected(self):
        await eventually(lambda: self._poll or self.webhook)

    def _wake(self, why):
        if self._poll and not self._poll.done():
            self._poll.set_result(why)

    # The Bot API

    async def _download(self, request):
        content = self._files.get(request.match_info["id"]) if request.match_info["token"] == TOKEN else None
        return web.Response(body=content, status=404 if content is None else 200)

    async def _handle(self, request):
        method, parameters = request.match_info["method"], {}
        for key, value in (await request.post()).items():
            if isinstance(value, web.FileField):
                with value.file:
                    parameters[key] = (value.filename, value.file.read())
            elif key in (
                "text",
                "action",
                "file_id",
                "url",
                "secret_token",
                "language_code",
                "callback_query_id",
            ):
                parameters[key] = value
            else:
                parameters[key] = json.loads(value)
        try:
            if request.match_info["token"] != TOKEN:
                raise RefusalError("Unauthorized", 401)
            self.requests.append((method, parameters))
            self._fail_if_told(method)
            result = (
                await self._get_updates(parameters)
                if method == "getUpdates"
                else self._call(method, parameters)
            )
        except RefusalError as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        self.results.append((method, result))
        response = web.json_response({"ok": True, "result": result})
        if self._gate and method in SENDS:
            await self._gate.wait()
        return response

    def _fail_if_told(self, method):
        if failure := next((each for each in self._failures if method in each[0]), None):
            self._failures.remove(failure)
            _, status, retry_after = failure
            if status == 429:
                wait = retry_after or 1
                raise RefusalError(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
            raise RefusalError("Staged failure", status)

    async def _get_updates(self, parameters):
        if self.webhook:
            raise RefusalError("Conflict: can't use getUpdates method while webhook is active", 409)
        if self._hang:
            self._hang = False
            await asyncio.Event().wait()
        self._wake("rival")
        self._allowed = parameters.get("allowed_updates", self._allowed)

        def batch():
            while self.pending and self.pending[0]["update_id"] < parameters.get("offset", 0):
                self.pending.popleft()
            wanted = (update for update in self.pending if update.keys() & self._allowed)
            return list(itertools.islice(wanted, parameters.get("limit", 100)))

        if not batch() and parameters.get("timeout"):
            self._poll = poll = asyncio.get_running_loop().create_future()
            try:
                await asyncio.wait([poll], timeout=parameters["timeout"])
            finally:
                if self._poll is poll:
                    self._poll = None
            if poll.done() and poll.result() == "rival":
                raise RefusalError("Conflict: terminated by other getUpdates request", 409)
        return batch()

    def _call(self, method, parameters):
        match method:
            case "getMe":
                return BOT | {"can_join_groups": True, "can_read_all_group_messages": not self.privacy_mode}
            case "setMyCommands":
                menu = {each["command"]: each["description"] for each in parameters["commands"]}
                if len(menu) > 100 or not all(re.fullmatch("[a-z0-9_]{1,32}", name) for name in menu):
                    raise RefusalError("BOT_COMMAND_INVALID")
                if not all(1 <= len(description) <= 256 for description in menu.values()):
                    raise RefusalError("BOT_COMMAND_DESCRIPTION_INVALID")
                self.menus[parameters.get("language_code", "")] = menu
            case "setWebhook":
                if not parameters["url"].startswith("https://"):
                    raise RefusalError("bad webhook: An HTTPS URL must be provided for webhook")
                if not re.fullmatch("[A-Za-z0-9_-]{1,256}", parameters["secret_token"]):
                    raise RefusalError("secret token contains unallowed characters")
                self.webhook = parameters
            case "deleteWebhook":
                self.webhook = {}
            case "getWebhookInfo":
                info = {"url": self.webhook.get("url", ""), "pending_update_count": len(self.pending)}
                error = {"last_error_message": self.webhook_error, "last_error_date": int(time.time())}
                return info | {"has_custom_certificate": False} | (error if self.webhook_error else {})
            case "getFile":
                if (content := self._files.get(file_id := parameters["file_id"])) is None:
                    raise RefusalError("invalid file_id")
                if len(content) > 20 << 20:
                    raise RefusalError("file is too big")
                return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"files/{file_id}"}
            case "answerCallbackQuery":
                pass
            case _ if "chat_id" in parameters:
                return self._call_in_chat(method, self._reach(parameters), parameters)
            case _:
                raise RefusalError("Not Found", 404)
        return True

    def _reach(self, parameters):
        chat = self._chats.get(parameters["chat_id"])
        if chat is None:
            raise RefusalError("chat not found")
        if isinstance(chat, int):
            raise RefusalError("group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat)
        if chat.bot_status == "kicked":
            raise RefusalError("Forbidden: bot was kicked from the chat", 403)
        if parameters.get("message_thread_id") not in chat.rooms:
            raise RefusalError("message thread not found")
        return chat

    def _call_in_chat(self, method, chat, parameters):
        room = chat.rooms[parameters.get("message_thread_id")]
        match method:
            case "sendMessage":
                seen = look(parameters.get("text", ""), parameters.get("entities", []))
                content = {key: parameters[key] for key in ("text", "entities") if key in parameters}
                return self._show(room, parameters, content, seen | {"versions": [seen["text"]]})
            case "sendDocument":
                name, content = parameters["document"]
                if not content:
                    raise RefusalError("file must be non-empty")
                document = {"file_id": "sent", "file_unique_id": "sent", "file_name": name}
                return self._show(room, parameters, {"document": document}, {"file": (name, content)})
            case "editMessageText":
                _, shown = self._find(chat, parameters, "edit")
                seen = look(parameters.get("text", ""), parameters.get("entities", []))
                seen["buttons"] = keyboard(parameters)
                if seen.items() <= vars(shown).items():
                    raise RefusalError("message is not modified: specified new message content is the same")
                vars(shown).update(seen, versions=[*shown.versions, seen["text"]])
                message = chat.messages[parameters["message_id"]]
                message |= {"text": seen["text"], "entities": parameters.get("entities", [])}
                return message
            case "deleteMessage":
                room, shown = self._find(chat, parameters, "delete")
                room.shown.remove(shown)
                del chat.messages[parameters["message_id"]]
            case "sendMessageDraft":
                if chat.json["type"] != "private" or not parameters["draft_id"]:
                    raise RefusalError("TEXTDRAFT_PEER_INVALID")
                room.drafts.append(look(parameters["text"], parameters.get("entities", []))["text"])
            case "sendChatAction":
                room.typing += 1
            case "getChatAdministrators":
                if chat.json["type"] == "private":
                    raise RefusalError("there are no administrators in the private chat")
                admins = [*map(person, chat.admins), *[BOT] * (chat.bot_status == "administrator")]
                return [member(admin, "administrator") for admin in admins]
            case _:
                raise RefusalError("Not Found", 404)
        return True

    def _show(self, room, parameters, content, seen):
        reply, buttons = parameters.get("reply_parameters", {}), keyboard(parameters)
        reply_to = str(reply["message_id"]) if reply.get("message_id") in self._chat(room).messages else None
        if reply and not reply_to and not reply.get("allow_sending_without_reply"):
            raise RefusalError("message to be replied not found")
        message = self._write(room, BOT, content, reply_to)
        quiet = parameters.get("disable_notification", False)
        room.shown.append(
            Shown(str(message["message_id"]), buttons=buttons, reply_to=reply_to, quiet=quiet, **seen)
        )
        return message

    def _find(self, chat, parameters, verb):
        for room in chat.rooms.values():
            for shown in reversed(room.shown):
                if shown.id == str(parameters["message_id"]) and parameters["message_id"] in chat.messages:
                    return room, shown
        raise RefusalError(f"message to {verb} not found")
