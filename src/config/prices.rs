use std::collections::BTreeMap;

use serde::Deserialize;

use super::ConfigError;
use super::source::Source;
use crate::event::Usd;

/// What a model costs, per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of prices")]
pub struct Price {
    pub input: Usd,
    pub output: Usd,
    /// A tenth of `input` unless given.
    pub cache_read: Option<Usd>,
    /// How many times dearer fast mode is.
    pub fast_times: Option<u16>,
    pub long_prompt: Option<LongPrompt>,
}

/// A request whose input is above `above` tokens costs `times` as much.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `above` and `times`")]
pub struct LongPrompt {
    pub above: u64,
    pub times: u16,
}

impl Price {
    pub fn cache_read(&self) -> Usd {
        self.cache_read.unwrap_or(Usd(self.input.0 / 10))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    pub fn shipped_with(overrides: impl IntoIterator<Item = (String, Price)>) -> Result<Self, ConfigError> {
        let shipped = Source { path: "prices.toml".into(), text: include_str!("prices.toml").to_owned() };
        let mut prices: BTreeMap<String, Price> = shipped.parse()?;
        prices.extend(overrides);
        Ok(Self(prices))
    }

    /// A model that is not listed, with or without a date after its name, costs the dearest rates known.
    pub fn of(&self, model: &str) -> Price {
        let is_date = |ending: &str| ending.len() == 8 && ending.chars().all(|c| c.is_ascii_digit());
        let undated = model.rsplit_once('-').filter(|(_, ending)| is_date(ending)).map_or(model, |(name, _)| name);
        self.0.get(model).or(self.0.get(undated)).copied().unwrap_or_else(|| {
            self.0.values().fold(Price::default(), |dearest, price| Price {
                input: dearest.input.max(price.input),
                output: dearest.output.max(price.output),
                cache_read: Some(dearest.cache_read().max(price.cache_read())),
                fast_times: dearest.fast_times.max(price.fast_times),
                long_prompt: None,
            })
        })
    }
}
