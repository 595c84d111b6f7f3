//! One file for each page, with the actions of its forms.

pub mod account;
pub mod admin;
mod beam_view;
pub mod models;
pub mod plan;
pub mod plan_actions;
pub mod upload;
pub mod worklist;
