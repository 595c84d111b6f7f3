//! Finds the one plan that an entry is of. None or several is a problem to list, never a reason to guess.

use std::collections::{BTreeMap, HashMap};

use chrono::{Days, NaiveDate};

use super::{Entry, Row};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Criterion, Measurement, Subject};
use crate::domain::plan::PlanId;

const MAX_DEVICE_CHARS: usize = 64;
const MOST_HINTS: usize = 5;

#[derive(Debug, Clone)]
pub struct KnownPlan {
    pub id: PlanId,
    pub sop_instance_uid: String,
    pub patient_id: String,
    pub label: String,
    pub name: String,
    pub date: Option<NaiveDate>,
    pub verification: bool,
    /// It was sent to the node, and so may have been cleared.
    pub is_reported: bool,
    /// Its current report says "low risk".
    pub is_cleared: bool,
    pub machine: String,
    pub beams: Vec<(i32, String)>,
}

pub struct Matcher<'a> {
    plans: BTreeMap<String, KnownPlan>,
    /// The keys of `plans`, by UID and by patient id without its leading zeros.
    by_uid: HashMap<String, Vec<String>>,
    by_patient: HashMap<String, Vec<String>>,
    clinic: &'a Clinic,
    today: NaiveDate,
}

/// What a spreadsheet makes of a text that looks like a number.
fn as_number(text: &str) -> &str {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    if digits.bytes().all(|byte| byte.is_ascii_digit()) && !digits.is_empty() {
        &digits[digits.find(|c| c != '0').unwrap_or(digits.len() - 1)..]
    } else {
        text
    }
}

/// What a patient's id has in common with all that a spreadsheet may make of it.
pub fn loose_patient_id(id: &str) -> String {
    as_number(id.trim()).to_lowercase()
}

/// A spreadsheet may drop leading zeros, but it never adds any.
fn is_written_as(stored: &str, cell: &str) -> bool {
    stored.to_lowercase() == cell.to_lowercase()
        || (!cell.starts_with('0') && as_number(stored) == as_number(cell))
}

impl<'a> Matcher<'a> {
    pub fn new(plans: Vec<KnownPlan>, clinic: &'a Clinic, today: NaiveDate) -> Self {
        let plans: BTreeMap<String, KnownPlan> = plans
            .into_iter()
            .map(|plan| (plan.id.to_string(), plan))
            .collect();
        let (mut by_uid, mut by_patient) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (id, plan) in &plans {
            by_uid
                .entry(plan.sop_instance_uid.clone())
                .or_default()
                .push(id.clone());
            by_patient
                .entry(loose_patient_id(&plan.patient_id))
                .or_default()
                .push(id.clone());
        }
        Self {
            plans,
            by_uid,
            by_patient,
            clinic,
            today,
        }
    }

    pub fn measurement(&self, entry: &Entry) -> Result<Measurement, String> {
        let device = entry
            .device
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        if device.is_empty() || device.chars().count() > MAX_DEVICE_CHARS {
            return Err(format!(
                "the QA device's name must have 1 to {MAX_DEVICE_CHARS} characters"
            ));
        } else if entry
            .dose_threshold
            .is_some_and(|percent| !(0.0..100.0).contains(&percent))
        {
            return Err("its dose threshold is not a percentage under 100".into());
        }
        let plan = self.plan(entry);
        let is_urgent = plan
            .as_ref()
            .is_ok_and(|plan| self.fails_a_reported_plan(plan, entry));
        if entry.date.date() > self.today + Days::new(1) && !is_urgent {
            return Err(format!("its date, {}, is in the future", entry.date.date()));
        }
        let plan = plan?;
        Ok(Measurement {
            plan: plan.id,
            subject: subject(plan, &entry.beam)?,
            device,
            criterion: self.criterion(plan, entry)?,
            date: entry.date,
            gpr: entry.gpr,
        })
    }

    fn plan(&self, entry: &Entry) -> Result<&KnownPlan, String> {
        let mut plans = self.named(entry)?;
        let mut narrow = |keep: &dyn Fn(&KnownPlan) -> bool, problem: &str| {
            let before = describe(&plans);
            plans.retain(|plan| keep(plan));
            if plans.is_empty() {
                Err(format!("{problem}: {before}"))
            } else {
                Ok(())
            }
        };
        narrow(
            &|plan| {
                entry.patient_id.is_empty() || is_written_as(&plan.patient_id, &entry.patient_id)
            },
            "its patient id is not that of the plan that it names",
        )?;
        // A failed plan is often optimised again under the same label.
        let is_named_by_id = !entry.psqa_id.is_empty() || !entry.sop_instance_uid.is_empty();
        let fits_the_date = |plan: &KnownPlan| match plan.date {
            Some(made) if made > entry.date.date() => {
                // Time zones can put a result a day before its plan.
                (is_named_by_id || made - Days::new(1) == entry.date.date())
                    && self.fails_a_reported_plan(plan, entry)
            }
            _ => true,
        };
        narrow(
            &fits_the_date,
            "it is dated before its plan was made, so it may be of an earlier plan that is not imported",
        )?;
        // A verification plan often has its clinical plan's label.
        if plans.iter().any(|plan| !plan.verification) {
            plans.retain(|plan| !plan.verification);
        }
        match plans[..] {
            [only] => Ok(only),
            _ => Err(format!(
                "it matches several plans; put the right one's id under psqa_id: {}",
                describe(&plans)
            )),
        }
    }

    /// The plans that a row might be a failure of: all of its patient's, and any that it names.
    pub fn plans_in_doubt(&self, row: &Row) -> Vec<&KnownPlan> {
        let mut ids: Vec<&String> = Vec::new();
        for (index, key) in [
            (&self.by_patient, loose_patient_id(&row.patient_id)),
            (&self.by_uid, row.sop_instance_uid.clone()),
        ] {
            ids.extend(
                index
                    .get(&key)
                    .filter(|_| !key.is_empty())
                    .into_iter()
                    .flatten(),
            );
        }
        ids.extend(self.with_id_prefix(&row.psqa_id).map(|(id, _)| id));
        ids.sort();
        ids.dedup();
        let might_fail = |plan: &&KnownPlan| {
            row.might_fail(
                self.clinic
                    .criteria_for(self.clinic.machine_name(&plan.machine)),
            )
        };
        ids.into_iter()
            .map(|id| &self.plans[id])
            .filter(might_fail)
            .collect()
    }

    fn with_id_prefix(&self, prefix: &str) -> impl Iterator<Item = (&String, &KnownPlan)> {
        let prefix = prefix.to_lowercase();
        self.plans
            .range(prefix.clone()..)
            .take_while(move |(id, _)| !prefix.is_empty() && id.starts_with(&prefix))
    }

    /// Such a result is taken whatever date it bears: a wrong clock must not hide it.
    fn fails_a_reported_plan(&self, plan: &KnownPlan, entry: &Entry) -> bool {
        let machine = self.clinic.machine_name(&plan.machine);
        let limit = self
            .criterion(plan, entry)
            .ok()
            .and_then(|criterion| self.clinic.limit_to_judge(machine, &criterion));
        plan.is_reported && limit.is_some_and(|limit| limit.is_failed_by(entry.gpr))
    }

    fn named(&self, entry: &Entry) -> Result<Vec<&KnownPlan>, String> {
        let look_up = |index: &HashMap<String, Vec<String>>, key: &str| {
            index
                .get(key)
                .into_iter()
                .flatten()
                .map(|id| &self.plans[id])
                .collect::<Vec<_>>()
        };
        let some = |plans: Vec<&'_ KnownPlan>, problem: &str| {
            if plans.is_empty() {
                Err(problem.to_string())
            } else {
                Ok(())
            }
        };
        if !entry.psqa_id.is_empty() {
            let prefix = entry.psqa_id.to_lowercase();
            let plans: Vec<&KnownPlan> =
                self.with_id_prefix(&prefix).map(|(_, plan)| plan).collect();
            return some(
                plans.clone(),
                &format!("no plan has an id that starts with {prefix:?}"),
            )
            .map(|()| plans);
        } else if !entry.sop_instance_uid.is_empty() {
            let plans = look_up(&self.by_uid, &entry.sop_instance_uid);
            return some(plans.clone(), "no stored plan has this UID").map(|()| plans);
        } else if entry.patient_id.is_empty() {
            return Err("it has no patient id and no plan UID".into());
        }
        let mut of_patient = look_up(&self.by_patient, &loose_patient_id(&entry.patient_id));
        of_patient.retain(|plan| is_written_as(&plan.patient_id, &entry.patient_id));
        some(of_patient.clone(), "no stored plan has this patient id")?;
        if entry.plan_label.is_empty() {
            return Err(format!(
                "it has no plan label; this patient's plans are: {}",
                describe(&of_patient)
            ));
        }
        let called = |text: fn(&KnownPlan) -> &String| {
            of_patient
                .iter()
                .copied()
                .filter(|plan| is_written_as(text(plan), &entry.plan_label))
                .collect::<Vec<_>>()
        };
        let plans = [called(|plan| &plan.label), called(|plan| &plan.name)]
            .into_iter()
            .find(|plans| !plans.is_empty());
        plans.ok_or_else(|| {
            format!(
                "this patient has no plan with this label, but has: {}",
                describe(&of_patient)
            )
        })
    }

    fn criterion(&self, plan: &KnownPlan, entry: &Entry) -> Result<Criterion, String> {
        let own = self
            .clinic
            .criteria_for(self.clinic.machine_name(&plan.machine))
            .map(|own| own.criterion);
        let fitting: Vec<Criterion> = own
            .filter(|own| {
                own.tolerance == entry.tolerance
                    && entry
                        .normalisation
                        .is_none_or(|stated| stated == own.normalisation)
            })
            .collect();
        if fitting.len() > 1 {
            return Err(format!(
                "the settings have {} both global and local; say which with --normalisation",
                entry.tolerance
            ));
        }
        Ok(Criterion {
            tolerance: entry.tolerance,
            normalisation: entry
                .normalisation
                .or(fitting.first().map(|own| own.normalisation))
                .unwrap_or_default(),
            dose_threshold: entry
                .dose_threshold
                .or(fitting.first().map(|own| own.dose_threshold))
                .unwrap_or(Criterion::USUAL_DOSE_THRESHOLD),
        })
    }
}

fn describe(plans: &[&KnownPlan]) -> String {
    let one = |plan: &&KnownPlan| {
        format!(
            "{} ({}{})",
            plan.id.short(),
            plan.label,
            plan.date
                .map(|date| format!(", made {date}"))
                .unwrap_or_default()
        )
    };
    plans
        .iter()
        .take(MOST_HINTS)
        .map(one)
        .chain((plans.len() > MOST_HINTS).then(|| "and more".into()))
        .collect::<Vec<_>>()
        .join("; ")
}

/// By name or by number; `#2` is the number alone.
fn subject(plan: &KnownPlan, beam: &str) -> Result<Subject, String> {
    let number = as_number(beam.strip_prefix('#').unwrap_or(beam))
        .parse::<i32>()
        .ok();
    let found: Vec<i32> = plan
        .beams
        .iter()
        .filter(|(own, name)| {
            Some(*own) == number || (!beam.is_empty() && is_written_as(name, beam))
        })
        .map(|own| own.0)
        .collect();
    let beams = || {
        plan.beams
            .iter()
            .map(|(number, name)| format!("#{number} {name:?}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match found[..] {
        [] if ["", "composite", "total", "all", "plan"]
            .iter()
            .any(|word| beam.eq_ignore_ascii_case(word)) =>
        {
            Ok(Subject::Plan)
        }
        [] => Err(format!(
            "the plan has no treatment beam {beam:?}; its beams are: {}",
            beams()
        )),
        [only] => Ok(Subject::Beam(only)),
        _ => Err(format!(
            "{beam:?} could be several beams; write its number with a #: {}",
            beams()
        )),
    }
}
