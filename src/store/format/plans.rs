//! Plans, their reports, and what physicists have said of them.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::search_words;
use super::stock::{DeviceResults, Heading};
use super::terms::{Term, View};
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, Reading};
use crate::domain::time::{Moment, Place};
use crate::domain::treatment_site::{TreatmentSite, TreatmentSites};
use crate::formats::report::Issue;
use crate::qa::clearance::{Selection, Signature};
use crate::qa::complexity::{Cohort, ComplexitySummary, LowestRate, Peer};
use crate::qa::verdict::Verdict;

/// A plan in the queue.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub object: Digest,
    pub sender: String,
    pub received_at: Moment,
    /// Counted before starting, so that a plan that kills the process is found out.
    pub attempts: u32,
}

/// One revision of a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanRecord {
    pub id: PlanId,
    /// What all revisions of the plan share.
    pub lineage: Digest,
    /// A hash of the patient and the apertures, which the patient's copies of the plan share.
    pub likeness: Option<Digest>,
    /// Sorts as the plans arrived.
    pub order: String,
    /// The bytes that were last reported on, or imported.
    pub object: Digest,
    /// None if it was only imported.
    pub sender: Option<String>,
    pub received_at: Moment,
    pub patient_id: String,
    pub patient_name: String,
    pub plan_label: String,
    pub plan_name: String,
    pub plan_date: Option<NaiveDate>,
    pub sop_instance_uid: String,
    pub verification: bool,
    /// As the plan names it.
    pub machine: Option<MachineName>,
    /// Each treatment beam's number and name.
    pub beams: Vec<(i32, String)>,
    pub selection: Selection,
    /// Oldest first.
    pub reports: Vec<Report>,
    pub review: Option<Review>,
    /// As a whole, or in every beam.
    pub measured: bool,
    /// What the plan's state said when it last changed, for the index of the list to measure.
    #[serde(default)]
    pub awaits_measurement: bool,
    /// Likewise, for the list of failed plans.
    #[serde(default)]
    pub has_failed: bool,
    /// Likewise, for the list of cleared plans that are to be reviewed.
    #[serde(default)]
    pub awaits_review: bool,
    /// It was reported, and a later revision or a replan has been since.
    pub superseded: bool,
    #[serde(default)]
    pub replaced_by: Option<PlanId>,
    /// The one that the plan itself names. See [`Self::treatment_site`].
    #[serde(default)]
    pub stated_site: Option<TreatmentSite>,
    /// None if it cannot be ranked, or has yet to be assessed.
    #[serde(default)]
    pub complexity: Option<ComplexitySummary>,
    /// Of the measurements that count.
    #[serde(default)]
    pub lowest_rates: Vec<LowestRate>,
    /// Likewise, for the counts of what the history holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results_by_device: Vec<DeviceResults>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub issue: Issue,
    pub predecessors: Vec<Issue>,
    pub verdict: Verdict,
    pub assessment: Digest,
    /// The bytes that were assessed.
    pub object: Digest,
}

/// A physicist's word on a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    /// Otherwise it is a sign-off.
    pub orders_measurement: bool,
    #[serde(flatten)]
    pub signature: Signature,
    #[serde(default)]
    pub place: Place,
    /// The report that it was given on, counted from 1.
    #[serde(default)]
    pub report: usize,
}

/// A physicist's order to measure a plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    #[serde(flatten)]
    pub signature: Signature,
    #[serde(default)]
    pub place: Place,
}

/// How a plan's bytes came to us.
pub struct Arrival {
    pub object: Digest,
    /// None for an imported plan.
    pub sender: Option<String>,
    pub received_at: Moment,
}

impl Job {
    pub fn arrival(&self) -> Arrival {
        Arrival {
            object: self.object,
            sender: Some(self.sender.clone()),
            received_at: self.received_at,
        }
    }
}

impl PlanRecord {
    /// With no report yet, and no place in the order of arrival.
    pub fn new(reading: &Reading, arrival: &Arrival) -> Self {
        let identity = reading.identity.clone();
        // A beam that is in several fraction groups is listed once.
        let mut beams = BTreeSet::new();
        if let Ok(plan) = &reading.plan {
            beams.extend(plan.beams().map(|beam| (beam.number, beam.name.clone())));
        }
        Self {
            id: reading.id,
            lineage: identity.lineage(reading.id),
            likeness: reading.likeness(),
            order: String::new(),
            object: arrival.object,
            sender: arrival.sender.clone(),
            received_at: arrival.received_at,
            patient_id: identity.patient_id,
            patient_name: identity.patient_name,
            plan_label: identity.plan_label,
            plan_name: identity.plan_name,
            plan_date: identity.plan_date,
            sop_instance_uid: identity.sop_instance_uid,
            verification: identity.verification,
            machine: reading.machine_name().cloned(),
            beams: beams.into_iter().collect(),
            selection: Selection::CERTAIN,
            reports: Vec::new(),
            review: None,
            measured: false,
            awaits_measurement: false,
            has_failed: false,
            awaits_review: false,
            superseded: false,
            replaced_by: None,
            stated_site: reading.stated_site().cloned(),
            complexity: None,
            lowest_rates: Vec::new(),
            results_by_device: Vec::new(),
        }
    }

    /// For a plan that is stored without being assessed. Later plans are ranked against it too.
    pub fn for_history(reading: &Reading, arrival: &Arrival) -> Self {
        Self {
            complexity: ComplexitySummary::of(reading),
            ..Self::new(reading, arrival)
        }
    }

    /// Under the clinic's rules of today. None if no rule fits and the plan states none.
    pub fn treatment_site(&self, sites: &TreatmentSites) -> Option<TreatmentSite> {
        sites
            .of(&self.plan_label, self.stated_site.as_ref())
            .cloned()
    }

    /// None if it cannot be ranked.
    pub fn as_peer(&self) -> Option<Peer> {
        let summary = self.complexity.clone()?;
        Some(Peer {
            plan: self.id,
            kin: self.kin().chain([summary.metrics.copy_key()]).collect(),
            label: self.plan_label.clone(),
            stated_site: self.stated_site.clone(),
            machine: self.name_in_plan(),
            summary,
            cleared: self.verdict() == Some(Verdict::LowRisk),
            measured: self.measured,
            lowest_rates: self.lowest_rates.clone(),
        })
    }

    /// Its key and record in the index of peers. A superseded plan has none: the plan that replaced
    /// it counts in its stead.
    pub(in crate::store) fn peer_entry(&self) -> Option<((Cohort, String), Peer)> {
        if self.superseded {
            return None;
        }
        let peer = self.as_peer()?;
        Some(((peer.summary.cohort, self.order.clone()), peer))
    }

    /// All that it is counted under.
    pub(in crate::store) fn headings(&self) -> Vec<Heading> {
        if self.verification {
            return vec![Heading::Verification];
        }
        let Some(machine) = self.machine.as_ref().filter(|_| !self.beams.is_empty()) else {
            return vec![Heading::Unreadable];
        };
        let mut headings = vec![Heading::OnMachine(machine.clone())];
        for results in &self.results_by_device {
            headings.extend(results.headings(machine));
        }
        headings
    }

    pub fn arrival(&self) -> Arrival {
        Arrival {
            object: self.object,
            sender: self.sender.clone(),
            received_at: self.received_at,
        }
    }

    /// That of its latest report. None if it was only imported, or is still in the queue.
    pub fn verdict(&self) -> Option<Verdict> {
        self.reports.last().map(|report| report.verdict)
    }

    pub fn beam_numbers(&self) -> impl Iterator<Item = i32> {
        self.beams.iter().map(|(number, _)| *number)
    }

    /// The keys that it shares with its revisions, and with its copies.
    pub fn kin(&self) -> impl Iterator<Item = Digest> + use<> {
        [self.lineage].into_iter().chain(self.likeness)
    }

    pub fn kin_and_replans(&self) -> impl Iterator<Item = Digest> + use<> {
        self.kin().chain(self.label_key())
    }

    /// The key that it shares with the patient's other plans. It is used only to find failures, so
    /// it may be generous.
    pub fn patient_key(&self) -> Option<Digest> {
        Self::key_of_patient(&self.patient_id)
    }

    /// The [`Self::patient_key`] of plans with this patient id.
    pub fn key_of_patient(id: &str) -> Option<Digest> {
        let id = id.trim().to_lowercase();
        if id.is_empty() {
            return None;
        }
        Some(Digest::of_parts(["patient", &id]))
    }

    /// The key that it shares with its replans. A verification plan has none: it often has its
    /// clinical plan's label, and does not replace it.
    pub fn label_key(&self) -> Option<Digest> {
        let label = self.plan_label.trim().to_lowercase();
        // The lineage is the plan's own id when the patient id or the UID cannot be relied on.
        let is_identified = self.lineage != self.id.0;
        if !is_identified || self.verification || label.is_empty() {
            return None;
        }
        Some(Digest::of_parts(["label", &self.patient_id, &label]))
    }

    pub fn name_in_plan(&self) -> MachineName {
        self.machine.clone().unwrap_or_default()
    }

    /// The latest review, unless it is a sign-off that a later report has ended.
    pub fn current_review(&self) -> Option<&Review> {
        let review = self.review.as_ref()?;
        if review.orders_measurement || review.report == self.reports.len() {
            return Some(review);
        }
        None
    }

    /// All by which it can be found.
    pub fn terms(&self) -> BTreeSet<Term> {
        let mut terms = BTreeSet::new();
        let mut words = search_words::of_id(&self.patient_id);
        words.extend(search_words::of_name(&self.patient_name));
        words.extend(search_words::of_label(&self.plan_label));
        terms.extend(words.iter().map(|word| Term::word(word)));
        terms.insert(Term::id(&self.id.short()));
        terms.extend(Term::day_and_month(self.received_at.date_naive()));

        terms.extend(self.views().into_iter().map(Term::view));
        if self.is_open_failure() {
            terms.insert(Term::open_failure());
        }
        terms.extend(self.verdict().map(Term::verdict));
        terms.extend(self.machine.as_ref().map(Term::machine));
        terms.insert(Term::lineage(self.lineage));
        terms.extend(self.likeness.map(Term::likeness));
        terms.extend(self.patient_key().map(Term::patient));
        terms.extend(self.label_key().map(Term::label));
        terms.insert(Term::uid(&self.sop_instance_uid));
        terms
    }

    /// The lists that it is on.
    fn views(&self) -> Vec<View> {
        let mut views = vec![View::All];
        if self.reports.is_empty() {
            views.push(View::Imported);
        } else {
            views.push(View::Received);
        }
        if self.awaits_measurement {
            views.push(View::ToMeasure);
        }
        if self.has_failed {
            views.push(View::Failed);
        }
        if self.awaits_review && !self.superseded {
            views.push(View::ToReview);
        }
        views
    }

    /// It was received and has failed, and is neither replaced nor signed off.
    fn is_open_failure(&self) -> bool {
        let is_signed_off = self
            .current_review()
            .is_some_and(|review| !review.orders_measurement);
        self.has_failed && !self.reports.is_empty() && !self.superseded && !is_signed_off
    }

    pub(in crate::store) fn index_keys(&self) -> BTreeSet<(Term, String)> {
        let terms = self.terms().into_iter();
        terms.map(|term| (term, self.order.clone())).collect()
    }
}
