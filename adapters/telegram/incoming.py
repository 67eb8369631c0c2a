"""Telegram's updates as the core's events."""

import re
import time

from adapters.telegram import text
from adapters.telegram.api import Json
from core.command import parse_command
from core.events import Attachment, Edited, Event, Joined, Message, Moved, Person, Place, Quote, Rated

KINDS = ("message", "edited_message", "callback_query", "message_reaction", "my_chat_member")

# Picking a bot from the list of members after a command leaves a space before its handle.
_COMMAND = re.compile(
    r"(?P<command>[/／]\w++)(?!/)(?:[@＠](?P<bot>\w+)| +@(?P<picked>\w+bot)$)?", re.ASCII | re.IGNORECASE
)
_THUMBS = {"👍": 1, "👎": -1}
_PHOTO_PIXELS = 1600  # On the longer side. Models scale larger pictures down, so more is only slower.


def event_of(update: Json, me: Json) -> Event | None:
    match update:
        case {"message": {"migrate_to_chat_id": new, "chat": chat}}:
            return Moved(Place("telegram", str(chat["id"]), title=chat.get("title", "")), str(new))
        case {"message": {"migrate_from_chat_id": old, "chat": chat}}:
            return Moved(Place("telegram", str(old), title=chat.get("title", "")), str(chat["id"]))
        case {"message": message}:
            return _message(message, me)
        case {"edited_message": message}:
            edited = _message(message, me)
            return Edited(edited) if edited else None
        case {"callback_query": {"message": _, "data": _} as query}:
            return _press(query)
        case {"message_reaction": reaction}:
            return _rating(reaction)
        case {"my_chat_member": {"chat": {"type": "group" | "supergroup"}} as change}:
            return _joining(change)
    return None


def _message(message: Json, me: Json) -> Message | None:
    # A message sent as a chat has a shared, made-up `from`, which claims to be a bot.
    from_bot = "sender_chat" not in message and message["from"].get("is_bot")
    # A channel's direct messages are many people's private talks under one chat id.
    if from_bot or message["chat"].get("is_direct_messages"):
        return None
    place, quote, attachments = _place(message), _quote(message, me), _attachments(message)
    words, mentioned = text.read(message, me)
    if not (words or mentioned or attachments):
        return None
    if "forward_origin" in message and parse_command(words):
        words = f"> {words}"  # Someone else's command must not run with this sender's rights.
    if found := _COMMAND.match(words):
        if found["bot"] and found["bot"].lower() != me["username"].lower():
            return None
        if found["picked"] and not (place.private or mentioned):
            return None
        if aimed := bool(found["bot"]):
            words = found["command"] + words[found.end() :]
    else:
        aimed = bool(quote and quote.from_bot)
    return Message(
        place,
        str(message["message_id"]),
        _sender(message),
        words,
        at=float(message["date"]),
        addressed=place.private or mentioned or aimed,
        quote=quote,
        attachments=attachments,
        album=message.get("media_group_id", ""),
        link=_link(message),
    )


def _press(query: Json) -> Message | None:
    message = query["message"]
    if not message["date"] and message["chat"].get("is_forum"):
        return None  # The message is gone, and with it any sign of which topic the command is for.
    return Message(
        _place(message),
        f"press:{query['id']}",
        _person(query["from"]),
        query["data"],
        at=time.time(),
        addressed=True,
        pressed=str(message["message_id"]),
    )


def _rating(reaction: Json) -> Rated | None:
    old, new = (
        sum(_THUMBS.get(each.get("emoji"), 0) for each in reaction[key])
        for key in ("old_reaction", "new_reaction")
    )
    if old == new:
        return None
    sender = _sender(reaction, person="user", chat="actor_chat")
    return Rated(_place(reaction), str(reaction["message_id"]), sender, new)


def _joining(change: Json) -> Joined | None:
    was_in, is_in = (
        change[key]["status"] not in ("left", "kicked") and change[key].get("is_member", True)
        for key in ("old_chat_member", "new_chat_member")
    )
    by = None if change["from"].get("is_bot") else _person(change["from"])
    return Joined(_place(change), by) if is_in and not was_in else None


def _place(message: Json) -> Place:
    chat = message["chat"]
    return Place(
        "telegram", str(chat["id"]), "", _topic(message), chat["type"] == "private", title=_name(chat)
    )


def _topic(message: Json) -> str:
    # Replies outside topics have a thread id too, but nothing can be sent to it.
    return str(message["message_thread_id"]) if message.get("is_topic_message") else ""


def _name(who: Json) -> str:
    return who.get("title") or f"{who.get('first_name', '')} {who.get('last_name', '')}".strip()


def _person(user: Json) -> Person:
    return Person(str(user["id"]), _name(user), user.get("username", ""), user.get("language_code", ""))


def _sender(message: Json, person: str = "from", chat: str = "sender_chat") -> Person:
    if not (mask := message.get(chat)):
        return _person(message[person])
    name = message.get("author_signature") or _name(mask)
    return Person(str(mask["id"]), name, anonymous=True, admin=mask["id"] == message["chat"]["id"])


def _quote(message: Json, me: Json) -> Quote | None:
    excerpt = message.get("quote", {})
    if elsewhere := message.get("external_reply"):
        origin = elsewhere["origin"]
        who = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
        author = Person("", _name(who) or origin.get("sender_user_name", ""), anonymous=True)
        return Quote("", author, text.read(excerpt)[0], attachments=_attachments(elsewhere))
    replied = message.get("reply_to_message")
    # Every message in a topic that replies to nothing claims to reply to the topic's opener.
    if not replied or "forum_topic_created" in replied or not replied.keys() & {"from", "sender_chat"}:
        return None
    author = _sender(replied)
    return Quote(
        str(replied["message_id"]),
        author,
        text.read(excerpt or replied)[0],
        from_bot=author.id == str(me["id"]),
        attachments=_attachments(replied),
        link=_link(replied),
    )


def _link(message: Json) -> str:
    chat = message["chat"]
    if chat["type"] != "supergroup":
        return ""
    where = chat.get("username") or f"c/{str(chat['id']).removeprefix('-100')}"
    return "/".join(filter(None, ("https://t.me", where, _topic(message), str(message["message_id"]))))


def _attachments(message: Json) -> tuple[Attachment, ...]:
    if sizes := message.get("photo"):
        sizes = sorted(sizes, key=lambda size: size["width"])
        fitting = [size for size in sizes if max(size["width"], size["height"]) <= _PHOTO_PIXELS]
        photo = fitting[-1] if fitting else sizes[0]
        return (Attachment("photo", "photo.jpg", photo["file_id"], "image/jpeg", photo.get("file_size")),)
    file = message.get("voice") or message.get("audio") or message.get("document")
    if not file or "animation" in message:  # A GIF also poses as a document.
        return ()
    name, media_type = file.get("file_name"), file.get("mime_type", "")
    details = (file["file_id"], media_type, file.get("file_size"))
    if "document" not in message:
        return (Attachment("voice", name or ("voice.ogg" if "voice" in message else "audio.mp3"), *details),)
    if media_type in ("image/jpeg", "image/png", "image/webp"):  # Sent without compression.
        return (Attachment("photo", name or "photo", *details),)
    return (Attachment("document", name or "file", *details),)
