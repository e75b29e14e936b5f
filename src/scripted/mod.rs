//! A Messages API whose answers are scripted, for the demo, the tests and the benchmarks.
//!
//! The server only hands each request to whoever holds the [`Model`], so a script is plain
//! sequential code: take a request, look at it, answer it.

mod reply;
mod request;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
pub use reply::{Reply, Stream};
pub use request::Request;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use self::reply::Response;

/// Listens on a free loopback port until it is dropped.
pub struct Model {
    pub address: SocketAddr,
    requests: mpsc::Receiver<Request>,
    _running: oneshot::Sender<!>,
}

impl Model {
    pub fn start() -> io::Result<Self> {
        Self::serve(std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?)
    }

    pub fn serve(listener: std::net::TcpListener) -> io::Result<Self> {
        let address = listener.local_addr()?;
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
        let ((script, requests), (_running, dropped)) = (mpsc::channel(), oneshot::channel());
        runtime.spawn(accept(listener, script));
        thread::spawn(move || runtime.block_on(dropped));
        Ok(Self { address, requests, _running })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The next request, if one comes in time.
    pub fn next(&self, patience: Duration) -> Option<Request> {
        self.requests.recv_timeout(patience).ok()
    }
}

async fn accept(listener: TcpListener, script: mpsc::Sender<Request>) {
    while let Ok((stream, _)) = listener.accept().await {
        let _ = stream.set_nodelay(true);
        let script = script.clone();
        let service = service_fn(move |request| hand_over(request, script.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// A request that the script drops unanswered has its connection closed.
async fn hand_over(request: hyper::Request<Incoming>, script: mpsc::Sender<Request>) -> io::Result<Response> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let (answer, answered) = oneshot::channel();
    let _ = script.send(Request::new(Instant::now(), head, body, answer));
    answered.await.map_err(io::Error::other)
}
