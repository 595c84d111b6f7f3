//! Tables as clinics really save them, into measurements or features.
//!
//! Every column and every row is accounted for: it is read rightly, or named with the reason why it is not.
//! `table` turns bytes into headers and lines. For results, `columns` decides what each column is, `reader` reads each
//! line, and `doubts` checks that no column that was left out could matter. `sheet` takes these steps in turn.

mod attempts;
mod columns;
mod dates;
mod devices;
mod doubts;
pub mod feature_table;
mod layouts;
mod mapping;
mod matching;
mod notes;
mod numbers;
mod problem_file;
mod reader;
mod row;
mod sheet;
pub mod site_table;
mod slips;
mod statement;
mod table;

pub use columns::{Column, Role};
pub use dates::{DateOrder, parse_date};
pub use mapping::{Field, Mapping, column_mapping};
pub use matching::{KnownPlan, Matcher, loose_patient_id};
pub use numbers::rate;
pub use row::{Entry, Problem, ProblemKind, Row};
pub use sheet::{Header, Options, Sheet};
pub use table::{MAX_TABLE_BYTES, Source, inert};
