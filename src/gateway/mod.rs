//! A container's only ways out. The model proxy adds the key, which the container never sees, passes
//! only the Messages endpoints, and meters what they cost. `egress` passes allowed hosts.

mod address;
mod admission;
mod dial;
mod egress;
mod embeddings;
mod faults;
mod listen;
mod meter;
mod proxy;
mod relay;
#[cfg(test)]
mod tests;
mod upstream;

use std::sync::Arc;

use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

pub use self::dial::Dialer;
pub use self::egress::Egress;
pub use self::embeddings::{Embedder, EmbeddingError};
use self::upstream::Upstream;
use crate::config::{Api, ApiKey, Prices};
use crate::event::{Charge, Usd, Wait};

/// The most model requests in flight, and so the most by which a budget can be overshot.
pub const MAX_IN_FLIGHT: usize = 8;
const MAX_CONNECTIONS: usize = 64;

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
    pub async fn serve(self, listener: TcpListener) -> ! {
        let gateway = Arc::new(self);
        listen::accept_each(listener, Arc::new(Semaphore::new(MAX_CONNECTIONS)), |client| {
            let gateway = gateway.clone();
            async move {
                let service = service_fn(|request| async { Ok::<_, !>(gateway.handle(request).await) });
                listen::http().serve_connection(TokioIo::new(client), service).await.is_ok()
            }
        })
        .await
    }
}
