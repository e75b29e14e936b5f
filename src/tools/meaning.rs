//! Finds the vectors of memories and of queries. A memory is stored before any of this, so an endpoint that is down
//! loses nothing: what it missed is made up at the next memory call.

use crate::config::{ApiKey, Embeddings};
use crate::gateway::{Embedder, EmbeddingError};
use crate::memory::{Meaning, Memory, Vector};

/// How many memories go in one request.
pub const BATCH: i64 = 16;

pub fn embedder(endpoint: &Embeddings) -> Result<Embedder, EmbeddingError> {
    let key = endpoint.key_file.as_deref().map(ApiKey::read).transpose();
    Ok(Embedder::new(endpoint.clone(), key.map_err(|error| EmbeddingError::Unavailable(error.to_string()))?))
}

pub async fn meaning_of(embedder: &Embedder, query: &str) -> Result<Meaning, EmbeddingError> {
    Ok(Meaning { model: embedder.model().to_owned(), vector: embedder.embed(&[query]).await?.remove(0) })
}

/// Those that the model refuses are left out.
pub async fn vectors_of(embedder: &Embedder, memories: Vec<Memory>) -> Result<Vec<(Memory, Vector)>, EmbeddingError> {
    let texts: Vec<_> = memories.iter().map(|memory| memory.text.as_str()).collect();
    let vectors = match embedder.embed(&texts).await {
        Err(EmbeddingError::Refused(_)) => one_by_one(embedder, &texts).await?,
        vectors => vectors?.into_iter().map(Some).collect(),
    };
    Ok(memories.into_iter().zip(vectors).filter_map(|(memory, vector)| Some((memory, vector?))).collect())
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
