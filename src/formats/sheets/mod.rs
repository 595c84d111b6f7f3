//! Reads tables as clinics really save them, into measurements or features.
//!
//! Every column and every row is accounted for: it is read rightly, or named with the reason why it
//! is not. [`Sheet::read`], in `sheet`, takes these steps for a table of results:
//!
//! 1. `table` turns the bytes into headers and lines.
//! 2. `columns` decides what each column is, from the user's `options` and `mapping`, the known
//!    `layouts` and the `rate_headings`.
//! 3. `reader` reads each line into one `row` for each rate, heeding `notes` and `slips`.
//! 4. `doubts` checks, with its `vocabulary`, that no column that was left out could matter.
//!    `account` lists what became of each column, and `stops` has the other reasons to stop.
//! 5. `attempts` puts the rows in order.
//!
//! A QA report becomes the same rows, through `report_rows`, `report_dates` and `possible_labels`.
//!
//! Afterwards, `matching` finds each row's plan, and `problem_file` writes out the rows that need
//! mending, with the `problem_columns`. `remedies` says what would mend a problem, and
//! `likely_headers` shows the columns of a table that cannot be read yet.
//!
//! `dates`, `numbers`, `devices` and `statement` read single cells. `feature_table` and
//! `site_table` read the tables that models learn from, and share `numeric_table`.

mod account;
mod attempts;
mod columns;
mod dates;
mod devices;
mod doubts;
pub mod feature_table;
mod layouts;
mod likely_headers;
mod mapping;
mod matching;
mod notes;
mod numbers;
mod numeric_table;
mod options;
mod possible_labels;
mod problem_columns;
mod problem_file;
mod rate_headings;
mod reader;
mod remedies;
mod report_dates;
mod report_rows;
mod row;
mod sheet;
pub mod site_table;
mod slips;
mod statement;
mod stops;
mod table;
mod verdicts;
mod vocabulary;

pub use account::{Column, Header, Role};
pub use dates::{DateOrder, parse_date};
pub use likely_headers::likely_headers;
pub use mapping::{Field, Mapping, column_mapping};
pub use matching::{KnownPlan, Matcher, SEVERAL_PLANS, is_written_as, loose_patient_id};
pub use numbers::{rate, typed_dose_threshold, unmistakable_percent};
pub use options::Options;
pub use possible_labels::label_in_file_name;
pub use problem_file::problem_file;
pub use remedies::{Cause, Remedy};
pub use report_dates::DateProofs;
pub use row::{Entry, Problem, ProblemKind, Row};
pub use sheet::{Pdf, Sheet};
pub use table::{
    Cells, MAX_TABLE_BYTES, Source, encoding_called, escape_formula, tab_names, too_many_results,
};
