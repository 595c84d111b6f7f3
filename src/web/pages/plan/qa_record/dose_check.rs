//! Recording a plan's independent dose calculation.

use maud::{Markup, html};

use super::record;
use super::review::ORDER_CONSEQUENCES;
use crate::app::qa_records::{RecordDetails, RecordDoseCheck};
use crate::qa::record::{DoseOutcome, parse_dose_difference};
use crate::web::parts::plan_forms::back_to_plan;
use crate::web::parts::{Question, check_seen, plan_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

/// None is chosen at first, so that nobody records a pass without saying so.
const OUTCOMES: [(&str, &str); 3] = [("", "Choose…"), ("passed", "Passed"), ("failed", "Failed")];

pub fn form(visit: &Visit, details: &RecordDetails) -> Markup {
    let fields = record::fields(visit, details, "dose-check");
    let form = fields.form(html! {
        (fields.seen(&details.seen))
        (fields.select("Outcome", "result", "", OUTCOMES))
        (fields.text("Program", "program", ""))
        // Not a number's box, whose keypad has no minus sign on a phone.
        (fields.text("Difference (%)", "difference", ""))
        (fields.text("Note", "why", "").wide())
        button { "Record the calculation" }
    });
    if details.document.record.dose_checks.is_empty() {
        return form;
    }
    html! { details open[fields.is_back()] { summary { "Record another" } (form) } }
}

pub fn save(visit: &Visit) -> Answer {
    confirm_and_save(visit).or_else(|problem| back_to_plan(visit, Err(problem)))
}

fn confirm_and_save(visit: &Visit) -> Answer {
    let form = &visit.form;
    let Some(outcome) = form.choice("result")? else {
        return Err(Problem::bad_request(
            "say whether the calculation passed or failed",
        ));
    };
    let difference = form.optional("difference");
    let difference = difference.map(|text| parse_dose_difference(&text));
    let difference_percent = difference.transpose().map_err(Problem::bad_request)?;
    let details = record::details(visit)?;
    check_seen(visit, &details.seen)?;

    let back = format!("/plans/{}", visit.id);
    if let Some(question) = question(visit, &details, outcome, &back)
        && let Some(page) = question.unless_confirmed(visit)?
    {
        return Ok(page);
    }

    let news = visit.run(RecordDoseCheck {
        id: visit.id.clone(),
        outcome,
        program: form.text("program"),
        difference_percent,
        by: visit.by(),
        why: form.text("why"),
        seen: Some(details.seen),
    })?;
    let mut lines = words::qa_records::after_dose_check(&record::details(visit)?);
    lines.extend(words::console::news(&news));
    match outcome {
        DoseOutcome::Passed => visit.then_show(&back, Ok(lines)),
        DoseOutcome::Failed => visit.then_warn(&back, lines),
    }
}

/// None for the usual case: a pass, before the plan is signed off.
fn question<'a>(
    visit: &Visit,
    details: &RecordDetails,
    outcome: DoseOutcome,
    back: &'a str,
) -> Option<Question<'a>> {
    let (title, consequences) = if outcome == DoseOutcome::Failed {
        (
            "Record a failed dose calculation?",
            format!("This also orders a measurement. {ORDER_CONSEQUENCES}"),
        )
    } else if details.document.standing_sign_off().is_some() {
        (
            "Record a dose calculation after the sign-off?",
            "The signed QA record does not hold it, and becomes outdated. Every destination that \
             has the record is told so, and the plan needs a new sign-off."
                .into(),
        )
    } else {
        return None;
    };
    Some(Question {
        title,
        consequences: html! {
            p { (plan_link(visit, details.document.record.plan)) }
            p { (consequences) }
        },
        button: "Record the calculation",
        back,
    })
}
