//! A passing rate, shown against its action limit and its tolerance limit.

use maud::{Markup, html};

use crate::domain::clinic::Clinic;
use crate::domain::gamma::{ActionLimit, ToleranceLimit, decimals_to_tell_apart};
use crate::domain::names::MachineName;
use crate::formats::report::gauge::{self, Gauge};
use crate::qa::clearance::Limits;
use crate::store::format::MeasurementRecord;
use crate::web::parts::{Tone, badge};

const GAUGE_WIDTH: f64 = 96.0;
/// The scale starts so many points under the action limit.
const SCALE_UNDER_LIMIT: f64 = 10.0;

pub struct JudgedRate {
    gpr: f64,
    action: Option<ActionLimit>,
    tolerance: Option<ToleranceLimit>,
}

impl JudgedRate {
    /// By the stricter of two action limits: the one stored with the result, and today's.
    pub fn of(record: &MeasurementRecord, clinic: &Clinic, name_in_plan: &MachineName) -> Self {
        let machine = clinic.machine_name(name_in_plan);
        let result = &record.measurement;
        let today = Limits {
            action: clinic.limit_to_judge(machine, &result.criterion),
            model: None,
        };
        Self {
            gpr: result.gpr,
            action: record.limits.strictest(today).action,
            tolerance: clinic.tolerance_limit(machine, &result.criterion),
        }
    }

    /// The rate with its verdict, in words and on a scale.
    pub fn show(&self) -> Markup {
        html! {
            div.judged-rate {
                span.nowrap { strong { (self.rounded()) "%" } " " (self.badge()) }
                @if let Some(action) = self.action {
                    (self.scale(action))
                    span.small { (limits(action, self.tolerance)) }
                }
            }
        }
    }

    /// A formula's many decimals are cut to two, unless that would put the rate on a limit.
    fn rounded(&self) -> String {
        let mut rates = vec![self.gpr];
        rates.extend(self.action.map(|limit| limit.0));
        rates.extend(self.tolerance.map(|limit| limit.0));
        let decimals = decimals_to_tell_apart(&rates).max(2);
        let text = format!("{:.decimals$}", self.gpr);
        text.trim_end_matches('0').trim_end_matches('.').into()
    }

    fn badge(&self) -> Markup {
        let Some(action) = self.action else {
            return badge(Tone::Neutral, "No limit");
        };
        if action.is_failed_by(self.gpr) {
            badge(Tone::Alarm, "Failed")
        } else if self.tolerance.is_some_and(|it| it.is_missed_by(self.gpr)) {
            badge(Tone::Attention, "Under tolerance")
        } else {
            badge(Tone::Good, "Passed")
        }
    }

    fn scale(&self, action: ActionLimit) -> Markup {
        let start = action.0 - SCALE_UNDER_LIMIT;
        let gauge = Gauge {
            scale: [start, 100.0],
            band: [start, action.0],
            limit: Some(action.0),
            threshold: self.tolerance.map(|limit| limit.0),
            lower: None,
            value: self.gpr,
        };
        html! {
            svg aria-hidden="true" viewBox={"0 0 " (GAUGE_WIDTH) " " (gauge::HEIGHT)} {
                (gauge.shapes(GAUGE_WIDTH))
            }
        }
    }
}

/// As in "Action 90, tolerance 95".
pub fn limits(action: ActionLimit, tolerance: Option<ToleranceLimit>) -> String {
    match tolerance {
        Some(tolerance) => format!("Action {}, tolerance {}", action.0, tolerance.0),
        None => format!("Action {}", action.0),
    }
}
