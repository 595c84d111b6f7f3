//! One result in many forms. Only [`Document`] compares, rounds or knows a metric by name; the forms just walk it.

pub mod article;
pub mod check;
pub mod commissioning;
mod document;
pub mod file_name;
pub mod gauge;
pub mod html;
pub mod numbers;
pub mod pages;
pub mod plan_report;
pub mod plot;
pub mod results;
pub mod text;

pub use document::*;
