-- Which turns were last shown together as one gap.
CREATE TABLE gaps (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    number INTEGER NOT NULL,
    closed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX gaps_by_number ON gaps (number);

-- A chat's latest link code, and who may use it without asking.
CREATE TABLE link_offers (
    chat TEXT PRIMARY KEY,
    code TEXT NOT NULL UNIQUE,
    person TEXT NOT NULL,
    place TEXT NOT NULL,  -- JSON.
    language TEXT NOT NULL,
    until REAL NOT NULL
);

-- Uses of a code that wait for an admin of the chat that made it.
CREATE TABLE link_requests (
    code TEXT NOT NULL REFERENCES link_offers (code) ON DELETE CASCADE,
    chat TEXT NOT NULL,
    number TEXT NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (code, chat),
    UNIQUE (code, number)
);
