-- Format 1: what PostgreSQL adds to ../schema.sql.

-- Every release reads `format` here before anything else. `id` tells this store's roles from those of others.
CREATE TABLE team (format BIGINT NOT NULL, id TEXT NOT NULL);
INSERT INTO team VALUES (1, left(gen_random_uuid()::text, 8));

-- Each agent's [may], as an operator last gave it.
CREATE TABLE grants (
    agent   TEXT COLLATE "C" NOT NULL,
    verb    TEXT COLLATE "C" NOT NULL,
    pattern TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (agent, verb, pattern)
);

ALTER TABLE agents
    -- Its daemon numbers its writes. These are the last that committed, and the last that no longer may.
    ADD writes        BIGINT NOT NULL DEFAULT 0,
    ADD barred        BIGINT NOT NULL DEFAULT 0,
    -- By the server's clock, so that hosts need not agree on the time.
    ADD heard_at      BIGINT,
    ADD lease_life    BIGINT NOT NULL DEFAULT 0,
    -- A notification wakes every listening backend, so its writes are announced only while somebody follows them.
    ADD watched_until BIGINT NOT NULL DEFAULT 0,
    SET (fillfactor = 30);

-- No role may store what would stop another's daemon from reading its mail.
ALTER TABLE messages ADD CHECK (
    owes IN ('nothing', 'ack', 'reply', 'report') AND priority BETWEEN 1 AND 4 AND urgency BETWEEN 0 AND 3
    AND hops BETWEEN 0 AND 1000000000 AND length(sender) <= 64 AND length(text) <= 1000000 AND length(refs) <= 100000);
ALTER TABLE deliveries ADD CHECK (urgency BETWEEN 0 AND 3 AND bytes BETWEEN 0 AND 1000000);
ALTER TABLE principals ADD CHECK (length(name) <= 64);
ALTER TABLE channels ADD CHECK (name ~ '^#[a-z0-9][a-z0-9/._-]{0,63}$');

-- Wake-ups that wait for the next announcement, and the time before which there is none. See announce().
CREATE UNLOGGED TABLE wakes (names TEXT NOT NULL);
CREATE UNLOGGED SEQUENCE quiet_until;
CREATE UNLOGGED SEQUENCE last_pause MINVALUE 0;
-- A view of the whole team waits for the next write. That write clears it, so the view sets the pace of notifications.
CREATE UNLOGGED SEQUENCE is_watched MINVALUE 0;

-- Each message is also under a short and a long stretch of ids, so that a search can go from the latest back, and stop.
CREATE INDEX messages_by_terms ON messages
    USING gin (string_to_array(terms || ' @' || (id / 2048)::text || ' %' || (id / 65536)::text, ' ')) WITH (gin_pending_list_limit = 64);

-- A full list fits in a page, and is not worth compressing.
ALTER TABLE postings SET (toast_tuple_target = 8160);

-- A queue leaves dead entries in its indexes at the rate of its traffic, however long its history.
ALTER TABLE deliveries SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);

ALTER TABLE tasks ADD CHECK (
    status IN ('waiting', 'ready', 'active', 'blocked', 'done', 'failed', 'stopped')
    AND (ended_at IS NULL) = (status IN ('waiting', 'ready', 'active', 'blocked')) AND parent < id AND priority BETWEEN 1 AND 4
    AND length(author) <= 64 AND length(title) <= 1000 AND length(description) <= 100000 AND length(result) <= 100000);
ALTER TABLE task_changes ADD CHECK (length(owner) <= 64 AND length(field) <= 100 AND length(value) <= 100000);
ALTER TABLE task_spend ADD CHECK (cost BETWEEN 0 AND 1000000000000000);
ALTER TABLE proposals ADD CHECK (
    kind IN ('plan', 'call', 'decision', 'learning')
    AND status IN ('pending', 'accepted', 'rejected', 'withdrawn', 'used', 'superseded')
    AND length(asker) <= 64 AND length(answered_by) <= 64
    AND length(text) <= 1000000 AND length(rationale) <= 100000 AND length(why) <= 100000 AND length(terms) <= 1000000);
