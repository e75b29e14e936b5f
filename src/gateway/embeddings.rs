//! Asks an OpenAI-style endpoint for the vectors of texts.

use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Request, StatusCode};
use serde::Deserialize;

use super::upstream::Upstream;
use crate::config::{ApiKey, Embeddings};
use crate::memory::Vector;
use crate::message::{clip, first_line};

/// A local server may have to load its model first.
const PATIENCE: Duration = Duration::from_secs(20);
// In bytes.
const MAX_ANSWER: usize = 8 * 1024 * 1024;
const MAX_INPUT: usize = 2_000;

#[derive(Debug, thiserror::Error)]
pub enum EmbeddingError {
    /// It may take other texts.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

pub struct Embedder {
    upstream: Upstream,
    endpoint: Embeddings,
    key: Option<ApiKey>,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embedder {
    pub fn new(endpoint: Embeddings, key: Option<ApiKey>) -> Self {
        Self { upstream: Upstream::new(&endpoint.url), endpoint, key }
    }

    pub fn model(&self) -> &str {
        &self.endpoint.model
    }

    /// One vector for each text, in order.
    pub async fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>, EmbeddingError> {
        let said = |why: &dyn std::fmt::Display| {
            let why = self.key.iter().fold(why.to_string(), |why, key| why.replace(key.reveal(), "[key]"));
            format!("{}: {}", self.endpoint.url, first_line(&why, 200))
        };
        let unavailable = |why: &dyn std::fmt::Display| EmbeddingError::Unavailable(said(why));
        let asked = tokio::time::timeout(PATIENCE, self.post(texts)).await;
        let (status, body) = asked.map_err(|_| unavailable(&"no answer"))?.map_err(|error| unavailable(&error))?;
        if !status.is_success() {
            let why = format!("{status}: {}", String::from_utf8_lossy(&body).replace('\n', " "));
            return Err(if [400, 413, 422, 500].contains(&status.as_u16()) {
                EmbeddingError::Refused(said(&why))
            } else {
                unavailable(&why)
            });
        }
        let Answer { mut data } = serde_json::from_slice(&body).map_err(|error| unavailable(&error))?;
        if data.len() != texts.len() {
            return Err(unavailable(&"it gave the wrong number of vectors"));
        }
        data.sort_by_key(|item| item.index);
        Ok(data.iter().map(|item| Vector::new(&item.embedding)).collect())
    }

    async fn post(
        &self,
        texts: &[&str],
    ) -> Result<(StatusCode, bytes::Bytes), Box<dyn std::error::Error + Send + Sync>> {
        let input: Vec<_> = texts.iter().map(|text| clip(text, MAX_INPUT)).collect();
        let body = serde_json::json!({ "model": self.endpoint.model, "input": input }).to_string();
        let request =
            Request::post(format!("{}/embeddings", self.endpoint.url)).header(CONTENT_TYPE, "application/json");
        let request = self
            .key
            .iter()
            .fold(request, |request, key| request.header(AUTHORIZATION, format!("Bearer {}", key.reveal())));
        let (head, body) = self.upstream.0.request(request.body(Full::from(body))?).await?.into_parts();
        Ok((head.status, Limited::new(body, MAX_ANSWER).collect().await?.to_bytes()))
    }
}
