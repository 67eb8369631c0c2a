-- Columns named `chat` and `conversation` hold the keys of core.events.Place, and follow a group
-- whose id changes.

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    platform TEXT NOT NULL,
    at REAL NOT NULL,
    message TEXT,  -- JSON. NULL once dealt with; the row stays a while to recognise a redelivery.
    album TEXT,  -- Set while further items may join.
    attempts INTEGER NOT NULL DEFAULT 0,
    shown TEXT NOT NULL DEFAULT '[]'  -- Ids of the previews in the chat.
);
CREATE INDEX inbox_open ON inbox (platform, id) WHERE message IS NOT NULL;
CREATE INDEX inbox_albums ON inbox (album) WHERE album IS NOT NULL;
CREATE INDEX inbox_by_age ON inbox (at);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    platform TEXT NOT NULL,
    letter TEXT NOT NULL,  -- JSON.
    delivered INTEGER NOT NULL DEFAULT 0  -- How many of its parts and files.
);

CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE counters (name TEXT PRIMARY KEY, amount INTEGER NOT NULL, until REAL NOT NULL) WITHOUT ROWID;

-- A person's row is that of their private chat.
CREATE TABLE chats (
    chat TEXT PRIMARY KEY,
    title TEXT NOT NULL DEFAULT '',
    access TEXT CHECK (access IN ('waiting', 'approved', 'blocked', 'owner')),
    preferences TEXT NOT NULL DEFAULT '{}'
) WITHOUT ROWID;

CREATE TABLE epochs (conversation TEXT PRIMARY KEY, epoch INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,  -- That of its inbox row.
    chat TEXT NOT NULL,
    conversation TEXT NOT NULL,
    collection TEXT NOT NULL,  -- Whose admins may see the question among the gaps.
    person TEXT NOT NULL,
    message_id TEXT,
    at REAL NOT NULL,
    seconds REAL NOT NULL,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    sources TEXT NOT NULL,  -- JSON.
    steps TEXT NOT NULL,  -- JSON.
    lookups TEXT NOT NULL,  -- JSON. What its sources said, for a follow-up.
    gap INTEGER NOT NULL
);
CREATE INDEX turns_by_conversation ON turns (conversation, id);
CREATE INDEX turns_gaps ON turns (collection, id) WHERE gap;

-- Which turn each of the bot's messages answers.
CREATE TABLE sent (
    chat TEXT NOT NULL,
    message_id TEXT NOT NULL,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    PRIMARY KEY (chat, message_id)
) WITHOUT ROWID;
CREATE INDEX sent_by_turn ON sent (turn);

-- Holds no text, so it outlives its turn for /stats.
CREATE TABLE ratings (
    turn INTEGER NOT NULL,
    person TEXT NOT NULL,
    chat TEXT NOT NULL,
    rating INTEGER NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (turn, person)
) WITHOUT ROWID;
CREATE INDEX ratings_by_chat ON ratings (chat, at);

-- Tool calls with side effects, kept until their turn ends.
CREATE TABLE effects (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    result TEXT,  -- NULL while it runs.
    unclaimed INTEGER NOT NULL DEFAULT 0,  -- Made before a restart, and not yet asked for again.
    UNIQUE (turn, tool, arguments)
);

CREATE TABLE usage (
    chat TEXT NOT NULL,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    PRIMARY KEY (day, chat, model)
) WITHOUT ROWID;

CREATE TABLE activity (
    chat TEXT NOT NULL,
    day TEXT NOT NULL,
    questions INTEGER NOT NULL,
    from_knowledge INTEGER NOT NULL,
    PRIMARY KEY (day, chat)
) WITHOUT ROWID;
