//! The one place that reads the time of day.

use crate::domain::time::Moment;

pub fn now() -> Moment {
    chrono::Local::now().fixed_offset()
}
