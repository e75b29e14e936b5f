//! Connections that leave the host, directly or through its own proxy.

use std::error::Error;
use std::future::{Ready, ready};
use std::iter::successors;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{io, vec};

use futures_util::future::BoxFuture;
use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::config::Endpoint;

const CONNECT_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Dialer(Arc<Matcher>);

impl Dialer {
    pub fn new(parents: Matcher) -> Self {
        Self(Arc::new(parents))
    }

    /// Follows `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`.
    pub fn from_env() -> Self {
        Self::new(Matcher::from_env())
    }

    /// The host's proxy for this endpoint. Its own loopback is never behind one.
    pub fn parent(&self, scheme: &str, to: &Endpoint) -> Option<Intercept> {
        let is_local = to.host() == "localhost" || to.address().is_some_and(|address| address.is_loopback());
        self.0.intercept(&format!("{scheme}://{to}").parse().ok()?).filter(|_| !is_local)
    }
}

/// For the model API's connection pool.
impl Service<Uri> for Dialer {
    type Response = TokioIo<TcpStream>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let to = Endpoint::of(&uri);
        let parent = to.as_ref().and_then(|to| self.parent(uri.scheme_str()?, to));
        Box::pin(async move {
            match parent.zip(to) {
                Some((parent, to)) => tunnel(&parent, &to.to_string()).await,
                None => by_name(uri).await,
            }
            .map(TokioIo::new)
        })
    }
}

pub async fn by_name(uri: Uri) -> io::Result<TcpStream> {
    Ok(tuned(HttpConnector::new()).call(uri).await.map_err(root_cause)?.into_inner())
}

/// Connects to one of these and nothing else, racing IPv4 against IPv6.
pub async fn by_address(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut connector = tuned(HttpConnector::new_with_resolver(Resolved(addresses)));
    Ok(connector.call(Uri::from_static("tcp://resolved")).await.map_err(root_cause)?.into_inner())
}

pub async fn to_parent(parent: &Intercept) -> io::Result<TcpStream> {
    by_name(parent_uri(parent)?).await.map_err(parents_fault)
}

pub async fn tunnel(parent: &Intercept, authority: &str) -> io::Result<TcpStream> {
    let mut tunnel = Tunnel::new(parent_uri(parent)?, tuned(HttpConnector::new()));
    if let Some(login) = parent.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    let opened = tokio::time::timeout(2 * CONNECT_PATIENCE, tunnel.call(uri_of(authority)?)).await?;
    Ok(opened.map_err(root_cause).map_err(parents_fault)?.into_inner())
}

pub fn uri_of(authority: &str) -> io::Result<Uri> {
    format!("tcp://{authority}").parse().map_err(io::Error::other)
}

pub fn root_cause(error: impl Error) -> io::Error {
    let deepest = successors(Some(&error as &dyn Error), |&error| error.source()).last();
    io::Error::other(deepest.map(ToString::to_string).unwrap_or_default())
}

fn parent_uri(parent: &Intercept) -> io::Result<Uri> {
    let uri = Some(parent.uri().clone()).filter(|uri| uri.scheme_str() == Some("http"));
    uri.ok_or_else(|| io::Error::other("the host's proxy is not an http:// one"))
}

fn parents_fault(error: io::Error) -> io::Error {
    io::Error::other(format!("the host's proxy: {error}"))
}

fn tuned<R>(mut connector: HttpConnector<R>) -> HttpConnector<R> {
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_PATIENCE));
    connector.set_keepalive(Some(Duration::from_secs(60)));
    connector
}

/// A resolver with one answer.
#[derive(Clone)]
struct Resolved(Vec<SocketAddr>);

impl Service<Name> for Resolved {
    type Response = vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Name) -> Self::Future {
        ready(Ok(self.0.clone().into_iter()))
    }
}
