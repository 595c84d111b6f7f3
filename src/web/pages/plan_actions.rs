//! The forms on a plan's page, and what they do.

use chrono::Timelike;
use maud::{Markup, html};

use crate::app::measurements::{AddMeasurements, Entered, Source, VoidMeasurement};
use crate::app::outbox::Resend;
use crate::app::plans::{PlanDetails, Reassess};
use crate::app::review::ReviewPlan;
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Criterion, Measurement, Subject};
use crate::formats::sheets::{self, Entry};
use crate::qa::clearance::Limits;
use crate::store::MeasurementRecord;
use crate::web::frame;
use crate::web::visit::{Answer, Problem, Visit};

const VOID_KINDS: [(&str, &str); 3] = [
    ("typo", "A typing error"),
    ("wrong-plan", "It is another plan's"),
    ("set-up", "A set-up error"),
];

fn back(visit: &Visit, outcome: Result<Vec<String>, Problem>) -> Answer {
    visit.then_show(&format!("/plans/{}", visit.id), outcome)
}

pub fn measurements(visit: &Visit, details: &PlanDetails) -> Markup {
    let (settings, path) = (
        visit.app.ops.settings(),
        format!("/plans/{}", details.record.id),
    );
    let machine = details.summary.machine.clone().unwrap_or_default();
    let rows = html! {
        @for record in &details.measurements {
            @let own = &record.measurement;
            tr.superseded[record.voided.is_some()] {
                td.nowrap { (own.date_text()) } td { (own.subject) } td { (own.device) } td { (own.criterion) }
                td { (own.gpr) "% " (badge(record, &settings.clinic, &machine)) }
                td { (record.recorded_by) }
                td {
                    @if let Some(void) = &record.voided { "Void by " (void.signature.by) " (" (void.kind) "): " (void.signature.why) }
                    @else if visit.may_act() {
                        details { summary { "Void" } (visit.form(&format!("{path}/void"), html! {
                            input type="hidden" name="measurement" value=(record.id);
                            (frame::select("What was wrong", "kind", "typo", VOID_KINDS))
                            label { "Reason" input name="why" required; }
                            button { "Void this result" }
                        })) }
                    }
                }
            }
        }
    };
    html! {
        @if details.measurements.is_empty() { p { "No result has been entered." } } @else { (frame::table(&["Date", "Of", "Device", "Criterion", "Passing rate", "Entered by", ""], rows)) }
        @if visit.may_act() { (entry_form(visit, details, &machine, &path)) }
    }
}

fn badge(record: &MeasurementRecord, clinic: &Clinic, machine: &str) -> Markup {
    let Measurement { criterion, gpr, .. } = &record.measurement;
    let today = Limits {
        action: clinic.limit_to_judge(machine, criterion),
        model: None,
    };
    let fails = record
        .limits
        .strictest(today)
        .action
        .is_some_and(|limit| limit.is_failed_by(*gpr));
    html! {
        @if record.voided.is_some() {}
        @else if fails { span.badge.measure { "Failed" } }
        @else if clinic.tolerance_limit(machine, criterion).is_some_and(|limit| limit.is_missed_by(*gpr)) { span.badge { "Under tolerance" } }
    }
}

/// A field's name says all that its number is of, so that reloaded settings cannot shift it.
fn field_name(beam: Option<i32>, criterion: &Criterion) -> String {
    format!(
        "gpr|{}|{}|{}|{}",
        beam.map(|number| format!("#{number}")).unwrap_or_default(),
        criterion.tolerance,
        criterion.normalisation,
        criterion.dose_threshold
    )
}

fn entry_form(visit: &Visit, details: &PlanDetails, machine: &str, path: &str) -> Markup {
    let settings = visit.app.ops.settings();
    let criteria: Vec<Criterion> = settings
        .clinic
        .criteria_for(machine)
        .map(|own| own.criterion)
        .collect();
    let device = [
        details
            .measurements
            .last()
            .map(|record| &record.measurement.device),
        settings
            .clinic
            .machine(machine)
            .and_then(|machine| machine.qa_device.as_ref()),
        details
            .assessment
            .as_ref()
            .and_then(|assessment| {
                assessment
                    .models
                    .iter()
                    .min_by_key(|opinion| opinion.shadow)
            })
            .map(|opinion| &opinion.device),
    ];
    let by_beam = details
        .summary
        .finding
        .predictions
        .iter()
        .any(|prediction| prediction.subject != Subject::Plan);
    let inputs = |beam: Option<i32>, of: &str| {
        html! { div.fields { @for criterion in &criteria {
            label { (of) (criterion) " (%)" input.rate name=(field_name(beam, criterion)) inputmode="decimal" pattern="[0-9]{1,3}([.,][0-9]*)? ?%?" autocomplete="off"; }
        } } }
    };
    let fields = html! {
        (inputs(None, ""))
        label { "QA device" input name="device" value=[device.into_iter().flatten().next()] required; }
        label { "Date" input type="date" name="date" value=(visit.now.date_naive()) max=(visit.now.date_naive()) required; }
        button.primary { "Save results" }
        @if !details.record.beams.is_empty() {
            details.full open[by_beam] { summary { "Results of single beams" }
                @for (number, name) in &details.record.beams { (inputs(Some(*number), &format!("Beam {number} ({name}): "))) }
            }
        }
    };
    visit.form(&format!("{path}/measure"), fields)
}

fn entries(visit: &Visit) -> Result<Vec<Entry>, String> {
    let (day, now) = (
        sheets::parse_date(&visit.field("date"), None)?,
        visit.now.naive_local(),
    );
    let date = if day.date() == now.date() {
        now.with_nanosecond(0).unwrap_or(now)
    } else {
        day
    };
    let mut entries = Vec::new();
    for (name, value) in visit
        .fields
        .iter()
        .filter(|(_, value)| !value.trim().is_empty())
    {
        if let ["gpr", beam, tolerance, normalisation, threshold] =
            name.split('|').collect::<Vec<_>>()[..]
        {
            entries.push(Entry {
                psqa_id: visit.id.clone(),
                sop_instance_uid: String::new(),
                patient_id: String::new(),
                plan_label: String::new(),
                beam: beam.into(),
                date,
                device: visit.field("device"),
                tolerance: tolerance.parse()?,
                normalisation: Some(normalisation.parse()?),
                dose_threshold: Some(threshold.parse().map_err(|_| "the form is damaged")?),
                gpr: sheets::rate(value.trim(), false)?,
            });
        }
    }
    if entries.is_empty() {
        Err("type at least one passing rate".into())
    } else {
        Ok(entries)
    }
}

/// All of the form's results are stored, or none.
pub fn measure(visit: &Visit) -> Answer {
    let store = |entries: Vec<Entry>| {
        let add = |dry_run| {
            visit.run(AddMeasurements {
                entries: entries.clone(),
                dry_run,
                by: visit.by(),
                source: Source::Typed,
            })
        };
        if let Some(Entered::Problem(problem) | Entered::Void(problem)) = add(true)?
            .outcomes
            .into_iter()
            .find(|outcome| matches!(outcome, Entered::Problem(_) | Entered::Void(_)))
        {
            return Err(problem.into());
        }
        let added = add(false)?;
        let saved = match added
            .outcomes
            .iter()
            .filter(|outcome| matches!(outcome, Entered::New(_)))
            .count()
        {
            0 => "That is stored already.".into(),
            1 => "Saved 1 result.".into(),
            count => format!("Saved {count} results."),
        };
        Ok([vec![saved], added.consequences].concat())
    };
    back(visit, entries(visit).map_err(Problem::from).and_then(store))
}

pub fn void(visit: &Visit) -> Answer {
    let kind = visit.choice("kind")?.unwrap_or_default();
    let voided = visit.run(VoidMeasurement {
        id: visit.field("measurement"),
        kind,
        by: visit.by(),
        why: visit.field("why"),
    });
    back(
        visit,
        voided.map(|consequences| [vec!["The result is void.".into()], consequences].concat()),
    )
}

/// `report` is the number of the report on the page, so that a stale page cannot sign off a later one.
pub fn review_form(visit: &Visit, path: &str, report: usize) -> Markup {
    let fields = html! {
        input type="hidden" name="report" value=(report);
        label { "Reason" input.wide name="why" required; }
        // The first button is the one that Enter presses, so it is the safe one.
        button name="decision" value="order" { "Order a measurement" }
        button name="decision" value="sign_off" { "Sign off" }
        p.small.full { "A sign-off takes the plan off the list to measure, and leaves its verdict as it is. An order goes into a new report." }
    };
    html! { h2 #review { "Physicist's review" } (visit.form(&format!("{path}/review"), fields)) }
}

pub fn review(visit: &Visit) -> Answer {
    back(
        visit,
        visit.run(ReviewPlan {
            id: visit.id.clone(),
            orders_measurement: visit.raw("decision") != "sign_off",
            report: visit.raw("report").parse().ok(),
            by: visit.by(),
            why: visit.field("why"),
        }),
    )
}

pub fn resend(visit: &Visit) -> Answer {
    back(
        visit,
        visit
            .run(Resend {
                id: visit.id.clone(),
                destination: visit.filled("destination"),
                by: visit.by(),
            })
            .map(|_| vec!["The report is queued.".into()]),
    )
}

pub fn reassess(visit: &Visit) -> Answer {
    back(
        visit,
        visit
            .run(Reassess {
                id: visit.id.clone(),
                by: visit.by(),
            })
            .map(|(plan, changed)| vec![crate::words::reassessment(&plan, changed)]),
    )
}
