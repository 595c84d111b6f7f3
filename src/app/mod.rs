//! The use cases: each loads facts, calls the rules in `qa`, and commits. The command line, the
//! console and the node share them, and pass the time in.
//!
//! They return values, never sentences: [`News`] says what followed, and [`Refusal`] why nothing
//! was done. `words` puts both into words.
//!
//! Only one change can be open at a time, and opening a second waits for ever. So a function's
//! arguments say what it may do:
//!
//! | It takes | It may |
//! |---|---|
//! | `&Records` | read |
//! | `&mut Change` | read, and add to its caller's change |
//! | `&App` | open and commit changes, so it is called with none open |
//!
//! The exceptions are `Outlook::of`, `ModelFacts::load` and `Assessor::new`, which only read.

// Each uses only those above it. The blank lines keep rustfmt from sorting the list.

mod base;

pub mod alerts;

pub mod facts;

mod erased;

pub mod complexity;

mod reporting;

mod consequences;

pub mod results;

pub mod logs;

pub mod inboxes;

pub mod qa_records;

pub mod plans;

pub mod fetching;

pub mod outbox;

pub mod admin;

pub mod models;

pub mod survey;

pub mod period;

pub mod erasure;

pub mod control;

pub mod jobs;

pub use base::{
    App, Blob, CheckedMachine, IfNoStore, Missing, NODE, Named, News, Noun, Op, OpError, Recent,
    Refusal, RefusedSender, Result, StruckOut, named_by, refusals,
};
