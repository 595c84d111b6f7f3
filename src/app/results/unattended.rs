//! Nobody reads the output of an import that the node does by itself. So the remarks that call for
//! a person become alerts.

use crate::app::alerts::{catalogue, raise};
use crate::app::base::{News, Result};
use crate::domain::time::Moment;
use crate::store::Change;

pub fn alert_on_remarks(change: &mut Change, news: &[News], now: Moment) -> Result<()> {
    let mut earlier_results = Vec::new();
    let mut unnamed_repeats = 0;
    let mut changed_rates = 0;
    for piece in news {
        match piece {
            News::TestsNoModel { level, device, .. } => {
                raise(change, catalogue::tests_no_model(*level, device, now))?;
            }
            News::RepeatOfTheSameDay {
                repeat, earlier, ..
            } => earlier_results.push((*earlier, repeat)),
            News::MoreRepeats(more) => unnamed_repeats += more,
            News::WaitingRateChanged { .. } => changed_rates += 1,
            _ => {}
        }
    }

    if !earlier_results.is_empty() {
        let alert = catalogue::repeats_or_corrections(&earlier_results, unnamed_repeats, now);
        raise(change, alert)?;
    }
    if changed_rates > 0 {
        let alert = catalogue::waiting_rates_changed(changed_rates, now);
        raise(change, alert)?;
    }
    Ok(())
}
