//! Storing results, whatever way they come. One result is never stored twice.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::fmt;

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Deserialize, Serialize};

use super::standing::Outlook;
use super::{Ops, Result, audit, waiting_list};
use crate::domain::clinic::{Clinic, limit_to_judge};
use crate::domain::digest::Digest;
use crate::domain::gamma::{Measurement, MeasurementId, device_key};
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place};
use crate::formats::sheets::{Entry, KnownPlan, Matcher};
use crate::learn::model::Level;
use crate::qa::clearance::{Act, Limits};
use crate::qa::verdict::Verdict;
use crate::store::{
    Change, MEASURED_KIN, MEASUREMENTS, MODELS, MeasurementRecord, PLANS, PREDICTIONS, PlanRecord,
    SUMMARIES, Settled, Signature, UNFOLLOWED, WaitingResult,
};

/// A result that is typed without a date gets the time of its typing, which lies this close to its entry.
const TYPING_TIME: TimeDelta = TimeDelta::seconds(10);
/// Programs round the time of one measurement differently.
const SAME_TIME: TimeDelta = TimeDelta::minutes(1);
const REPEATS_NAMED: usize = 20;

/// Where results come from. A file's name may hold a patient's, so the audit log gets its hash.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Typed,
    File(Digest),
    Waiting,
    Simulated,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Entered {
    New(Box<MeasurementRecord>),
    AlreadyStored,
    /// It is stored, and does not count. With how to restore it.
    Void(String),
    Problem(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Added {
    /// One for each entry or row.
    pub outcomes: Vec<Entered>,
    pub consequences: Vec<String>,
}

/// One change that stores results.
pub(super) struct Entering<'a> {
    pub ops: &'a Ops,
    pub change: Change<'a>,
    pub signature: Signature,
    /// What to tell the user, beside what follows from the new results.
    pub remarks: Vec<String>,
    outlook: Outlook,
    source: Source,
    /// The results of the plans met so far, the new ones included.
    results: BTreeMap<PlanId, Vec<MeasurementRecord>>,
    /// The results that this change has brought, new or not, each with its turn.
    brought: BTreeMap<MeasurementId, usize>,
    new: Vec<MeasurementRecord>,
}

impl<'a> Entering<'a> {
    pub fn start(ops: &'a Ops, signature: Signature, source: Source) -> Result<Self> {
        Ok(Self {
            ops,
            change: ops.store.change(),
            signature,
            remarks: Vec::new(),
            outlook: ops.outlook()?,
            source,
            results: BTreeMap::new(),
            brought: BTreeMap::new(),
            new: Vec::new(),
        })
    }

    /// If it has `waited`, it keeps the place of its first entry, and waits no more once it has a plan.
    pub fn enter(
        &mut self,
        matcher: &Matcher,
        entry: &Entry,
        waited: Option<&WaitingResult>,
    ) -> Result<Entered> {
        let matched = match matcher.measurement(entry) {
            Ok(measurement) => self.ops.on_the_clinical_plan(measurement)?,
            Err(problem) => Err(problem),
        };
        let measurement = match matched {
            Ok(measurement) => measurement,
            Err(problem) => return Ok(Entered::Problem(problem)),
        };
        let plan = self.ops.plan(&measurement.plan.to_string())?;
        let (result, outcome) = match self.stored_twin(&plan, &measurement)? {
            Some(stored) => (stored.id, already_stored(&stored)),
            None => {
                let record = self.store(&plan, measurement, waited)?;
                (record.id, Entered::New(Box::new(record)))
            }
        };
        let turn = self.brought.len();
        self.brought.entry(result).or_insert(turn);
        if let Some(waiting) = waited {
            self.remarks.extend(waiting_list::settle(
                &mut self.change,
                waiting,
                Settled::Stored {
                    plan: plan.id,
                    result,
                },
            )?);
        }
        Ok(outcome)
    }

    fn store(
        &mut self,
        plan: &PlanRecord,
        measurement: Measurement,
        waited: Option<&WaitingResult>,
    ) -> Result<MeasurementRecord> {
        let place = self.ops.store.next_place()?;
        // A row that waited must not overtake an attempt that stands above it in this sheet.
        let is_above = |other: &&MeasurementRecord| {
            self.brought.contains_key(&other.id)
                && is_same_day_and_kind(&other.measurement, &measurement)
        };
        let last_above = self.results[&plan.id]
            .iter()
            .filter(is_above)
            .map(|other| Place::of_key(&other.order))
            .max();
        let kept_place = waited
            .map(|waiting| waiting.entered.place)
            .filter(|&kept| Some(kept) > last_above);
        let record = MeasurementRecord {
            id: measurement.id(),
            limits: self.ops.limits_for(&self.outlook, plan, &measurement)?,
            measurement,
            order: kept_place.unwrap_or(place).to_string(),
            recorded_at: waited.map_or(self.signature.at, |waiting| waiting.entered.at),
            recorded_by: waited
                .map_or(&self.signature.by, |waiting| &waiting.entered_by)
                .clone(),
            voided: None,
            // It did not count while it waited, so no check of that time has seen it.
            restored: waited.map(|_| place),
        };
        self.change.put(MEASUREMENTS, record.key(), &record)?;
        self.results
            .entry(plan.id)
            .or_default()
            .push(record.clone());
        self.new.push(record.clone());
        Ok(record)
    }

    /// The stored result that this one is, if any: the same rate of the same thing on the same day.
    fn stored_twin(
        &mut self,
        plan: &PlanRecord,
        new: &Measurement,
    ) -> Result<Option<MeasurementRecord>> {
        if let btree_map::Entry::Vacant(slot) = self.results.entry(plan.id) {
            slot.insert(self.ops.store.results_of(plan.id)?);
        }
        let is_typed_now =
            self.source == Source::Typed && is_time_of_typing(new.date, self.signature.at);
        let mut twins: Vec<&MeasurementRecord> = Vec::new();
        for stored in &self.results[&plan.id] {
            if !is_same_day_and_kind(&stored.measurement, new) || stored.measurement.gpr != new.gpr
            {
                continue;
            }
            let is_twin = if stored.measurement.date == new.date {
                true
            } else if is_typed_now {
                stored.voided.is_none() && !self.was_asked_for_again(plan, stored)?
            } else {
                may_be_same_time(stored, new.date)
            };
            if is_twin {
                twins.push(stored);
            }
        }
        Ok(twins
            .into_iter()
            .min_by_key(|stored| stored.voided.is_some())
            .cloned())
    }

    /// After a check or an order, the same rate typed again is a new measurement.
    fn was_asked_for_again(&self, plan: &PlanRecord, stored: &MeasurementRecord) -> Result<bool> {
        let entered = Place::of_key(&stored.order);
        let has_check =
            self.ops.store.decisions()?.iter().any(|decision| {
                decision.place > entered && matches!(decision.act, Act::Checked(_))
            });
        Ok(has_check
            || self
                .ops
                .order_of(None, plan)?
                .is_some_and(|order| order.place > entered))
    }

    /// Commits, unless it is a dry run. Gives what the user should know.
    pub fn finish(mut self, dry_run: bool) -> Result<Vec<String>> {
        let ops = self.ops;
        let mut said = ops.against_limits(&self.outlook, &self.new)?;
        said.extend(Ops::unwatched(&self.outlook, &self.new));
        if self.source != Source::Typed {
            said.extend(self.repeats_of_the_same_day());
        }
        if dry_run {
            return Ok(said);
        }
        let touched: BTreeSet<PlanId> = self
            .new
            .iter()
            .map(|record| record.measurement.plan)
            .collect();
        for &plan in &touched {
            ops.note_changed_results(&mut self.change, plan)?;
        }
        if !touched.is_empty() {
            let subject = touched
                .first()
                .filter(|_| touched.len() == 1)
                .map(ToString::to_string)
                .unwrap_or_default();
            let detail = format!("{} new, {}", self.new.len(), self.source);
            audit(
                &mut self.change,
                &self.signature,
                "imported measurements",
                subject,
                detail,
            )?;
        }
        ops.commit(self.change)?;
        said.extend(self.remarks);
        said.extend(ops.follow_up(self.signature.at)?);
        Ok(said)
    }

    /// A cell that was corrected in the sheet looks just like a repeat, and the old value then goes on counting.
    fn repeats_of_the_same_day(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for new in &self.new {
            let is_earlier_attempt = |old: &&MeasurementRecord| {
                old.voided.is_none()
                    && is_same_day_and_kind(&old.measurement, &new.measurement)
                    && is_made_before(old, new)
            };
            let mut earlier = self.results[&new.measurement.plan]
                .iter()
                .filter(is_earlier_attempt);
            if let Some(old) = earlier.find(|old| !self.is_listed_as_a_repeat(new, old)) {
                lines.push(format!(
                    "Plan {}: {}% at {} is a repeat, and the {}% of that day still counts as the earlier. If it is a correction, run `psqa measurements void {}`.",
                    new.measurement.plan.short(),
                    new.measurement.gpr,
                    new.measurement.criterion,
                    old.measurement.gpr,
                    old.id.short()
                ));
            }
        }
        if lines.len() > REPEATS_NAMED {
            let more = lines.len() - REPEATS_NAMED;
            lines.truncate(REPEATS_NAMED);
            lines.push(format!(
                "The same holds for {more} more; `psqa measurements list` shows them as repeats."
            ));
        }
        lines
    }

    /// Whether one sheet has both, in this order.
    fn is_listed_as_a_repeat(&self, new: &MeasurementRecord, old: &MeasurementRecord) -> bool {
        let is_of_one_sheet = self.source != Source::Waiting || old.recorded_at == new.recorded_at;
        is_of_one_sheet
            && self
                .brought
                .get(&old.id)
                .is_some_and(|turn| *turn < self.brought[&new.id])
    }
}

/// For two results of one day.
fn is_made_before(a: &MeasurementRecord, b: &MeasurementRecord) -> bool {
    let dates = [a.measurement.date, b.measurement.date];
    let times_decide =
        dates[0] != dates[1] && dates.iter().all(|date| date.time() != NaiveTime::MIN);
    if times_decide {
        dates[0] < dates[1]
    } else {
        a.order < b.order
    }
}

fn is_same_day_and_kind(a: &Measurement, b: &Measurement) -> bool {
    (a.subject, a.criterion, a.date.date()) == (b.subject, b.criterion, b.date.date())
        && device_key(&a.device) == device_key(&b.device)
}

fn is_time_of_typing(date: NaiveDateTime, entered: Moment) -> bool {
    (entered.naive_local() - date).abs() <= TYPING_TIME
}

/// Two results of one day are told apart only by times that a QA program or a person stated.
fn may_be_same_time(stored: &MeasurementRecord, date: NaiveDateTime) -> bool {
    let stored_date = stored.measurement.date;
    if date.time() == NaiveTime::MIN {
        true
    } else if stored_date.time() == NaiveTime::MIN
        || is_time_of_typing(stored_date, stored.recorded_at)
    {
        // What was measured after the stored one had been entered cannot be that one.
        date <= stored.recorded_at.naive_local()
    } else {
        (date - stored_date).abs() < SAME_TIME
    }
}

fn already_stored(stored: &MeasurementRecord) -> Entered {
    match &stored.voided {
        None => Entered::AlreadyStored,
        Some(void) => Entered::Void(format!(
            "{} voided it on {}; `psqa measurements restore {}` makes it count again",
            void.signature.by,
            void.signature.at.date_naive(),
            stored.id.short()
        )),
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed => f.write_str("typed in"),
            Self::File(hash) => write!(f, "from the file with SHA-256 {hash}"),
            Self::Waiting => f.write_str("from the waiting results"),
            Self::Simulated => f.write_str("simulated"),
        }
    }
}

impl PlanRecord {
    pub(super) fn for_matching(self) -> KnownPlan {
        let verdict = self.reports.last().map(|report| report.verdict);
        KnownPlan {
            id: self.id,
            sop_instance_uid: self.sop_instance_uid,
            patient_id: self.patient_id,
            label: self.plan_label,
            name: self.plan_name,
            date: self.plan_date,
            verification: self.verification,
            is_reported: verdict.is_some(),
            is_cleared: verdict == Some(Verdict::LowRisk) && !self.superseded,
            machine: self.machine.unwrap_or_default(),
            beams: self.beams,
        }
    }
}

impl Ops {
    /// For the plans whose ids start with one of `prefixes`. An empty one takes all.
    pub(super) fn matcher<'a, 'b>(
        &self,
        prefixes: impl IntoIterator<Item = &'b str>,
        clinic: &'a Clinic,
        now: Moment,
    ) -> Result<Matcher<'a>> {
        let mut plans = Vec::new();
        for prefix in prefixes
            .into_iter()
            .map(str::to_lowercase)
            .collect::<BTreeSet<_>>()
        {
            for entry in self.store.entries(PLANS, prefix) {
                plans.push(entry?.1.for_matching());
            }
        }
        Ok(Matcher::new(plans, clinic, now.date_naive()))
    }

    /// For a plan whose results this change adds, voids or restores. After the commit, follow it up.
    pub(super) fn note_changed_results(&self, change: &mut Change, plan: PlanId) -> Result<()> {
        let Some(record) = change.get(PLANS, plan)? else {
            return Ok(());
        };
        for key in record.kin().chain(record.patient_key()) {
            change.put(MEASURED_KIN, format!("{key}/{plan}"), &plan)?;
        }
        for model in self.store.all(MODELS, "")? {
            if self
                .store
                .get(PREDICTIONS, format!("{}/{plan}", model.id))?
                .is_some()
            {
                change.remove(SUMMARIES, model.id);
            }
        }
        change.push(UNFOLLOWED, &plan)?;
        Ok(())
    }

    /// Today's limits, or those of the plan's predictions if they were stricter.
    fn limits_for(
        &self,
        outlook: &Outlook,
        plan: &PlanRecord,
        measurement: &Measurement,
    ) -> Result<Limits> {
        let mut limits = outlook.limits(&plan.name_in_plan(), &measurement.criterion);
        for (model, summary) in &outlook.models {
            let Some(frozen) = self
                .store
                .get(PREDICTIONS, format!("{}/{}", model.id, plan.id))?
            else {
                continue;
            };
            let goal = summary
                .terms
                .goals
                .iter()
                .find(|goal| goal.criterion == measurement.criterion);
            limits = limits.strictest(Limits {
                action: limit_to_judge(&frozen.criteria, &measurement.criterion),
                model: goal
                    .filter(|_| frozen.selection.left_to_chance)
                    .map(|goal| goal.limit),
            });
        }
        Ok(limits)
    }

    /// A mistyped device name would otherwise leave a model unwatched in silence.
    fn unwatched(outlook: &Outlook, records: &[MeasurementRecord]) -> Vec<String> {
        let in_use = outlook
            .models
            .iter()
            .filter(|(_, summary)| summary.is_predicting());
        let models: Vec<_> = in_use.map(|(record, _)| record).collect();
        let taken: BTreeSet<String> = models
            .iter()
            .map(|model| format!("{} results on {:?}", model.level, model.scope.device))
            .collect();
        let taken = Vec::from_iter(taken).join(", ");
        let mut warnings = BTreeMap::new();
        for Measurement {
            device, subject, ..
        } in records.iter().map(|record| &record.measurement)
        {
            let level = Level::of(*subject);
            if !models.is_empty()
                && !models
                    .iter()
                    .any(|model| model.level == level && model.scope.has_device(device))
            {
                let warning = format!(
                    "The {level} results on {device:?} test no model in use; those take {taken}."
                );
                warnings
                    .entry((device_key(device), level.to_string()))
                    .or_insert(warning);
            }
        }
        warnings.into_values().collect()
    }

    /// How many of the new results fail, and how many pass under a tolerance limit.
    fn against_limits(
        &self,
        outlook: &Outlook,
        records: &[MeasurementRecord],
    ) -> Result<Vec<String>> {
        let clinic = &outlook.settings.clinic;
        let (mut failing, mut outside_tolerance) = (0, 0);
        for record in records {
            let Measurement {
                plan,
                criterion,
                gpr,
                ..
            } = &record.measurement;
            let machine = self
                .store
                .get(PLANS, plan)?
                .and_then(|plan| plan.machine)
                .unwrap_or_default();
            let tolerance = clinic.tolerance_limit(clinic.machine_name(&machine), criterion);
            if record.attempt().fails_action_limit() {
                failing += 1;
            } else if tolerance.is_some_and(|limit| limit.is_missed_by(*gpr)) {
                outside_tolerance += 1;
            }
        }
        let mut lines = Vec::new();
        if failing > 0 {
            lines.push(format!(
                "Under the action limit: {failing} of {}.",
                records.len()
            ));
        }
        if outside_tolerance > 0 {
            lines.push(format!(
                "Passing, but under the tolerance limit: {outside_tolerance} of {}.",
                records.len()
            ));
        }
        Ok(lines)
    }
}
