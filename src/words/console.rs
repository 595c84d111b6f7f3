//! News, refusals and alerts for people who have a browser and no shell.

use crate::app::{News, OpError};
use crate::qa::clearance::checks::Outcome;
use crate::qa::verdict::Verdict;

pub fn news(news: &[News]) -> Vec<String> {
    super::news::news(news)
}

pub fn op_error(error: &OpError) -> String {
    super::errors::op_error(error)
}

/// Whether it would be wrong to announce this as a plain success.
pub fn is_grave(news: &News) -> bool {
    match news {
        News::NewReport { verdict, .. } => *verdict != Verdict::LowRisk,
        News::Checked(checked) => checked.findings.outcome() != Outcome::Passed,
        News::AlertRaised(_)
        | News::ReportSuperseded
        | News::UnderActionLimit { .. }
        | News::CheckReopened { .. }
        | News::DailyCheckFailed { .. }
        | News::RecordsDamaged(_)
        | News::StillSuspended { .. }
        | News::Suspended(_) => true,
        _ => false,
    }
}
