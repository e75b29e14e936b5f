-- Format 1. Times are milliseconds since the Unix epoch, and money is millionths of a dollar.

CREATE TABLE principals (
    name     TEXT PRIMARY KEY,
    is_agent INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE agents (
    name        TEXT PRIMARY KEY REFERENCES principals,
    epoch       INTEGER NOT NULL,
    status      TEXT,
    state_since INTEGER,
    -- The most that the model requests now in flight can cost.
    reserved    INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE messages (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    sender    TEXT NOT NULL REFERENCES principals,
    voice     TEXT NOT NULL,
    re        INTEGER,
    sent_at   INTEGER NOT NULL,
    retry_key TEXT,
    text      TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX messages_by_key ON messages (sender, retry_key) WHERE retry_key IS NOT NULL;

-- queued -> written (to the session) -> kept (in its transcript, or read by a person), or set_aside.
CREATE TABLE deliveries (
    recipient    TEXT NOT NULL REFERENCES principals,
    message      INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    bytes        INTEGER NOT NULL,
    stage        TEXT NOT NULL DEFAULT 'queued',
    is_repeat    INTEGER NOT NULL DEFAULT 0,
    strikes      INTEGER NOT NULL DEFAULT 0,
    delivered_at INTEGER,
    seen_at      INTEGER,
    owed         INTEGER NOT NULL,
    answer       INTEGER,
    PRIMARY KEY (recipient, message)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_by_message ON deliveries (message);
CREATE INDEX deliveries_queued ON deliveries (recipient, message, bytes, strikes) WHERE stage = 'queued';
CREATE INDEX deliveries_written ON deliveries (recipient, message) WHERE stage = 'written';
CREATE INDEX deliveries_unseen ON deliveries (recipient, message) WHERE delivered_at IS NOT NULL AND seen_at IS NULL;
CREATE INDEX deliveries_struck ON deliveries (recipient, message) WHERE strikes > 0;
CREATE INDEX deliveries_owed ON deliveries (recipient, message) WHERE owed = 1 AND seen_at IS NOT NULL;
CREATE INDEX deliveries_set_aside ON deliveries (recipient, message) WHERE stage = 'set_aside';

CREATE TABLE commands (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    sender TEXT NOT NULL REFERENCES principals,
    agent  TEXT NOT NULL REFERENCES principals,
    body   TEXT NOT NULL
) STRICT;

CREATE TABLE sessions (
    owner          TEXT NOT NULL REFERENCES principals,
    number         INTEGER NOT NULL,
    claude_id      TEXT NOT NULL,
    started_at     INTEGER NOT NULL,
    -- When a turn last completed, or else when it started.
    rested_at      INTEGER NOT NULL,
    begun          INTEGER NOT NULL DEFAULT 0,
    unfinished     INTEGER NOT NULL DEFAULT 0,
    context_tokens INTEGER NOT NULL DEFAULT 0,
    context_window INTEGER,
    handoff        TEXT,
    PRIMARY KEY (owner, number)
) STRICT;

CREATE TABLE fired_habits (
    owner    TEXT NOT NULL REFERENCES principals,
    habit    TEXT NOT NULL,
    fired_at INTEGER NOT NULL,
    PRIMARY KEY (owner, habit)
) STRICT, WITHOUT ROWID;

CREATE TABLE activity (
    owner   TEXT NOT NULL REFERENCES principals,
    number  INTEGER NOT NULL,
    session INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (owner, number)
) STRICT;

CREATE TABLE spend (
    day           TEXT NOT NULL,
    owner         TEXT NOT NULL REFERENCES principals,
    cost          INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, owner)
) STRICT, WITHOUT ROWID;

CREATE TABLE raises (
    day    TEXT NOT NULL,
    agent  TEXT NOT NULL REFERENCES principals,
    owner  TEXT NOT NULL REFERENCES principals,
    amount INTEGER NOT NULL
) STRICT;
CREATE INDEX raises_by_day ON raises (day, agent);

CREATE TABLE memories (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    owner      TEXT NOT NULL REFERENCES principals,
    created_at INTEGER NOT NULL,
    text       TEXT NOT NULL,
    terms      TEXT NOT NULL
) STRICT;
CREATE INDEX memories_by_owner ON memories (owner);
CREATE VIRTUAL TABLE memory_index USING fts5 (terms, content = memories, content_rowid = id, tokenize = ascii);
CREATE TRIGGER index_memory AFTER INSERT ON memories BEGIN
    INSERT INTO memory_index (rowid, terms) VALUES (new.id, new.terms);
END;
