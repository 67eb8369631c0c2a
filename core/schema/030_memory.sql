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
    turn INTEGER,  -- NULL for what was only overheard.
    quoted_id TEXT,  -- Set while a question's text ends with an excerpt of that message.
    quoted_person TEXT
);
CREATE INDEX messages_by_conversation ON messages (conversation, id);
CREATE UNIQUE INDEX messages_by_platform_id ON messages (conversation, message_id);
CREATE INDEX messages_by_person ON messages (chat, person, conversation, id);
CREATE INDEX messages_overheard ON messages (at) WHERE turn IS NULL;
CREATE INDEX messages_exchanged ON messages (conversation, id) WHERE turn IS NOT NULL;
CREATE INDEX messages_by_turn ON messages (turn) WHERE turn IS NOT NULL;
CREATE INDEX messages_quoting ON messages (chat, quoted_id, quoted_person) WHERE quoted_id IS NOT NULL;

CREATE INDEX turns_by_asker ON turns (chat, person, conversation);
CREATE INDEX turns_by_platform_id ON turns (conversation, message_id);
CREATE INDEX turns_overheard ON turns (at) WHERE answer = '';

CREATE TABLE summaries (
    conversation TEXT PRIMARY KEY,
    text TEXT NOT NULL DEFAULT '',
    up_to INTEGER NOT NULL DEFAULT 0,  -- The last message that the text covers.
    shown_after INTEGER NOT NULL DEFAULT 0,  -- Later messages are in the prompt.
    overheard_at REAL,  -- Of the oldest overheard message that went into it.
    failures INTEGER NOT NULL DEFAULT 0,
    retry_at REAL NOT NULL DEFAULT 0
);

CREATE TABLE facts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL,
    conversation TEXT NOT NULL,
    message_id TEXT NOT NULL,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX facts_by_conversation ON facts (conversation);

-- The keywords of a run of messages. The arrays are NULL until it is indexed again after a change.
CREATE TABLE recall_blocks (
    conversation TEXT NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    sieve BLOB,  -- A Bloom filter of `terms`. It comes first, so that it can be read without them.
    ids BLOB,
    terms BLOB,  -- Hashes, sorted.
    places BLOB,  -- For each of `terms`, the position of its message in `ids`.
    UNIQUE (conversation, last)
);
CREATE INDEX recall_blocks_stale ON recall_blocks (conversation) WHERE ids IS NULL;

-- Erasures still being carried out in batches. Until then, no message up to `up_to` is read.
CREATE TABLE erasures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL,
    conversation TEXT NOT NULL,
    person TEXT,  -- NULL for everyone.
    up_to INTEGER NOT NULL,
    up_to_turn INTEGER NOT NULL
);
CREATE INDEX erasures_by_conversation ON erasures (conversation);

-- The command that erased a conversation or a person, so that what came before it is not stored again.
CREATE TABLE cutoffs (
    chat TEXT NOT NULL,
    conversation TEXT NOT NULL,  -- Empty for the whole chat.
    person TEXT NOT NULL,  -- Empty for everyone.
    at REAL NOT NULL,
    number INTEGER NOT NULL,  -- Its id, which orders the messages of one second.
    PRIMARY KEY (chat, conversation, person)
) WITHOUT ROWID;

-- What a message was changed to while it was still in the inbox. Empty if it was deleted.
CREATE TABLE amendments (
    chat TEXT NOT NULL,
    message_id TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (chat, message_id)
);
