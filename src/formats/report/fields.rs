//! The fields of a plan's report, listed once for the terminal, the page (HTML, PDF and image) and
//! the Structured Report.
//!
//! To add a field, add an entry to [`Fields::new`]. The forms know only the places that a field can
//! take, so none of them needs to change. Numbers that repeat for each beam are listed elsewhere:
//! passing rates in `predictions.rs`, and metrics in the catalogue.

use super::complexity::changes::{self, Changes};
use super::complexity::help::{self, Help};
use super::complexity::rank::{self, RankPart};
use super::explanation::{DRIVERS_HEADING, DriverRow, ModelRow};
use super::issue::Issue;
use super::names::{machine_in_words, readable_name};
use super::notices::{DEVICE_NOTICE, PREDICTION_NOTICE, SIMULATED};
use super::row::Code;
use crate::domain::time::to_the_minute;
use crate::qa::verdict::{Assessment, Verdict};

const NEXT_STEP: &str = "What to do next";

#[derive(Debug, Clone)]
pub struct Field {
    /// What people see beside the values, in the places that show a label.
    pub label: &'static str,
    /// Without any, the field is left out. Only the columns at the top of the page keep its label,
    /// with "not stated".
    pub values: Vec<String>,
    pub terminal: InTerminal,
    pub page: OnPage,
    /// Each value becomes a text item with this name. None keeps the field out of the SR's tree.
    pub sr_code: Option<Code>,
}

/// How the terminal shows a field.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum InTerminal {
    /// Under the verdict, a line for each value.
    Lines,
    /// Under the verdict, as `Label: value`.
    LabelledLines,
    /// Under the verdict, a bullet for each value.
    Bullets,
    /// Under the table of predictions, and only if there is one.
    UnderPredictions,
    /// At the end, as bullets under the label.
    ClosingList,
    Omitted,
}

/// Where the page shows a field, from top to bottom.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum OnPage {
    /// With its label, in the left column at the top.
    PatientColumn,
    /// With its label, in the right column at the top.
    PlanColumn,
    /// In the banner, under the verdict.
    Banner,
    /// In bold, under the banner.
    Notice,
    Bullets,
    SmallPrint,
    /// Under the table of predictions, and only if there is one.
    UnderPredictions,
    /// With its label, under "Identity" after the first page.
    Identity,
    /// At the foot of every page.
    Foot,
    Omitted,
}

/// All fields of one report. The SR shows them in this order, and so does each place on the page or
/// in the terminal.
#[derive(Debug, Clone)]
pub struct Fields(Vec<Field>);

/// What the fields' values are taken from.
pub(super) struct Sources<'a> {
    pub assessment: &'a Assessment,
    /// The report that this one replaces.
    pub predecessor: Option<&'a Issue>,
    pub birth_date: &'a str,
    pub models: &'a [ModelRow],
    pub drivers: &'a [DriverRow],
    pub rank: &'a RankPart,
    pub help: Option<&'a Help>,
    pub changes: Option<&'a Changes>,
}

impl Fields {
    pub(super) fn new(sources: &Sources) -> Self {
        let assessment = sources.assessment;
        let identity = &assessment.identity;
        let site = assessment.context.treatment_site.as_ref();
        let comment = || Some(Code::dcm("121106", "Comment"));

        Self(vec![
            Field {
                label: "Reason",
                values: assessment
                    .reasons
                    .iter()
                    .map(|reason| reason.text.clone())
                    .collect(),
                terminal: InTerminal::Bullets,
                page: OnPage::Bullets,
                sr_code: Some(Code::psqa("REASON", "Reason")),
            },
            Field {
                label: NEXT_STEP,
                values: vec![next_step(assessment.verdict).into()],
                terminal: InTerminal::Lines,
                page: OnPage::Banner,
                sr_code: Some(Code::psqa("NEXT_STEP", NEXT_STEP)),
            },
            Field {
                label: "Model",
                values: sources
                    .models
                    .iter()
                    .map(|model| model.description.clone())
                    .collect(),
                terminal: InTerminal::UnderPredictions,
                page: OnPage::UnderPredictions,
                sr_code: Some(Code::psqa("MODEL", "Model")),
            },
            // The page draws these as a table with gauges instead.
            Field {
                label: DRIVERS_HEADING,
                values: sources.drivers.iter().map(DriverRow::sentence).collect(),
                terminal: InTerminal::ClosingList,
                page: OnPage::Omitted,
                sr_code: Some(Code::psqa("DRIVER", "Metric that lowered the prediction")),
            },
            // The page gives each of the next four a place of its own, most of them in tables.
            Field {
                label: "Complexity rank",
                values: Vec::from_iter(sources.rank.sentence.clone()),
                terminal: InTerminal::Lines,
                page: OnPage::Omitted,
                sr_code: Some(Code::psqa("RANK_IN_WORDS", "Complexity rank")),
            },
            Field {
                label: rank::HEADING,
                values: sources.rank.usual_sentences(),
                terminal: InTerminal::ClosingList,
                page: OnPage::Omitted,
                sr_code: Some(Code::psqa("USUAL_RANGE", "Metric beside its usual range")),
            },
            Field {
                label: changes::HEADING,
                values: sources.changes.map(Changes::sentences).unwrap_or_default(),
                terminal: InTerminal::ClosingList,
                page: OnPage::Omitted,
                sr_code: Some(Code::psqa("CHANGE", "Change against the replaced plan")),
            },
            Field {
                label: help::HEADING,
                values: sources.help.map(Help::sentences).unwrap_or_default(),
                terminal: InTerminal::ClosingList,
                page: OnPage::Omitted,
                sr_code: Some(Code::psqa("REPLAN_HELP", "Help to re-optimise")),
            },
            // The terminal names the patient, the plan and the machine in its title line instead.
            // The SR names the patient in its header, as every DICOM object does.
            Field {
                label: "Patient",
                values: if_stated(&readable_name(&identity.patient_name)),
                terminal: InTerminal::Omitted,
                page: OnPage::PatientColumn,
                sr_code: None,
            },
            Field {
                label: "Patient ID",
                values: if_stated(&identity.patient_id),
                terminal: InTerminal::Omitted,
                page: OnPage::PatientColumn,
                sr_code: None,
            },
            Field {
                label: "Born",
                values: if_stated(sources.birth_date),
                terminal: InTerminal::Omitted,
                page: OnPage::PatientColumn,
                sr_code: None,
            },
            Field {
                label: "Plan",
                values: if_stated(&identity.plan_label),
                terminal: InTerminal::Omitted,
                page: OnPage::PlanColumn,
                sr_code: Some(Code::dcm("121384", "RT Plan Label")),
            },
            Field {
                label: "Site",
                values: Vec::from_iter(site.map(ToString::to_string)),
                terminal: InTerminal::LabelledLines,
                // Many plans have none, and "not stated" would read as a fault.
                page: match site {
                    Some(_) => OnPage::PlanColumn,
                    None => OnPage::Omitted,
                },
                sr_code: Some(Code::psqa("TREATMENT_SITE", "Treatment site")),
            },
            Field {
                label: "Machine",
                values: if_stated(&machine_in_words(assessment)),
                terminal: InTerminal::Omitted,
                page: OnPage::PlanColumn,
                sr_code: Some(Code::psqa("MACHINE", "Treatment machine")),
            },
            Field {
                label: "Assessed",
                values: vec![to_the_minute(assessment.assessed_at)],
                terminal: InTerminal::Omitted,
                page: OnPage::PlanColumn,
                sr_code: None,
            },
            Field {
                label: "Plan revision",
                values: vec![assessment.id.to_string()],
                terminal: InTerminal::Omitted,
                page: OnPage::Identity,
                sr_code: None,
            },
            Field {
                label: "Plan UID",
                values: vec![identity.sop_instance_uid.clone()],
                terminal: InTerminal::Omitted,
                page: OnPage::Identity,
                sr_code: None,
            },
            Field {
                label: "Supersedes",
                values: sources.predecessor.into_iter().map(supersedes).collect(),
                terminal: InTerminal::Lines,
                page: OnPage::Notice,
                sr_code: comment(),
            },
            Field {
                label: "Note",
                values: notes(assessment),
                terminal: InTerminal::Lines,
                page: OnPage::SmallPrint,
                sr_code: comment(),
            },
            Field {
                label: "Prediction notice",
                values: vec![PREDICTION_NOTICE.into()],
                terminal: InTerminal::UnderPredictions,
                page: OnPage::Foot,
                sr_code: comment(),
            },
            Field {
                label: "Device notice",
                values: vec![DEVICE_NOTICE.into()],
                terminal: InTerminal::Omitted,
                page: OnPage::Foot,
                sr_code: comment(),
            },
        ])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Field> {
        self.0.iter()
    }

    pub fn in_terminal(&self, place: InTerminal) -> impl Iterator<Item = &Field> {
        self.iter().filter(move |field| field.terminal == place)
    }

    pub fn on_page(&self, place: OnPage) -> impl Iterator<Item = &Field> {
        self.iter().filter(move |field| field.page == place)
    }

    /// The values of all fields in one place of the page.
    pub fn values_on_page(&self, place: OnPage) -> Vec<String> {
        self.on_page(place)
            .flat_map(|field| &field.values)
            .cloned()
            .collect()
    }

    pub(super) fn replace_next_step(&mut self, next_step: &str) {
        for field in &mut self.0 {
            if field.label == NEXT_STEP {
                field.values = vec![next_step.into()];
            }
        }
    }
}

/// One value, or none if the text is empty.
fn if_stated(text: &str) -> Vec<String> {
    if text.is_empty() {
        Vec::new()
    } else {
        vec![text.into()]
    }
}

fn next_step(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::LowRisk => {
            "No measurement is asked for. The plan still needs its independent dose calculation."
        }
        Verdict::Measure => "Measure this plan before treatment.",
        Verdict::NotAssessed => {
            "There is no prediction for this plan. Measure it as you would without psqa."
        }
    }
}

fn supersedes(predecessor: &Issue) -> String {
    format!(
        "This report supersedes the one of {}.",
        to_the_minute(predecessor.at)
    )
}

fn notes(assessment: &Assessment) -> Vec<String> {
    let mut notes = assessment.notes.clone();
    if assessment.simulated {
        let warning = format!("{SIMULATED}: made with simulated data, and not for clinical use.");
        notes.insert(0, warning);
    }
    notes
}
