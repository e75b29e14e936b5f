//! One request's way through the gateway.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use serde_json::json;
use tokio::sync::oneshot;

use super::admission::Asked;
use super::dial::root_cause;
use super::meter::{Metered, Tab};
use super::{Gateway, Report, Verdict, faults};
use crate::event::{Wait, WaitReason};

const MESSAGES: &str = "/v1/messages";
const COUNT_TOKENS: &str = "/v1/messages/count_tokens";
/// The Messages API's own limit, in bytes.
pub const MAX_BODY: usize = 32 * 1024 * 1024;
const MAX_ERROR_BODY: usize = 64 * 1024;
/// A client that sends its body slower than this is only holding a place.
const BODY_PATIENCE: Duration = Duration::from_secs(30);

type Answer = Response<Either<Full<Bytes>, Metered>>;

enum Refusal {
    Invalid(StatusCode, &'static str),
    /// The daemon hears of this one too.
    Wait(StatusCode, Wait),
}

impl Gateway {
    pub(super) async fn handle(&self, request: Request<Incoming>) -> Answer {
        self.forward(request).await.unwrap_or_else(|refusal| match refusal {
            Refusal::Invalid(status, message) => error(status, message),
            Refusal::Wait(status, wait) => {
                let answer = error(status, &wait.detail);
                (self.report)(Report::Fault(wait));
                answer
            }
        })
    }

    async fn forward(&self, request: Request<Incoming>) -> Result<Answer, Refusal> {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        if head.method != Method::POST || ![MESSAGES, COUNT_TOKENS].contains(&path) {
            return Err(Refusal::Invalid(StatusCode::FORBIDDEN, "only the Messages API can be reached from here"));
        }
        let place = Arc::new(self.in_flight.clone().acquire_owned().await.expect("the semaphore is never closed"));
        let body = read_body(body).await?;
        let asked = self.admit(&body)?;
        let key = (self.key)().map_err(|wait| Refusal::Wait(StatusCode::PAYMENT_REQUIRED, wait))?;

        let mut tab = None;
        if path == MESSAGES {
            let (refusal, refused) = oneshot::channel();
            let max_tokens = asked.max_tokens.unwrap_or(0).into();
            tab =
                Some(Tab::open(self, &asked.model, body.len(), max_tokens, Verdict { refusal, _place: place.clone() }));
            let stopping = || Some(Wait::new(WaitReason::Store, "the daemon is stopping"));
            if let Some(wait) = refused.await.unwrap_or_else(|_| stopping()) {
                return Err(Refusal::Wait(StatusCode::PAYMENT_REQUIRED, wait));
            }
        }

        let query = if head.uri.query() == Some("beta=true") { "?beta=true" } else { "" };
        let mut request = Request::post(format!("{}{path}{query}", self.api.base_url))
            .header("x-api-key", key.reveal())
            .body(Full::new(body))
            .map_err(|_| Refusal::Invalid(StatusCode::BAD_GATEWAY, "api.base_url cannot be used"))?;
        request.headers_mut().extend(passed(head.headers, passes_up));
        tab.iter_mut().for_each(Tab::sent);
        let response = self.upstream.0.request(request).await.map_err(|error| {
            tab.iter_mut().for_each(|tab| tab.broke_off(error.is_connect()));
            let detail = format!("cannot reach {}: {}", self.api.base_url, root_cause(error));
            Refusal::Wait(StatusCode::BAD_GATEWAY, Wait::new(WaitReason::Outage, detail))
        })?;

        let (mut head, body) = response.into_parts();
        head.headers = passed(head.headers, passes_down);
        if head.status.is_success() {
            let streams =
                head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
            return Ok(Response::from_parts(head, Either::Right(Metered::new(body, streams, tab, place))));
        }
        tab.iter_mut().for_each(Tab::refused);
        let body = Limited::new(body, MAX_ERROR_BODY).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        // Some servers quote the key that they reject.
        let body = String::from_utf8_lossy(&body).replace(key.reveal(), "[key]");
        if let Some(wait) = faults::classify(&head, &body, &self.api).filter(|_| tab.is_some()) {
            (self.report)(Report::Fault(wait));
        }
        Ok(Response::from_parts(head, Either::Left(body.into())))
    }

    fn admit(&self, body: &[u8]) -> Result<Asked, Refusal> {
        let asked: Asked = serde_json::from_slice(body)
            .map_err(|_| Refusal::Invalid(StatusCode::BAD_REQUEST, "the body is not a Messages request"))?;
        if !self.api.server_tools && asked.reaches_out(body) {
            return Err(Refusal::Invalid(StatusCode::BAD_REQUEST, "the API may not reach the web (api.server_tools)"));
        }
        Ok(asked)
    }
}

/// Reads into one allocation, since a long conversation's body is the largest thing that a daemon holds.
async fn read_body(body: Incoming) -> Result<Bytes, Refusal> {
    let too_large = || Refusal::Invalid(StatusCode::PAYLOAD_TOO_LARGE, "the body is above 32 MiB, or was cut short");
    let announced =
        usize::try_from(body.size_hint().lower()).ok().filter(|&size| size <= MAX_BODY).ok_or_else(too_large)?;
    let (mut body, mut bytes) = (Limited::new(body, MAX_BODY), Vec::with_capacity(announced));
    let read = async {
        while let Some(frame) = body.frame().await {
            bytes.extend_from_slice(&frame.ok()?.into_data().unwrap_or_default());
        }
        Some(())
    };
    tokio::time::timeout(BODY_PATIENCE, read).await.ok().flatten().ok_or_else(too_large)?;
    Ok(bytes.into())
}

fn passed(headers: HeaderMap, passes: fn(&str) -> bool) -> HeaderMap {
    let copy = |(name, value): (&HeaderName, &HeaderValue)| (name.clone(), value.clone());
    headers.iter().filter(|(name, _)| passes(name.as_str())).map(copy).collect()
}

/// Credentials are not among these, nor is `accept-encoding`: the meter has to read the answer.
fn passes_up(name: &str) -> bool {
    matches!(name, "accept" | "content-type" | "user-agent" | "x-app" | "anthropic-version" | "anthropic-beta")
        || name.starts_with("x-stainless-")
        || name.starts_with("x-claude-code-")
}

fn passes_down(name: &str) -> bool {
    matches!(name, "content-type" | "request-id" | "retry-after" | "retry-after-ms" | "x-should-retry")
        || name.starts_with("anthropic-ratelimit-")
}

fn error(status: StatusCode, message: &str) -> Answer {
    let body = json!({ "type": "error", "error": { "type": "api_error", "message": format!("verger: {message}") } });
    let mut answer = Response::new(Either::Left(body.to_string().into()));
    *answer.status_mut() = status;
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    answer
}
