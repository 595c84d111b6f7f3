//! The reports that psqa writes for people.
//!
//! An assessment first becomes a [`Document`], which does all the comparing, rounding and wording,
//! so that the forms cannot disagree. [`text`] then prints it for a terminal, `dicom::sr` writes it
//! as a Structured Report, and [`plan_report`] turns it into an [`article`]. To add a field to all
//! three, see [`fields`].
//!
//! [`check`] and [`commissioning`] write articles too. [`html`] and [`pages`] lay any article out,
//! for a browser or on paper.

pub mod article;
pub mod check;
pub mod commissioning;
pub mod complexity;
mod document;
mod explanation;
pub mod fields;
pub mod file_name;
pub mod gauge;
pub mod html;
mod issue;
pub mod logs;
mod names;
mod notices;
pub mod numbers;
pub mod pages;
pub mod period;
pub mod picture;
pub mod plan_report;
pub mod plot;
mod predictions;
pub mod record;
pub mod results;
mod row;
mod sections;
pub mod simulated_qa;
pub mod text;

pub use document::Document;
pub use explanation::{DriverRow, ModelRow};
pub use issue::Issue;
pub use names::readable_name;
pub use notices::{DEVICE_NOTICE, PREDICTION_NOTICE, SIMULATED};
pub use predictions::PredictionRow;
pub use row::{Code, OWN_SCHEME, Row};
pub use sections::Section;
