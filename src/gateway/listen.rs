//! Serving a container that may open any number of connections.

use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::TokioTimer;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

/// hyper's buffer for each connection, in bytes.
pub const BUFFER: usize = 64 * 1024;

/// Each connection takes one of `places`; with none left, the rest wait in the kernel's backlog.
/// Dropping this ends every connection.
pub async fn accept_each<F>(listener: TcpListener, places: Arc<Semaphore>, serve: impl Fn(TcpStream) -> F) -> !
where
    F: Future + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let place = places.clone().acquire_owned().await;
        while connections.try_join_next().is_some() {}
        let _ = stream.set_nodelay(true);
        let served = serve(stream);
        connections.spawn(async move {
            served.await;
            drop(place);
        });
    }
}

pub fn http() -> http1::Builder {
    let mut http = http1::Builder::new();
    // The time-out also closes idle connections, so that they cannot use up the places.
    http.timer(TokioTimer::new()).header_read_timeout(Duration::from_secs(120)).max_buf_size(BUFFER);
    http
}
