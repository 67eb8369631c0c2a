"""A Bot API server that refuses what Telegram refuses, and keeps what each chat would see.

Beyond the interface in `chat.py`: `post(as_chat=, quote=, entities=)`, `post_now`, `inject`, `migrate`,
`promote`, `demote`, `promote_bot`, `redeliver`, `restart_ids`, `hang_next_poll`, `fail(methods=)`,
`privacy_mode`, `webhook`, `menus`, `requests` and `updates`.
"""

import asyncio
import contextlib
import itertools
import json
import mimetypes
import re
import time
from collections import deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.chat import Room, Shown, User
from tests.standins.server import eventually, serve

TOKEN = "4242:stand-in-secret"
BOT = {"id": 4242, "is_bot": True, "first_name": "kibitz", "username": "kibitz_bot"}
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
CHANNEL_SENDER = {"id": 136817688, "is_bot": True, "first_name": "Channel", "username": "Channel_Bot"}
SENDS = ("sendMessage", "editMessageText", "sendDocument")
RIGHTS = (
    "be_edited manage_chat delete_messages manage_video_chats restrict_members promote_members change_info"
)
RIGHTS += " invite_users post_stories edit_stories delete_stories"

MENTION = r"(?<![\w@])@[A-Za-z0-9_]{3,32}(?![A-Za-z0-9_])"
TYPED = re.compile(
    r"```(?:(?P<language>\w*)\n)?(?P<pre>.+?)\n?```|`(?P<code>[^`\n]+)`|(?P<url>https?://\S+)"
    rf"|(?P<bot_command>(?<!\S)/[A-Za-z0-9_]+(?:@[A-Za-z0-9_]+)?)|(?P<mention>{MENTION})",
    re.DOTALL,
)


class RefusalError(Exception):
    def __init__(self, description, status=400, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        if status == 400:
            self.body["description"] = f"Bad Request: {description}"
        if parameters:
            self.body["parameters"] = parameters


@dataclass
class Chat:
    json: dict
    admins: list = field(default_factory=list)
    rooms: dict = field(default_factory=dict)  # By topic id; None is the chat itself.
    messages: dict = field(default_factory=dict)
    last_id: int = 0
    bot_status: str = "member"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def typed(source, key="text"):
    """What Telegram makes of typed text: backticks become formatting, and mentions and commands are found."""
    text, entities, done = "", [], 0
    for found in TYPED.finditer(source):
        text += source[done : found.start()]
        entity = {"type": found.lastgroup, "offset": units(text), "length": units(found[found.lastgroup])}
        entities.append(entity | ({"language": found["language"]} if found["language"] else {}))
        text += found[found.lastgroup]
        done = found.end()
    content = {key: text + source[done:], "entities" if key == "text" else "caption_entities": entities}
    return {name: value for name, value in content.items() if value}


def look(text, entities):
    """Check a message as Telegram does, and return how it appears."""
    if not text.strip():
        raise RefusalError("message text is empty")
    if units(text) > 4096:
        raise RefusalError("message is too long")
    if len(entities) > 100:  # Telegram drops the rest silently, which no test would notice.
        raise RefusalError("too much formatting")
    data = text.encode("utf-16-le")
    exposed, links, styles = bytearray(data), [], []
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        if not 0 <= start < end <= len(data):
            raise RefusalError("formatting ends after the end of the text")
        try:
            covered = data[start:end].decode("utf-16-le")
        except UnicodeDecodeError:
            raise RefusalError("formatting begins or ends in the middle of a UTF-16 symbol") from None
        if entity["type"] == "text_link":
            if not re.match(r"tg://|https?://[^/\s]+\.[^/\s]", entity["url"], re.IGNORECASE):
                raise RefusalError(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")
            links.append(entity["url"])
        else:
            styles.append((entity["type"], covered))
        if entity["type"] in ("code", "pre", "text_link"):
            exposed[start:end] = b" \0" * entity["length"]
    bare = re.sub(r"https?://[\w.-]+\.\w+/\S*", " ", exposed.decode("utf-16-le"))
    pings = bool(re.search(MENTION, bare)) or any(url.startswith("tg://user") for url in links)
    return {"text": text, "links": links, "styles": styles, "pings": pings}


def keyboard(parameters):
    buttons = [
        button for row in parameters.get("reply_markup", {}).get("inline_keyboard", []) for button in row
    ]
    if not all(1 <= len(button["callback_data"].encode()) <= 64 for button in buttons):
        raise RefusalError("BUTTON_DATA_INVALID")
    return {button["text"]: button["callback_data"] for button in buttons}


def person(user):
    names = {"first_name": user.name, "username": user.name.lower(), "language_code": user.language}
    return {"id": int(user.id), "is_bot": user.bot} | names


def member(user, status):
    details = {"status": status, "user": user}
    if status == "administrator":
        details |= {"is_anonymous": False} | {f"can_{right}": True for right in RIGHTS.split()}
    return details | ({"until_date": 0} if status == "kicked" else {})


class TelegramStandIn:
    name = "telegram"
    handle = "@kibitz_bot"
    token = TOKEN

    def __init__(self):
        self.url = ""
        self.privacy_mode = False
        self.webhook = {}  # What setWebhook was given.
        self.webhook_error = ""
        self.menus = {}  # By language; "" is the default.
        self.requests = []  # (method, parameters)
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

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        telegram = cls()
        async with serve(telegram.app) as telegram.url:
            yield telegram

    @property
    def env(self):
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": self.url}

    def calls(self, method):
        return [parameters for name, parameters in self.requests if name == method]

    # People and places

    def user(self, name, language="en", bot=False):
        return User(str(next(self._ids)), name, language, bot)

    def group(self, title, admins=(), members=(), basic=False):
        """A supergroup, or with `basic` a group that can still `migrate`."""
        number = -next(self._ids) - (0 if basic else 1_001_000_000_000)
        chat = {"id": number, "type": "group" if basic else "supergroup", "title": title}
        return self._open(Chat(chat, list(admins)), title)

    def private(self, user):
        if known := self._chats.get(int(user.id)):
            return known.rooms[None]
        return self._open(Chat({"id": int(user.id), "type": "private", "first_name": user.name}), user.name)

    def thread(self, room, title):
        chat = self._chat(room)
        chat.json["is_forum"] = True
        opener = self._write(room, ANONYMOUS_ADMIN, {"forum_topic_created": {"name": title, "icon_color": 0}})
        topic = opener["message_id"]
        opener |= {"message_thread_id": topic, "is_topic_message": True}
        chat.rooms[topic] = Room(room.chat, str(topic), title)
        return chat.rooms[topic]

    def promote(self, room, user):
        self._chat(room).admins.append(user)

    def demote(self, room, user):
        self._chat(room).admins.remove(user)

    def _open(self, chat, title):
        self._chats[chat.json["id"]] = chat
        chat.rooms[None] = Room(f"telegram:{chat.json['id']}", str(chat.json["id"]), title)
        return chat.rooms[None]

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

    # What people do

    async def post(self, room, user, text, reply_to=None, files=(), **options):
        return self.post_now(room, user, text, reply_to, files, **options)

    def post_now(self, room, user, text, reply_to=None, files=(), as_chat=None, quote=None, entities=None):
        """Never yields, so many posts make one batch. `as_chat` is the room itself for an anonymous admin."""
        sender, shared = person(user), {}
        if as_chat:
            own = as_chat.chat == room.chat
            sender = ANONYMOUS_ADMIN if own else CHANNEL_SENDER
            shared["sender_chat"] = self._chat(as_chat).json | ({} if own else {"type": "channel"})
        if quote:
            shared["quote"] = {"text": quote, "position": 0, "is_manual": True}
        if len(files) > 1:
            shared["media_group_id"] = str(next(self._ids))
        contents = [self._attach(*file) for file in files] or [{}]
        words = (
            {"text": text, "entities": entities} if entities else typed(text, "caption" if files else "text")
        )
        contents[0] |= words
        reply_to = getattr(reply_to, "id", reply_to)
        messages = [self._write(room, sender, content | shared, reply_to) for content in contents]
        for message in messages:
            if self._reaches_bot(message):
                self.inject(message=message)
        return str(messages[0]["message_id"])

    async def edit(self, room, id, text):
        message = self._chat(room).messages[int(id)]
        key = "text" if "text" in message else "caption"
        message.pop("entities" if key == "text" else "caption_entities", None)
        message |= typed(text, key) | {"edit_date": int(time.time())}
        if self._reaches_bot(message):
            self.inject(edited_message=message)

    async def press(self, room, user, shown, label):
        query = {"id": str(next(self._ids)), "from": person(user), "chat_instance": room.id}
        message = self._chat(room).messages[int(shown.id)]
        self.inject(callback_query=query | {"message": message, "data": shown.buttons[label]})

    async def react(self, room, user, shown, emoji):
        """An empty `emoji` takes the reaction back."""
        chat, key = self._chat(room), ("reaction", shown.id, user.id)
        old, new = chat.messages.get(key, []), [{"type": "emoji", "emoji": emoji}] if emoji else []
        chat.messages[key] = new
        reaction = {
            "chat": chat.json,
            "message_id": int(shown.id),
            "user": person(user),
            "date": int(time.time()),
        }
        self.inject(message_reaction=reaction | {"old_reaction": old, "new_reaction": new})

    async def add_bot(self, room, user):
        self._chat(room).bot_status = "left"
        self._change_bot(room, user, "member")
        self.inject(message=self._write(room, person(user), {"new_chat_members": [BOT]}))

    def promote_bot(self, room, user):
        self._change_bot(room, user, "administrator")

    def shut_out(self, room):
        self._chat(room).bot_status = "kicked"

    def migrate(self, room, announce=True):
        """Make a basic group a supergroup, whose message ids start afresh. `room` follows it."""
        old = self._chat(room)
        new_id = -next(self._ids) - 1_001_000_000_000
        farewell = self._write(room, ANONYMOUS_ADMIN, {"migrate_to_chat_id": new_id})
        self._chats[new_id] = Chat(old.json | {"id": new_id, "type": "supergroup"}, old.admins, old.rooms)
        self._chats[old.json["id"]] = new_id
        room.chat, room.id = f"telegram:{new_id}", str(new_id)
        greeting = self._write(room, ANONYMOUS_ADMIN, {"migrate_from_chat_id": old.json["id"]})
        if announce:
            self.inject(message=farewell)
            self.inject(message=greeting)
        return room

    def _change_bot(self, room, user, status):
        chat = self._chat(room)
        change = {"old_chat_member": member(BOT, chat.bot_status), "new_chat_member": member(BOT, status)}
        chat.bot_status = status
        self.inject(
            my_chat_member={"chat": chat.json, "from": person(user), "date": int(time.time())} | change
        )

    def _attach(self, name, content):
        def stored(data):
            self._files[file_id := f"file{next(self._ids)}"] = data
            return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(data)}

        if name.lower().endswith((".jpg", ".png")):
            sizes = {90: b"thumbnail", 1280: content, 2560: b"poster"}
            return {"photo": [stored(data) | {"width": side, "height": side} for side, data in sizes.items()]}
        if name.lower().endswith(".ogg"):
            return {"voice": stored(content) | {"duration": 3, "mime_type": "audio/ogg"}}
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return {"document": stored(content) | {"file_name": name, "mime_type": media_type}}

    def _reaches_bot(self, message):
        chat = self._chats[message["chat"]["id"]]
        if not self.privacy_mode or chat.json["type"] == "private" or chat.bot_status == "administrator":
            return True
        return (
            message.get("text", "").startswith("/") or message.get("reply_to_message", {}).get("from") == BOT
        )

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
