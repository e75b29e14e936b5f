//! The few statements that read or change what is not the caller's own.
//!
//! SQLite runs each as it stands. On PostgreSQL each is a function that acts as the store's owner, for an operator
//! or where its `allowed` holds; `postgres/policies.sql` defines the words of those conditions. The functions are part
//! of the store's format, so a change to one takes a new format.

pub struct Operation {
    pub name: &'static str,
    /// The types of `$1`, `$2` and so on.
    pub takes: &'static [&'static str],
    pub gives: &'static [&'static str],
    pub allowed: &'static str,
    pub sql: &'static str,
    pub call: &'static str,
}

macro_rules! operations {
    ($all:ident: $(
        $(#[$about:meta])*
        $name:ident($first:literal $kind:ident $(, $number:literal $takes:ident)*) -> ($($gives:ident),*)
        if $allowed:literal => $sql:expr;
    )+) => {
        $($(#[$about])*
        pub const $name: Operation = Operation {
            name: stringify!($name),
            takes: &[stringify!($kind) $(, stringify!($takes))*],
            gives: &[$(stringify!($gives)),*],
            allowed: $allowed,
            sql: $sql,
            call: concat!("SELECT * FROM ", stringify!($name), "($", $first, $(", $", $number,)* ")"),
        };)+
        pub const $all: &[&Operation] = &[$(&$name),+];
    };
}
pub(super) use operations;

/// A post stays while somebody has yet to get it, or owes an answer.
macro_rules! prune_posts {
    ($end:literal) => {
        concat!(
            "DELETE FROM messages WHERE id IN (
                 SELECT id FROM messages WHERE place = $1 AND post IS NOT NULL
                 AND post <= (SELECT posts - keep FROM channels WHERE name = $1) ORDER BY post ",
            $end,
            " LIMIT $2)
             AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.message = messages.id
                 AND (d.owed = 1 OR d.awaited = 1 OR d.stage <> 'cancelled' AND (d.stage <> 'kept' OR d.seen_at IS NULL)))"
        )
    };
}

operations! {
    PORTABLE:

    /// How many direct messages wait for a recipient.
    QUEUE_LENGTH(1 text) -> (bigint) if "true" =>
        "SELECT count(*) FROM deliveries WHERE recipient = $1 AND stage = 'queued' AND is_direct = 1";

    /// Whether a person waits for the end of an agent's turn.
    IS_AWAITED(1 text) -> (boolean) if "true" =>
        "SELECT EXISTS (SELECT 1 FROM deliveries WHERE recipient = $1 AND awaited = 1 AND delivered_at IS NOT NULL)";

    /// Ends the deadlines that have passed by `$2`, on either side of a party, and makes their messages wake.
    LAPSE_DEADLINES(1 text, 2 bigint) -> (bigint, text, text, text) if "is_own($1)" =>
        "UPDATE deliveries SET due_at = NULL, urgency = CASE WHEN urgency = 0 THEN 2 ELSE urgency END
         WHERE owed = 1 AND due_at IS NOT NULL AND due_at <= $2 AND $1 IN (sender, recipient)
         RETURNING message, recipient, sender, (SELECT owes FROM messages WHERE id = message)";

    RELEASE_DEBTORS(1 text) -> () if "is_ended_ward($1)" =>
        "UPDATE deliveries SET owed = 0 WHERE sender = $1 AND owed = 1";

    /// The new post's number, and whether older ones have expired.
    COUNT_POST(1 text) -> (bigint, boolean) if "is_member($1) AND may('write', $1)" =>
        "UPDATE channels SET posts = posts + 1 WHERE name = $1 RETURNING posts, posts > keep";

    PRUNE_OLDEST_POSTS(1 text, 2 bigint) -> () if "true" => prune_posts!("ASC");

    PRUNE_LATEST_POSTS(1 text, 2 bigint) -> () if "true" => prune_posts!("DESC");

    /// Deletes the direct messages that a recipient has dealt with, but for its latest `$2`.
    PRUNE_MAIL(1 text, 2 bigint) -> () if "$2 >= 50000 AND (is_own($1) OR is_person($1))" =>
        "DELETE FROM messages WHERE id IN (
             SELECT message FROM deliveries WHERE recipient = $1 AND is_direct = 1 AND owed = 0
             AND (stage = 'kept' AND seen_at IS NOT NULL OR stage = 'cancelled')
             AND message <= (SELECT message FROM deliveries WHERE recipient = $1 ORDER BY message DESC LIMIT 1 OFFSET $2))";

    /// The public part of an agent's history from before entry `$2` that is like `$3`.
    GLIMPSES(1 text, 2 bigint, 3 text, 4 bigint) -> (bigint, bigint, text)
    if "is_own($1) OR may('read', $1) OR is_ward($1)" =>
        "SELECT number, at, public FROM activity WHERE owner = $1 AND number < $2 AND lower(public) LIKE $3 ESCAPE '\\'
         ORDER BY number DESC LIMIT $4";

    /// The number of an agent's next instance, and how many live ones `$2` pays for.
    COUNT_INSTANCES(1 text, 2 text) -> (bigint, bigint) if "may('start', $1)" =>
        "SELECT (SELECT coalesce(max(number), 0) + 1 FROM instances WHERE base = $1),
                (SELECT count(*) FROM instances WHERE stage = 'live' AND payer = $2)";

    /// What an instance spends counts for those above it too.
    CHARGE_INSTANCES(1 text, 2 bigint) -> () if "may_charge($1, $2)" =>
        "WITH RECURSIVE chain (name) AS (
             SELECT name FROM instances WHERE name = $1
             UNION SELECT i.starter FROM instances i JOIN chain ON chain.name = i.name)
         UPDATE instances SET spent = spent + $2 WHERE name IN (SELECT name FROM chain)";

    CHARGE_MINUTE(1 text, 2 bigint, 3 bigint) -> () if "may_charge($1, $2)" =>
        "INSERT INTO recent_spend (owner, cost, minute)
         VALUES (coalesce((SELECT payer FROM instances WHERE name = $1), $1), $2, $3 / 60000)
         ON CONFLICT (owner, minute) DO UPDATE SET cost = recent_spend.cost + $2";

    CHARGE_DAY(1 text, 2 bigint, 3 text, 4 bigint, 5 bigint) -> () if "may_charge($1, least($2, $4, $5))" =>
        "INSERT INTO spend (owner, cost, day, input_tokens, output_tokens)
         VALUES (coalesce((SELECT payer FROM instances WHERE name = $1), $1), $2, $3, $4, $5)
         ON CONFLICT (day, owner) DO UPDATE SET cost = spend.cost + $2,
             input_tokens = spend.input_tokens + $4, output_tokens = spend.output_tokens + $5";

    /// An agent that is not trusted, as `$2` says, learns the total only where an operator has set a cap on it.
    TEAM_SPEND(1 text, 2 bigint) -> (bigint) if "$2 = 0" =>
        "SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM spend WHERE day = $1
         HAVING $2 = 1 OR EXISTS (SELECT 1 FROM rosters WHERE has_team_cap = 1)";
}
