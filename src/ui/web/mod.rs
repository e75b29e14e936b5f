//! `verger web`: the server. Pages are made here as HTML, and a small script fetches the open one again when told of a change.

mod actions;
mod agent;
mod board;
mod charts;
mod frame;
mod graph;
mod guard;
mod markdown;
mod metrics;
mod talk;
mod team;

use std::collections::BTreeMap;
use std::io;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
pub use guard::Token;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::frame::Page;
use super::Desk;
use crate::board::TaskId;
use crate::message::MAX_TEXT;
use crate::store::{Refusal, Store, StoreError};
use crate::view;

/// A message of the greatest length, with every byte of it escaped.
const MAX_FORM: usize = 4 * MAX_TEXT;
const TEXT: &str = "text/plain; charset=utf-8";

type Response = hyper::Response<UnsyncBoxBody<Bytes, !>>;

struct Server {
    desk: Mutex<Desk>,
    token: Token,
    changes: watch::Receiver<()>,
}

/// Those of the query, and of any form.
#[derive(Default)]
struct Fields(BTreeMap<String, String>);

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("there is no such page")]
    NotFound,
    #[error("the field `{0}` is missing or unreadable")]
    Field(&'static str),
    #[error("the text is longer than the limit of {} KiB", MAX_TEXT / 1024)]
    TooLong,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Serves until the process ends. `listener` is given over to waiting for changes.
pub fn serve(socket: std::net::TcpListener, token: Token, desk: Desk, listener: Store) -> io::Result<!> {
    let (changed, changes) = watch::channel(());
    view::on_change(&desk.home, listener, move || changed.send_replace(()))?;
    socket.set_nonblocking(true)?;
    let server = Arc::new(Server { desk: Mutex::new(desk), token, changes });
    // Pages are made one at a time, since there is one handle to the store.
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(1)
        .build()?
        .block_on(accept(socket, &server))
}

async fn accept(socket: std::net::TcpListener, server: &Arc<Server>) -> io::Result<!> {
    let socket = TcpListener::from_std(socket)?;

    loop {
        let Ok((client, _)) = socket.accept().await else {
            // Out of descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = client.set_nodelay(true);
        let server = server.clone();
        let service = service_fn(move |request| {
            let server = server.clone();
            async move { Ok::<_, !>(guard::sealed(server.answer(request).await)) }
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(client), service));
    }
}

impl Server {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let ((head, body), mut fields) = (request.into_parts(), Fields::default());
        fields.add(head.uri.query().unwrap_or_default().as_bytes());
        if let Err((status, why)) = self.token.admit(&head, fields.text("token")) {
            return whole(status, TEXT, why);
        }
        let is_post = match (&head.method, head.uri.path()) {
            (&Method::GET, "/events") => return self.events(),
            (&Method::GET, "/app.css") => return whole(StatusCode::OK, "text/css", include_str!("app.css")),
            (&Method::GET, "/app.js") => return whole(StatusCode::OK, "text/javascript", include_str!("app.js")),
            (&Method::GET, "/icon.svg") => return whole(StatusCode::OK, "image/svg+xml", include_str!("icon.svg")),
            (&Method::GET, _) => false,
            (&Method::POST, _) => true,
            _ => return whole(StatusCode::METHOD_NOT_ALLOWED, TEXT, "use GET or POST"),
        };
        match Limited::new(body, MAX_FORM).collect().await {
            Ok(form) => fields.add(&form.to_bytes()),
            Err(_) => return Fault::TooLong.into(),
        }
        let work = move || {
            let desk = &mut *self.desk.lock().unwrap_or_else(PoisonError::into_inner);
            if is_post {
                actions::perform(&desk.store, head.uri.path(), &fields).map(|done| whole(StatusCode::OK, TEXT, done))
            } else {
                self.show(desk, head.uri.path(), &fields)
            }
        };
        match tokio::task::spawn_blocking(work).await {
            Ok(outcome) => outcome.unwrap_or_else(Response::from),
            Err(error) => whole(StatusCode::INTERNAL_SERVER_ERROR, TEXT, error.to_string()),
        }
    }

    fn show(&self, desk: &mut Desk, path: &str, fields: &Fields) -> Result<Response, Fault> {
        let overview = desk.overview()?;
        let page = Page { home: &desk.home, store: &desk.store, overview: &overview, token: &self.token, fields };
        let made = match path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["metrics"] => {
                return Ok(whole(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", metrics::text(&overview)));
            }
            [""] => Ok(team::glance(&page)),
            ["spend"] => team::spend(&page),
            ["agents", name] => agent::page(&page, name),
            ["talk"] => talk::page(&page),
            ["tasks"] => board::tasks(&page),
            ["tasks", id] => id.parse().map_err(|_| Fault::NotFound).and_then(|id| board::task(&page, TaskId(id))),
            ["decisions"] => board::decisions(&page),
            _ => Err(Fault::NotFound),
        };
        let (status, html) =
            made.map_or_else(|fault| (fault.status(), page.fault(&fault)), |html| (StatusCode::OK, html));
        Ok(whole(status, "text/html; charset=utf-8", html.into_string()))
    }

    /// The first event goes at once, for whatever changed while the page was on its way.
    fn events(&self) -> Response {
        let mut changes = self.changes.clone();
        changes.mark_changed();
        let next = async |mut changes: watch::Receiver<()>| {
            changes.changed().await.ok()?;
            Some((Ok(Frame::data(Bytes::from_static(b"retry: 1000\ndata:\n\n"))), changes))
        };
        typed(StatusCode::OK, "text/event-stream", StreamBody::new(stream::unfold(changes, next)).boxed_unsync())
    }
}

impl Fields {
    fn add(&mut self, encoded: &[u8]) {
        self.0.extend(form_urlencoded::parse(encoded).into_owned());
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    fn parsed<T: FromStr>(&self, name: &'static str) -> Result<Option<T>, Fault> {
        self.text(name).map(|text| text.parse().map_err(|_| Fault::Field(name))).transpose()
    }

    fn required<T: FromStr>(&self, name: &'static str) -> Result<T, Fault> {
        self.parsed(name)?.ok_or(Fault::Field(name))
    }
}

impl Fault {
    fn status(&self) -> StatusCode {
        match self {
            Self::NotFound
            | Self::Store(StoreError::Refused(Refusal::UnknownName { .. } | Refusal::UnknownChannel { .. })) => {
                StatusCode::NOT_FOUND
            }
            Self::TooLong => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Field(_) | Self::Store(StoreError::Refused(_)) => StatusCode::BAD_REQUEST,
            Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl From<Fault> for Response {
    fn from(fault: Fault) -> Self {
        whole(fault.status(), TEXT, view::harmless(&fault.to_string()))
    }
}

fn whole(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    typed(status, kind, Full::new(body.into()).boxed_unsync())
}

fn typed(status: StatusCode, kind: &'static str, body: UnsyncBoxBody<Bytes, !>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}
