//! One result in many forms. Only [`Document`] compares, rounds or knows a metric by name; the forms just walk it.

pub mod article;
pub mod commissioning;
mod document;
pub mod html;
pub mod numbers;
pub mod plot;
pub mod results;
pub mod text;

pub use document::*;
