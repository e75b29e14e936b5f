-- Format 1, continued: the board.

-- See board/task.rs. A task's channel is `#task/ID`, and has no row in `channels`, so nothing prunes it.
CREATE TABLE tasks (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    author      TEXT NOT NULL REFERENCES principals,
    assignee    TEXT REFERENCES principals,
    parent      INTEGER,
    priority    INTEGER NOT NULL,
    status      TEXT NOT NULL DEFAULT 'waiting',
    -- Whose write last changed it.
    moved_by    TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    claimed_at  INTEGER NOT NULL DEFAULT 0,
    ended_at    INTEGER,
    -- Its assignee has been reminded of it, on going idle.
    is_reminded INTEGER NOT NULL DEFAULT 0,
    title       TEXT NOT NULL,
    description TEXT NOT NULL,
    result      TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX tasks_open ON tasks (priority, id) WHERE ended_at IS NULL;
CREATE INDEX tasks_ready ON tasks (priority, id) WHERE status = 'ready';
CREATE INDEX tasks_in_hand ON tasks (assignee, priority, id) WHERE ended_at IS NULL AND assignee IS NOT NULL;
CREATE INDEX tasks_active ON tasks (assignee, claimed_at DESC, priority, id) WHERE status = 'active';
CREATE INDEX tasks_unreminded ON tasks (assignee, id) WHERE status = 'active' AND is_reminded = 0;
CREATE INDEX tasks_by_assignee ON tasks (assignee, id) WHERE assignee IS NOT NULL;
CREATE INDEX tasks_by_parent ON tasks (parent, id) WHERE parent IS NOT NULL;
-- The open ones sort last.
CREATE INDEX tasks_on_top ON tasks (coalesce(ended_at, 9000000000000000), id) WHERE parent IS NULL;

CREATE TABLE dependencies (
    task  INTEGER NOT NULL REFERENCES tasks,
    needs INTEGER NOT NULL REFERENCES tasks,
    PRIMARY KEY (task, needs)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependencies_by_need ON dependencies (needs, task);

CREATE TABLE task_changes (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    task    INTEGER NOT NULL REFERENCES tasks,
    owner   TEXT NOT NULL REFERENCES principals,
    at      INTEGER NOT NULL,
    session INTEGER,
    field   TEXT NOT NULL,
    value   TEXT NOT NULL
) STRICT;
CREATE INDEX task_changes_by_task ON task_changes (task, id);

CREATE TABLE task_spend (
    task  INTEGER NOT NULL REFERENCES tasks,
    owner TEXT NOT NULL REFERENCES principals,
    cost  INTEGER NOT NULL,
    PRIMARY KEY (task, owner)
) STRICT, WITHOUT ROWID;

-- See board/proposal.rs.
CREATE TABLE proposals (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    kind        TEXT NOT NULL,
    status      TEXT NOT NULL DEFAULT 'pending',
    asker       TEXT NOT NULL REFERENCES principals,
    asked_at    INTEGER NOT NULL,
    asked_in    INTEGER,
    judge       TEXT REFERENCES principals,
    supersedes  INTEGER,
    answered_by TEXT REFERENCES principals,
    answered_at INTEGER,
    answered_in INTEGER,
    -- Numbers the changes to what is in force. A session notes the last that it was told of.
    edition     INTEGER,
    why         TEXT NOT NULL DEFAULT '',
    -- What a search finds it by, each between spaces.
    terms       TEXT NOT NULL,
    rationale   TEXT NOT NULL,
    text        TEXT NOT NULL
) STRICT;
CREATE INDEX proposals_pending ON proposals (asker, id) WHERE status = 'pending';
CREATE INDEX proposals_granted ON proposals (asker, id) WHERE status = 'accepted' AND kind = 'call';
CREATE INDEX proposals_shared ON proposals (id) WHERE kind IN ('decision', 'learning');
CREATE INDEX proposals_by_edition ON proposals (edition) WHERE edition IS NOT NULL;
CREATE INDEX proposals_in_force ON proposals (kind, edition) WHERE edition IS NOT NULL AND status = 'accepted';
