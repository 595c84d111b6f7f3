//! What pages are built from.
//!
//! | To | Use |
//! |---|---|
//! | say at the top of a page how things stand | [`status`] |
//! | make a form that keeps what was typed when it is refused | [`Fields`] |
//! | refuse a form from a page that is out of date | [`Fields::seen`] and [`check_seen`] |
//! | ask before doing what cannot be undone | [`Question`] |
//! | name a plan | [`plan_link`], or [`linked_text`] for ids within a text |
//! | show a table that stays readable on a phone | [`table`] |
//! | keep part of a page fresh | [`refreshing`] |

mod fields;
pub mod filters;
mod layout;
pub mod plan_forms;
mod question;
pub mod situation;

pub use super::links::{linked_text, model_link, plan_link, record_link};
pub use fields::{Fields, check_seen};
pub use layout::{Tone, badge, refreshing, status, table, tabs};
pub use question::Question;
