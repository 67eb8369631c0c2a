"""Following a group whose id has changed."""

from dataclasses import replace

from sqlite_utils import Database

from core.access import ChatList, is_admitted, set_access
from core.counters import DAY, first_time, get_mark, set_marks
from core.events import Place
from knowledge.library import rename_collection


def current_chat(db: Database, chat: str) -> str:
    new_id = get_mark(db, f"moved:{chat}")
    return f"{chat.partition(':')[0]}:{new_id}" if new_id else chat


def current_place(db: Database, place: Place) -> Place:
    chat = current_chat(db, place.chat)
    return place if chat == place.chat else replace(place, id=chat.partition(":")[2])


def move(db: Database, allowed: ChatList, place: Place, new_id: str) -> None:
    """Carry everything over, once, however often the platform announces it."""
    if current_place(db, place) != place:
        return
    old, new = place.chat, replace(place, id=new_id).chat
    if is_admitted(db, allowed, old) and new not in allowed:
        set_access(db, old, "approved")  # The settings may list only the old id.
    for table in ("counters", "marks"):
        db.execute(
            f"UPDATE OR REPLACE {table} SET name = replace(name, ?1, ?2) WHERE name GLOB '*:' || ?1",
            [old, new],
        )
    set_marks(db, {f"moved:{old}": new_id})
    first_time(db, f"greeted:{new}", DAY)  # Telegram also reports the move as the bot being added.
    carry_over(db, old)


def carry_over(db: Database, old: str) -> None:
    """Refile what is stored under a group's old id. Work that was under way at the move may add more."""
    if (new := current_chat(db, old)) == old:
        return
    # Whatever was already decided under the new id is the later word.
    db.execute(
        "INSERT INTO chats SELECT ?2, title, access, preferences FROM chats WHERE chat = ?1"
        " ON CONFLICT DO UPDATE SET preferences = json_patch(excluded.preferences, preferences),"
        " access = coalesce(nullif(access, 'waiting'), excluded.access, access)",
        [old, new],
    )
    db.execute("DELETE FROM chats WHERE chat = ?", [old])
    for table in db.tables:
        columns = set() if table.name.startswith("kb_") else table.columns_dict.keys()
        for column in columns & {"message_id", "quoted_id"}:  # The new group numbers its messages afresh.
            db.execute(f"UPDATE [{table.name}] SET {column} = 'moved-' || {column} WHERE chat = ?", [old])
        for column in columns & {"chat", "conversation", "collection"}:
            db.execute(f"UPDATE OR REPLACE [{table.name}] SET {column} = ? WHERE {column} = ?", [new, old])
    rename_collection(db, old, new)
