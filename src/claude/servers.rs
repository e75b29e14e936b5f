//! How Claude Code tells of MCP servers that do not work.

use serde::Deserialize;

use super::Text;
use crate::event::SessionEvent;

#[derive(Deserialize)]
pub struct Servers {
    #[serde(default, alias = "mcpServers")]
    mcp_servers: Vec<Server>,
}

#[derive(Deserialize)]
struct Server {
    name: String,
    status: String,
    error: Option<Text>,
}

impl Servers {
    pub fn all_work(&self) -> bool {
        self.mcp_servers.iter().all(Server::works)
    }

    pub fn any_pending(&self) -> bool {
        self.mcp_servers.iter().any(|server| server.status == "pending")
    }

    pub fn into_event(self) -> SessionEvent {
        let failed = self.mcp_servers.into_iter().filter(|server| !server.works());
        SessionEvent::FailedServers(
            failed.map(|server| (server.name, server.error.map_or(server.status, |error| error.0))).collect(),
        )
    }
}

impl Server {
    fn works(&self) -> bool {
        matches!(self.status.as_str(), "connected" | "pending")
    }
}

/// A server that dies still reads as connected. Only the error of a call to it shows that it cannot be restarted.
pub fn lost(error: &str) -> Option<SessionEvent> {
    let name = error.split_once("MCP server \"")?.1.split_once("\" is not connected")?.0;
    Some(SessionEvent::ServerLost(name.to_owned()))
}
