//! Serves a container's proxy and forwarded ports, and keeps them in step with the settings.

use std::collections::BTreeMap;
use std::future::pending;
use std::io;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};

use crate::config::Network;
use crate::event::RefusedHost;
use crate::gateway::{Dialer, Egress};
use crate::sandbox::inside;

/// Dropping it closes every port and connection.
pub struct Outlets {
    container_pid: u32,
    rules: watch::Receiver<Network>,
    egress: Arc<Egress>,
    servers: JoinSet<!>,
    forwards: BTreeMap<u16, AbortHandle>,
}

impl Outlets {
    pub async fn open(
        container_pid: u32,
        proxy: std::net::TcpListener,
        rules: watch::Receiver<Network>,
        report: impl Fn(RefusedHost) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let egress = Egress::new(rules.clone(), Dialer::from_env(), report);
        let mut outlets = Self { container_pid, rules, egress, servers: JoinSet::new(), forwards: BTreeMap::new() };
        outlets.servers.spawn(outlets.egress.clone().serve_proxy(TcpListener::from_std(proxy)?));
        outlets.renew_forwards().await?;
        Ok(outlets)
    }

    pub async fn follow_rules(mut self) -> ! {
        while self.rules.changed().await.is_ok() {
            if let Err(error) = self.renew_forwards().await {
                tracing::warn!("new ports are forwarded only from the next container on: {error}");
            }
        }
        pending().await
    }

    async fn renew_forwards(&mut self) -> io::Result<()> {
        let mut ports: Vec<_> = self.rules.borrow_and_update().forward.keys().copied().collect();
        self.forwards.extract_if(.., |port, _| !ports.contains(port)).for_each(|(_, server)| server.abort());
        while self.servers.try_join_next().is_some() {}
        ports.retain(|port| !self.forwards.contains_key(port));
        if ports.is_empty() {
            return Ok(());
        }
        for (listener, port) in inside::listen(self.container_pid, &ports).await?.into_iter().zip(ports) {
            let server = self.egress.clone().serve_forward(TcpListener::from_std(listener)?, port);
            self.forwards.insert(port, self.servers.spawn(server));
        }
        Ok(())
    }
}
