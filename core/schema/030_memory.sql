CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL,
    conversation TEXT NOT NULL,
    message_id TEXT,  -- The platform's. NULL for the bot's answers.
    person TEXT,  -- NULL for the bot's answers.
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    at REAL NOT NULL,
    link TEXT NOT NULL DEFAULT '',
    turn INTEGER  -- NULL for what was only overheard.
);
CREATE INDEX messages_by_conversation ON messages (conversation, id);
CREATE UNIQUE INDEX messages_by_platform_id ON messages (conversation, message_id);
