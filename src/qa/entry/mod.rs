//! Rules for a result that is being entered.

pub mod likeness;
pub mod repeats;
pub mod verified;
