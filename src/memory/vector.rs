//! What an embedding model makes of a text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;

/// Only its direction counts, so it is kept as one signed byte for each dimension.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(Vec<u8>);

/// A query's vector, and the model that made it.
#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    pub model: String,
    pub vector: Vector,
}

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self(values.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect())
    }

    pub fn parse(text: &str) -> Option<Self> {
        BASE64.decode(text).ok().map(Self)
    }

    pub fn text(&self) -> String {
        BASE64.encode(&self.0)
    }

    /// The cosine of their angle, or `None` if they cannot be compared.
    pub fn likeness(&self, other: &Self) -> Option<f32> {
        let (mut both, mut ours, mut theirs) = (0_i64, 0_i64, 0_i64);
        for (a, b) in self.0.iter().zip(&other.0).map(|(a, b)| (i64::from(a.cast_signed()), i64::from(b.cast_signed())))
        {
            (both, ours, theirs) = (both + a * b, ours + a * a, theirs + b * b);
        }
        (self.0.len() == other.0.len() && ours > 0 && theirs > 0)
            .then(|| both as f32 / (ours as f32 * theirs as f32).sqrt())
    }
}
