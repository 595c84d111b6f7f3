//! The alert about the retention period.

use chrono::NaiveDate;

use super::catalogue::alert;
use crate::domain::time::Moment;
use crate::store::format::{Alert, AlertKind};

pub fn clock_has_jumped(last_seen: NaiveDate, until: NaiveDate, now: Moment) -> Alert {
    let text = format!(
        "The retention period was last applied on {last_seen}, and the clock now says {}. If that \
         is wrong, set the clock: nobody is erased by age until {until}.",
        now.date_naive()
    );
    alert(AlertKind::RetentionPaused, until, text, now)
}
