//! A beam's deliveries over a course of treatment, and the joining of an interrupted one.
//!
//! Only the first fraction, the first deviations and the parts that await their rest are kept in
//! full. The other fractions are counted. Nothing here names a patient or a file.

use std::slice;

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::checking::FieldCheck;
use super::findings::{Outcome, Unchecked};
use super::following::Stretch;
use crate::domain::digest::Digest;
use crate::domain::time::{Place, Stamp};

/// Two parts meet if they are no farther apart than this, nor than the tolerance for MU.
const WIDEST_SEAM_MU: f64 = 0.5;
const MOST_DEVIATIONS_KEPT: usize = 3;
const MOST_UNFINISHED: usize = 10;
/// Far more than any course has fractions.
const MOST_REMEMBERED: usize = 200;

/// One field of one log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// A hash of the log's file.
    pub log: Digest,
    /// Its place among the log's fields.
    pub field: usize,
    /// Whether the file is stored, under that hash.
    pub is_kept: bool,
    /// By the linac's clock, or else when the log came.
    pub time: NaiveDateTime,
    pub check: FieldCheck,
}

/// One beam from its first MU to its last, in one part or several.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BeamHistory {
    /// None for the fields that are no beam of the plan, which share one history.
    pub number: Option<i32>,
    pub name: String,
    /// The earliest whole delivery.
    pub first_fraction: Option<Delivery>,
    /// The first few parts that deviated. Nothing takes one back.
    pub deviations: Vec<Part>,
    /// Parts whose rest has not been seen.
    pub unfinished: Vec<Part>,
    /// Why the latest part that could not be compared in full could not.
    pub unchecked: Vec<Unchecked>,
    /// Whole deliveries, and those of them that were as planned.
    pub whole: usize,
    pub as_planned: usize,
    /// Parts that deviated, whether kept or not.
    pub deviating: usize,
    /// When a part was last found to deviate.
    pub last_deviation: Option<Stamp>,
    pub last_time: Option<NaiveDateTime>,
    /// So that a log that comes twice counts once.
    seen: Vec<String>,
}

/// What became of a part.
#[derive(Debug)]
pub enum Joined {
    /// It is a whole delivery, or has completed one.
    Whole(Delivery),
    Unfinished,
    /// It had been added before, and this is the outcome that it has.
    Known(Outcome),
}

impl Part {
    fn key(&self) -> String {
        // Under stricter tolerances a known log may deviate, and must then count anew.
        let outcome = self.check.outcome() as u8;
        format!("{}.{}.{outcome}", self.log.short(), self.field)
    }

    pub fn is_same_field(&self, other: &Self) -> bool {
        self.log == other.log && self.field == other.field
    }

    fn seam_mu(&self, stretch: &Stretch) -> f64 {
        WIDEST_SEAM_MU.min(self.check.tolerances.mu(stretch.beam_mu))
    }

    fn starts_at(&self, mu: f64) -> bool {
        let stretch = self.check.stretch.as_ref();
        stretch.is_some_and(|stretch| (stretch.from_mu - mu).abs() <= self.seam_mu(stretch))
    }

    fn ends_the_beam(&self) -> bool {
        let stretch = self.check.stretch.as_ref();
        stretch.is_some_and(|stretch| stretch.beam_mu - stretch.to_mu <= self.seam_mu(stretch))
    }

    /// Why it is not a whole beam. None if it is, or if there is no telling.
    pub fn shortfall(&self) -> Option<Unchecked> {
        let stretch = self.check.stretch?;
        if self.starts_at(0.0) && self.ends_the_beam() {
            return None;
        }
        Some(Unchecked::Partial {
            from_mu: stretch.from_mu,
            to_mu: stretch.to_mu,
            beam_mu: stretch.beam_mu,
        })
    }
}

impl Delivery {
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.parts.iter().map(|part| part.check.outcome());
        outcomes.max().unwrap_or(Outcome::NotChecked)
    }

    pub fn time(&self) -> Option<NaiveDateTime> {
        self.parts.first().map(|part| part.time)
    }
}

impl BeamHistory {
    pub fn new(number: Option<i32>, name: &str) -> Self {
        Self {
            number,
            name: name.into(),
            first_fraction: None,
            deviations: Vec::new(),
            unfinished: Vec::new(),
            unchecked: Vec::new(),
            whole: 0,
            as_planned: 0,
            deviating: 0,
            last_deviation: None,
            last_time: None,
            seen: Vec::new(),
        }
    }

    /// As planned only if every delivery that was seen was whole and as planned.
    pub fn outcome(&self) -> Outcome {
        if self.deviating > 0 {
            Outcome::Deviates
        } else if self.whole > 0 && self.unchecked.is_empty() && self.unfinished.is_empty() {
            Outcome::AsPlanned
        } else {
            Outcome::NotChecked
        }
    }

    /// Whether this part's log is one of the few that are stored.
    pub fn would_keep(&self, part: &Part) -> bool {
        if self.seen.contains(&part.key()) {
            return false;
        }
        let deviates = part.check.outcome() == Outcome::Deviates;
        let first_time = self.first_fraction.as_ref().and_then(Delivery::time);
        (deviates && self.deviations.len() < MOST_DEVIATIONS_KEPT)
            || (part.check.stretch.is_some() && first_time.is_none_or(|first| part.time < first))
    }

    pub fn add(&mut self, part: Part, stamp: Stamp) -> Joined {
        if self.seen.contains(&part.key()) {
            return Joined::Known(self.outcome_of_known(&part));
        }
        push_dropping_oldest(&mut self.seen, part.key(), MOST_REMEMBERED);
        self.last_time = self.last_time.max(Some(part.time));
        if !part.check.unchecked.is_empty() {
            self.unchecked.clone_from(&part.check.unchecked);
        }
        if part.check.outcome() == Outcome::Deviates {
            self.deviating += 1;
            self.last_deviation = Some(stamp);
            if self.deviations.len() < MOST_DEVIATIONS_KEPT {
                self.deviations.push(part.clone());
            }
        }

        let Some(delivery) = self.join(part) else {
            return Joined::Unfinished;
        };
        self.whole += 1;
        if delivery.outcome() == Outcome::AsPlanned {
            self.as_planned += 1;
        }
        let first = self.first_fraction.as_ref();
        if first.is_none_or(|first| delivery.time() < first.time()) {
            self.first_fraction = Some(delivery.clone());
        }
        Joined::Whole(delivery)
    }

    fn outcome_of_known(&self, part: &Part) -> Outcome {
        if part.shortfall().is_none() {
            return part.check.outcome();
        }
        match &self.first_fraction {
            Some(first) if first.parts.iter().any(|own| own.is_same_field(part)) => first.outcome(),
            // It was joined, if nothing at all is amiss with the beam.
            _ if self.outcome() == Outcome::AsPlanned => part.check.outcome(),
            _ => part.check.outcome().max(Outcome::NotChecked),
        }
    }

    /// The whole delivery that this part is or completes. Otherwise the part waits for its rest.
    fn join(&mut self, part: Part) -> Option<Delivery> {
        let stretch = part.check.stretch?;
        if part.shortfall().is_none() {
            return Some(Delivery { parts: vec![part] });
        }
        // Its neighbours meet without it, so it would wait for ever.
        if stretch.to_mu - stretch.from_mu <= part.seam_mu(&stretch) {
            return None;
        }
        push_dropping_oldest(&mut self.unfinished, part, MOST_UNFINISHED);

        let chain = chain_from(0.0, &self.unfinished)?;
        let parts: Vec<Part> = chain.into_iter().cloned().collect();
        self.unfinished.retain(|waiting| !parts.contains(waiting));
        Some(Delivery { parts })
    }

    /// What a reader should see: the first part to deviate, or else the first fraction, or else
    /// what there is.
    pub fn telling_parts(&self) -> &[Part] {
        match (self.deviations.first(), &self.first_fraction) {
            (Some(deviating), _) => slice::from_ref(deviating),
            (None, Some(first)) => &first.parts,
            (None, None) => self.unfinished.get(..1).unwrap_or_default(),
        }
    }

    /// Every part that is held in full.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        let first = self.first_fraction.iter().flat_map(|first| &first.parts);
        first.chain(&self.deviations).chain(&self.unfinished)
    }
}

/// Parts that follow on from each other, from this MU to the beam's end.
fn chain_from(mu: f64, parts: &[Part]) -> Option<Vec<&Part>> {
    for part in parts.iter().filter(|part| part.starts_at(mu)) {
        if part.ends_the_beam() {
            return Some(vec![part]);
        }
        // Every part is longer than a seam, so each step gets farther.
        if let Some(mut rest) = chain_from(part.check.stretch?.to_mu, parts) {
            rest.insert(0, part);
            return Some(rest);
        }
    }
    None
}

fn push_dropping_oldest<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    if list.len() > most {
        list.remove(0);
    }
}

/// All that the logs say of one plan.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanDeliveries {
    /// Each of its treatment beams, whether seen or not.
    pub beams: Vec<BeamHistory>,
    /// The log of another revision or a copy of the plan has deviated.
    pub kin_deviates: bool,
}

impl PlanDeliveries {
    /// None if no log of the plan has come.
    pub fn outcome(&self) -> Option<Outcome> {
        if self.beams.iter().all(|beam| beam.last_time.is_none()) {
            return None;
        }
        self.beams.iter().map(BeamHistory::outcome).max()
    }

    pub fn has_first_fraction(&self) -> bool {
        let mut planned = self.beams.iter().filter(|beam| beam.number.is_some());
        planned.clone().next().is_some() && planned.all(|beam| beam.first_fraction.is_some())
    }

    /// When a log of this very plan last deviated, in the store's order.
    pub fn last_deviation(&self) -> Option<Place> {
        self.deviation_stamps().map(|stamp| stamp.place).max()
    }

    pub fn deviation_stamps(&self) -> impl Iterator<Item = Stamp> {
        self.beams.iter().filter_map(|beam| beam.last_deviation)
    }
}
