//! A memory's weight: one when it is made, one more for each use, and halved every 30 days.

use crate::event::Moment;

const HALF_LIFE_MILLIS: f64 = 30.0 * 24.0 * 3_600_000.0;
/// So that a burst of use is outlived within a year.
const MAX_WEIGHT: f64 = 100.0;
const MIN_WEIGHT: f64 = 1e-9;

/// The time at which the weight has faded to one. It orders memories by weight at any time, so nothing has to be
/// rewritten as they fade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Glow(pub i64);

impl Glow {
    pub fn of(weight: f64, now: Moment) -> Self {
        Self(now.0 + (weight.clamp(MIN_WEIGHT, MAX_WEIGHT).log2() * HALF_LIFE_MILLIS) as i64)
    }

    pub fn weight(self, now: Moment) -> f64 {
        (self.0.saturating_sub(now.0) as f64 / HALF_LIFE_MILLIS).exp2().min(MAX_WEIGHT)
    }

    pub fn after_use(self, now: Moment) -> Self {
        Self::of(self.weight(now) + 1.0, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weight_grows_with_use_and_fades_with_time() {
        let (now, later) = (Moment(0), Moment(2 * HALF_LIFE_MILLIS as i64));
        let used = (0..3).fold(Glow::of(1.0, now), |glow, _| glow.after_use(now));
        let weights = [used.weight(now), used.weight(later), used.after_use(later).weight(later)];
        assert_eq!(weights.map(|weight| (weight * 1e3).round()), [4e3, 1e3, 2e3]);
    }
}
