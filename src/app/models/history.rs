//! Gathering the measured plans to learn from.

use serde::{Deserialize, Serialize};

use crate::app::base::{App, IfNoStore, Op, Refusal, Result};
use crate::app::facts::Outlook;
use crate::app::plans::machine_to_learn_for;
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::{Declined, PlanId};
use crate::domain::time::Moment;
use crate::domain::voids::VoidKind;
use crate::formats::dicom::rtplan;
use crate::learn::model::ModelId;
use crate::learn::train::{Case, History, PastVoid, Rate};
use crate::metrics;
use crate::qa::clearance::{Attempt, Sampling, Selection, results};
use crate::qa::verdict::ReasonCode;
use crate::store::Records;
use crate::store::erasure::ERASED;
use crate::store::format::erasure::ERASED_PLANS;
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

/// All that is kept of a plan while the others are read.
struct PastPlan {
    id: PlanId,
    selection: Selection,
    is_measured: bool,
    /// What it adds to the history, before it is weighted.
    history: History,
}

impl Op for FetchHistory {
    type Reply = Fetched;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let plans = self.past_plans(&app.store, &outlook)?;
        Ok(Fetched {
            history: joint_history(plans),
            clinic: outlook.clinic().clone(),
            purpose: outlook.purpose,
        })
    }
}

/// The history that a model is commissioned on. It includes the plans that were erased since the
/// model was added, so that erasing its misses cannot make it pass.
#[derive(Serialize, Deserialize)]
pub struct FetchEvidence(pub ModelId);

impl Op for FetchEvidence {
    type Reply = History;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let outlook = Outlook::of(app)?;
        let machines = Vec::new();
        let mut plans = FetchHistory { machines }.past_plans(&app.store, &outlook)?;
        for entry in app.store.entries(ERASED_PLANS) {
            let (id, plan) = entry?;
            if !plan.models.contains(&self.0) {
                continue;
            }
            // One that is stored anew counts once, and as it was first measured.
            if app.store.get(PLANS, id)?.is_some() {
                if plan.history.is_none() {
                    continue;
                }
                plans.retain(|stored| stored.id != id);
            }
            let history: History = match plan.history {
                Some(object) => app.store.objects.get_json(object)?,
                None => History::default(),
            };
            plans.push(PastPlan {
                id,
                selection: plan.selection,
                is_measured: !history.cases.is_empty(),
                history,
            });
        }
        Ok(joint_history(plans))
    }
}

/// What the plan adds to the history, with nothing that names its patient. None if that is nothing.
pub fn nameless_history(
    records: &Records,
    outlook: &Outlook,
    record: &PlanRecord,
    patient: Digest,
) -> Result<Option<History>> {
    let attempts = outlook.attempts(records, record)?;
    if attempts.is_empty() {
        return Ok(None);
    }
    let mut history = history_of_one(records, record, &attempts, &outlook.settings);
    for case in history.cases.iter_mut().chain(&mut history.voided_failures) {
        case.patient = patient;
    }
    for void in &mut history.voids {
        void.result.why = ERASED.into();
    }
    // A reason may quote the plan.
    history.left_out.clear();
    Ok(Some(history))
}

fn history_of_one(
    records: &Records,
    record: &PlanRecord,
    attempts: &[Attempt],
    settings: &Settings,
) -> History {
    let mut history = History::default();
    if is_measured(attempts) {
        match case(records, record, &results::in_order_made(attempts), settings) {
            Ok(case) => history.cases = vec![case],
            Err(reason) => history.left_out = [(reason, 1)].into(),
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
        && let Ok(case) = case(records, record, &typos, settings)
    {
        history.voided_failures.push(case);
    }
    history
}

fn is_measured(attempts: &[Attempt]) -> bool {
    attempts.iter().any(Attempt::counts)
}

fn joint_history(plans: Vec<PastPlan>) -> History {
    // A measured plan stands for the unmeasured ones that had the same chance.
    let sampling = Sampling::of(plans.iter().map(|plan| (plan.selection, plan.is_measured)));

    let mut joint = History::default();
    for plan in plans {
        let weight = sampling.weight(plan.selection);
        for case in plan.history.cases {
            joint.cases.push(Case { weight, ..case });
        }
        for (reason, count) in plan.history.left_out {
            *joint.left_out.entry(reason).or_default() += count;
        }
        joint.voids.extend(plan.history.voids);
        joint.voided_failures.extend(plan.history.voided_failures);
    }
    joint.cases.sort_by_key(|case| (case.date, case.plan));
    joint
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
                plans.push(PastPlan {
                    id: record.id,
                    selection: record.selection,
                    is_measured: is_measured(&attempts),
                    history: history_of_one(records, &record, &attempts, &outlook.settings),
                });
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
        weight: 1.0,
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
