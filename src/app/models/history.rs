//! Gathering the measured plans to learn from.

use serde::{Deserialize, Serialize};

use crate::app::base::{App, IfNoStore, Op, Refusal, Result};
use crate::app::facts::Outlook;
use crate::app::plans::machine_to_learn_for;
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::Declined;
use crate::domain::time::Moment;
use crate::domain::voids::VoidKind;
use crate::formats::dicom::rtplan;
use crate::learn::train::{Case, History, PastVoid, Rate};
use crate::metrics;
use crate::qa::clearance::{Attempt, Sampling, results};
use crate::qa::verdict::ReasonCode;
use crate::store::Records;
use crate::store::format::{PLANS, PlanRecord};
use crate::system::settings::{Settings, known_machines};

/// The metrics are computed afresh from the stored bytes, so that they follow today's formulas and
/// machine limits.
#[derive(Serialize, Deserialize)]
pub struct FetchHistory {
    /// Empty for all.
    pub machines: Vec<MachineName>,
}

#[derive(Serialize, Deserialize)]
pub struct Fetched {
    pub history: History,
    /// The settings under which the metrics were computed.
    pub clinic: Clinic,
    pub purpose: Purpose,
}

struct PastPlan {
    record: PlanRecord,
    attempts: Vec<Attempt>,
}

impl PastPlan {
    fn is_measured(&self) -> bool {
        self.attempts.iter().any(Attempt::counts)
    }
}

impl Op for FetchHistory {
    type Reply = Fetched;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let clinic = outlook.clinic();
        let plans = self.past_plans(&app.store, &outlook)?;
        // A measured plan stands for the unmeasured ones that had the same chance.
        let sampling = Sampling::of(
            plans
                .iter()
                .map(|plan| (plan.record.selection, plan.is_measured())),
        );

        let mut history = History::default();
        for plan in &plans {
            let PastPlan { record, attempts } = plan;
            if plan.is_measured() {
                let weight = sampling.weight(record.selection);
                match case(
                    &app.store,
                    record,
                    &results::in_order_made(attempts),
                    weight,
                    &outlook.settings,
                ) {
                    Ok(case) => history.cases.push(case),
                    Err(reason) => *history.left_out.entry(reason).or_default() += 1,
                }
            }
            for result in attempts.iter().filter_map(Attempt::as_voided) {
                history.voids.push(PastVoid {
                    name_in_plan: record.name_in_plan(),
                    result,
                });
            }
            let mut typos = results::unreplaced_failures(attempts);
            typos.retain(|attempt| attempt.is_voided_as(VoidKind::Typo));
            if !typos.is_empty()
                && let Ok(case) = case(&app.store, record, &typos, 1.0, &outlook.settings)
            {
                history.voided_failures.push(case);
            }
        }
        history.cases.sort_by_key(|case| (case.date, case.plan));
        Ok(Fetched {
            history,
            clinic: clinic.clone(),
            purpose: outlook.purpose,
        })
    }
}

impl FetchHistory {
    fn past_plans(&self, records: &Records, outlook: &Outlook) -> Result<Vec<PastPlan>> {
        let clinic = outlook.clinic();
        let wanted = known_machines(&self.machines, clinic).map_err(Refusal::NotInSettings)?;
        let mut plans = Vec::new();
        for entry in records.entries(PLANS) {
            let (_, record) = entry?;
            let is_wanted = match record
                .machine
                .as_ref()
                .and_then(|name| clinic.machine(name))
            {
                Some(machine) => wanted.is_empty() || wanted.contains(&machine.name),
                // So that it is counted among those that are left out.
                None => true,
            };
            if is_wanted {
                let attempts = outlook.attempts(records, &record)?;
                plans.push(PastPlan { record, attempts });
            }
        }
        Ok(plans)
    }
}

/// The plan with its first attempts, or why it is left out. There is at least one attempt.
fn case(
    records: &Records,
    record: &PlanRecord,
    attempts: &[&Attempt],
    weight: f64,
    settings: &Settings,
) -> Result<Case, String> {
    let clinic = &settings.clinic;
    let declined = |declined: Declined| ReasonCode::from(&declined).in_words();
    let file = records
        .objects
        .get(record.object)
        .map_err(|_| "the stored file is damaged")?;
    let (identity, plan) = rtplan::read_plan(&file).map_err(declined)?;
    let machine = machine_to_learn_for(&identity, &plan, clinic)?;
    let mut of_each_group =
        metrics::of_plan(&plan, |beam| clinic.profile_for(beam)).map_err(declined)?;

    let patient = if identity.has_readable_patient_id() {
        Digest::of(identity.patient_id.as_bytes())
    } else {
        record.lineage
    };
    let has_a_rule = clinic
        .always_measure
        .iter()
        .any(|rule| rule.applies(&machine, &identity.plan_label, &plan.groups[0]));
    Ok(Case {
        plan: record.id,
        patient,
        date: attempts[0].measurement.date,
        entered: attempts[0].entered.place,
        is_always_measured: has_a_rule || !plan.setup.never_cleared.is_empty(),
        all_were_measured: record.selection.is_of_a_time_without_clearing(),
        machine,
        name_in_plan: record.name_in_plan(),
        treatment_site: record.treatment_site(&settings.treatment_sites),
        setup_traits: plan.setup_traits(),
        beam_kinds: plan.beams().map(|beam| beam.kind()).collect(),
        planning_system: plan.planning_system,
        metrics: of_each_group.swap_remove(0),
        rates: first_rates(attempts),
        weight,
    })
}

/// A repeat is made because the first attempt failed, so only first attempts are learnt from.
pub fn first_rates(attempts: &[&Attempt]) -> Vec<Rate> {
    let mut rates = Vec::new();
    for (index, attempt) in attempts.iter().enumerate() {
        if attempts[..index]
            .iter()
            .any(|earlier| earlier.repeats(attempt))
        {
            continue;
        }
        let measurement = &attempt.measurement;
        rates.push(Rate {
            device: measurement.device.clone(),
            subject: measurement.subject,
            criterion: measurement.criterion,
            gpr: measurement.gpr,
        });
    }
    rates
}
