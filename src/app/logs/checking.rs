//! Comparing logs with a plan's beams, without a store.

use std::collections::BTreeMap;

use chrono::NaiveDateTime;

use super::items::{CheckedField, Findings};
use crate::domain::digest::Digest;
use crate::domain::time::{Moment, Place, Stamp};
use crate::formats::trajectory::{self, LogError, LogFile};
use crate::qa::logs::{
    BeamHistory, Log, Part, PlannedBeam, Stated, Tolerances, Unchecked, beam_of, check_field,
};

/// A log that has been read, and has MU.
pub(super) struct ReadLog {
    pub digest: Digest,
    /// When it was written, or else when it came.
    pub time: NaiveDateTime,
    pub log: Log,
}

/// One of a log's fields, after both comparisons.
pub(super) struct Compared {
    pub name: String,
    pub beam_number: Option<i32>,
    pub part: Part,
}

impl ReadLog {
    /// None for an imaging log.
    pub fn of(
        bytes: &[u8],
        digest: Digest,
        file: &LogFile,
        came_at: NaiveDateTime,
    ) -> Result<Option<Self>, LogError> {
        let log = trajectory::read(bytes, file)?;
        let time = log.stated.time.unwrap_or(came_at);
        Ok((!log.fields.is_empty()).then_some(Self { digest, time, log }))
    }

    /// Each field with the beam of its name. Fields that are only images are left out.
    pub fn compare(
        &self,
        beams: Result<&[PlannedBeam], Unchecked>,
        tolerances: &Tolerances,
    ) -> Vec<Compared> {
        let mut compared = Vec::new();
        for (index, field) in self.log.fields.iter().enumerate() {
            let (beam, treatment) = match &beams {
                Ok(beams) => beam_of(field, beams),
                Err(why) => (None, Err(why.clone())),
            };
            if matches!(treatment, Err(Unchecked::Imaging)) {
                continue;
            }
            compared.push(Compared {
                name: beam.map_or(&field.name, |beam| &beam.name).clone(),
                beam_number: beam.map(|beam| beam.number),
                part: Part {
                    log: self.digest,
                    field: index,
                    is_kept: false,
                    time: self.time,
                    check: check_field(field, treatment, tolerances),
                },
            });
        }
        compared
    }
}

impl Compared {
    pub fn item(&self, file: &str) -> CheckedField {
        CheckedField::of(file, &self.name, self.beam_number, &self.part)
    }
}

/// Takes one log after another, so that only one is in memory, and joins their parts.
pub struct Checker {
    beams: Vec<PlannedBeam>,
    tolerances: Tolerances,
    histories: BTreeMap<Option<i32>, BeamHistory>,
    pub findings: Findings,
}

impl Checker {
    pub fn new(beams: Vec<PlannedBeam>, tolerances: Tolerances) -> Self {
        Self {
            beams,
            tolerances,
            histories: BTreeMap::new(),
            findings: Findings::default(),
        }
    }

    /// `shown` is what the findings call the file. Gives what the log says of its plan.
    pub fn check(&mut self, shown: &str, bytes: &[u8], file: &LogFile) -> Option<Stated> {
        let digest = Digest::of(bytes);
        let imaging = || CheckedField::passed_over(shown, digest, &Unchecked::Imaging);
        let read = match ReadLog::of(bytes, digest, file, NaiveDateTime::default()) {
            Ok(Some(read)) => read,
            Ok(None) => {
                self.findings.fields.push(imaging());
                return None;
            }
            Err(error) => {
                let item = CheckedField::unreadable(shown, digest, &error);
                self.findings.fields.push(item);
                return None;
            }
        };

        let fields = read.compare(Ok(&self.beams), &self.tolerances);
        if fields.is_empty() {
            self.findings.fields.push(imaging());
        }
        for field in fields {
            let item = field.item(shown);
            let history = self.histories.entry(field.beam_number);
            let history = history.or_insert_with(|| BeamHistory::new(field.beam_number, ""));
            // Nothing is stored, so no order of facts matters.
            let stamp = Stamp {
                place: Place::default(),
                at: Moment::default(),
            };
            let joined = history.add(field.part, stamp);
            self.findings.add(item, joined);
        }
        Some(read.log.stated)
    }
}
