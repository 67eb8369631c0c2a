"""A Bot API server that refuses what Telegram refuses, and keeps what each chat would see.

Beyond the interface in `chat.py`: `group(basic=)`, `post(as_chat=, quote=)`, `post_now`, `post_content`,
`migrate`, `promote`, `demote` and `promote_bot`. From `telegram_api.py`: `inject`, `redeliver`,
`restart_ids`, `hang_next_poll`, `fail(methods=)`, `privacy_mode`, `webhook`, `menus`, `calls` and `pending`.
"""

import contextlib
import mimetypes
import time

from tests.standins.chat import Room, User
from tests.standins.server import serve
from tests.standins.telegram_api import BOT, TOKEN, BotApi, Chat, member, person
from tests.standins.telegram_text import typed

ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
CHANNEL_SENDER = {"id": 136817688, "is_bot": True, "first_name": "Channel", "username": "Channel_Bot"}


class TelegramStandIn(BotApi):
    name = "telegram"
    handle = "@kibitz_bot"
    token = TOKEN

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        telegram = cls()
        async with serve(telegram.app) as telegram.url:
            yield telegram

    @property
    def env(self):
        return {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_API_URL": self.url}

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

    # What people do

    async def post(self, room, user, text, reply_to=None, files=(), **options):
        return self.post_now(room, user, text, reply_to, files, **options)

    def post_now(self, room, user, text, reply_to=None, files=(), as_chat=None, quote=None, forwarded=False):
        """Never yields, so many posts make one batch. `as_chat` is the room itself for an anonymous admin."""
        sender, shared = person(user), {}
        if as_chat:
            own = as_chat.chat == room.chat
            sender = ANONYMOUS_ADMIN if own else CHANNEL_SENDER
            shared["sender_chat"] = self._chat(as_chat).json | ({} if own else {"type": "channel"})
        if quote:
            shared["quote"] = {"text": quote, "position": 0, "is_manual": True}
        if forwarded:
            shared["forward_origin"] = {"type": "hidden_user", "sender_user_name": "Someone", "date": 1}
        if len(files) > 1:
            shared["media_group_id"] = str(next(self._ids))
        contents = [self._attach(*file) for file in files] or [{}]
        contents[0] |= typed(text, "caption" if files else "text")
        reply_to = getattr(reply_to, "id", reply_to)
        messages = [self._write(room, sender, content | shared, reply_to) for content in contents]
        for message in messages:
            if self._reaches_bot(message):
                self.inject(message=message)
        return str(messages[0]["message_id"])

    def post_content(self, room, user, **content):
        """A message with these fields of the Bot API, for kinds that `post` cannot make."""
        self.inject(message=self._write(room, person(user), content))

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
