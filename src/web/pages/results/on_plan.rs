//! A plan's measured results: their table, typing new ones in, and voiding one.

use axum::http::header;
use axum::response::IntoResponse;
use chrono::{NaiveDateTime, Timelike};
use maud::{Markup, html};

use crate::app::Blob;
use crate::app::plans::{FetchObject, PlanDetails};
use crate::app::results::{AddMeasurements, Entered, ListMeasurements, Source, VoidMeasurement};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Criterion, Measurement, Subject};
use crate::domain::names::{DeviceName, MachineName};
use crate::formats::sheets::{self, Entry};
use crate::qa::clearance::Limits;
use crate::store::format::{MeasurementRecord, PlanRecord};
use crate::web::frame;
use crate::web::parts::plan_forms::{back_to_plan, plan_form};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::{Outcome, Visit};
use crate::words;

const COLUMNS: [&str; 7] = [
    "Date",
    "Of",
    "Device",
    "Criterion",
    "Passing rate",
    "Entered by",
    "",
];
const VOID_KINDS: [(&str, &str); 3] = [
    ("typo", "A typing error"),
    ("wrong-plan", "It is another plan's"),
    ("set-up", "A set-up error"),
];

pub fn section(visit: &Visit, details: &PlanDetails) -> Result<Markup, Problem> {
    Ok(results_and_form(visit, details))
}

fn results_and_form(visit: &Visit, details: &PlanDetails) -> Markup {
    let clinic = &visit.settings().clinic;
    let machine = &details.summary.machine.clone().unwrap_or_default();
    let rows = html! {
        @for record in &details.measurements {
            @let result = &record.measurement;
            tr.superseded[record.voided.is_some()] {
                td.nowrap { (result.date_text()) }
                td { (result.subject) }
                td { (result.device) (pdf_link(record)) }
                td { (result.criterion) }
                td { (result.gpr) "% " (badge(record, clinic, machine)) }
                td { (record.recorded_by) }
                td { (void_remark_or_form(visit, &details.record, record)) }
            }
        }
    };
    html! {
        @if details.measurements.is_empty() {
            p { "No result has been entered." }
        } @else {
            (frame::table(&COLUMNS, rows))
        }
        @if visit.may_act() { (entry_form(visit, details, clinic, machine)) }
    }
}

fn pdf_link(record: &MeasurementRecord) -> Markup {
    let plan = record.measurement.plan;
    html! {
        @if record.pdf.is_some() {
            " " a href={ "/plans/" (plan) "/qa-report.pdf?result=" (record.id) } { "Report (PDF)" }
        }
    }
}

/// The QA program's report that one of the plan's results was read from.
pub fn pdf(visit: &Visit) -> Answer {
    let plan = Some(visit.id.clone());
    let results = visit.run(ListMeasurements { plan })?;
    let wanted = visit.form.as_typed("result");
    let mut records = results.iter().map(|result| &result.record);
    let record = records.find(|record| record.id.to_string() == wanted);
    let object = record.and_then(|record| record.pdf);
    let Blob(pdf) = visit.run(FetchObject(object.ok_or_else(Problem::no_such_page)?))?;

    let headers = [
        (header::CONTENT_TYPE, "application/pdf"),
        (
            header::CONTENT_DISPOSITION,
            "inline; filename=\"qa-report.pdf\"",
        ),
    ];
    Ok((headers, pdf).into_response())
}

/// Marks a result that counts and is under a limit.
fn badge(record: &MeasurementRecord, clinic: &Clinic, machine: &MachineName) -> Markup {
    if record.voided.is_some() {
        html! {}
    } else if fails_action_limit(record, clinic, machine) {
        html! { span.badge.measure { "Failed" } }
    } else if misses_tolerance_limit(&record.measurement, clinic, machine) {
        html! { span.badge { "Under tolerance" } }
    } else {
        html! {}
    }
}

/// By the stricter of two limits: the one stored with the result, and the one in force today.
fn fails_action_limit(record: &MeasurementRecord, clinic: &Clinic, machine: &MachineName) -> bool {
    let result = &record.measurement;
    let today = Limits {
        action: clinic.limit_to_judge(machine, &result.criterion),
        model: None,
    };
    let limit = record.limits.strictest(today).action;
    limit.is_some_and(|limit| limit.is_failed_by(result.gpr))
}

fn misses_tolerance_limit(result: &Measurement, clinic: &Clinic, machine: &MachineName) -> bool {
    let limit = clinic.tolerance_limit(machine, &result.criterion);
    limit.is_some_and(|limit| limit.is_missed_by(result.gpr))
}

fn void_remark_or_form(visit: &Visit, plan: &PlanRecord, record: &MeasurementRecord) -> Markup {
    html! {
        @if let Some(void) = &record.voided {
            "Void by " (void.signature.by) " (" (void.kind) "): " (void.signature.why)
        } @else if visit.may_act() {
            details {
                summary { "Void" }
                (plan_form(visit, plan, "void", html! {
                    input type="hidden" name="measurement" value=(record.id);
                    (frame::select("What was wrong", "kind", "typo", VOID_KINDS))
                    label { "Reason" input name="why" required; }
                    button { "Void this result" }
                }))
            }
        }
    }
}

fn entry_form(
    visit: &Visit,
    details: &PlanDetails,
    clinic: &Clinic,
    machine: &MachineName,
) -> Markup {
    let criteria: Vec<Criterion> = clinic
        .criteria_for(machine)
        .map(|listed| listed.criterion)
        .collect();
    let device = likely_device(details, clinic, machine);
    let today = visit.now.date_naive();
    let beams = &details.record.beams;
    let predictions = &details.summary.finding.predictions;
    let is_predicted_by_beam = predictions
        .iter()
        .any(|prediction| prediction.subject != Subject::Plan);

    let fields = html! {
        (rate_inputs(None, "", &criteria))
        label { "QA device" input name="device" value=[device] required; }
        label { "Date" input type="date" name="date" value=(today) max=(today) required; }
        button.primary { "Save results" }
        @if !beams.is_empty() {
            details.full open[is_predicted_by_beam] {
                summary { "Results of single beams" }
                @for (number, name) in beams {
                    (rate_inputs(Some(*number), &format!("Beam {number} ({name}): "), &criteria))
                }
            }
        }
    };
    plan_form(visit, &details.record, "measure", fields)
}

/// The QA device to fill in: that of the plan's last result, or else the machine's, or else the one
/// that a model predicted for.
fn likely_device<'a>(
    details: &'a PlanDetails,
    clinic: &'a Clinic,
    machine: &MachineName,
) -> Option<&'a DeviceName> {
    if let Some(last) = details.measurements.last() {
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

/// One input for each criterion, for a beam or (with None) for the whole plan.
fn rate_inputs(beam: Option<i32>, label_start: &str, criteria: &[Criterion]) -> Markup {
    html! {
        div.fields {
            @for criterion in criteria {
                label {
                    (label_start) (criterion) " (%)"
                    input.rate name=(rate_field_name(beam, criterion)) inputmode="decimal"
                        pattern="[0-9]{1,3}([.,][0-9]*)? ?%?" autocomplete="off";
                }
            }
        }
    }
}

/// The name spells out the beam and the whole criterion. So a rate goes to the criterion that it
/// was typed for, even if the settings change while the form is open.
fn rate_field_name(beam: Option<i32>, criterion: &Criterion) -> String {
    let beam = beam.map(|number| format!("#{number}")).unwrap_or_default();
    format!(
        "gpr|{beam}|{}|{}|{}",
        criterion.tolerance, criterion.normalisation, criterion.dose_threshold
    )
}

pub fn measure(visit: &Visit) -> Answer {
    back_to_plan(visit, store_typed_results(visit))
}

/// All of the form's results are stored, or none. So a dry run looks for problems first.
fn store_typed_results(visit: &Visit) -> Outcome {
    let entries = typed_entries(visit).map_err(Problem::bad_request)?;
    let request = || AddMeasurements {
        entries: entries.clone(),
        dry_run: false,
        by: visit.by(),
        source: Source::Typed,
    };

    let trial = visit.run(AddMeasurements {
        dry_run: true,
        ..request()
    })?;
    for outcome in trial.outcomes {
        match outcome {
            Entered::New(_) | Entered::AlreadyStored => {}
            Entered::Void(void) => return Err(Problem::bad_request(words::struck_out(&void))),
            Entered::Problem(problem) => return Err(Problem::bad_request(problem)),
        }
    }

    let added = visit.run(request())?;
    let mut lines = vec![how_many_saved(&added.outcomes)];
    lines.extend(words::news(&added.news));
    Ok(lines)
}

fn how_many_saved(outcomes: &[Entered]) -> String {
    let new = outcomes
        .iter()
        .filter(|outcome| matches!(outcome, Entered::New(_)));
    match new.count() {
        0 => "That is stored already.".into(),
        1 => "Saved 1 result.".into(),
        count => format!("Saved {count} results."),
    }
}

/// One entry for each rate that was filled in.
fn typed_entries(visit: &Visit) -> Result<Vec<Entry>, String> {
    let date = measured_at(visit)?;

    let mut entries = Vec::new();
    for (name, value) in &visit.form.fields {
        // As `rate_field_name` spells it.
        let name_parts: Vec<&str> = name.split('|').collect();
        let ["gpr", beam, tolerance, normalisation, threshold] = name_parts[..] else {
            continue;
        };
        let rate = value.trim();
        if rate.is_empty() {
            continue;
        }

        let as_fraction = false;
        entries.push(Entry {
            psqa_id: visit.id.clone(),
            sop_instance_uid: String::new(),
            patient_id: String::new(),
            plan_label: String::new(),
            beam: beam.into(),
            date,
            device: visit.form.text("device").into(),
            tolerance: tolerance.parse()?,
            normalisation: Some(normalisation.parse()?),
            dose_threshold: Some(threshold.parse().map_err(|_| "the form is damaged")?),
            gpr: sheets::rate(rate, as_fraction)?,
        });
    }

    if entries.is_empty() {
        return Err("type at least one passing rate".into());
    }
    Ok(entries)
}

/// The form asks only for the day. A result of today gets the present time.
fn measured_at(visit: &Visit) -> Result<NaiveDateTime, String> {
    let typed = sheets::parse_date(&visit.form.text("date"), None)?;
    let now = visit.now.naive_local();
    if typed.date() == now.date() {
        Ok(now.with_nanosecond(0).unwrap_or(now))
    } else {
        Ok(typed)
    }
}

pub fn void(visit: &Visit) -> Answer {
    let form = &visit.form;
    let voided = visit.run(VoidMeasurement {
        id: form.text("measurement"),
        kind: form.choice("kind")?.unwrap_or_default(),
        by: visit.by(),
        why: form.text("why"),
    });
    let outcome = voided.map(|news| {
        let mut lines = vec!["The result is void.".into()];
        lines.extend(words::news(&news));
        lines
    });
    back_to_plan(visit, outcome)
}
