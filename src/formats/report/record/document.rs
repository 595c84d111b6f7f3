//! A QA record with its patient, its prediction and its standing.

use serde::{Deserialize, Serialize};

use super::findings::finding_words;
use crate::domain::plan::Identity;
use crate::formats::report::names::machine_in_words;
use crate::formats::report::notices::marked_headline;
use crate::formats::report::{Code, Document, Issue};
use crate::qa::clearance::Signature;
use crate::qa::record::{Outdated, QaRecord};
use crate::qa::verdict::Assessment;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordDocument {
    pub record: QaRecord,
    pub basis: Basis,
    /// None unless it was frozen at a sign-off.
    pub issue: Option<Issue>,
    /// The records and notices that it replaces, newest first.
    pub predecessors: Vec<Issue>,
    /// The sign-off that no longer stands: this record's own or, if it has none, the last one.
    pub outdated: Option<Outdated>,
    /// It says only that the record is outdated, and repeats none of its evidence.
    pub is_notice: bool,
    /// A later revision or a replan has taken the plan's place.
    pub is_replaced: bool,
}

/// Where the patient's name and the prediction come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Basis {
    Reported(Box<Assessment>),
    Imported {
        identity: Box<Identity>,
        simulated: bool,
    },
}

impl RecordDocument {
    pub fn new(record: QaRecord, basis: Basis) -> Self {
        Self {
            record,
            basis,
            issue: None,
            predecessors: Vec::new(),
            outdated: None,
            is_notice: false,
            is_replaced: false,
        }
    }

    pub fn identity(&self) -> &Identity {
        match &self.basis {
            Basis::Reported(assessment) => &assessment.identity,
            Basis::Imported { identity, .. } => identity,
        }
    }

    pub fn assessment(&self) -> Option<&Assessment> {
        match &self.basis {
            Basis::Reported(assessment) => Some(assessment),
            Basis::Imported { .. } => None,
        }
    }

    pub fn is_simulated(&self) -> bool {
        match &self.basis {
            Basis::Reported(assessment) => assessment.simulated,
            Basis::Imported { simulated, .. } => *simulated,
        }
    }

    pub fn machine(&self) -> String {
        match self.assessment() {
            Some(assessment) => machine_in_words(assessment),
            None => self.identity().treatment_machine.to_string(),
        }
    }

    /// Whether it was signed, and that no longer stands.
    pub fn is_outdated(&self) -> bool {
        self.record.sign_off.is_some() && self.outdated.is_some()
    }

    pub fn standing_sign_off(&self) -> Option<&Signature> {
        self.record
            .sign_off
            .as_ref()
            .filter(|_| !self.is_outdated())
    }

    /// Whether it may close the chart: it is signed, stands, and has nothing wrong or missing.
    pub fn is_in_order(&self) -> bool {
        self.standing_sign_off().is_some() && self.record.finding.is_in_order()
    }

    /// Whether it takes the place of the plan's report, for someone who asks for the plan's PDF.
    pub fn says_more_than_the_report(&self) -> bool {
        self.record.has_more_than_the_report() || self.outdated.is_some()
    }

    pub fn headline(&self) -> String {
        let words = finding_words(self.record.finding);
        let headline = if self.is_outdated() {
            "OUTDATED: do not rely on this QA record".into()
        } else if self.record.sign_off.is_some() {
            words.signed.into()
        } else {
            format!("Not signed off: {}", words.unsigned)
        };
        marked_headline(&headline, self.is_simulated())
    }

    /// Its outcome for programs. Only a signed record that stands gives its finding.
    pub fn outcome(&self) -> Code {
        let words = finding_words(self.record.finding);
        if self.is_outdated() {
            Code::psqa("QA_OUTDATED", "QA record: OUTDATED")
        } else if self.record.sign_off.is_none() {
            Code::psqa("QA_UNSIGNED", "QA record: not signed off")
        } else {
            Code::psqa(words.code, format!("QA record: {}", words.brief))
        }
    }

    /// The report that it rests on. None for an imported plan.
    pub fn report(&self) -> Option<Document> {
        Some(Document::new(self.assessment()?, None))
    }

    /// What files it at a destination: the report's patient and plan, under the record's outcome.
    /// A list of documents then shows which is which.
    pub fn cover(&self) -> Option<Document> {
        let outcome = self.outcome();
        Some(Document {
            headline: marked_headline(&outcome.meaning, self.is_simulated()),
            finding: outcome,
            ..self.report()?
        })
    }
}
