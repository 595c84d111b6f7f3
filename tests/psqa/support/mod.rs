//! Runs the program as a clinic would: the binary, loopback ports and a temporary store.
//!
//! | To | Use |
//! |---|---|
//! | run commands and the node in a temporary folder | [`Install`] |
//! | call the use cases directly, with simulated plans and any clock | [`clinic`] |
//! | talk to other people's DICOM tools | [`peers`] |
//! | script a DICOM peer that misbehaves | [`wire`] |
//! | fetch plans from a real or a scripted archive | [`archives`] |
//! | visit the console, by HTTP or in Chromium | [`web`] |
//! | file reports in a stand-in for ARIA | [`aria`] |
//! | make up a QA program's PDF report | [`qa_reports`] |
//! | cut the power | [`disk`] |

pub mod archives;
pub mod aria;
pub mod certificates;
pub mod clinic;
pub mod disk;
mod environment;
mod files;
mod install;
mod output;
pub mod peers;
mod process;
#[path = "../../../src/formats/qa_reports/examples.rs"]
pub mod qa_reports;
pub mod web;
pub mod wire;

pub use environment::{data, from_environment, real_plan, skip};
pub use files::{example, files_holding, files_in, in_project, patched, text};
pub use install::{Install, MACHINE, Node, SENDER};
pub use output::{codes, csv_rows, id};
pub use process::{CAPS, Process, Ran, eventually, psqa, run};
