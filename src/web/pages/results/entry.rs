//! Typing results in on a plan's page. All of a form's rates are stored, or none.

use chrono::{NaiveDateTime, Timelike};
use maud::{Markup, html};

use super::analysis::{self, Analysis, Mistakes};
use super::consequences::{self, announce, ask_if};
use super::rates::{JudgedRate, limits};
use super::shown::{Shown, plan_as_shown, subject_name};
use crate::app::plans::PlanDetails;
use crate::app::results::{AddMeasurements, Entered, Source, rehearse};
use crate::app::{Op, StruckOut};
use crate::domain::clinic::{Clinic, ClinicCriterion};
use crate::domain::gamma::{Criterion, Subject};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::time::parse_day;
use crate::formats::sheets::{self, Entry};
use crate::store::format::PlanRecord;
use crate::web::parts::plan_forms::back_to_plan;
use crate::web::parts::{Fields, Question, record_link, table};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::results::{MendedIn, problem};

/// The fields of a rate under a criterion that the settings lack.
const OTHER_RATE: &str = "other_gpr";
const OTHER_BEAM: &str = "other_beam";

/// A rate that was filled in.
struct TypedRate {
    /// As a sheet would name it: `#2`, or nothing for the whole plan.
    beam: String,
    analysis: Analysis,
    gpr: f64,
}

pub fn form(visit: &Visit, details: &PlanDetails) -> Markup {
    let clinic = &visit.settings().clinic;
    let plan = &details.record;
    let machine = &details.summary.machine.clone().unwrap_or_default();
    let criteria: Vec<&ClinicCriterion> = clinic.criteria_for(machine).collect();
    let device = likely_device(details, clinic, machine).map_or("", DeviceName::as_str);
    let fields = Fields::new(visit, &format!("/plans/{}/measure", plan.id));

    fields.form(html! {
        (fields.seen(&Shown::of(plan, &details.measurements)))
        h3.full { "Enter the passing rates of the whole plan" }
        div.fields.full {
            @for listed in &criteria {
                @let hint = limits(listed.action_limit, Some(listed.tolerance_limit()));
                @let name = rate_field_name(Subject::Plan, &listed.criterion);
                (fields.number(&format!("{} (%)", listed.criterion), &name, "").hint(&hint))
            }
            (fields.text("QA device", "device", device).required())
            (fields.date("Date", "date", &visit.now.date_naive().to_string()).required())
        }
        @if !plan.beams.is_empty() { (beam_fields(&fields, details, &criteria)) }
        (other_criterion_fields(&fields, plan))
        button.primary { "Save results" }
    })
}

fn beam_fields(fields: &Fields, details: &PlanDetails, criteria: &[&ClinicCriterion]) -> Markup {
    let plan = &details.record;
    let mut predictions = details.summary.finding.predictions.iter();
    let mut is_open = predictions.any(|prediction| prediction.subject != Subject::Plan);
    let mut beams = Vec::new();
    for beam in plan.beam_numbers().map(Subject::Beam) {
        let mut inputs = Vec::new();
        for listed in criteria {
            let name = rate_field_name(beam, &listed.criterion);
            is_open |= !fields.value(&name, "").is_empty();
            inputs.push(fields.number(&format!("{} (%)", listed.criterion), &name, ""));
        }
        beams.push(html! {
            fieldset.beam {
                legend { (subject_name(plan, beam)) }
                @for input in inputs { (input) }
            }
        });
    }
    html! {
        details.full open[is_open] {
            summary { "Results of single beams" }
            div.fields { @for beam in beams { (beam) } }
        }
    }
}

fn other_criterion_fields(fields: &Fields, plan: &PlanRecord) -> Markup {
    let subjects = [Subject::Plan].into_iter();
    let subjects = subjects.chain(plan.beam_numbers().map(Subject::Beam));
    let options = subjects.map(|subject| (beam_cell(subject), subject_name(plan, subject)));
    let names = [OTHER_RATE, analysis::CRITERION, analysis::DOSE_THRESHOLD];
    let is_open = names.iter().any(|name| !fields.value(name, "").is_empty());
    html! {
        details.full open[is_open] {
            summary { "A result under another criterion" }
            div.fields {
                (fields.number("Passing rate (%)", OTHER_RATE, ""))
                (analysis::criterion_field(fields, ""))
                (analysis::normalisation_field(fields, ""))
                (analysis::dose_threshold_field(fields, ""))
                (fields.select("Of", OTHER_BEAM, "", options))
            }
        }
    }
}

/// The QA device to fill in: that of the plan's last result that counts, or else the machine's, or
/// else the one that a model predicted for.
fn likely_device<'a>(
    details: &'a PlanDetails,
    clinic: &'a Clinic,
    machine: &MachineName,
) -> Option<&'a DeviceName> {
    let mut results = details.measurements.iter();
    if let Some(last) = results.rfind(|result| result.voided.is_none()) {
        return Some(&last.measurement.device);
    }
    if let Some(machine) = clinic.machine(machine)
        && let Some(device) = &machine.qa_device
    {
        return Some(device);
    }

    let opinions = &details.assessment.as_ref()?.models;
    let not_in_shadow = opinions.iter().find(|opinion| !opinion.shadow);
    Some(&not_in_shadow.or(opinions.first())?.device)
}

fn beam_cell(subject: Subject) -> String {
    match subject {
        Subject::Plan => String::new(),
        Subject::Beam(number) => format!("#{number}"),
    }
}

/// The name spells out the beam and the whole criterion. So a rate goes to the criterion that it
/// was typed for, even if the settings change while the form is open.
fn rate_field_name(subject: Subject, criterion: &Criterion) -> String {
    format!(
        "gpr|{}|{}|{}|{}",
        beam_cell(subject),
        criterion.tolerance,
        criterion.normalisation,
        criterion.dose_threshold
    )
}

/// The beam and the criterion in a [`rate_field_name`].
fn in_rate_field_name(name: &str) -> Option<(&str, Criterion)> {
    let parts: Vec<&str> = name.split('|').collect();
    let ["gpr", beam, tolerance, normalisation, threshold] = parts[..] else {
        return None;
    };
    let criterion = Criterion {
        tolerance: tolerance.parse().ok()?,
        normalisation: normalisation.parse().ok()?,
        dose_threshold: threshold.parse().ok()?,
    };
    Some((beam, criterion))
}

pub fn measure(visit: &Visit) -> Answer {
    save(visit).or_else(|refusal| back_to_plan(visit, Err(refusal)))
}

fn save(visit: &Visit) -> Answer {
    let (plan, _) = plan_as_shown(visit)?;
    let entries = typed_entries(visit, &plan)?;
    let request = || AddMeasurements {
        entries: entries.clone(),
        dry_run: false,
        by: visit.by(),
        source: Source::Typed,
    };

    let (trial, foreseen) = rehearse(&visit.console.app, visit.now, |app| {
        request().run(app, visit.now)
    })?;
    refuse_problems(&entries, &trial.outcomes)?;
    let back = format!("/plans/{}", plan.id);
    let question = Question {
        title: "Save these results?",
        consequences: html! {
            (consequences::list(visit, &foreseen))
            p { "Check what you typed for " (record_link(&plan)) ":" }
            (new_results(visit, &plan, &trial.outcomes))
        },
        button: "Save the results",
        back: &back,
    };
    if let Some(page) = ask_if(!foreseen.is_empty(), visit, question)? {
        return Ok(page);
    }

    let added = visit.run(request())?;
    let done = how_many_saved(&added.outcomes);
    announce(visit, &back, done, &foreseen, &added.news)
}

fn refuse_problems(entries: &[Entry], outcomes: &[Entered]) -> Result<(), Problem> {
    let mut mistakes = Mistakes::default();
    for (entry, outcome) in entries.iter().zip(outcomes) {
        let mistake = match outcome {
            Entered::New(_) | Entered::AlreadyStored => continue,
            Entered::Void(StruckOut::Voided { by, on, .. } | StruckOut::Discarded { by, on }) => {
                format!(
                    "{}% at {} is stored, and {by} voided it on {on}. If it is right, restore it \
                     in the table",
                    entry.gpr, entry.tolerance
                )
            }
            Entered::Problem(why) => problem(why, MendedIn::Result).trim_end_matches('.').into(),
        };
        // A wrong date is wrong for every rate.
        if !mistakes.0.contains(&mistake) {
            mistakes.0.push(mistake);
        }
    }
    mistakes.refuse_if_any()
}

fn new_results(visit: &Visit, plan: &PlanRecord, outcomes: &[Entered]) -> Markup {
    let clinic = &visit.settings().clinic;
    let rows = html! {
        @for outcome in outcomes {
            @if let Entered::New(record) = outcome {
                tr {
                    td { (JudgedRate::of(record, clinic, &plan.name_in_plan()).show()) }
                    td { (record.measurement.criterion) }
                    td { (subject_name(plan, record.measurement.subject)) }
                    td { (record.measurement.device) }
                }
            }
        }
    };
    table(&["Passing rate", "Criterion", "Of", "Device"], rows)
}

fn how_many_saved(outcomes: &[Entered]) -> String {
    let is_new = |outcome: &&Entered| matches!(outcome, Entered::New(_));
    let new = outcomes.iter().filter(is_new).count();
    let saved = format!("Saved {}.", count(new, "result", "results"));
    match (new, outcomes.len() - new) {
        (0, _) => "Nothing is new: that is stored already.".into(),
        (_, 0) => saved,
        (_, 1) => format!("{saved} The other was stored already."),
        (_, known) => format!("{saved} The other {known} were stored already."),
    }
}

/// One entry for each rate that was filled in.
fn typed_entries(visit: &Visit, plan: &PlanRecord) -> Result<Vec<Entry>, Problem> {
    let mut mistakes = Mistakes::default();
    let rates = typed_rates(visit, &mut mistakes);
    let date = measured_at(visit);
    if let Err(why) = &date {
        mistakes.0.push(format!("Date: {why}"));
    }
    if rates.is_empty() && mistakes.0.is_empty() {
        mistakes.0.push("type at least one passing rate".into());
    }

    let mut entries = Vec::new();
    for rate in rates {
        let Some(tolerance) = rate.analysis.tolerance else {
            if visit.form.optional(analysis::CRITERION).is_none() {
                let why = format!("Criterion: say which one {}% was found with", rate.gpr);
                mistakes.0.push(why);
            }
            continue;
        };
        entries.push(Entry {
            psqa_id: plan.id.to_string(),
            sop_instance_uid: String::new(),
            patient_id: String::new(),
            plan_label: String::new(),
            beam: rate.beam,
            date: date.clone().unwrap_or_default(),
            device: visit.form.text("device").into(),
            tolerance,
            normalisation: rate.analysis.normalisation,
            dose_threshold: rate.analysis.dose_threshold,
            gpr: rate.gpr,
        });
    }
    mistakes.refuse_if_any()?;
    Ok(entries)
}

fn typed_rates(visit: &Visit, mistakes: &mut Mistakes) -> Vec<TypedRate> {
    let as_fraction = false;
    let parse_rate = |text: &str| sheets::rate(text, as_fraction);
    let form = &visit.form;
    let mut rates = Vec::new();
    for (name, text) in &form.fields {
        let Some((beam, criterion)) = in_rate_field_name(name) else {
            continue;
        };
        let label = match beam.strip_prefix('#') {
            Some(number) => format!("Beam {number}, {criterion}"),
            None => criterion.to_string(),
        };
        if let Some(gpr) = mistakes.parse(&label, text, parse_rate) {
            let analysis = Analysis {
                tolerance: Some(criterion.tolerance),
                normalisation: Some(criterion.normalisation),
                dose_threshold: Some(criterion.dose_threshold),
            };
            let beam = beam.into();
            rates.push(TypedRate {
                beam,
                analysis,
                gpr,
            });
        }
    }

    let analysis = Analysis::read(form, mistakes);
    let is_begun = analysis.tolerance.is_some() || analysis.dose_threshold.is_some();
    if is_begun && form.optional(OTHER_RATE).is_none() {
        let why = "the result under another criterion has no passing rate";
        mistakes.0.push(why.into());
    }
    if let Some(gpr) = mistakes.parse("Passing rate", form.as_typed(OTHER_RATE), parse_rate) {
        let beam = form.text(OTHER_BEAM);
        rates.push(TypedRate {
            beam,
            analysis,
            gpr,
        });
    }
    rates
}

/// The form asks only for the day. A result of today gets the present time.
fn measured_at(visit: &Visit) -> Result<NaiveDateTime, String> {
    let day = parse_day(&visit.form.text("date"))?;
    let now = visit.now.naive_local();
    if day == now.date() {
        Ok(now.with_nanosecond(0).unwrap_or(now))
    } else if day > now.date() {
        Err(format!("{day} is in the future"))
    } else {
        Ok(day.into())
    }
}
