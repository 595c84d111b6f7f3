//! How long a plan stays on the list of what was asked for.

use chrono::TimeDelta;

use crate::app::base::Result;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::Records;
use crate::store::format::{ASKED, Asked};

/// Our choice: longer than any request may take, with time left for an archive that sends from a
/// queue. Most entries go much sooner, when their copy has come or the archive has refused.
const LIFETIME: TimeDelta = TimeDelta::hours(1);

/// The clock may have been set back, so an entry from the future ends too.
pub fn has_lapsed(asked: &Asked, now: Moment) -> bool {
    (now - asked.at).abs() > LIFETIME
}

/// None if the plan is not on the list, or no longer counts.
pub fn current(records: &Records, key: Digest, now: Moment) -> Result<Option<Asked>> {
    let asked = records.get(ASKED, key)?;
    Ok(asked.filter(|asked| !has_lapsed(asked, now)))
}
