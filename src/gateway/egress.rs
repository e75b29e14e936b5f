//! The way out for all but the model: an HTTP proxy that passes `network.allow`, and forwarded ports.

use std::collections::BTreeSet;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use super::address::{self, Class};
use super::dial::{self, Dialer};
use super::listen::{self, BUFFER};
use super::relay::relay;
use crate::briefing::notices;
use crate::config::{Endpoint, Grant, Network};
use crate::event::{Closed, RefusedHost};

/// For the proxy, and again for all forwarded ports together.
const MAX_CONNECTIONS: usize = 128;
/// A lookup holds a thread until it ends, and some must be left for the model API's.
const MAX_LOOKUPS: usize = 4;
/// The most refusals that are reported in `REPORT_PERIOD`. Each is reported once in it.
const MAX_REPORTS: usize = 16;
const REPORT_PERIOD: Duration = Duration::from_secs(30);
/// Headers that are about one connection, and so are not passed on.
const HOP_BY_HOP: [&str; 7] =
    ["connection", "proxy-connection", "proxy-authorization", "proxy-authenticate", "keep-alive", "te", "upgrade"];

pub struct Egress {
    rules: watch::Receiver<Network>,
    dialer: Dialer,
    report: Box<dyn Fn(RefusedHost) + Send + Sync>,
    reported: Mutex<(Instant, BTreeSet<Endpoint>)>,
    lookups: Arc<Semaphore>,
    forwarded: Arc<Semaphore>,
}

type Answer = Response<Either<Full<Bytes>, Incoming>>;
/// What one client's requests have left running. It ends with the client's connection.
type Errands = Mutex<JoinSet<()>>;

enum Denial {
    Refused(Closed),
    Failed(io::Error),
}

impl From<io::Error> for Denial {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Egress {
    pub fn new(
        rules: watch::Receiver<Network>,
        dialer: Dialer,
        report: impl Fn(RefusedHost) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            rules,
            dialer,
            report: Box::new(report),
            reported: Mutex::new((Instant::now(), BTreeSet::new())),
            lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)),
            forwarded: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
        })
    }

    pub async fn serve_proxy(self: Arc<Self>, listener: TcpListener) -> ! {
        listen::accept_each(listener, Arc::new(Semaphore::new(MAX_CONNECTIONS)), |client| {
            let (egress, errands) = (self.clone(), Errands::default());
            async move {
                let service = service_fn(|request| async { Ok::<_, !>(egress.answer(request, &errands).await) });
                let _ = listen::http().serve_connection(TokioIo::new(client), service).with_upgrades().await;
                // A tunnel goes on after its request, and keeps its place until it ends.
                errands.into_inner().unwrap_or_else(PoisonError::into_inner).join_all().await;
            }
        })
        .await
    }

    /// Serves a port of `network.forward`, for whatever that says when each connection comes.
    pub async fn serve_forward(self: Arc<Self>, listener: TcpListener, port: u16) -> ! {
        listen::accept_each(listener, self.forwarded.clone(), |client| {
            let egress = self.clone();
            async move {
                let to = egress.rules.borrow().forward.get(&port)?.clone();
                let service = dial::by_address(egress.resolve(&to).await.ok()?).await.ok()?;
                let mut rules = egress.rules.clone();
                tokio::select! {
                    outcome = relay(&client, &service) => outcome.ok(),
                    _ = rules.wait_for(|rules| rules.forward.get(&port) != Some(&to)) => None,
                }
            }
        })
        .await
    }

    async fn answer(&self, request: Request<Incoming>, errands: &Errands) -> Answer {
        // TRACE would have the host's proxy repeat its login to the agent.
        let is_plain = request.uri().scheme_str() == Some("http") && request.method() != Method::TRACE;
        let is_proxied = request.method() == Method::CONNECT || is_plain;
        let Some(to) = Endpoint::of(request.uri()).filter(|_| is_proxied) else {
            return explain(StatusCode::BAD_REQUEST, "this proxy takes CONNECT HOST:PORT, or a whole http:// URL");
        };
        match self.pass(request, &to, errands).await {
            Ok(answer) => answer,
            Err(Denial::Failed(error)) => explain(StatusCode::BAD_GATEWAY, &format!("cannot reach {to}: {error}")),
            Err(Denial::Refused(why)) => {
                let refused = RefusedHost { to, why };
                let answer = explain(StatusCode::FORBIDDEN, &notices::refused(std::slice::from_ref(&refused)));
                self.report_once(refused);
                answer
            }
        }
    }

    async fn pass(&self, mut request: Request<Incoming>, to: &Endpoint, errands: &Errands) -> Result<Answer, Denial> {
        let grant = self.rules.borrow().grant(to).ok_or(Denial::Refused(Closed::NotAllowed))?;
        let run_while_granted = |errand: BoxFuture<'static, ()>| {
            let (mut rules, to) = (self.rules.clone(), to.clone());
            let mut errands = errands.lock().unwrap_or_else(PoisonError::into_inner);
            while errands.try_join_next().is_some() {}
            errands.spawn(async move {
                tokio::select! {
                    () = errand => {}
                    _ = rules.wait_for(|rules| rules.grant(&to) < Some(grant)) => {}
                }
            });
        };
        if request.method() == Method::CONNECT {
            let server = self.connect(to, grant, self.dialer.parent("https", to)).await?;
            let client = hyper::upgrade::on(&mut request);
            run_while_granted(Box::pin(async move { drop(join(client, server).await) }));
            return Ok(Response::new(Either::Left(Full::default())));
        }

        strip_hop_by_hop(request.headers_mut());
        // Another name here could reach another site at the same address.
        let host = HeaderValue::from_str(to.to_string().trim_end_matches(":80")).map_err(io::Error::other)?;
        request.headers_mut().insert(HOST, host);
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
        let (server, target) = match self.dialer.parent("http", to) {
            // Many proxies tunnel only to port 443, so this one is asked in the usual way.
            Some(parent) if grant == Grant::Named => {
                request.headers_mut().extend(parent.basic_auth().map(|login| (PROXY_AUTHORIZATION, login.clone())));
                (dial::to_parent(&parent).await?, format!("http://{to}{path}"))
            }
            parent => (self.connect(to, grant, parent).await?, path),
        };
        *request.uri_mut() = target.parse::<Uri>().map_err(io::Error::other)?;
        let has_login = request.headers().contains_key(PROXY_AUTHORIZATION);
        let mut http = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) =
            http.max_buf_size(4 * BUFFER).handshake(TokioIo::new(server)).await.map_err(dial::root_cause)?;
        run_while_granted(Box::pin(async move { drop(connection.await) }));
        let mut response = sender.send_request(request).await.map_err(dial::root_cause)?;
        // Some proxies quote the request in their error pages.
        if has_login && response.status().as_u16() >= 400 {
            return Ok(explain(
                response.status(),
                "the text of an error is withheld, since the host's proxy has a login",
            ));
        }
        strip_hop_by_hop(response.headers_mut());
        Ok(response.map(Either::Right))
    }

    /// The name is looked up once, and only an address that was checked is dialled.
    async fn connect(&self, to: &Endpoint, grant: Grant, parent: Option<Intercept>) -> Result<TcpStream, Denial> {
        // Behind a proxy, outside names often cannot be looked up at all.
        if let Some(parent) = parent.as_ref().filter(|_| grant == Grant::Named) {
            return Ok(dial::tunnel(parent, &to.to_string()).await?);
        }
        let mut addresses = self.resolve(to).await?;
        addresses.retain(|address| match (grant, address::classify(address.ip())) {
            (Grant::Public, class) => class == Class::Public && !address::is_own(address.ip()),
            (Grant::Named, class) => class != Class::Metadata || to.address().is_some(),
        });
        Ok(match (addresses.iter().min_by_key(|address| address.is_ipv6()), parent) {
            (None, _) if grant == Grant::Public => return Err(Denial::Refused(Closed::NotPublic)),
            (None, _) => {
                return Err(
                    io::Error::other("it leads to a link-local address, which must be allowed by number").into()
                );
            }
            (Some(address), Some(parent)) => dial::tunnel(&parent, &address.to_string()).await?,
            (Some(_), None) => dial::by_address(addresses).await?,
        })
    }

    async fn resolve(&self, to: &Endpoint) -> io::Result<Vec<SocketAddr>> {
        if let Some(address) = to.address() {
            return Ok(vec![(address, to.port).into()]);
        }
        let (turn, to) = (self.lookups.clone().acquire_owned().await, to.clone());
        let lookup = move || {
            let _turn = turn;
            Ok((to.host(), to.port).to_socket_addrs()?.collect())
        };
        tokio::task::spawn_blocking(lookup).await?
    }

    fn report_once(&self, refused: RefusedHost) {
        let (since, reported) = &mut *self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if since.elapsed() > REPORT_PERIOD {
            (*since, *reported) = (Instant::now(), BTreeSet::new());
        }
        if reported.len() < MAX_REPORTS && reported.insert(refused.to.clone()) {
            (self.report)(refused);
        }
    }
}

async fn join(client: OnUpgrade, mut server: TcpStream) -> io::Result<()> {
    let client = client.await.map_err(io::Error::other)?.downcast::<TokioIo<TcpStream>>();
    let (client, early) =
        client.map(|parts| (parts.io.into_inner(), parts.read_buf)).map_err(|_| io::ErrorKind::Unsupported)?;
    server.write_all(&early).await?;
    drop(early);
    relay(&client, &server).await
}

fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let listed =
        headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok()).flat_map(|names| names.split(','));
    let listed: Vec<_> = listed.map(|name| name.trim().to_owned()).collect();
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

fn explain(status: StatusCode, message: &str) -> Answer {
    let mut answer = Response::new(Either::Left(format!("verger: {message}\n").into()));
    *answer.status_mut() = status;
    answer
}
