//! The charts of how a model does.

use maud::{Markup, html};

use crate::formats::report::plot::{Mark, Plot};
use crate::learn::model::Target;
use crate::qa::clearance::checks::{Findings, MONTHLY_PLANS, plans_needed};
use crate::qa::clearance::{Chart, CheckKind};

/// A drift chart has room for this many plans even if it has fewer.
const LEAST_PLANS_CHARTED: usize = 10;
/// The axes of rates reach down at least to here.
const HIGHEST_AXIS_START: f64 = 95.0;

/// Each point is an expected rate and the measured one. Those that are `marked` become crosses.
pub fn measured_against(
    expected: &str,
    caption: &str,
    points: &[(f64, f64)],
    is_marked: impl Fn(&(f64, f64)) -> bool,
) -> Plot {
    let rates = points.iter().flat_map(|&(x, y)| [x, y]);
    let lowest = rates.fold(HIGHEST_AXIS_START, f64::min).floor();
    let (marked, others): (Vec<_>, Vec<_>) = points.iter().copied().partition(is_marked);
    Plot::new(caption, format!("{expected} (%)"), "Measured (%)")
        .with(Mark::Guide, [(lowest, lowest), (100.0, 100.0)])
        .with(Mark::Dots, others)
        .with(Mark::Crosses, marked)
}

/// `finding` says what an alarm of this chart would mean.
pub fn drift(finding: &str, chart: &Chart) -> Plot {
    let mut shares = vec![(0.0, 0.0)];
    for (index, point) in chart.points.iter().enumerate() {
        shares.push(((index + 1) as f64, 100.0 * point.sum / chart.limit));
    }
    let plans = chart.points.len().max(LEAST_PLANS_CHARTED) as f64;

    let caption = format!("If the line reaches the dashes, {finding}.");
    Plot::new(caption, "Plans since validation", "Way to an alarm (%)")
        .with(Mark::Guide, [(0.0, 100.0), (plans, 100.0)])
        .with(Mark::Line, shares)
}

/// A bar, with its count in words.
pub fn bar(done: usize, needed: usize, what: &str) -> Markup {
    let words = format!("{} of {needed} {what}", done.min(needed));
    html! { span.bar { progress value=(done) max=(needed) aria-hidden="true" {} " " (words) } }
}

/// How many plans a check has of those that it takes.
pub fn check_bars(findings: &Findings) -> Markup {
    html! {
        @if findings.kind == CheckKind::Monthly {
            (bar(findings.remeasured, MONTHLY_PLANS, "reference plans"))
        }
        (bar(findings.plans.len(), plans_needed(findings.kind), "new plans"))
    }
}

/// Each point is a predicted rate and the measured one, of the plans that `which` names.
pub fn against_action_limit(which: &str, target: &Target, points: &[(f64, f64)]) -> Plot {
    let limit = target.goal.action_limit;
    let caption = format!(
        "{which}, at {}. Crosses are under the action limit of {}%.",
        target.goal.criterion.name(),
        limit.0
    );
    measured_against("Predicted", &caption, points, |&(_, measured)| {
        limit.is_failed_by(measured)
    })
}
