//! What a new connection is told, and what it is asked before it is used.

use super::Postgres;
use super::failure::how_to_add;
use crate::message::{Name, Voice};
use crate::store::sql::params;
use crate::store::{Refusal, Result, SHARED_MIGRATIONS, StoreError, require_known_format};

/// Every query has an index, and is planned once. Some run before the server has any statistics.
const SETTINGS: &str = "SET search_path = verger; SET plan_cache_mode = force_generic_plan; SET jit = off;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET max_parallel_workers_per_gather = 0; SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

const UNGUARDED: &str =
    "SELECT min(relname::text) FROM pg_class WHERE relnamespace = 'verger'::regnamespace AND relkind = 'r'
                         AND NOT (relrowsecurity AND relforcerowsecurity)";

impl Postgres {
    pub fn check(&self) -> Result<()> {
        self.one::<Option<String>>(UNGUARDED, &[])?.map_or(Ok(()), |table| {
            Err(StoreError::Misconfigured(format!(
                "row-level security is off on the table {table}; `verger store init` restores it"
            )))
        })
    }

    pub(super) fn greet(&self) -> Result<()> {
        let Some((me, voice)) = &self.principal else {
            return self.script("SET search_path = verger; SET default_transaction_isolation = 'read committed'");
        };
        // The server sheds a client that has vanished: soon if it holds locks, and otherwise with its lease.
        let (period, life) = (self.target.period.as_millis(), self.lease_life().as_millis());
        let mut script =
            format!("{SETTINGS} SET idle_in_transaction_session_timeout = {period}; SET statement_timeout = {life};");
        if *voice == Voice::Agent {
            script += &format!("SET idle_session_timeout = {life}; LISTEN \"verger:{me}\"");
        }
        self.script(&script)?;
        if *voice == Voice::Agent {
            self.refuse_power(me)?;
        }
        let whoami =
            "SELECT format, id, session_user::text, pg_has_role('verger_' || id || '_people', 'member') FROM team";
        let (format, team, role, is_person): (i64, String, String, bool) =
            self.one(whoami, &[]).map_err(|error| match error {
                StoreError::Damaged(_) | StoreError::Refused(Refusal::NotGranted(_)) => {
                    StoreError::Misconfigured(format!(
                        "this role finds no team in the database. `verger store init` sets one up, and {}",
                        how_to_add(me, *voice)
                    ))
                }
                other => other,
            })?;
        require_current_format(format)?;
        self.team.get_or_init(|| team);
        if role.split('~').nth(1) != Some(me.base().as_str()) || is_person != (*voice == Voice::Person) {
            return Err(StoreError::Misconfigured(format!(
                "the role {role} is not {me}'s; {}",
                how_to_add(me, *voice)
            )));
        }
        if *voice == Voice::Agent { self.check() } else { Ok(()) }
    }

    /// Any of these can get past the policies, or make itself a role that can.
    fn refuse_power(&self, me: &Name) -> Result<()> {
        let query = "SELECT session_user::text, CASE
                WHEN rolsuper THEN 'is a superuser' WHEN rolbypassrls THEN 'has BYPASSRLS'
                WHEN rolcreaterole THEN 'has CREATEROLE' WHEN rolreplication THEN 'has REPLICATION'
                WHEN oid = (SELECT nspowner FROM pg_namespace WHERE nspname = 'verger') THEN 'owns the store'
                ELSE (SELECT 'is a member of ' || min(g.rolname::text) FROM pg_auth_members m JOIN pg_roles g ON g.oid = m.roleid
                      WHERE m.member = r.oid AND (g.rolname !~ '^verger_[0-9a-f]{8}_agents$' OR g.rolsuper OR g.rolbypassrls
                            OR g.rolcreaterole OR EXISTS (SELECT FROM pg_auth_members WHERE member = g.oid))) END
            FROM pg_roles r WHERE rolname = session_user";
        let (role, power): (String, Option<String>) = self.one(query, params![])?;
        power.map_or(Ok(()), |power| {
            Err(StoreError::Misconfigured(format!(
                "the role {role} {power}, so the store's policies would not hold {me} in; {}",
                how_to_add(me, Voice::Agent)
            )))
        })
    }
}

pub fn require_current_format(found: i64) -> Result<()> {
    if require_known_format(found)? == SHARED_MIGRATIONS.len() {
        return Ok(());
    }
    Err(StoreError::Misconfigured(format!(
        "the store has the older format {found}; its owner upgrades it with `verger store init`"
    )))
}
