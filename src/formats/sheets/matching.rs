//! Finds the one plan that an entry is of. None or several is a problem to list, never a reason to
//! guess.

use std::collections::{BTreeMap, HashMap};

use chrono::{Days, NaiveDate};

use super::possible_labels;
use super::row::{Entry, Row};
use super::table::is_digits;
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Criterion, Measurement, Normalisation, Subject};
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;

/// How the problem of an entry starts if more than one plan fits it.
pub const SEVERAL_PLANS: &str = "it matches several plans";
const MAX_DEVICE_CHARS: usize = 64;
/// How many candidates an error lists.
const MAX_PLANS_LISTED: usize = 5;
/// In the place of a beam's name, these mean the whole plan.
const WHOLE_PLAN_WORDS: [&str; 5] = ["", "composite", "total", "all", "plan"];

/// What matching needs to know of a stored plan.
#[derive(Debug, Clone)]
pub struct KnownPlan {
    pub id: PlanId,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub label: String,
    pub name: String,
    /// The day on which the plan was made.
    pub date: Option<NaiveDate>,
    /// It is a verification plan, not a clinical one.
    pub verification: bool,
    /// It was sent to the node, and so may have been cleared.
    pub is_reported: bool,
    /// Its current report says "low risk".
    pub is_cleared: bool,
    pub machine: MachineName,
    /// The number and the name of each treatment beam.
    pub beams: Vec<(i32, String)>,
}

/// The keys of [`Matcher::plans`], by something else that the plans have.
type Index = HashMap<String, Vec<String>>;

/// The stored plans, indexed by each way in which a row can name one.
pub struct Matcher<'a> {
    /// By their id as text, so that the start of an id can be looked up.
    plans: BTreeMap<String, KnownPlan>,
    by_uid: Index,
    /// By [`loose_patient_id`].
    by_patient: Index,
    clinic: &'a Clinic,
    today: NaiveDate,
}

impl<'a> Matcher<'a> {
    pub fn new(plans: Vec<KnownPlan>, clinic: &'a Clinic, today: NaiveDate) -> Self {
        let plans: BTreeMap<String, KnownPlan> = plans
            .into_iter()
            .map(|plan| (plan.id.to_string(), plan))
            .collect();

        let mut by_uid = Index::new();
        let mut by_patient = Index::new();
        for (id, plan) in &plans {
            let uid = plan.sop_instance_uid.clone();
            by_uid.entry(uid).or_default().push(id.clone());
            let patient = loose_patient_id(&plan.patient_id);
            by_patient.entry(patient).or_default().push(id.clone());
        }
        Self {
            plans,
            by_uid,
            by_patient,
            clinic,
            today,
        }
    }

    /// The entry as a measurement of a stored plan, or the reason why it cannot be one.
    pub fn measurement(&self, entry: &Entry) -> Result<Measurement, String> {
        let device = entry
            .device
            .as_str()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        if device.is_empty() || device.chars().count() > MAX_DEVICE_CHARS {
            return Err(format!(
                "the QA device's name must have 1 to {MAX_DEVICE_CHARS} characters"
            ));
        }
        if let Some(percent) = entry.dose_threshold
            && !(0.0..100.0).contains(&percent)
        {
            return Err("its dose threshold is not a percentage under 100".into());
        }

        // A date in the future is reported in preference to a plan that is not found.
        let plan = self.find_plan(entry);
        let is_in_future = entry.date.date() > self.today + Days::new(1);
        let is_urgent = plan
            .as_ref()
            .is_ok_and(|plan| self.fails_a_reported_plan(plan, entry));
        if is_in_future && !is_urgent {
            return Err(format!("its date, {}, is in the future", entry.date.date()));
        }

        let plan = plan?;
        Ok(Measurement {
            plan: plan.id,
            subject: subject(plan, &entry.beam)?,
            device: device.into(),
            criterion: self.criterion(plan, entry)?,
            date: entry.date,
            gpr: entry.gpr,
        })
    }

    /// The row's entry, with one of its [`Row::possible_labels`] if it has no other.
    pub fn entry(&self, row: &Row) -> Result<Entry, String> {
        let mut entry = row.entry()?;
        if entry.plan_label.is_empty() && !entry.patient_id.is_empty() {
            let plans = self.plans_under(&self.by_patient, &loose_patient_id(&entry.patient_id));
            let labels = plans.iter().map(|plan| plan.label.as_str());
            entry.plan_label = possible_labels::choose(row, labels).unwrap_or("").into();
        }
        Ok(entry)
    }

    /// The plans that a row might be a failure of: all of its patient's, and any that it names.
    pub fn plans_in_doubt(&self, row: &Row) -> Vec<&KnownPlan> {
        let mut ids: Vec<&String> = Vec::new();
        let patient = loose_patient_id(&row.patient_id);
        if !patient.is_empty() {
            ids.extend(ids_under(&self.by_patient, &patient));
        }
        if !row.sop_instance_uid.is_empty() {
            ids.extend(ids_under(&self.by_uid, &row.sop_instance_uid));
        }
        ids.extend(self.with_id_prefix(&row.psqa_id).map(|(id, _)| id));
        ids.sort();
        ids.dedup();

        let mut in_doubt = Vec::new();
        for id in ids {
            let plan = &self.plans[id];
            if row.might_fail(self.clinic.criteria_for_plan(&plan.machine)) {
                in_doubt.push(plan);
            }
        }
        in_doubt
    }

    fn find_plan(&self, entry: &Entry) -> Result<&KnownPlan, String> {
        let mut plans = self.plans_named_by(entry)?;
        if !entry.patient_id.is_empty() {
            let problem = "its patient id is not that of the plan that it names";
            plans = narrow(&plans, problem, |plan| {
                is_written_as(&plan.patient_id, &entry.patient_id)
            })?;
        }
        let problem = "it is dated before its plan was made, \
                       so it may be of an earlier plan that is not imported";
        plans = narrow(&plans, problem, |plan| self.fits_the_date(plan, entry))?;

        // A verification plan often has its clinical plan's label.
        if plans.iter().any(|plan| !plan.verification) {
            plans.retain(|plan| !plan.verification);
        }
        match plans[..] {
            [only] => Ok(only),
            _ => Err(format!(
                "{SEVERAL_PLANS}; put the right one's id under psqa_id: {}",
                describe_plans(&plans)
            )),
        }
    }

    /// A result that is older than the plan does not fit it, since a failed plan is often optimised
    /// again under the same label. The exception is a failure that is surely of this plan.
    fn fits_the_date(&self, plan: &KnownPlan, entry: &Entry) -> bool {
        let Some(made) = plan.date else {
            return true;
        };
        let measured = entry.date.date();
        if made <= measured {
            return true;
        }

        let is_named_by_id = !entry.psqa_id.is_empty() || !entry.sop_instance_uid.is_empty();
        // Time zones can put a result a day before its plan.
        let is_one_day_early = made - Days::new(1) == measured;
        (is_named_by_id || is_one_day_early) && self.fails_a_reported_plan(plan, entry)
    }

    /// Such a result is taken even if its date is wrong: a wrong clock must not hide it.
    fn fails_a_reported_plan(&self, plan: &KnownPlan, entry: &Entry) -> bool {
        let Ok(criterion) = self.criterion(plan, entry) else {
            return false;
        };
        let machine = self.clinic.machine_name(&plan.machine);
        let Some(limit) = self.clinic.limit_to_judge(machine, &criterion) else {
            return false;
        };
        plan.is_reported && limit.is_failed_by(entry.gpr)
    }

    /// At least one plan: by our id, or else by UID, or else by patient and label.
    fn plans_named_by(&self, entry: &Entry) -> Result<Vec<&KnownPlan>, String> {
        if !entry.psqa_id.is_empty() {
            let prefix = entry.psqa_id.to_lowercase();
            let plans: Vec<_> = self.with_id_prefix(&prefix).map(|(_, plan)| plan).collect();
            if plans.is_empty() {
                return Err(format!("no plan has an id that starts with {prefix:?}"));
            }
            Ok(plans)
        } else if !entry.sop_instance_uid.is_empty() {
            let plans = self.plans_under(&self.by_uid, &entry.sop_instance_uid);
            if plans.is_empty() {
                return Err("no stored plan has this UID".into());
            }
            Ok(plans)
        } else if !entry.patient_id.is_empty() {
            self.plans_by_patient_and_label(entry)
        } else {
            Err("it has no patient id and no plan UID".into())
        }
    }

    /// The patient's plans with the entry's label or, if there are none, with that as their name.
    fn plans_by_patient_and_label(&self, entry: &Entry) -> Result<Vec<&KnownPlan>, String> {
        let patient = loose_patient_id(&entry.patient_id);
        let mut of_patient = self.plans_under(&self.by_patient, &patient);
        of_patient.retain(|plan| is_written_as(&plan.patient_id, &entry.patient_id));
        if of_patient.is_empty() {
            return Err("no stored plan has this patient id".into());
        }
        let label = &entry.plan_label;
        if label.is_empty() {
            return Err(format!(
                "it has no plan label; this patient's plans are: {}",
                describe_plans(&of_patient)
            ));
        }

        if of_patient
            .iter()
            .any(|plan| is_written_as(&plan.label, label))
        {
            of_patient.retain(|plan| is_written_as(&plan.label, label));
            return Ok(of_patient);
        }
        let problem = "this patient has no plan with this label, but has";
        narrow(&of_patient, problem, |plan| {
            is_written_as(&plan.name, label)
        })
    }

    fn plans_under(&self, index: &Index, key: &str) -> Vec<&KnownPlan> {
        ids_under(index, key)
            .iter()
            .map(|id| &self.plans[id])
            .collect()
    }

    /// The plans whose id starts with `prefix`, each after its id. An empty prefix gives none.
    fn with_id_prefix(&self, prefix: &str) -> impl Iterator<Item = (&String, &KnownPlan)> {
        let prefix = prefix.to_lowercase();
        self.plans
            .range(prefix.clone()..)
            .take_while(move |(id, _)| !prefix.is_empty() && id.starts_with(&prefix))
    }

    /// The entry's criterion. What it does not state comes from the criterion in the settings that
    /// fits it or, if none does, from the usual values.
    fn criterion(&self, plan: &KnownPlan, entry: &Entry) -> Result<Criterion, String> {
        let fitting: Vec<Criterion> = self
            .clinic
            .criteria_for_plan(&plan.machine)
            .map(|listed| listed.criterion)
            .filter(|listed| agrees_with(listed, entry))
            .collect();

        let defaults = match fitting[..] {
            [only] => only,
            [] => Criterion {
                tolerance: entry.tolerance,
                normalisation: Normalisation::default(),
                dose_threshold: Criterion::USUAL_DOSE_THRESHOLD,
            },
            _ => {
                return Err(format!(
                    "the settings have {} both global and local; say which with --normalisation",
                    entry.tolerance
                ));
            }
        };
        Ok(Criterion {
            tolerance: entry.tolerance,
            normalisation: entry.normalisation.unwrap_or(defaults.normalisation),
            dose_threshold: entry.dose_threshold.unwrap_or(defaults.dose_threshold),
        })
    }
}

/// Whether a criterion has the entry's tolerance, and its normalisation if it states one.
fn agrees_with(criterion: &Criterion, entry: &Entry) -> bool {
    criterion.tolerance == entry.tolerance
        && entry
            .normalisation
            .is_none_or(|stated| stated == criterion.normalisation)
}

fn ids_under<'a>(index: &'a Index, key: &str) -> &'a [String] {
    index.get(key).map_or(&[], Vec::as_slice)
}

/// The plans that fit. If none does, the error is the `problem` and a list of the candidates.
fn narrow<'a>(
    candidates: &[&'a KnownPlan],
    problem: &str,
    fits: impl Fn(&KnownPlan) -> bool,
) -> Result<Vec<&'a KnownPlan>, String> {
    let fitting: Vec<&KnownPlan> = candidates
        .iter()
        .copied()
        .filter(|plan| fits(plan))
        .collect();
    if fitting.is_empty() {
        return Err(format!("{problem}: {}", describe_plans(candidates)));
    }
    Ok(fitting)
}

fn describe_plans(plans: &[&KnownPlan]) -> String {
    let mut descriptions = Vec::new();
    for plan in plans.iter().take(MAX_PLANS_LISTED) {
        let made = match plan.date {
            Some(date) => format!(", made {date}"),
            None => String::new(),
        };
        descriptions.push(format!("{} ({}{made})", plan.id.short(), plan.label));
    }
    if plans.len() > MAX_PLANS_LISTED {
        descriptions.push("and more".into());
    }
    descriptions.join("; ")
}

/// The beam that a cell means, by name or by number, or else the whole plan. `#2` is the number
/// alone.
fn subject(plan: &KnownPlan, beam: &str) -> Result<Subject, String> {
    let digits = as_number(beam.strip_prefix('#').unwrap_or(beam));
    let written_number = digits.parse::<i32>().ok();

    let mut found = Vec::new();
    for (number, name) in &plan.beams {
        if written_number == Some(*number) || (!beam.is_empty() && is_written_as(name, beam)) {
            found.push(*number);
        }
    }

    let means_whole_plan = WHOLE_PLAN_WORDS
        .iter()
        .any(|word| beam.eq_ignore_ascii_case(word));
    match found[..] {
        [only] => Ok(Subject::Beam(only)),
        [] if means_whole_plan => Ok(Subject::Plan),
        [] => Err(format!(
            "the plan has no treatment beam {beam:?}; its beams are: {}",
            describe_beams(plan)
        )),
        _ => Err(format!(
            "{beam:?} could be several beams; write its number with a #: {}",
            describe_beams(plan)
        )),
    }
}

fn describe_beams(plan: &KnownPlan) -> String {
    let beams: Vec<String> = plan
        .beams
        .iter()
        .map(|(number, name)| format!("#{number} {name:?}"))
        .collect();
    beams.join(", ")
}

/// A patient's id in a form that stays the same when a spreadsheet has treated it as a number, or
/// its case has changed.
pub fn loose_patient_id(id: &str) -> String {
    as_number(id.trim()).to_lowercase()
}

/// Whether a cell means the stored id, label or name. A spreadsheet may drop leading zeros, but it
/// never adds any.
pub fn is_written_as(stored: &str, cell: &str) -> bool {
    stored.to_lowercase() == cell.to_lowercase()
        || (!cell.starts_with('0') && as_number(stored) == as_number(cell))
}

/// A whole number without leading zeros and without `.0`, which spreadsheets drop and add. Any
/// other text stays as it is.
fn as_number(text: &str) -> &str {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    if !is_digits(digits) {
        return text;
    }
    match digits.trim_start_matches('0') {
        "" => "0",
        significant => significant,
    }
}
