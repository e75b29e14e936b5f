-- Format 1, for both back ends. Times are milliseconds since the Unix epoch, and money is millionths of a dollar.

CREATE TABLE principals (
    name     TEXT PRIMARY KEY,
    is_agent INTEGER NOT NULL,
    -- It can no longer be written to.
    is_gone  INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

-- What each host's files last said. The fingerprint spares each command a comparison of the whole roster.
CREATE TABLE rosters (
    host         TEXT PRIMARY KEY,
    fingerprint  TEXT NOT NULL,
    has_team_cap INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE agents (
    name        TEXT PRIMARY KEY REFERENCES principals,
    epoch       INTEGER NOT NULL,
    -- Where its latest daemon ran.
    host        TEXT NOT NULL,
    host_name   TEXT NOT NULL,
    status      TEXT,
    state_since INTEGER,
    -- The most that the model requests now in flight can cost.
    reserved    INTEGER NOT NULL DEFAULT 0,
    -- See message/hops.rs. The operator is told once for each time that it passes the limit.
    hops        INTEGER NOT NULL DEFAULT 0,
    told_of_hops INTEGER NOT NULL DEFAULT 0
) STRICT;

-- live -> ended -> removed (its files are gone).
CREATE TABLE instances (
    name      TEXT PRIMARY KEY REFERENCES principals,
    base      TEXT NOT NULL REFERENCES principals,
    number    INTEGER NOT NULL,
    starter   TEXT NOT NULL REFERENCES principals,
    -- The agent at the top of the chain of starters, whose budget this comes out of.
    payer     TEXT NOT NULL REFERENCES principals,
    depth     INTEGER NOT NULL,
    allowance INTEGER NOT NULL,
    spent     INTEGER NOT NULL DEFAULT 0,
    brief     INTEGER NOT NULL,
    ends_at   INTEGER NOT NULL,
    stage     TEXT NOT NULL DEFAULT 'live',
    -- Its final texts so far.
    report    TEXT,
    UNIQUE (base, number)
) STRICT;
CREATE INDEX instances_unremoved ON instances (base) WHERE stage <> 'removed';
CREATE INDEX instances_live ON instances (starter) WHERE stage = 'live';

CREATE TABLE channels (
    name      TEXT PRIMARY KEY,
    opener    TEXT NOT NULL REFERENCES principals,
    keep      INTEGER NOT NULL,
    posts     INTEGER NOT NULL DEFAULT 0,
    is_closed INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE TABLE members (
    channel     TEXT NOT NULL REFERENCES channels,
    name        TEXT NOT NULL REFERENCES principals,
    -- verger.toml put it there. If it leaves, the row stays so that it is not put back.
    is_declared INTEGER NOT NULL DEFAULT 0,
    has_left    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (channel, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_name ON members (name);

CREATE TABLE messages (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    sender       TEXT NOT NULL REFERENCES principals,
    -- The name that a message from outside goes by.
    origin       TEXT,
    address      TEXT NOT NULL,
    -- The channel, or else the two names in order with a space between.
    place        TEXT NOT NULL,
    -- Counts a channel's posts.
    post         INTEGER,
    voice        TEXT NOT NULL,
    re           INTEGER,
    -- The first message of its thread, if it is not that itself.
    thread       INTEGER,
    sent_at      INTEGER NOT NULL,
    priority     INTEGER NOT NULL DEFAULT 3,
    -- 0 is later, 1 queued, 2 next and 3 now.
    urgency      INTEGER NOT NULL DEFAULT 2,
    owes         TEXT NOT NULL DEFAULT 'nothing',
    deadline     INTEGER,
    refs         TEXT NOT NULL DEFAULT '',
    hops         INTEGER NOT NULL DEFAULT 0,
    is_withdrawn INTEGER NOT NULL DEFAULT 0,
    retry_key    TEXT,
    -- What a search finds it by, where the database does not work that out itself.
    terms        TEXT,
    text         TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX messages_by_key ON messages (sender, retry_key) WHERE retry_key IS NOT NULL;
CREATE INDEX messages_by_place ON messages (place, id);
CREATE INDEX messages_by_post ON messages (place, post) WHERE post IS NOT NULL;
CREATE INDEX messages_by_thread ON messages (thread, id) WHERE thread IS NOT NULL;

-- queued -> written (to the session) -> kept (in its transcript, or read by a person); or set_aside, or cancelled.
CREATE TABLE deliveries (
    recipient    TEXT NOT NULL REFERENCES principals,
    message      INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    sender       TEXT NOT NULL,
    bytes        INTEGER NOT NULL,
    -- The message's, or less for a recipient that it may not interrupt or does not wake.
    urgency      INTEGER NOT NULL DEFAULT 2,
    rank         INTEGER NOT NULL DEFAULT 7,
    is_direct    INTEGER NOT NULL DEFAULT 1,
    -- A post that was not addressed to this member.
    is_hearsay   INTEGER NOT NULL DEFAULT 0,
    -- It would have woken the recipient, but for its hop count.
    is_held      INTEGER NOT NULL DEFAULT 0,
    stage        TEXT NOT NULL DEFAULT 'queued',
    is_repeat    INTEGER NOT NULL DEFAULT 0,
    strikes      INTEGER NOT NULL DEFAULT 0,
    delivered_at INTEGER,
    seen_at      INTEGER,
    owed         INTEGER NOT NULL DEFAULT 0,
    -- A person wrote it, and gets the turn's final text unless the agent answers first.
    awaited      INTEGER NOT NULL DEFAULT 0,
    -- The agent is yet to be reminded of it when it goes idle.
    reminds      INTEGER NOT NULL DEFAULT 0,
    -- Its deadline, until that has been acted on.
    due_at       INTEGER,
    answer       INTEGER,
    -- The task or proposal whose end alone settles it, as `task/7`.
    matter       TEXT,
    PRIMARY KEY (recipient, message)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_by_message ON deliveries (message);
CREATE INDEX deliveries_queued ON deliveries (
    recipient, urgency, is_hearsay, rank, message, bytes, strikes, is_direct, is_held, stage
)
    WHERE stage = 'queued';
CREATE INDEX deliveries_written ON deliveries (recipient, message) WHERE stage = 'written';
CREATE INDEX deliveries_unseen ON deliveries (recipient, message) WHERE delivered_at IS NOT NULL AND seen_at IS NULL;
CREATE INDEX deliveries_struck ON deliveries (recipient, message) WHERE strikes > 0;
CREATE INDEX deliveries_owed ON deliveries (sender, recipient, message) WHERE owed = 1;
CREATE INDEX deliveries_owing ON deliveries (recipient, message) WHERE owed = 1 AND seen_at IS NOT NULL;
CREATE INDEX deliveries_awaited ON deliveries (recipient, message) WHERE awaited = 1 AND delivered_at IS NOT NULL;
CREATE INDEX deliveries_due ON deliveries (due_at) WHERE owed = 1 AND due_at IS NOT NULL;
CREATE INDEX deliveries_by_matter ON deliveries (matter) WHERE owed = 1 AND matter IS NOT NULL;
CREATE INDEX deliveries_set_aside ON deliveries (recipient, message) WHERE stage = 'set_aside';

CREATE TABLE schedules (
    owner   TEXT NOT NULL REFERENCES principals,
    key     TEXT NOT NULL,
    last_at INTEGER NOT NULL,
    message INTEGER,
    -- For a command: the lines of its last output that have been delivered, and why its last run failed.
    seen    TEXT NOT NULL DEFAULT '',
    error   TEXT,
    PRIMARY KEY (owner, key)
) STRICT, WITHOUT ROWID;

CREATE TABLE commands (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    sender TEXT NOT NULL REFERENCES principals,
    agent  TEXT NOT NULL REFERENCES principals,
    -- It does not wait for earlier ones.
    is_urgent INTEGER NOT NULL,
    body     TEXT NOT NULL
) STRICT;
CREATE INDEX commands_by_agent ON commands (agent);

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
    -- The edition of the team's decisions that its transcript holds.
    edition        INTEGER NOT NULL DEFAULT 0,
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
    -- The part that `may.read` shows to others.
    public  TEXT,
    -- The session's, in tokens.
    context INTEGER NOT NULL DEFAULT 0,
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

-- The same money by the minute, for reports.
CREATE TABLE recent_spend (
    owner  TEXT NOT NULL REFERENCES principals,
    minute INTEGER NOT NULL,
    cost   INTEGER NOT NULL,
    PRIMARY KEY (owner, minute)
) STRICT, WITHOUT ROWID;

CREATE TABLE raises (
    day    TEXT NOT NULL,
    agent  TEXT NOT NULL REFERENCES principals,
    owner  TEXT NOT NULL REFERENCES principals,
    amount INTEGER NOT NULL
) STRICT;
CREATE INDEX raises_by_day ON raises (day, agent);

-- Totals of an agent's memory. A change to any memory begins with this row, so two never interleave.
CREATE TABLE minds (
    owner          TEXT PRIMARY KEY REFERENCES principals,
    -- Words and texts are indexed by their hash under this key, since a policy does not hide what an index holds.
    secret         INTEGER NOT NULL,
    last_id        INTEGER NOT NULL DEFAULT 0,
    memories       INTEGER NOT NULL DEFAULT 0,
    total_length   INTEGER NOT NULL DEFAULT 0,
    -- Counts the changes to its own habits.
    habits_version INTEGER NOT NULL DEFAULT 0,
    -- The session and the step of its formation that it was last prompted for.
    prompted       TEXT NOT NULL DEFAULT '',
    -- How often it has been prompted since its last answer, or its daemon's start.
    prompts        INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE TABLE memories (
    owner      TEXT NOT NULL REFERENCES principals,
    id         INTEGER NOT NULL,
    cortex     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- See memory/resonance.rs.
    glow       INTEGER NOT NULL,
    -- A hash of the text, to find one that is there already.
    digest     INTEGER NOT NULL,
    -- The embedding model that has made its vector, if any.
    model      TEXT NOT NULL DEFAULT '',
    text       TEXT NOT NULL,
    vector     TEXT,
    PRIMARY KEY (owner, id)
) STRICT;
CREATE INDEX memories_by_cortex ON memories (owner, cortex, id);
CREATE INDEX memories_by_glow ON memories (owner, glow, id) WHERE cortex NOT IN ('soul', 'curiosity');
CREATE INDEX memories_by_digest ON memories (digest);
CREATE INDEX memories_by_model ON memories (owner, model, id);

-- Each link is here both ways.
CREATE TABLE links (
    owner  TEXT NOT NULL REFERENCES principals,
    memory INTEGER NOT NULL,
    other  INTEGER NOT NULL,
    PRIMARY KEY (owner, memory, other)
) STRICT, WITHOUT ROWID;

-- See memory/postings.rs.
CREATE TABLE postings (
    owner   TEXT NOT NULL REFERENCES principals,
    term    INTEGER NOT NULL,
    block   INTEGER NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (owner, term, block)
) STRICT, WITHOUT ROWID;

-- The memory that holds each answer, and at the last step the role that was chosen.
CREATE TABLE formation (
    owner  TEXT NOT NULL REFERENCES principals,
    step   INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    role   TEXT,
    PRIMARY KEY (owner, step)
) STRICT, WITHOUT ROWID;

-- Those that an agent wrote itself.
CREATE TABLE habits (
    owner TEXT NOT NULL REFERENCES principals,
    name  TEXT NOT NULL,
    body  TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT, WITHOUT ROWID;
