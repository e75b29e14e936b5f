//! The board's effects on what is not the caller's own. `postgres/board.sql` defines the words of the conditions.

use crate::store::operations::{Operation, operations};

operations! {
    BOARD:

    /// Gives an open task the state that follows from those around it. Anybody may, since there is only one right answer.
    REVIEW_TASK(1 bigint, 2 text) -> (text) if "is_own($2)" =>
        "UPDATE tasks SET status = due.state, moved_by = $2, is_reminded = 0 FROM (
             SELECT CASE WHEN above = 'blocked' OR worst = 2 THEN 'blocked'
                         WHEN above = 'waiting' OR worst = 1 THEN 'waiting'
                         WHEN assignee IS NULL THEN 'ready' ELSE 'active' END AS state
             FROM (SELECT t.assignee, (SELECT p.status FROM tasks p WHERE p.id = t.parent) AS above,
                          (SELECT max((SELECT CASE WHEN n.status IN ('blocked', 'failed', 'stopped') THEN 2
                                                   WHEN n.status = 'done' THEN 0 ELSE 1 END FROM tasks n WHERE n.id = d.needs))
                           FROM dependencies d WHERE d.task = $1) AS worst
                   FROM tasks t WHERE t.id = $1) facts) due
         WHERE id = $1 AND ended_at IS NULL AND status <> due.state RETURNING status";

    CLAIM_TASK(1 bigint, 2 text, 3 bigint) -> (bigint) if "is_own($2) AND is_present($2)" =>
        "UPDATE tasks SET assignee = $2, moved_by = $2, status = 'active', claimed_at = $3
         WHERE id = $1 AND (status = 'ready' OR status = 'active' AND assignee = $2) RETURNING id";

    /// A request that has been answered is not worth reading.
    SETTLE_MATTER(1 text, 2 bigint) -> () if "may_settle($1)" =>
        "UPDATE deliveries SET owed = 0, answer = $2,
             stage = CASE WHEN stage = 'queued' AND matter LIKE 'proposal/%' THEN 'cancelled' ELSE stage END
         WHERE matter = $1 AND owed = 1 AND matter IS NOT NULL";

    /// Takes the answerer, the proposal, its new standing, the reason, the time and the session.
    ANSWER_PROPOSAL(1 text, 2 bigint, 3 text, 4 text, 5 bigint, 6 bigint) -> () if "may_answer($1, $2, $3)" =>
        "UPDATE proposals SET status = $3, answered_by = $1, why = $4, answered_at = $5, answered_in = $6,
             edition = CASE WHEN $3 = 'accepted' AND kind IN ('decision', 'learning') THEN 1 + coalesce(
                 (SELECT edition FROM proposals WHERE edition IS NOT NULL ORDER BY edition DESC LIMIT 1), 0) END
         WHERE id = $2";

    /// Ends whatever an accepted proposal supersedes.
    SUPERSEDE(1 bigint) -> () if "true" =>
        "UPDATE proposals SET status = 'superseded', edition = (SELECT edition FROM proposals WHERE id = $1)
         WHERE status = 'accepted' AND edition IS NOT NULL
         AND id = (SELECT supersedes FROM proposals WHERE id = $1 AND edition IS NOT NULL)";

    /// Spends one approval of exactly this call that was given after `$3`.
    USE_APPROVAL(1 text, 2 text, 3 bigint) -> (bigint) if "is_own($1)" =>
        "UPDATE proposals SET status = 'used' WHERE status = 'accepted' AND id = (
             SELECT id FROM proposals WHERE asker = $1 AND status = 'accepted' AND kind = 'call' AND text = $2
             AND answered_at > $3 LIMIT 1)
         RETURNING id";
}
