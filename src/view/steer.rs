//! The orders that every view offers, with what a person is asked before each and told after it.

use std::fmt::Display;

use crate::event::Order;
use crate::message::Name;

#[derive(Clone, Copy, PartialEq)]
pub enum Steer {
    Cycle,
    Interrupt,
}

impl Steer {
    pub fn order(self, by: &Name) -> Order {
        match self {
            Self::Cycle => Order::Ask,
            Self::Interrupt => Order::Interrupt { by: by.clone() },
        }
    }

    pub fn question(self, whom: impl Display) -> String {
        match self {
            Self::Cycle => format!("Have {whom} hand off to a fresh session?"),
            Self::Interrupt => format!("Have {whom} drop the work in hand?"),
        }
    }

    pub fn outcome(self, whom: impl Display) -> String {
        match self {
            Self::Cycle => format!("{whom} will be asked to hand off"),
            Self::Interrupt => format!("Interrupting {whom}"),
        }
    }
}
