//! Keeps an agent's vectors up to date, and finds a query's. A memory is stored before any of this, so an endpoint that
//! is down loses nothing: what it missed is made up at the next memory call.

use crate::config::{ApiKey, Embeddings};
use crate::gateway::{Embedder, EmbeddingError};
use crate::memory::{Meaning, Memory, Vector};

/// How many memories go in one request.
pub const BATCH: i64 = 16;

/// The store, as whoever holds it reaches it. Trouble with it reads as nothing left to do.
pub trait Shelf {
    fn unembedded(&self, model: &str, after: i64) -> impl Future<Output = Vec<Memory>>;
    fn keep(&self, model: &str, vectors: Vec<(Memory, Vector)>);
}

pub fn embedder(endpoint: &Embeddings) -> Result<Embedder, EmbeddingError> {
    let key = endpoint.key_file.as_deref().map(ApiKey::read).transpose();
    Ok(Embedder::new(endpoint.clone(), key.map_err(|error| EmbeddingError::Unavailable(error.to_string()))?))
}

pub async fn meaning_of(embedder: &Embedder, query: &str) -> Result<Meaning, EmbeddingError> {
    Ok(Meaning { model: embedder.model().to_owned(), vector: embedder.embed(&[query]).await?.remove(0) })
}

pub async fn catch_up(embedder: &Embedder, shelf: &impl Shelf) -> Result<(), EmbeddingError> {
    let mut after = 0;
    loop {
        let memories = shelf.unembedded(embedder.model(), after).await;
        let Some(last) = memories.last() else { return Ok(()) };
        after = last.id;
        let texts: Vec<_> = memories.iter().map(|memory| memory.text.as_str()).collect();
        let vectors = match embedder.embed(&texts).await {
            Err(EmbeddingError::Refused(_)) => one_by_one(embedder, &texts).await?,
            vectors => vectors?.into_iter().map(Some).collect(),
        };
        shelf.keep(
            embedder.model(),
            memories.into_iter().zip(vectors).filter_map(|(memory, vector)| Some((memory, vector?))).collect(),
        );
    }
}

/// One text that the model does not take must not hold up the rest. It is tried again next time.
async fn one_by_one(embedder: &Embedder, texts: &[&str]) -> Result<Vec<Option<Vector>>, EmbeddingError> {
    // If it refuses this too, no text is to blame.
    embedder.embed(&["a"]).await?;
    let mut vectors = Vec::new();
    for text in texts {
        vectors.push(match embedder.embed(&[text]).await {
            Err(EmbeddingError::Refused(_)) => None,
            one => one?.pop(),
        });
    }
    Ok(vectors)
}
