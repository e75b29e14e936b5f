//! PostgreSQL's own part of searching. Under a policy the planner will not use a full-text index, so this is
//! an operation.

use std::collections::BTreeSet;

use super::Postgres;
use crate::board::TaskId;
use crate::memory::{self};
use crate::message::{Channel, Name, joined};
use crate::store::Result;
use crate::store::messages::MESSAGE;
use crate::store::operations::{Operation, operations};
use crate::store::search::{EVERY_TASK, Search};
use crate::store::sql::{Value, params};

operations! {
SEARCHES:

FIND_MESSAGES(1 text, 2 text, 3 text, 4 bigint, 5 bigint) -> (bigint) if "is_own($1)" =>
    "WITH top AS (SELECT least($4 - 1, (SELECT id FROM messages ORDER BY id DESC LIMIT 1)) AS id)
     SELECT found.id FROM (
         SELECT ' @' || n AS tag, $4 AS below FROM top, generate_series(id / 2048, id / 2048 - 1, -1) n
         UNION ALL SELECT ' %' || n, (id / 2048 - 1) * 2048 FROM top, generate_series(id / 65536, 0, -1) n
     ) stretch, LATERAL (
         SELECT id FROM messages
         WHERE string_to_array(terms || ' @' || (id / 2048)::text || ' %' || (id / 65536)::text, ' ') @> string_to_array($2 || tag, ' ')
         AND string_to_array(terms || ' @' || (id / 2048)::text || ' %' || (id / 65536)::text, ' ') && string_to_array($3, ' ')
         AND id + 0 < below AND is_withdrawn = 0 AND (sender = $1 OR address = $1
             OR is_on_board(address) OR address IN (SELECT channel FROM members WHERE name = $1 AND has_left = 0))
         ORDER BY id + 0 DESC LIMIT $5
     ) found LIMIT $5";

}

impl Postgres {
    pub fn search_messages(&self, me: &Name, search: &Search) -> Result<Vec<Vec<Value>>> {
        let readers = joined(search.readers.iter().map(|reader| format!("={reader}")), " ");
        let needed = joined(
            stems(&search.words.join(" ")).into_iter().chain(search.needs_all_readers.then(|| readers.clone())),
            " ",
        );
        let query = format!(
            "SELECT {MESSAGE} FROM messages m WHERE m.id = ANY (ARRAY({})) ORDER BY m.id DESC",
            FIND_MESSAGES.call
        );
        Ok(self.query(&query, params![me, needed, readers, search.before, search.limit])?.rows)
    }
}

/// Its readers, and the stems of its words.
pub fn message_terms(place: &str, refs: &str, text: &str) -> String {
    let is_tasks = Channel::try_from(place.to_owned()).is_ok_and(|channel| TaskId::of_channel(&channel).is_some());
    joined(
        place
            .split(' ')
            .chain(is_tasks.then_some(EVERY_TASK))
            .map(|reader| format!("={reader}"))
            .chain(stems(&format!("{refs} {text}"))),
        " ",
    )
}

fn stems(text: &str) -> BTreeSet<String> {
    memory::terms(text).into_iter().collect()
}
