CREATE TABLE recipes (
    chat TEXT NOT NULL,
    name TEXT NOT NULL,
    recipe TEXT NOT NULL,  -- JSON.
    PRIMARY KEY (chat, name)
);
