//! The numbers that a check is held to.

use chrono::TimeDelta;

/// How many new plans an end-to-end test or a revalidation takes.
pub const VALIDATION_PLANS: usize = 20;
/// How many new plans a monthly check takes, and how many reference plans.
pub const MONTHLY_PLANS: usize = 3;
/// In the end-to-end test, a result that is further than this from its prediction takes a reason.
pub const END_TO_END_POINTS: f64 = 3.0;
/// The limit for the mean residual of a validation's plans, in standard deviations. It is about
/// 2.7 standard errors of the mean of 20 plans.
pub const LARGEST_SHIFT: f64 = 0.6;
/// Every check takes three plans that are no older than this. A validation does too, because it
/// stands in for that month's check.
pub const RECENT: TimeDelta = TimeDelta::days(45);
