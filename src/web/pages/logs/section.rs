//! What the logs show of one plan.

use maud::{Markup, html};

use crate::app::logs::{deliveries_of, traces_of};
use crate::app::plans::PlanDetails;
use crate::formats::report::{html as article, logs};
use crate::qa::logs::{BeamHistory, Outcome, PlanDeliveries};
use crate::store::format::PlanRecord;
use crate::store::format::logs::LOGGING_MACHINES;
use crate::web::parts::{Tone, badge};
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// Each takes a log to be read again, so a plan of many beams shows only its gravest.
const MOST_LOGS_DRAWN: usize = 12;

/// For a plan's page, with its own heading. Nothing in a clinic that takes no logs.
pub fn section(visit: &Visit, details: &PlanDetails) -> Result<Markup, Problem> {
    let record = &details.record;
    if visit.store().count(LOGGING_MACHINES) == 0 {
        return Ok(html! {});
    }
    let deliveries = deliveries_of(visit.store(), record)?;
    Ok(html! {
        h2 #logs { "Delivery, by the machine's logs" }
        p { (outcome_badge(&deliveries)) " " (logs::summary(&deliveries)) }
        (article::blocks(&logs::details(&deliveries))?)
        (pictures(visit, record, &deliveries)?)
    })
}

/// For the top of a plan's page, since a plan may deviate whatever its state. Mostly nothing.
pub fn warning(visit: &Visit, record: &PlanRecord) -> Result<Markup, Problem> {
    let deliveries = deliveries_of(visit.store(), record)?;
    Ok(html! {
        @if deliveries.kin_deviates || deliveries.outcome() == Some(Outcome::Deviates) {
            p.message.refusal {
                (logs::summary(&deliveries)) " " a href="#logs" { "See the delivery" }
            }
        }
    })
}

fn outcome_badge(deliveries: &PlanDeliveries) -> Markup {
    match deliveries.outcome() {
        None => badge(Tone::Neutral, "Not seen"),
        Some(outcome) => badge(tone_of(outcome), outcome.in_words()),
    }
}

pub fn tone_of(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::AsPlanned => Tone::Good,
        Outcome::NotChecked => Tone::Attention,
        Outcome::Deviates => Tone::Alarm,
    }
}

/// The first is open, and the others can be unfolded.
fn pictures(
    visit: &Visit,
    record: &PlanRecord,
    deliveries: &PlanDeliveries,
) -> Result<Markup, Problem> {
    let mut beams: Vec<&BeamHistory> = deliveries.beams.iter().collect();
    beams.sort_by_key(|beam| beam.outcome() != Outcome::Deviates);
    let parts = beams
        .into_iter()
        .flat_map(|beam| beam.telling_parts().iter().map(move |part| (beam, part)));

    let mut drawn = Vec::new();
    for (beam, part) in parts.take(MOST_LOGS_DRAWN) {
        if let Some(traces) = traces_of(visit.store(), record, beam, part)? {
            drawn.push(html! {
                details open[drawn.is_empty()] {
                    summary { (beam.name) " on " (part.time.format("%Y-%m-%d at %H:%M")) }
                    (article::blocks(&logs::pictures(&part.check, &traces))?)
                }
            });
        }
    }
    Ok(html! { @for each in drawn { (each) } })
}
