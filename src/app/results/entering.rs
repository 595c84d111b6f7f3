//! Storing results, whatever way they come. One result is never stored twice.

use std::collections::{BTreeMap, btree_map};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{remarks, verification, waiting_list};
use crate::app::base::{App, News, Result, StruckOut, audit, plan_record};
use crate::app::consequences::follow_up;
use crate::app::facts::{Outlook, latest_order};
use crate::domain::clinic::limit_to_judge;
use crate::domain::digest::Digest;
use crate::domain::gamma::{Measurement, MeasurementId};
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::formats::sheets::{Entry, Matcher};
use crate::qa::clearance::{Act, Limits, Signature};
use crate::qa::entry::repeats::{
    is_same_day_and_kind, is_time_of_typing, may_be_same_time, times_decide,
};
use crate::store::format::indexes::JOURNAL;
use crate::store::format::{
    CONSEQUENCES_DUE, MEASURED_KIN, MODELS, MeasurementRecord, PLANS, PREDICTIONS, PlanRecord,
    SUMMARIES, Settled, WaitingResult,
};
use crate::store::{Change, Records};

pub(super) const REPEATS_NAMED: usize = 20;

/// Where results come from. A file's name may hold a patient's, so the audit log gets its hash.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Typed,
    File(Digest),
    /// Several QA reports. Each result has its report's hash.
    Reports,
    Waiting,
    Simulated,
}

/// What became of one entry or row.
#[derive(Debug, Serialize, Deserialize)]
pub enum Entered {
    New(Box<MeasurementRecord>),
    AlreadyStored,
    /// It is known already, and does not count.
    Void(StruckOut),
    Problem(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Added {
    /// One for each entry or row.
    pub outcomes: Vec<Entered>,
    pub news: Vec<News>,
}

/// One change that stores results.
pub(super) struct Entering<'a> {
    app: &'a App,
    pub change: Change<'a>,
    pub signature: Signature,
    /// What this change does beside storing the new results. A dry run does not tell it.
    pub news: Vec<News>,
    outlook: Outlook,
    source: Source,
    /// The results of the plans met so far, the new ones included.
    results: BTreeMap<PlanId, Vec<MeasurementRecord>>,
    /// For each result that an entry of this change stands for, new or stored already: its position
    /// among those entries.
    turn_of_result: BTreeMap<MeasurementId, usize>,
    new: Vec<MeasurementRecord>,
}

impl<'a> Entering<'a> {
    pub fn start(app: &'a App, signature: Signature, source: Source) -> Result<Self> {
        let change = app.store.change();
        Ok(Self {
            app,
            change,
            signature,
            news: Vec::new(),
            outlook: Outlook::of(app)?,
            source,
            results: BTreeMap::new(),
            turn_of_result: BTreeMap::new(),
            new: Vec::new(),
        })
    }

    /// An entry that has `waited` keeps the place of its first entry, and waits no more once it has
    /// a plan.
    pub fn enter(
        &mut self,
        matcher: &Matcher,
        entry: &Entry,
        waited: Option<&WaitingResult>,
    ) -> Result<Entered> {
        self.enter_with_pdf(matcher, entry, waited, None)
    }

    /// `pdf` is the QA report that the entry was read from. By default it is the waiting result's.
    pub fn enter_with_pdf(
        &mut self,
        matcher: &Matcher,
        entry: &Entry,
        waited: Option<&WaitingResult>,
        pdf: Option<Digest>,
    ) -> Result<Entered> {
        let pdf = pdf.or(waited.and_then(|waiting| waiting.row.pdf));
        let records = self.change.committed();
        let matched = match matcher.measurement(entry) {
            Ok(measurement) => verification::on_the_clinical_plan(records, measurement)?,
            Err(problem) => Err(problem),
        };
        let measurement = match matched {
            Ok(measurement) => measurement,
            Err(problem) => return Ok(Entered::Problem(problem)),
        };

        let plan = plan_record(records, measurement.plan)?;
        if let btree_map::Entry::Vacant(slot) = self.results.entry(plan.id) {
            slot.insert(records.results_of(plan.id)?);
        }
        let (result, outcome) = match self.stored_twin(&plan, &measurement)? {
            Some(stored) => (stored.id, already_stored(stored)),
            None => {
                let record = self.store(&plan, measurement, waited, pdf)?;
                (record.id, Entered::New(Box::new(record)))
            }
        };

        self.attach_if_missing(plan.id, result, pdf)?;
        let turn = self.turn_of_result.len();
        self.turn_of_result.entry(result).or_insert(turn);
        if let Some(waiting) = waited {
            let settled = Settled::Stored {
                plan: plan.id,
                result,
            };
            self.news
                .extend(waiting_list::settle(&mut self.change, waiting, settled)?);
        }
        Ok(outcome)
    }

    /// A result that was typed first gets its report when that comes.
    fn attach_if_missing(
        &mut self,
        plan: PlanId,
        result: MeasurementId,
        pdf: Option<Digest>,
    ) -> Result<()> {
        for record in self.results.entry(plan).or_default() {
            if record.id == result && record.pdf.is_none() && pdf.is_some() {
                record.pdf = pdf;
                self.change.put_result(record)?;
            }
        }
        Ok(())
    }

    /// The stored result that the new one is, if any. One that counts goes before a void one.
    fn stored_twin(
        &self,
        plan: &PlanRecord,
        new: &Measurement,
    ) -> Result<Option<&MeasurementRecord>> {
        let mut twins = Vec::new();
        for stored in &self.results[&plan.id] {
            if self.is_twin(plan, stored, new)? {
                twins.push(stored);
            }
        }
        Ok(twins
            .into_iter()
            .min_by_key(|stored| stored.voided.is_some()))
    }

    /// A twin is the same rate of the same thing on the same day, unless its time tells it apart.
    fn is_twin(
        &self,
        plan: &PlanRecord,
        stored: &MeasurementRecord,
        new: &Measurement,
    ) -> Result<bool> {
        let old = &stored.measurement;
        if !is_same_day_and_kind(old, new) || old.gpr != new.gpr {
            return Ok(false);
        }
        if old.date == new.date {
            return Ok(true);
        }
        let is_typed_now =
            self.source == Source::Typed && is_time_of_typing(new.date, self.signature.at);
        if is_typed_now {
            return Ok(stored.voided.is_none()
                && !was_asked_for_again(self.change.committed(), plan, stored)?);
        }
        Ok(may_be_same_time(old.date, stored.recorded_at, new.date))
    }

    fn store(
        &mut self,
        plan: &PlanRecord,
        measurement: Measurement,
        waited: Option<&WaitingResult>,
        pdf: Option<Digest>,
    ) -> Result<MeasurementRecord> {
        let records = self.change.committed();
        let place = records.next_place()?;
        let mut record = MeasurementRecord {
            id: measurement.id(),
            limits: limits_for(records, &self.outlook, plan, &measurement)?,
            measurement,
            order: place.to_string(),
            recorded_at: self.signature.at,
            recorded_by: self.signature.by.clone(),
            voided: None,
            restored: None,
            pdf,
        };
        if let Some(waiting) = waited {
            record.recorded_at = waiting.entered.at;
            record.recorded_by = waiting.entered_by.clone();
            // It did not count while it waited, so no check of that time has seen it.
            record.restored = Some(place);
            // It keeps its old place, unless it would overtake an attempt above it in this sheet.
            if Some(waiting.entered.place) > self.last_attempt_brought(&record.measurement) {
                record.order = waiting.entered.place.to_string();
            }
        }
        self.change.put_result(&record)?;
        self.results
            .entry(plan.id)
            .or_default()
            .push(record.clone());
        self.new.push(record.clone());
        Ok(record)
    }

    /// The place of the latest attempt of the same day and kind that this change has brought.
    fn last_attempt_brought(&self, measurement: &Measurement) -> Option<Place> {
        let mut last = None;
        for other in &self.results[&measurement.plan] {
            if self.turn_of_result.contains_key(&other.id)
                && is_same_day_and_kind(&other.measurement, measurement)
            {
                last = last.max(Some(Place::of_key(&other.order)));
            }
        }
        last
    }

    /// What a person should know of the new results. Without a commit, it is a dry run.
    pub fn preview(&self) -> Result<Vec<News>> {
        let mut news =
            remarks::against_limits(self.change.committed(), self.outlook.clinic(), &self.new)?;
        news.extend(remarks::testing_no_model(&self.outlook, &self.new));
        if self.source != Source::Typed {
            news.extend(self.repeats_of_the_same_day());
        }
        Ok(news)
    }

    /// Commits, and draws the consequences.
    pub fn commit(mut self) -> Result<Vec<News>> {
        let mut news = self.preview()?;
        let mut new_by_plan: BTreeMap<PlanId, usize> = BTreeMap::new();
        for record in &self.new {
            *new_by_plan.entry(record.measurement.plan).or_default() += 1;
        }
        for (plan, count) in new_by_plan {
            note_changed_results(&mut self.change, plan)?;
            audit(
                &mut self.change,
                &self.signature,
                "imported measurements",
                plan,
                format!("{count} new, {}", self.source),
            )?;
        }
        self.app.commit(self.change)?;

        news.extend(self.news);
        news.extend(follow_up(self.app, self.signature.at)?);
        Ok(news)
    }

    /// A cell that was corrected in the sheet looks just like a repeat, and the old value then goes
    /// on counting.
    fn repeats_of_the_same_day(&self) -> Vec<News> {
        let mut news = Vec::new();
        for new in &self.new {
            let mut others = self.results[&new.measurement.plan].iter();
            if let Some(old) =
                others.find(|old| is_earlier_attempt(old, new) && !self.lists_both(old, new))
            {
                news.push(News::RepeatOfTheSameDay {
                    repeat: new.measurement.clone(),
                    earlier: old.id,
                    earlier_gpr: old.measurement.gpr,
                });
            }
        }
        if news.len() > REPEATS_NAMED {
            let more = news.len() - REPEATS_NAMED;
            news.truncate(REPEATS_NAMED);
            news.push(News::MoreRepeats(more));
        }
        news
    }

    /// Whether one sheet has both, in this order. Then the later is plainly a repeat.
    fn lists_both(&self, old: &MeasurementRecord, new: &MeasurementRecord) -> bool {
        let is_of_one_sheet = self.source != Source::Waiting || old.recorded_at == new.recorded_at;
        is_of_one_sheet
            && self
                .turn_of_result
                .get(&old.id)
                .is_some_and(|turn| *turn < self.turn_of_result[&new.id])
    }
}

/// For a plan whose results this change adds, voids or restores. It queues the consequences, which
/// `follow_up` draws after the commit.
pub(super) fn note_changed_results(change: &mut Change, plan: PlanId) -> Result<()> {
    let records = change.committed();
    let Some(record) = change.get(PLANS, plan)? else {
        return Ok(());
    };
    for key in record.kin().chain(record.patient_key()) {
        change.put(MEASURED_KIN, (key, plan), &plan)?;
    }
    let place = change.push(CONSEQUENCES_DUE, &plan)?;
    for model in records.all(MODELS)? {
        if records.get(PREDICTIONS, (model.id, plan))?.is_some() {
            change.remove(SUMMARIES, model.id);
            change.put(JOURNAL, (model.id, place), &plan)?;
        }
    }
    Ok(())
}

/// Today's limits, or those of the plan's predictions if they were stricter.
fn limits_for(
    records: &Records,
    outlook: &Outlook,
    plan: &PlanRecord,
    measurement: &Measurement,
) -> Result<Limits> {
    let criterion = &measurement.criterion;
    let mut limits = outlook.limits(&plan.name_in_plan(), criterion);
    for model in &outlook.models {
        let Some(frozen) = records.get(PREDICTIONS, (model.record.id, plan.id))? else {
            continue;
        };
        let mut of_that_time = Limits {
            action: limit_to_judge(&frozen.criteria, criterion),
            model: None,
        };
        // The model's own limit counts only if the model could have cleared the plan.
        if frozen.selection.left_to_chance {
            of_that_time.model = model.limit_for(criterion);
        }
        limits = limits.strictest(of_that_time);
    }
    Ok(limits)
}

/// After a check or an order, the same rate typed again is a new measurement.
fn was_asked_for_again(
    records: &Records,
    plan: &PlanRecord,
    stored: &MeasurementRecord,
) -> Result<bool> {
    let entered = Place::of_key(&stored.order);
    for decision in records.decisions()?.iter() {
        if decision.place > entered && matches!(decision.act, Act::Checked(_)) {
            return Ok(true);
        }
    }
    Ok(latest_order(records, plan)?.is_some_and(|order| order.place > entered))
}

/// Whether `old` counts, is of the same day and kind as `new`, and was made before it.
fn is_earlier_attempt(old: &MeasurementRecord, new: &MeasurementRecord) -> bool {
    if old.voided.is_some() || !is_same_day_and_kind(&old.measurement, &new.measurement) {
        return false;
    }
    if times_decide(old.measurement.date, new.measurement.date) {
        old.measurement.date < new.measurement.date
    } else {
        old.order < new.order
    }
}

fn already_stored(stored: &MeasurementRecord) -> Entered {
    match &stored.voided {
        None => Entered::AlreadyStored,
        Some(void) => Entered::Void(StruckOut::Voided {
            result: stored.id,
            by: void.signature.by.clone(),
            on: void.signature.at.date_naive(),
        }),
    }
}

/// As the audit log has it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed => f.write_str("typed in"),
            Self::File(hash) => write!(f, "from the file with SHA-256 {hash}"),
            Self::Reports => f.write_str("from QA reports"),
            Self::Waiting => f.write_str("from the waiting results"),
            Self::Simulated => f.write_str("simulated"),
        }
    }
}
