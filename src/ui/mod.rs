//! The views that stay open: in a terminal, and in a browser. Each runs in a process of its own, reads what `status`
//! reads, and looks again when the store changes.

pub mod chat;
pub mod top;
pub mod web;

use std::io;

use crate::config::Home;
use crate::store::{self, Store, StoreError};
use crate::view::{Daemons, Overview};

#[derive(Debug, thiserror::Error)]
pub enum UiError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What a view reads from.
pub struct Desk {
    pub home: Home,
    pub store: Store,
    daemons: Daemons,
}

impl Desk {
    pub fn new(home: &Home, store: Store) -> Self {
        Self { daemons: Daemons::new(home), home: home.clone(), store }
    }

    fn overview(&mut self) -> store::Result<Overview> {
        Overview::read(&self.home, &self.store, &mut self.daemons)
    }
}
