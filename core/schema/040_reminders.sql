CREATE TABLE reminders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused, so an old button cannot cancel a new reminder.
    platform TEXT NOT NULL,
    chat TEXT NOT NULL,
    conversation TEXT NOT NULL,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    language TEXT NOT NULL,
    place TEXT NOT NULL,  -- JSON.
    text TEXT NOT NULL,
    due REAL NOT NULL,
    zone TEXT NOT NULL,
    repeat TEXT  -- JSON. NULL for one that fires once.
);
CREATE INDEX reminders_by_due ON reminders (platform, due);
CREATE INDEX reminders_by_chat ON reminders (chat);
