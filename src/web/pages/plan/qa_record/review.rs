//! The physicist's review: signing a plan off, or ordering its measurement. Neither can be taken
//! back, so each is confirmed.

use maud::{Markup, html};

use super::record;
use crate::app::qa_records::{RecordDetails, ReviewPlan, ReviewSeenPlan};
use crate::app::{OpError, Refusal};
use crate::formats::report::html::blocks;
use crate::formats::report::record::{finding_words, results, wording};
use crate::web::parts::plan_forms::back_to_plan;
use crate::web::parts::{Question, badge, check_seen, plan_link};
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;
use crate::words;

pub const ORDER_CONSEQUENCES: &str = "The plan goes on the list to measure, and so do its copies \
    and replans. Results from before the order do not answer it. A new report goes wherever the \
    last one went, and a signed QA record becomes outdated. An order cannot be taken back.";

#[derive(Clone, Copy, PartialEq)]
enum Decision {
    SignOff,
    Order,
}

pub fn form(visit: &Visit, details: &RecordDetails) -> Markup {
    let fields = record::fields(visit, details, "review");
    let sign_off = match details.document.standing_sign_off() {
        Some(_) => "Sign off again…",
        None => "Sign off…",
    };
    fields.form(html! {
        (fields.seen(&details.seen))
        // Enter presses a form's first button, unless that is disabled.
        button disabled hidden {}
        (fields.text("Reason", "why", "").wide().required())
        button name="decision" value="sign_off" { (sign_off) }
        button name="decision" value="order" { "Order a measurement…" }
        p.small.full {
            "A sign-off makes the QA record final, and takes the plan off the list to measure. \
             An order goes into a new report."
        }
    })
}

pub fn review(visit: &Visit) -> Answer {
    confirm_and_review(visit).or_else(|problem| back_to_plan(visit, Err(problem)))
}

fn confirm_and_review(visit: &Visit) -> Answer {
    let decision = match visit.form.as_typed("decision") {
        "sign_off" => Decision::SignOff,
        "order" => Decision::Order,
        _ => {
            return Err(Problem::bad_request(
                "choose whether to sign off or to order",
            ));
        }
    };
    let Some(why) = visit.form.optional("why") else {
        return Err(OpError::from(Refusal::NoReason).into());
    };
    let details = record::details(visit)?;
    check_seen(visit, &details.seen)?;

    let back = format!("/plans/{}", visit.id);
    let question = match decision {
        Decision::SignOff => sign_off_question(visit, &details, &why, &back)?,
        Decision::Order => order_question(visit, &details, &why, &back),
    };
    if let Some(page) = question.unless_confirmed(visit)? {
        return Ok(page);
    }

    let news = visit.run(ReviewSeenPlan {
        review: ReviewPlan {
            id: visit.id.clone(),
            orders_measurement: decision == Decision::Order,
            report: None,
            by: visit.by(),
            why,
        },
        seen: details.seen,
    })?;
    if decision == Decision::Order {
        return visit.then_tell(&back, Ok(news));
    }

    let signed = record::details(visit)?;
    let mut lines = words::console::news(&news);
    lines.extend(words::qa_records::after_sign_off(&signed));
    if signed.document.is_in_order() {
        visit.then_show(&back, Ok(lines))
    } else {
        visit.then_warn(&back, lines)
    }
}

/// It shows what is being signed: today's evidence, and not that of an earlier record.
fn sign_off_question<'a>(
    visit: &Visit,
    details: &RecordDetails,
    why: &str,
    back: &'a str,
) -> Result<Question<'a>, Problem> {
    let unsigned = &details.unsigned;
    let finding = unsigned.record.finding;
    let consequences = html! {
        p { (plan_link(visit, unsigned.record.plan)) }
        p {
            "Its QA record will say: "
            (badge(record::tone(finding), finding_words(finding).signed))
        }
        (record::warnings(unsigned))
        (blocks(&results::blocks(&unsigned.record))?)
        p { "Independent dose calculation. " (wording::dose_checks(&unsigned.record).join(" ")) }
        p { "Your reason: " (why) }
        p {
            "The record is signed in your name, and cannot be changed afterwards. "
            @if details.recipients.is_empty() {
                "No destination asks for it."
            } @else {
                "It goes to " (details.recipients.join(", ")) "."
            }
        }
    };
    Ok(Question {
        title: "Sign this plan off?",
        consequences,
        button: "Sign off",
        back,
    })
}

fn order_question<'a>(
    visit: &Visit,
    details: &RecordDetails,
    why: &str,
    back: &'a str,
) -> Question<'a> {
    Question {
        title: "Order a measurement?",
        consequences: html! {
            p { (plan_link(visit, details.document.record.plan)) }
            p { (ORDER_CONSEQUENCES) }
            p { "Your reason: " (why) }
        },
        button: "Order the measurement",
        back,
    }
}
