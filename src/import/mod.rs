//! Tables as clinics really save them, into measurements or features. A row is read rightly, or listed with the reason.

mod dates;
mod entries;
pub mod feature_table;
mod layouts;
mod matching;
mod numbers;
pub mod site_table;
mod table;

pub use dates::{DateOrder, parse_date};
pub use entries::{Entry, Options, Sheet};
pub use layouts::{Field, column_mapping};
pub use matching::{KnownPlan, Matcher};
pub use numbers::rate;
pub use table::{MAX_TABLE_BYTES, Source, inert};
