//! The model proxy: a container's only way out. It adds the key, which the container never sees,
//! passes only the Messages endpoints, and meters what they cost.

mod admission;
mod faults;
mod meter;
mod proxy;
#[cfg(test)]
mod tests;
mod upstream;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::JoinSet;

use self::upstream::Upstream;
use crate::config::{Api, ApiKey, Prices};
use crate::event::{Charge, Usd, Wait};

/// The most model requests in flight, and so the most by which a budget can be overshot.
pub const MAX_IN_FLIGHT: usize = 8;
const MAX_CONNECTIONS: usize = 64;
/// hyper's buffer for each connection, in bytes.
const BUFFER: usize = 64 * 1024;

/// What the gateway tells its daemon.
#[derive(Debug)]
pub enum Report {
    /// A request is about to be made, which can cost this much. A `Settle` always follows.
    Reserve {
        most: Usd,
        verdict: Verdict,
    },
    Settle {
        reserved: Usd,
        charge: Charge,
    },
    Progress,
    Fault(Wait),
}

/// Holds the request's place until it is given, so that a flood of them cannot pile up unanswered.
#[derive(Debug)]
pub struct Verdict {
    refusal: oneshot::Sender<Option<Wait>>,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Verdict {
    /// `refusal` says why the request may not be made, if it may not.
    pub fn give(self, refusal: Option<Wait>) {
        let _ = self.refusal.send(refusal);
    }
}

pub type Reporter = Arc<dyn Fn(Report) + Send + Sync>;
/// Asked for every request, so that a new key applies at once. The error says why there is none.
pub type KeySource = Box<dyn Fn() -> Result<ApiKey, Wait> + Send + Sync>;

pub struct Gateway {
    api: Api,
    prices: Arc<Prices>,
    key: KeySource,
    report: Reporter,
    upstream: Upstream,
    in_flight: Arc<Semaphore>,
}

impl Gateway {
    pub fn new(api: Api, prices: Prices, key: KeySource, report: Reporter) -> Self {
        let (upstream, in_flight) = (Upstream::new(&api.base_url), Arc::new(Semaphore::new(MAX_IN_FLIGHT)));
        Self { api, prices: Arc::new(prices), key, report, upstream, in_flight }
    }

    /// Serves until it is dropped, which also ends every request in flight.
    pub async fn serve(self, listener: TcpListener) -> Infallible {
        let gateway = Arc::new(self);
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => {}
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                    let Ok((stream, _)) = accepted else {
                        tokio::time::sleep(Duration::from_millis(100)).await;
                        continue;
                    };
                    let _ = stream.set_nodelay(true);
                    let gateway = gateway.clone();
                    let service = service_fn(move |request| {
                        let gateway = gateway.clone();
                        async move { Ok::<_, Infallible>(gateway.handle(request).await) }
                    });
                    let mut http = http1::Builder::new();
                    // The time-out also closes idle connections, so that they cannot use up the limit.
                    http.timer(TokioTimer::new()).header_read_timeout(Duration::from_secs(120)).max_buf_size(BUFFER);
                    connections.spawn(http.serve_connection(TokioIo::new(stream), service));
                }
            }
        }
    }
}
