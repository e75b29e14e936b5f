//! Tells the API's refusals that waiting may mend from those that it will not.

use std::time::Duration;

use hyper::http::response::Parts;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde::Deserialize;

use crate::config::Api;
use crate::event::{Moment, Wait, WaitReason};
use crate::message::first_line;

/// No limit of the API's lasts longer, so a later `retry-after` is a mistake.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 3_600);

#[derive(Deserialize)]
struct ErrorBody {
    error: Described,
}

#[derive(Deserialize)]
struct Described {
    message: String,
}

/// `None` if the request itself is at fault.
pub fn classify(head: &Parts, body: &str, api: &Api) -> Option<Wait> {
    let message = serde_json::from_str::<ErrorBody>(body).map_or_else(|_| body.to_owned(), |body| body.error.message);
    let said = format!("the API answered {}: {}", head.status.as_u16(), first_line(&message, 200));
    // An empty balance and a spending limit come as 400, and only their words tell them apart.
    let is_about_money = ["credit balance", "usage limit", "spend limit"].iter().any(|words| message.contains(words));
    let (reason, detail) = match head.status.as_u16() {
        401 | 403 => (WaitReason::Credentials, format!("{said}; put a working key in {}", api.key_file.display())),
        402 => (WaitReason::Balance, said),
        400 if is_about_money => (WaitReason::Balance, said),
        300..400 | 404 | 405 => (WaitReason::Model, format!("{said}; check `model` and `api.base_url`")),
        429 => (WaitReason::RateLimit, said),
        408 | 409 | 500.. => (WaitReason::Outage, said),
        _ => return None,
    };
    let until =
        head.headers.get("retry-after").and_then(|value| retry_after(value.to_str().ok()?, Timestamp::now().into()));
    Some(Wait { until, ..Wait::new(reason, detail) })
}

/// Seconds, or a date.
fn retry_after(value: &str, now: Moment) -> Option<Moment> {
    let end = match value.parse() {
        Ok(seconds) => now + Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => DateTimeParser::new().parse_timestamp(value).ok()?.into(),
    };
    Some(end.min(now + MAX_RETRY_AFTER))
}
