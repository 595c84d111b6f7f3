//! The period's results: failures with their follow-up, voids, and the control charts.

use crate::app::base::Result;
use crate::app::facts::{Outlook, assessment_in};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::Measurement;
use crate::domain::names::MachineName;
use crate::domain::time::Days;
use crate::domain::voids::VoidedResult;
use crate::qa::clearance::{Attempt, results};
use crate::qa::period::{Catch, ChartKey, ControlChart, FailedPlan, FollowUp, first_attempts};
use crate::store::format::{ALERTS, Alert, PLANS, PlanRecord};
use crate::store::{Records, lookups};

/// The plans with a result that was measured or voided on these days, whenever they were received.
pub fn plans_with_results_in(records: &Records, days: Days) -> Result<Vec<PlanRecord>> {
    let mut plans = Vec::new();
    for id in lookups::plans_with_results_in(records, days)? {
        plans.extend(records.get(PLANS, id)?);
    }
    Ok(plans)
}

pub struct MeasuredPlan<'a> {
    records: &'a Records,
    outlook: &'a Outlook,
    plan: &'a PlanRecord,
    days: Days,
    /// All of them, also those outside the period.
    attempts: Vec<Attempt>,
}

impl<'a> MeasuredPlan<'a> {
    pub fn of(
        records: &'a Records,
        outlook: &'a Outlook,
        plan: &'a PlanRecord,
        days: Days,
    ) -> Result<Self> {
        Ok(Self {
            records,
            outlook,
            plan,
            days,
            attempts: outlook.attempts(records, plan)?,
        })
    }

    fn is_in_period(&self, attempt: &Attempt) -> bool {
        self.days.contains(attempt.measurement.date.date())
    }

    pub fn was_first_measured_in_period(&self) -> bool {
        let in_order = results::in_order_made(&self.attempts);
        in_order
            .first()
            .is_some_and(|first| self.is_in_period(first))
    }

    pub fn first_attempts(&self) -> Vec<Measurement> {
        let mut first = first_attempts(&self.attempts);
        first.retain(|attempt| self.is_in_period(attempt));
        Vec::from_iter(first.iter().map(|attempt| attempt.measurement.clone()))
    }

    pub fn voids(&self) -> Vec<VoidedResult> {
        let voids = self.attempts.iter().filter_map(Attempt::as_voided);
        voids.filter(|void| self.days.contains(void.on)).collect()
    }

    /// None unless a result of the period fails its action limit.
    pub fn failure(&self) -> Result<Option<FailedPlan>> {
        let mut in_order = results::in_order_made(&self.attempts).into_iter();
        let fails = |attempt: &&Attempt| self.is_in_period(attempt) && attempt.fails_action_limit();
        let Some(failure) = in_order.find(fails) else {
            return Ok(None);
        };

        let mut assessments = Vec::new();
        for report in &self.plan.reports {
            assessments.push(assessment_in(self.records, report)?);
        }
        let rules = &self.outlook.settings.treatment_sites;
        Ok(Some(FailedPlan {
            measurement: failure.measurement.clone(),
            action_limit: failure.limits.action,
            treatment_site: self.plan.treatment_site(rules),
            catch: Catch::of(&assessments),
            follow_up: self.follow_up(failure)?,
        }))
    }

    /// All that was done about it up to now.
    fn follow_up(&self, failure: &Attempt) -> Result<Vec<FollowUp>> {
        let mut steps = FollowUp::repeats_of(failure, &self.attempts);
        steps.extend(self.plan.replaced_by.map(FollowUp::ReplacedBy));
        if let Some(review) = &self.plan.review
            && !review.orders_measurement
            && review.place > failure.counts_from()
        {
            steps.push(FollowUp::SignedOff(review.signature.clone()));
        }
        for model in &self.outlook.models {
            for attempt in &self.attempts {
                let id = Alert::id_of_miss(model.record.id, self.plan.id, attempt.id);
                let alert = self.records.get(ALERTS, id)?;
                let acknowledged = alert.and_then(|alert| alert.acknowledged);
                // A void ends its result's alert, and that follows nothing up.
                if attempt.counts() {
                    steps.extend(acknowledged.map(FollowUp::Acknowledged));
                }
            }
        }
        Ok(steps)
    }
}

/// One for each device, criterion and level at which the machine's plans were measured.
pub fn control_charts(
    clinic: &Clinic,
    machine: &MachineName,
    mut first_attempts: Vec<Measurement>,
) -> Vec<ControlChart> {
    first_attempts.sort_by_key(|measurement| measurement.date);
    let mut charts: Vec<ControlChart> = Vec::new();
    for measurement in &first_attempts {
        let key = ChartKey::of(measurement);
        match charts.iter_mut().find(|chart| chart.key == key) {
            Some(chart) => chart.rates.push(measurement.gpr),
            None => charts.push(ControlChart {
                rates: vec![measurement.gpr],
                action_limit: clinic.limit_to_judge(machine, &key.criterion),
                tolerance_limit: clinic.tolerance_limit(machine, &key.criterion),
                key,
            }),
        }
    }
    charts.sort_by_cached_key(|chart| {
        let key = &chart.key;
        (key.device.clone(), key.is_of_beams, key.criterion.in_full())
    });
    charts
}
