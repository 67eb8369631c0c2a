"""How Telegram reads what people type, and what it accepts from a bot."""

import re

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
            address = re.match(r"tg://|https?://[^/\s.]+\.[^/\s:]+(?::(\d+))?", entity["url"], re.IGNORECASE)
            if not address or int(address[1] or 0) > 65535:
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
