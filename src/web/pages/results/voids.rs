//! Striking a result out on its plan's page, and taking that back.

use maud::{Markup, html};

use super::consequences::{self, announce, ask_if};
use super::shown::{Shown, plan_as_shown, subject_name};
use crate::app::plans::PlanDetails;
use crate::app::results::{RestoreMeasurement, VoidMeasurement, rehearse};
use crate::app::{News, Op};
use crate::store::format::MeasurementRecord;
use crate::web::parts::plan_forms::back_to_plan;
use crate::web::parts::{Fields, Question, record_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

const VOID_KINDS: [(&str, &str); 3] = [
    ("typo", "A typing error"),
    ("wrong-plan", "It is another plan's"),
    ("set-up", "A set-up error"),
];

/// How voiding and restoring differ in words.
struct Wording {
    question: &'static str,
    button: &'static str,
    done: &'static str,
}

const VOIDING: Wording = Wording {
    question: "Void this result?",
    button: "Void this result",
    done: "The result is void.",
};
const RESTORING: Wording = Wording {
    question: "Restore this result?",
    button: "Restore this result",
    done: "The result counts again.",
};

/// Who voided the result, if anyone has, and the form that voids or restores it.
pub fn cell(visit: &Visit, details: &PlanDetails, record: &MeasurementRecord) -> Markup {
    let (action, name, wording) = match record.voided {
        Some(_) => ("restore", "Restore", RESTORING),
        None => ("void", "Void", VOIDING),
    };
    let path = format!("/plans/{}/{action}", details.record.id);
    let fields = Fields::of_row(visit, &path, &record.id.to_string());
    let form = fields.form(html! {
        (fields.seen(&Shown::of(&details.record, &details.measurements)))
        @if record.voided.is_none() {
            (fields.select("What was wrong", "kind", "typo", VOID_KINDS))
        }
        (fields.text("Reason", "why", "").required())
        button { (wording.button) }
    });
    html! {
        @if let Some(void) = &record.voided {
            div { "Void by " (void.signature.by) " (" (void.kind) "): " (void.signature.why) }
        }
        @if visit.may_act() {
            details open[fields.is_back()] { summary { (name) } (form) }
        }
    }
}

pub fn void(visit: &Visit) -> Answer {
    let answer = visit.form.choice("kind").and_then(|kind| {
        correct(visit, VOIDING, |id| VoidMeasurement {
            id,
            kind: kind.unwrap_or_default(),
            by: visit.by(),
            why: visit.form.text("why"),
        })
    });
    answer.or_else(|refusal| back_to_plan(visit, Err(refusal)))
}

pub fn restore(visit: &Visit) -> Answer {
    let answer = correct(visit, RESTORING, |id| RestoreMeasurement {
        id,
        by: visit.by(),
        why: visit.form.text("why"),
    });
    answer.or_else(|refusal| back_to_plan(visit, Err(refusal)))
}

/// `request` is given the result's id.
fn correct<O: Op<Reply = Vec<News>>>(
    visit: &Visit,
    wording: Wording,
    request: impl Fn(String) -> O,
) -> Answer {
    let (plan, results) = plan_as_shown(visit)?;
    let wanted = visit.form.as_typed("row");
    let result = results.iter().find(|it| it.id.to_string() == wanted);
    let result = result.ok_or_else(|| Problem::bad_request("this plan has no such result"))?;
    let request = || request(format!("{}/{}", plan.id, result.id));

    let (_, foreseen) = rehearse(&visit.console.app, visit.now, |app| {
        request().run(app, visit.now)
    })?;
    let back = format!("/plans/{}", plan.id);
    let measurement = &result.measurement;
    let question = Question {
        title: wording.question,
        consequences: html! {
            p {
                (record_link(&plan)) ": " (subject_name(&plan, measurement.subject)) ", "
                (measurement.gpr) "% at " (measurement.criterion) "."
            }
            (consequences::list(visit, &foreseen))
        },
        button: wording.button,
        back: &back,
    };
    if let Some(page) = ask_if(!foreseen.is_empty(), visit, question)? {
        return Ok(page);
    }

    let news = visit.run(request())?;
    announce(visit, &back, wording.done.into(), &foreseen, &news)
}
