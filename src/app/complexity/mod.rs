//! A plan among the clinic's others: its rank, and the plan that it replaces. It only reads.

mod context;

pub(in crate::app) use context::{context_of, rank_of};
