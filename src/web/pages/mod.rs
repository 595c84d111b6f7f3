//! One file for each page, with the actions of its forms. A plan's page is large, so its parts have
//! files of their own.

pub mod account;
pub mod admin;
pub mod model;
pub mod models;
pub mod plan;
pub mod upload;
pub mod worklist;

// The parts of a plan's page
mod beam_view;
pub mod plan_actions;
pub mod results;
mod revisions;
mod usual_range;
