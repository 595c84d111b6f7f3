//! Assigning and discarding waiting results.

use axum::http::StatusCode;
use maud::html;

use super::filter::Filter;
use super::item::anchor;
use crate::app::results::{AssignWaiting, DiscardWaiting, rehearse};
use crate::app::{News, Op, OpError, Refusal};
use crate::domain::digest::Digest;
use crate::domain::names::DeviceName;
use crate::domain::plan::PlanId;
use crate::domain::time::parse_day;
use crate::formats::sheets::{self, Field, Remedy, Row};
use crate::store::format::{PLANS, WAITING, WaitingResult};
use crate::web::pages::results::analysis::{self, Analysis, Mistakes};
use crate::web::pages::results::consequences::{self, announce, ask_if};
use crate::web::pages::results::on_plan::qa_report;
use crate::web::parts::{Question, plan_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::results::{MendedIn, in_a_line, label, problem};

const DISCARDED_LISTED: usize = 20;

pub fn pdf(visit: &Visit) -> Answer {
    qa_report(visit, result_in_path(visit)?.row.pdf)
}

fn result_in_path(visit: &Visit) -> Result<WaitingResult, Problem> {
    let id: Digest = visit.id.parse().map_err(|_| Problem::no_such_page())?;
    let result = visit.store().get(WAITING, id).map_err(OpError::from)?;
    result.ok_or_else(|| {
        let why = "that result waits no more. It was matched, assigned or discarded after you \
                   opened the page";
        Problem::new(StatusCode::GONE, why)
    })
}

/// Any of the buttons of one result.
pub fn settle(visit: &Visit) -> Answer {
    let back = Filter::of(visit).path();
    let answer = result_in_path(visit).and_then(|result| match visit.form.as_typed("do") {
        "assign" => assign(visit, &result, &back),
        "discard" => discard(visit, &[result], &back),
        // The page searches for what the form brings back.
        _ => {
            visit.keep_typed();
            visit.then_show(&format!("{back}#{}", anchor(&result)), Ok(Vec::new()))
        }
    });
    answer.or_else(|refusal| visit.then_show(&back, Err(refusal)))
}

pub fn discard_all_found(visit: &Visit) -> Answer {
    let filter = Filter::of(visit);
    let back = filter.path();
    let answer = filter
        .found()
        .and_then(|found| discard(visit, &found, &back));
    answer.or_else(|refusal| visit.then_show(&back, Err(refusal)))
}

fn assign(visit: &Visit, result: &WaitingResult, back: &str) -> Answer {
    let (plan, request) = read_assignment(visit, result)?;
    let (trial, foreseen) = rehearse(&visit.console.app, visit.now, |app| {
        request.clone().run(app, visit.now)
    })
    .map_err(in_the_forms_words)?;

    let mut doubts: Vec<String> = trial.iter().filter_map(doubt).collect();
    let measured = request.date.map(|date| date.date()).or(result.row.day());
    let record = visit.store().get(PLANS, plan).map_err(OpError::from)?;
    // A failed plan is often optimised again under the same label.
    if let Some(made) = record.and_then(|record| record.plan_date)
        && measured.is_some_and(|measured| measured < made)
    {
        doubts.push(format!(
            "That plan was made on {made}, after the measurement. The result may be of an earlier \
             plan with the same label."
        ));
    }
    let question = Question {
        title: "Assign this result?",
        consequences: html! {
            p { strong { (in_a_line(&result.row)) } " goes to " (plan_link(visit, plan)) "." }
            @for doubt in &doubts { p { (doubt) } }
            (consequences::list(visit, &foreseen))
        },
        button: "Assign the result",
        back,
    };
    if let Some(page) = ask_if(!doubts.is_empty() || !foreseen.is_empty(), visit, question)? {
        return Ok(page);
    }

    let mut news = visit.run(request)?;
    news.retain(|news| !matches!(news, News::ResultStored { .. }));
    let done = format!("The result is assigned to {}.", plan.short());
    announce(visit, back, done, &foreseen, &news)
}

/// What a person should look at twice.
fn doubt(news: &News) -> Option<String> {
    match news {
        News::AssignedToOtherPatient { in_row, in_plan } => Some(format!(
            "That is another patient: the result names {in_row}, and the plan is of {in_plan}."
        )),
        News::AssignedWithOtherRate { in_row, stored } => Some(format!(
            "Its file says {in_row}%, and it will be stored as {stored}%."
        )),
        _ => None,
    }
}

fn in_the_forms_words(error: OpError) -> Problem {
    if let OpError::Refused(refusal) = &error
        && let Refusal::StillWaiting(why) = &**refusal
    {
        return Problem::bad_request(problem(why, MendedIn::Result));
    }
    error.into()
}

fn read_assignment(
    visit: &Visit,
    result: &WaitingResult,
) -> Result<(PlanId, AssignWaiting), Problem> {
    let (form, row) = (&visit.form, &result.row);
    let mut mistakes = Mistakes::default();
    let plan = form.text("plan").parse().map(PlanId);
    if plan.is_err() {
        mistakes.0.push("choose its plan".into());
    }
    let empty = needed_fields(row).filter(|(name, _)| form.optional(name).is_none());
    mistakes
        .0
        .extend(empty.map(|(_, label)| format!("{label}: fill it in")));

    let as_fraction = false;
    let gpr = mistakes.parse("Passing rate", form.as_typed("gpr"), |text| {
        sheets::rate(text, as_fraction)
    });
    let day = mistakes.parse("Date", form.as_typed("date"), parse_day);
    let analysis = Analysis::read(form, &mut mistakes);
    mistakes.refuse_if_any()?;

    let plan = plan.map_err(|_| Problem::no_such_page())?;
    let request = AssignWaiting {
        id: result.id.to_string(),
        plan: plan.to_string(),
        beam: Some(form.text("beam")),
        // The form has no time of day, so the row keeps its own unless the day has changed.
        date: day.filter(|day| Some(*day) != row.day()).map(Into::into),
        device: form.optional("device").map(DeviceName::from),
        tolerance: analysis.tolerance,
        normalisation: analysis.normalisation,
        dose_threshold: analysis.dose_threshold,
        gpr,
        by: visit.by(),
    };
    Ok((plan, request))
}

/// The name and the label of each field that must not be empty.
fn needed_fields(row: &Row) -> impl Iterator<Item = (&'static str, &'static str)> {
    let mut needed = vec![
        ("gpr", "Passing rate"),
        ("date", "Date"),
        ("device", label(Remedy::Device)),
        (analysis::CRITERION, label(Remedy::Criterion)),
    ];
    // These have a usual value, which is not taken where the file said something else.
    let if_unread = [
        (Field::Beam, "beam", "Beam"),
        (
            Field::Normalisation,
            analysis::NORMALISATION,
            label(Remedy::Normalisation),
        ),
        (
            Field::DoseThreshold,
            analysis::DOSE_THRESHOLD,
            label(Remedy::DoseThreshold),
        ),
    ];
    for (field, name, label) in if_unread {
        if row.unread.contains_key(&field) {
            needed.push((name, label));
        }
    }
    needed.into_iter()
}

fn discard(visit: &Visit, results: &[WaitingResult], back: &str) -> Answer {
    if results.is_empty() {
        return Err(Problem::bad_request("no such result is waiting any more"));
    }
    let clinic = &visit.settings().clinic;
    let might_fail = |result: &&WaitingResult| result.row.might_fail(&clinic.criteria);
    let failures = results.iter().filter(might_fail).count();
    let ids: Vec<String> = results.iter().map(|result| result.id.to_string()).collect();
    let how_many = count(results.len(), "waiting result", "waiting results");

    let question = Question {
        title: &format!("Discard {how_many}?"),
        consequences: html! {
            // The hash ties the answer to these very results, also to those that are not listed.
            ul data-results=(Digest::of_parts(&ids)) {
                @for result in results.iter().take(DISCARDED_LISTED) {
                    li { (in_a_line(&result.row)) }
                }
                @if results.len() > DISCARDED_LISTED {
                    li { "and " (results.len() - DISCARDED_LISTED) " more" }
                }
            }
            @if failures > 0 {
                p {
                    strong {
                        "That drops " (count(failures, "possible failure", "possible failures")) "."
                    }
                    " New plans of such a patient can then be cleared again."
                }
            }
            p { "This cannot be undone, and importing the file again brings nothing back." }
        },
        button: "Discard",
        back,
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    visit.run(DiscardWaiting {
        ids,
        by: visit.by(),
        why: visit.form.text("why"),
    })?;
    visit.then_show(back, Ok(vec![format!("Discarded {how_many}.")]))
}
