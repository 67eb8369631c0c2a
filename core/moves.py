"""Following a group whose id has changed."""

from dataclasses import replace

from sqlite_utils import Database

from core.access import ChatList, is_admitted, set_access
from core.counters import get_mark, set_marks
from core.events import Place
from knowledge.library import rename_collection


def current_place(db: Database, place: Place) -> Place:
    new_id = get_mark(db, f"moved:{place.chat}")
    return replace(place, id=new_id) if new_id else place


def move(db: Database, allowed: ChatList, place: Place, new_id: str) -> None:
    """Carry everything over, once, however often the platform announces it."""
    if current_place(db, place) != place:
        return
    old, new = place.chat, replace(place, id=new_id).chat
    set_marks(db, {f"moved:{old}": new_id})
    if is_admitted(db, allowed, old):
        set_access(db, old, "approved")  # The settings list only the old id.
    # The new group numbers its messages afresh.
    db.execute("DELETE FROM sent WHERE chat = ?", [old])
    for name in ("messages", "turns"):
        db.execute(f"UPDATE {name} SET message_id = NULL WHERE conversation = ?", [old])
    for table in db.tables:
        for column in {"chat", "conversation", "collection"} & table.columns_dict.keys():
            if not table.name.startswith("kb_"):
                db.execute(
                    f"UPDATE OR REPLACE [{table.name}] SET {column} = ? WHERE {column} = ?", [new, old]
                )
    rename_collection(db, old, new)
