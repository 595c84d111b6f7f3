//! What a report tells a planner: how complex the plan is among the clinic's own, where it is hard,
//! what usually helps, and what a replan has changed.

pub mod beam_pictures;
pub mod changes;
pub mod help;
pub mod rank;
