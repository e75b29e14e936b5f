//! Who is served, and what a page may do.
//!
//! The token travels in each address and never in a cookie, since a browser gives a cookie to every port of its host,
//! and another of those may be serving an agent's code.

use std::io;
use std::path::Path;

use hyper::StatusCode;
use hyper::header::{AUTHORIZATION, HOST, HeaderValue, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::Response;
use crate::config::save_privately;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const LENGTH: usize = 64;

pub struct Token {
    /// It ends with the server, since an open page goes on offering it to whoever holds the port next.
    page: String,
    /// This one lasts, for a scraper, and opens only `/metrics`.
    metrics: String,
}

impl Token {
    pub fn new(metrics_file: &Path) -> io::Result<Self> {
        let random = || format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let mut metrics = std::fs::read_to_string(metrics_file).unwrap_or_default().trim().to_owned();
        if metrics.len() != LENGTH {
            metrics = random();
            save_privately(metrics_file, &metrics)?;
        }
        Ok(Self { page: random(), metrics })
    }

    pub fn link(&self, path: &str, query: &[(&str, &str)]) -> String {
        let mut encoded = form_urlencoded::Serializer::new(String::new());
        format!("{path}?{}", encoded.extend_pairs(query).append_pair("token", &self.page).finish())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.page
    }

    /// Any port will do in `Host`, since a tunnel may have its own.
    pub(super) fn admit(&self, request: &Parts, in_query: Option<&str>) -> Result<(), (StatusCode, &'static str)> {
        let header = |name| request.headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        let host = header(HOST).unwrap_or_default();
        let is_local =
            host.parse::<Authority>().is_ok_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host()));
        let given =
            header(AUTHORIZATION).and_then(|login| login.strip_prefix("Bearer ")).or(in_query).unwrap_or_default();
        let is = |token: &str| bool::from(given.as_bytes().ct_eq(token.as_bytes()));
        if !is_local || host.contains('@') {
            Err((
                StatusCode::FORBIDDEN,
                "this is served only as 127.0.0.1 or localhost; from elsewhere, use an SSH tunnel",
            ))
        } else if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            Err((StatusCode::FORBIDDEN, "another site's page cannot use this one"))
        } else if !(is(&self.page) || request.uri.path() == "/metrics" && is(&self.metrics)) {
            Err((StatusCode::UNAUTHORIZED, "the token is missing or wrong; open the link that `verger web` printed"))
        } else {
            Ok(())
        }
    }
}

pub(super) fn sealed(mut response: Response) -> Response {
    let headers = [
        ("content-security-policy", POLICY),
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
        ("x-content-type-options", "nosniff"),
        // Otherwise a link in an agent's text has its host looked up unasked.
        ("x-dns-prefetch-control", "off"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
    ];
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
