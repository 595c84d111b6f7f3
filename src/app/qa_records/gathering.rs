//! All that is stored about one plan's QA, and the record that it makes today.

use crate::app::base::Result;
use crate::app::facts::{Outlook, basis_of, doubt_on, is_superseded, latest_order, plan_facts};
use crate::app::logs::deliveries_of;
use crate::domain::time::{Moment, Place};
use crate::formats::dicom::{particulars, rtplan};
use crate::qa::clearance::Attempt;
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::logs::PlanDeliveries;
use crate::qa::record::{
    DoseCheck, Evidence, LatestFacts, Particulars, QaRecord, Rating, RecordedResult,
};
use crate::qa::verdict::Verdict;
use crate::store::format::qa_records::DOSE_CHECKS;
use crate::store::format::{Order, PlanRecord, Report};
use crate::store::{Records, StoreError};

/// What has happened to a plan since its report.
pub(super) struct PlanHistory<'a> {
    records: &'a Records,
    outlook: &'a Outlook,
    plan: &'a PlanRecord,
    attempts: Vec<Attempt>,
    order: Option<Order>,
    doubted: Option<Place>,
    dose_checks: Vec<DoseCheck>,
    logs: PlanDeliveries,
}

impl<'a> PlanHistory<'a> {
    pub fn of(records: &'a Records, outlook: &'a Outlook, plan: &'a PlanRecord) -> Result<Self> {
        Ok(Self {
            records,
            outlook,
            plan,
            attempts: outlook.attempts(records, plan)?,
            order: latest_order(records, plan)?,
            doubted: doubt_on(records, outlook, plan)?,
            dose_checks: records.all_under(DOSE_CHECKS, &plan.id)?,
            logs: deliveries_of(records, plan)?,
        })
    }

    pub fn latest(&self) -> Result<LatestFacts> {
        let attempts = self.attempts.iter();
        let voids = attempts.clone().filter_map(|attempt| attempt.void.as_ref());
        let review = self.plan.review.as_ref();
        let sign_off = review.filter(|review| !review.orders_measurement);
        Ok(LatestFacts {
            is_replaced: is_superseded(self.records, self.plan)?,
            reports: self.plan.reports.len(),
            result: attempts.map(Attempt::counts_from).max(),
            void: voids.map(|void| void.place).max(),
            dose_check: self.dose_checks.last().map(|check| check.place),
            deviating_log: self.logs.last_deviation(),
            order: self.order.as_ref().map(|order| order.place),
            // A doubt that no fact dates would pass for later than everything to come.
            doubt: self.doubted.filter(|&place| place != Place::END),
            sign_off: sign_off.map(|review| review.place),
        })
    }

    /// The record as it would be signed now.
    pub fn unsigned_record(&self, now: Moment) -> Result<QaRecord> {
        let Self { outlook, plan, .. } = *self;
        let results = self.results();
        let order = self.order.as_ref();
        let basis = basis_of(self.records, outlook, plan, None, None)?;
        let evidence = Evidence {
            plan: plan_facts(outlook, plan, &self.attempts, order, self.doubted),
            has_result_under_tolerance: results
                .iter()
                .any(|result| result.rating == Rating::UnderTolerance),
            dose_check: self.dose_checks.last(),
            has_deviating_log: self.logs.last_deviation().is_some(),
            has_waiting_failure: basis.has_waiting_failure,
        };
        let is_measured = evidence.plan.state() == PlanState::Passed;
        Ok(QaRecord {
            plan: plan.id,
            report: Some(plan.reports.len()).filter(|&count| count > 0),
            cleared_earlier: self.cleared_earlier(),
            treatment_site: plan.treatment_site(&outlook.settings.treatment_sites),
            particulars: self.particulars()?,
            finding: evidence.finding(),
            results,
            unmeasured_beams: evidence.unmeasured_beams(),
            order: order.map(|order| order.signature.clone()),
            is_in_doubt: self.doubted.is_some() && !is_measured,
            has_related_failure: !basis.related_bad_results.is_empty(),
            dose_checks: self.dose_checks.clone(),
            logs: self.logs.clone(),
            sign_off: None,
            as_of: now,
        })
    }

    fn cleared_earlier(&self) -> Option<Moment> {
        let is_all_clear = |report: &&Report| report.verdict == Verdict::LowRisk;
        let all_clear = self.plan.reports.iter().rfind(is_all_clear)?;
        (self.plan.verdict() != Some(Verdict::LowRisk)).then_some(all_clear.issue.at)
    }

    fn results(&self) -> Vec<RecordedResult> {
        let clinic = self.outlook.clinic();
        let name_in_plan = self.plan.name_in_plan();
        let machine = clinic.machine_name(&name_in_plan);
        let recorded = |attempt: &Attempt| {
            let tolerance_limit = clinic.tolerance_limit(machine, &attempt.measurement.criterion);
            RecordedResult::of(attempt, tolerance_limit)
        };
        self.attempts.iter().map(recorded).collect()
    }

    fn particulars(&self) -> Result<Particulars> {
        match self.records.objects.get(self.plan.object) {
            Ok(file) => Ok(particulars::read(
                &file,
                rtplan::read(&file).plan.ok().as_ref(),
            )),
            // A plan whose file is damaged can still be measured and signed off.
            Err(StoreError::Damaged(_)) => Ok(Particulars::default()),
            Err(error) => Err(error.into()),
        }
    }
}
