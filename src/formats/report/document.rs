//! An assessment in the words and rounded numbers that every form of its report shows.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::complexity::beam_pictures::BeamPictures;
use super::complexity::changes::Changes;
use super::complexity::help::Help;
use super::complexity::rank::RankPart;
use super::explanation::{DriverRow, ModelRow};
use super::fields::{Fields, Sources};
use super::issue::Issue;
use super::names::{machine_in_words, readable_name};
use super::notices::marked_headline;
use super::predictions::{PredictionRow, deciding_rows};
use super::row::Code;
use super::sections::{Section, sections};
use crate::domain::names::MachineName;
use crate::domain::plan::{Identity, PlanId};
use crate::qa::verdict::{Assessment, Verdict};

/// Everything that a plan's report says. Models in shadow have no part in it.
#[derive(Debug, Clone)]
pub struct Document {
    pub plan: PlanId,
    pub identity: Identity,
    /// As people read it.
    pub patient_name: String,
    /// As people read it; empty if the plan has no valid date.
    pub birth_date: String,
    /// As the settings name it.
    pub machine: MachineName,
    /// With the name in the plan first, if that is an alias.
    pub machine_in_words: String,
    pub software_version: String,
    pub simulated: bool,
    pub verdict: Verdict,
    pub asks_for_measurement: bool,
    /// The verdict as a code.
    pub finding: Code,
    /// The verdict in words, marked if simulated.
    pub headline: String,
    /// The texts around the verdict, each with its place in each form.
    pub fields: Fields,
    /// The plan's section, then each beam's.
    pub sections: Vec<Section>,
    /// For each criterion, a name and the lowest prediction: the worst beam decides.
    pub deciding_rows: Vec<(String, PredictionRow)>,
    /// Where the scale of passing rates starts, in percent.
    pub lowest_rate_drawn: f64,
    /// The machine profiles that the timing rests on.
    pub profiles: String,
    pub drivers: Vec<DriverRow>,
    pub models: Vec<ModelRow>,
    pub rank: RankPart,
    /// None unless the plan is pointed out.
    pub help: Option<Help>,
    /// None unless the plan replaces another.
    pub changes: Option<Changes>,
    /// Empty until a form that shows them adds them, since they take the plan's file and some time.
    pub pictures: BeamPictures,
}

impl Document {
    /// `predecessor` is the report that this one replaces.
    pub fn new(assessment: &Assessment, predecessor: Option<&Issue>) -> Self {
        let verdict = assessment.verdict;
        let birth_date = readable_date(&assessment.identity.patient_birth_date);
        let models: Vec<ModelRow> = assessment.charted_models().map(ModelRow::new).collect();
        let drivers: Vec<DriverRow> = assessment
            .charted_models()
            .flat_map(|opinion| &opinion.drivers)
            .filter_map(DriverRow::new)
            .collect();
        let rank = RankPart::new(assessment);
        let changes = Changes::new(assessment);
        let help = Help::if_called_for(assessment);
        let fields = Fields::new(&Sources {
            assessment,
            predecessor,
            birth_date: &birth_date,
            models: &models,
            drivers: &drivers,
            rank: &rank,
            help: help.as_ref(),
            changes: changes.as_ref(),
        });

        Self {
            plan: assessment.id,
            identity: assessment.identity.clone(),
            patient_name: readable_name(&assessment.identity.patient_name),
            birth_date,
            machine: assessment.machine.clone().unwrap_or_default(),
            machine_in_words: machine_in_words(assessment),
            software_version: assessment.software_version.clone(),
            simulated: assessment.simulated,
            verdict,
            asks_for_measurement: verdict != Verdict::LowRisk,
            finding: Code::psqa(verdict.as_str().to_uppercase(), verdict.in_words()),
            headline: marked_headline(verdict.in_words(), assessment.simulated),
            fields,
            sections: sections(assessment),
            deciding_rows: deciding_rows(assessment),
            lowest_rate_drawn: lowest_rate_drawn(assessment),
            profiles: profiles(assessment),
            drivers,
            models,
            rank,
            help,
            changes,
            pictures: BeamPictures::default(),
        }
    }

    /// Rewords a report that a later one has replaced, so that nobody acts on its verdict.
    pub fn mark_superseded(&mut self) {
        self.headline = format!("SUPERSEDED. It said: {}", self.headline);
        self.fields
            .replace_next_step("Do not act on this report: a later one replaces it.");
        self.asks_for_measurement = true;
    }
}

/// Empty unless the DICOM date is valid.
pub(super) fn readable_date(dicom_date: &str) -> String {
    match NaiveDate::parse_from_str(dicom_date, "%Y%m%d") {
        Ok(date) => date.to_string(),
        Err(_) => String::new(),
    }
}

/// A multiple of ten that lies two points or more below every lower bound and action limit.
fn lowest_rate_drawn(assessment: &Assessment) -> f64 {
    let lowest_rate = assessment
        .charted_predictions()
        .map(|prediction| prediction.lower.min(prediction.action_limit.0))
        .fold(100.0, f64::min);
    ((lowest_rate - 2.0) / 10.0).floor().max(0.0) * 10.0
}

fn profiles(assessment: &Assessment) -> String {
    let beams = assessment.metrics.iter().flat_map(|group| &group.beams);
    let profiles: BTreeSet<String> = beams
        .map(|beam| format!("profile {}", beam.profile.name))
        .collect();
    Vec::from_iter(profiles).join(", ")
}
