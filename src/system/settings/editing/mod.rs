//! Changing the settings file for a person who does not open it.
//!
//! The `document` holds the file's text. toml_edit says where each `entry` of a `section` stands
//! in it (`layout`), and an edit replaces only those bytes (`splicing`). So every comment, example
//! and line ending stays as it was. `writing` then puts the text in the file's place.

mod difference;
mod document;
mod entry;
mod layout;
mod roots;
mod section;
mod splicing;
mod writing;

#[cfg(test)]
mod cases;

pub use difference::differences;
pub use document::{Document, EditError};
pub use entry::{Entry, Value};
pub use roots::{PathFault, check_under_roots, names_a_path};
pub use section::Section;
pub use writing::{WriteError, create_private, replace_file};
