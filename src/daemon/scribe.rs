//! Does the agent's embedding, beside the loop.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, oneshot};
use tokio::time::timeout;

use super::clerk::Clerk;
use crate::config::Embeddings;
use crate::gateway::EmbeddingError;
use crate::memory::{Meaning, Memory};
use crate::tools::meaning::{self, BATCH};

/// How long a recall waits for vectors that are still to be made, and then for its own.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(2);
const QUERY_PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Scribe {
    clerk: Clerk,
    /// Held while it catches up, and by the one that is next.
    turns: Arc<[Mutex<()>; 2]>,
}

impl Scribe {
    pub fn new(clerk: Clerk) -> Self {
        Self { clerk, turns: Arc::default() }
    }

    /// Sees to every memory that the clerk has been given so far.
    pub fn catch_up(&self, endpoint: &Embeddings) -> tokio::task::JoinHandle<()> {
        let (scribe, endpoint) = (self.clone(), endpoint.clone());
        tokio::spawn(async move {
            let [running, next] = &*scribe.turns;
            // One that is waiting will do this one's work too.
            let Ok(place) = next.try_lock() else {
                drop(next.lock().await);
                return drop(running.lock().await);
            };
            let _turn = running.lock().await;
            drop(place);
            if let Err(error) = scribe.embed_backlog(&endpoint).await {
                tracing::warn!("new memories are found by their words alone for now: {error}");
            }
        })
    }

    pub async fn meaning_of(&self, endpoint: &Embeddings, query: &str) -> Result<Meaning, EmbeddingError> {
        let embedder = meaning::embedder(endpoint)?;
        let (_, meaning) = tokio::join!(
            timeout(CATCH_UP_PATIENCE, self.catch_up(endpoint)),
            timeout(QUERY_PATIENCE, meaning::meaning_of(&embedder, query))
        );
        meaning.unwrap_or_else(|_| Err(EmbeddingError::Unavailable("it gave no answer".to_owned())))
    }

    async fn embed_backlog(&self, endpoint: &Embeddings) -> Result<(), EmbeddingError> {
        let mut batch = self.unembedded(&endpoint.model, 0).await;
        // Mostly there is none, and an embedder reads the host's whole trust store.
        if batch.is_empty() {
            return Ok(());
        }
        let embedder = meaning::embedder(endpoint)?;
        while let Some(last) = batch.last().map(|memory| memory.id) {
            let (vectors, model) = (meaning::vectors_of(&embedder, batch).await?, endpoint.model.clone());
            self.clerk.ask(move |store| store.keep_vectors(store.me(), &model, &vectors), drop);
            batch = self.unembedded(&endpoint.model, last).await;
        }
        Ok(())
    }

    async fn unembedded(&self, model: &str, after: i64) -> Vec<Memory> {
        let (model, (tell, told)) = (model.to_owned(), oneshot::channel());
        self.clerk.ask(move |store| store.unembedded(store.me(), &model, after, BATCH), |found| drop(tell.send(found)));
        told.await.unwrap_or_default()
    }
}
