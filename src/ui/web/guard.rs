//! Who is served, and what a page may do.
//!
//! The token travels in each address and never in a cookie, since a browser gives a cookie to every port of its host,
//! and another of those may be serving an agent's code.

use std::io;
use std::path::Path;

use hyper::header::{AUTHORIZATION, HOST, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;
use uuid::Uuid;

use super::Response;
use crate::config::save_privately;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const LENGTH: usize = 64;

pub struct Token(String);

impl Token {
    /// It is kept in this file, so that a bookmark and a scraper outlast the server.
    pub fn of(file: &Path, renew: bool) -> io::Result<Self> {
        let stored = std::fs::read_to_string(file).unwrap_or_default().trim().to_owned();
        if !renew && stored.len() == LENGTH && stored.chars().all(|c| c.is_ascii_hexdigit()) {
            return Ok(Self(stored));
        }
        let token = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        save_privately(file, &token).map(|()| Self(token))
    }

    pub fn link(&self, path: &str, query: &[(&str, &str)]) -> String {
        let mut encoded = form_urlencoded::Serializer::new(String::new());
        format!("{path}?{}", encoded.extend_pairs(query).append_pair("token", &self.0).finish())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    /// Any port will do in `Host`, since a tunnel may have its own.
    pub(super) fn admit(&self, headers: &HeaderMap, in_query: Option<&str>) -> Result<(), (StatusCode, &'static str)> {
        let header = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
        let host = header(HOST).unwrap_or_default();
        let is_local =
            host.parse::<Authority>().is_ok_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host()));
        let given =
            header(AUTHORIZATION).and_then(|login| login.strip_prefix("Bearer ")).or(in_query).unwrap_or_default();
        if !is_local || host.contains('@') {
            Err((
                StatusCode::FORBIDDEN,
                "this is served only as 127.0.0.1 or localhost; from elsewhere, use an SSH tunnel",
            ))
        } else if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            Err((StatusCode::FORBIDDEN, "another site's page cannot use this one"))
        } else if !bool::from(given.as_bytes().ct_eq(self.0.as_bytes())) {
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
