//! Works out what a request cost, from the usage that passes by in its answer.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;

use super::proxy::MAX_BODY;
use super::{Gateway, Report, Reporter, Verdict};
use crate::config::{Price, Prices};
use crate::event::{Charge, Tokens, Usd};

// Where the API never says what a request used, these overrate it. Real text has about four bytes
// a token, and the models write well under this many tokens a second.
const BYTES_PER_TOKEN: u64 = 2;
const TOKENS_PER_SECOND: f64 = 300.0;
/// A connection that closes sooner than this with no answer was stale, and nothing was billed.
const STALE_WITHIN: Duration = Duration::from_secs(2);
const PROGRESS_EVERY: Duration = Duration::from_millis(250);
const WEB_SEARCH: Usd = Usd(10_000);

/// One request's bill. It is settled exactly once, at the latest when it is dropped.
pub struct Tab {
    report: Reporter,
    prices: Arc<Prices>,
    model: String,
    guessed_input: Usage,
    max_tokens: u64,
    /// `None` once it is settled.
    reserved: Option<Usd>,
    /// Set while the API may be charging for the request.
    sent_at: Option<Instant>,
    usage: Option<Usage>,
    received: u64,
}

impl Tab {
    pub fn open(gateway: &Gateway, model: &str, bytes: usize, max_tokens: u64, verdict: Verdict) -> Self {
        let guessed_input =
            Usage { cache_creation_input_tokens: Some(bytes as u64 / BYTES_PER_TOKEN), ..Usage::default() };
        let most =
            Usage { output_tokens: Some(max_tokens), ..guessed_input.clone() }.charge(gateway.prices.of(model)).cost;
        (gateway.report)(Report::Reserve { most, verdict });
        Self {
            report: gateway.report.clone(),
            prices: gateway.prices.clone(),
            model: model.to_owned(),
            guessed_input,
            max_tokens,
            reserved: Some(most),
            sent_at: None,
            usage: None,
            received: 0,
        }
    }

    pub fn sent(&mut self) {
        self.sent_at = Some(Instant::now());
    }

    pub fn refused(&mut self) {
        self.sent_at = None;
    }

    pub fn broke_off(&mut self, never_connected: bool) {
        self.sent_at.take_if(|sent_at| never_connected || sent_at.elapsed() < STALE_WITHIN);
    }

    /// Takes in one event of a stream, or a whole message.
    fn read(&mut self, json: &[u8]) {
        let Ok(event) = serde_json::from_slice::<Event>(json) else { return };
        if let Some(newer) = event.usage.or(event.message.and_then(|message| message.usage)) {
            self.usage = Some(newer.over(self.usage.take().unwrap_or_default()));
        }
        match event.r#type.as_str() {
            // Settling here, and not at the end of the body, puts the charge before the client's next request.
            "message_stop" | "message" => {
                if let Some(usage) = self.usage.clone() {
                    self.settle(&usage);
                }
            }
            "error" if self.usage.is_none() => self.refused(),
            _ => {}
        }
    }

    fn settle(&mut self, usage: &Usage) {
        if let Some(reserved) = self.reserved.take() {
            (self.report)(Report::Settle { reserved, charge: usage.charge(self.prices.of(&self.model)) });
        }
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        let overestimate = self.sent_at.map(|sent_at| {
            // Thinking is billed without being streamed, so time counts as well as bytes.
            let output = (sent_at.elapsed().as_secs_f64() * TOKENS_PER_SECOND) as u64 + self.received / BYTES_PER_TOKEN;
            let known = self.usage.take().unwrap_or_else(|| self.guessed_input.clone());
            Usage { output_tokens: known.output_tokens.max(Some(output.min(self.max_tokens))), ..known }
        });
        self.settle(&overestimate.unwrap_or_default());
    }
}

/// An answer's body, passed on as it comes.
pub struct Metered {
    body: Incoming,
    streams: bool,
    tab: Option<Tab>,
    /// The event being received, or all of an answer that does not stream.
    pending: Vec<u8>,
    reported_at: Instant,
    _place: Arc<OwnedSemaphorePermit>,
}

impl Metered {
    pub fn new(body: Incoming, streams: bool, tab: Option<Tab>, place: Arc<OwnedSemaphorePermit>) -> Self {
        Self { body, streams, tab, pending: Vec::new(), reported_at: Instant::now(), _place: place }
    }

    fn observe(&mut self, chunk: &[u8]) {
        let Some(tab) = &mut self.tab else { return };
        tab.received += chunk.len() as u64;
        if self.reported_at.elapsed() >= PROGRESS_EVERY {
            self.reported_at = Instant::now();
            (tab.report)(Report::Progress);
        }
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            if self.pending.len() < MAX_BODY {
                self.pending.extend_from_slice(piece);
            }
            if self.streams && piece.ends_with(b"\n") {
                self.pending.strip_prefix(b"data:").into_iter().for_each(|json| tab.read(json));
                self.pending.clear();
            }
        }
    }
}

impl Body for Metered {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        let frame = ready!(Pin::new(&mut this.body).poll_frame(context));
        if let Some(chunk) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
            this.observe(chunk);
        }
        if let Some(tab) = this.tab.as_mut().filter(|_| !this.streams && (frame.is_none() || this.body.is_end_stream()))
        {
            tab.read(&this.pending);
        }
        Poll::Ready(frame)
    }
}

#[derive(Deserialize)]
struct Event {
    r#type: String,
    message: Option<Message>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Message {
    usage: Option<Usage>,
}

#[derive(Clone, Default, Deserialize)]
struct Usage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerToolUse>,
    speed: Option<String>,
    inference_geo: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u64>,
}

impl Usage {
    /// A stream's counts are running totals, and a later event may leave some out.
    fn over(self, older: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.max(older.input_tokens),
            output_tokens: self.output_tokens.max(older.output_tokens),
            cache_read_input_tokens: self.cache_read_input_tokens.max(older.cache_read_input_tokens),
            cache_creation_input_tokens: self.cache_creation_input_tokens.max(older.cache_creation_input_tokens),
            cache_creation: self.cache_creation.or(older.cache_creation),
            server_tool_use: self.server_tool_use.or(older.server_tool_use),
            speed: self.speed.or(older.speed),
            inference_geo: self.inference_geo.or(older.inference_geo),
        }
    }

    fn charge(&self, price: Price) -> Charge {
        let count = |tokens: Option<u64>| tokens.unwrap_or(0).min(u32::MAX.into());
        let (fresh, output) = (count(self.input_tokens), count(self.output_tokens));
        let (read, written) = (count(self.cache_read_input_tokens), count(self.cache_creation_input_tokens));
        let for_an_hour = count(self.cache_creation.and_then(|cache| cache.ephemeral_1h_input_tokens)).min(written);
        let input = fresh + read + written;

        // Writing to the cache costs 1.25 times the input rate for five minutes, and twice it for an hour.
        let at_input_rate = fresh as f64 + 1.25 * (written - for_an_hour) as f64 + 2.0 * for_an_hour as f64;
        let micros = at_input_rate * f64::from(price.input)
            + read as f64 * f64::from(price.cache_read())
            + output as f64 * f64::from(price.output);
        let long = price.long_prompt.filter(|long| input > long.above).map_or(1, |long| long.times);
        let fast = price.fast_times.filter(|_| self.speed.as_deref() == Some("fast")).unwrap_or(1);
        let region = if self.inference_geo.as_deref() == Some("us") { 1.1 } else { 1.0 };
        let searches = count(self.server_tool_use.and_then(|used| used.web_search_requests));
        let cost = micros * f64::from(long) * f64::from(fast) * region + (searches as i64 * WEB_SEARCH.0) as f64;
        Charge { cost: Usd(cost.round().min(1e12) as i64), tokens: Tokens { input, output } }
    }
}
