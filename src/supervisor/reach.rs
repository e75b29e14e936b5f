//! What the agent cannot reach: hosts that were refused, and MCP servers that failed. Both outlast
//! its container and its daemon, since the operator may look only days later.

use std::collections::BTreeMap;
use std::mem::take;

use super::Supervisor;
use crate::briefing::notices;
use crate::event::{Activity, Alert, AlertKind, RefusedHost};
use crate::message::{envelope, first_line};

const MAX_REFUSED: usize = 20;
/// The most refusals that one notice names.
const MAX_TOLD: usize = 5;

impl Supervisor {
    pub(super) fn on_refused(&mut self, host: RefusedHost) {
        // Few programs show why a tunnel was refused, so the agent is told at its next tool boundary.
        if self.live.untold_refusals.len() < MAX_TOLD && !self.live.untold_refusals.contains(&host) {
            self.live.untold_refusals.push(host.clone());
        }
        if self.refused.extract_if(.., |known| known.to == host.to).count() == 0 {
            self.record(Activity::Refused { host: host.clone() });
            let text = format!(
                "{}; `verger allow {} --refused` picks from such hosts",
                notices::why_refused(&host),
                self.policy.name
            );
            self.alert(Alert::new(AlertKind::RefusedHost, format!("{} was refused a host", self.policy.name), &text));
        }
        self.refused.push(host);
        self.refused.drain(..self.refused.len().saturating_sub(MAX_REFUSED));
    }

    pub(super) fn tell_of_refusals(&mut self) -> Option<String> {
        let mut untold = take(&mut self.live.untold_refusals);
        untold.retain(|host| host.stands(&self.policy.network));
        (!untold.is_empty()).then(|| envelope::notice(&notices::refused(&untold)))
    }

    pub(super) fn on_failed_servers(&mut self, failed: BTreeMap<String, String>) {
        self.failed_servers.retain(|server, _| failed.contains_key(server));
        failed.into_iter().for_each(|(server, error)| self.on_server_failed(server, &error));
    }

    pub(super) fn on_server_failed(&mut self, server: String, error: &str) {
        let error = first_line(error, 200);
        if self.policy.servers.contains(&server) && self.failed_servers.insert(server.clone(), error.clone()).is_none()
        {
            self.record(Activity::ServerFailed { server, error });
        }
    }

    pub(super) fn on_tool_worked(&mut self, tool: &str) {
        self.failed_servers.retain(|server, _| !is_served_by(tool, server));
    }

    pub(super) fn is_tool_down(&self, tool: &str) -> bool {
        self.failed_servers.keys().any(|server| is_served_by(tool, server))
    }

    /// Drops whatever the settings have since mended or removed.
    pub(super) fn review_reach(&mut self) {
        self.refused.retain(|host| host.stands(&self.policy.network));
        self.failed_servers.retain(|server, _| self.policy.servers.contains(server));
    }
}

fn is_served_by(tool: &str, server: &str) -> bool {
    tool.starts_with(&format!("mcp__{server}__"))
}
