//! The commissioning report: for a physicist to sign, and an auditor to follow.
//!
//! This file puts the report's parts in order. `front_page` gives the outcome, `criterion` the
//! evidence for each criterion, `dependence` the metrics that the model leans on, and `transfer`
//! how its recipe does on other set-ups.

mod criterion;
mod dependence;
mod front_page;
mod misses;
mod plots;
mod trade_off;
mod transfer;

use super::article::{Article, Block};
use super::notices::{DEVICE_NOTICE, SIMULATED};
use super::plot::DrawError;
use super::results;
use crate::domain::time::{Moment, to_the_minute};
use crate::learn::model::ModelCard;
use crate::qa::commissioning::{Commissioning, FEWEST_FAILURES};

pub use front_page::outcome;
pub use transfer::scenarios;

const EVIDENCE: &str = "The evidence is predictions of plans that the predictor had not seen, \
    split by measurement date with each patient on one side. \
    Refits repeat the whole recipe on older plans only.";

/// A model's commissioning, with who did it and when.
pub struct Signed<'a> {
    pub commissioning: &'a Commissioning,
    pub card: &'a ModelCard,
    pub by: &'a str,
    pub at: Moment,
}

pub fn html(signed: &Signed) -> Result<String, DrawError> {
    super::html::page(&article(signed))
}

/// The outcome, what it means on each machine, and each criterion's line.
pub fn summary(commissioning: &Commissioning, card: &ModelCard) -> Vec<Block> {
    let mut pooled_results = Vec::new();
    let mut accounts = Vec::new();
    for judgement in &commissioning.judgements {
        let criterion = judgement.criterion.name();
        if let Some(pooled) = &judgement.pooled {
            pooled_results.push((format!("{criterion} below {}%", judgement.limit), pooled));
        }
        accounts.push(format!("{criterion}: {}", judgement.account));
    }

    let mut blocks = front_page::outcome(commissioning, card);
    blocks.extend(front_page::voids_events_and_attempts(commissioning));
    blocks.extend([
        Block::Heading("For each criterion, at the model's own limit".into()),
        results::breakdown("Failure", pooled_results),
        Block::Bullets(accounts),
    ]);
    blocks
}

pub fn article(signed: &Signed) -> Article {
    let Signed {
        commissioning,
        card,
        by,
        at,
    } = *signed;
    let mut blocks = vec![Block::facts([
        ("Model (SHA-256)", commissioning.model.to_string()),
        ("Commissioned by", format!("{by}, {}", to_the_minute(at))),
    ])];
    blocks.extend(summary(commissioning, card));
    blocks.extend([
        how_a_criterion_is_judged(),
        Block::Heading("Model, data and split".into()),
        results::card_facts(card),
        results::thresholds(card),
        Block::Paragraph(EVIDENCE.into()),
    ]);

    let criteria = card.targets.iter().zip(&commissioning.judgements);
    for (target_index, (target, judgement)) in criteria.enumerate() {
        blocks.extend(criterion::blocks(commissioning, target, judgement));
        blocks.push(Block::Plots(dependence::plots(
            commissioning,
            card,
            target_index,
        )));
    }

    blocks.push(Block::Heading(
        "Other machines, QA devices and planning systems".into(),
    ));
    blocks.extend(scenarios(commissioning, card));
    blocks.extend(approval(by, at));

    Article {
        title: format!("Commissioning of model {}", commissioning.model.short()),
        running_head: format!("Model {}", commissioning.model.short()),
        running_foot: running_foot(card),
        blocks,
    }
}

fn how_a_criterion_is_judged() -> Block {
    Block::SmallPrint(format!(
        "A criterion passes with at least {FEWEST_FAILURES} failing plans, a sensitivity of 90% \
         and an MAE below the median's. A plan counts as caught if any threshold flags any of its \
         beams, a lower bound fails, or it is unfamiliar. Intervals are exact. \
         Shares weight each plan by the inverse of its chance of being measured. \
         The lower bound should hold for 95% of measurements."
    ))
}

fn approval(by: &str, at: Moment) -> [Block; 3] {
    [
        Block::Heading("Approval".into()),
        Block::Paragraph(format!(
            "Commissioned by {by} on {}. \
             Going live is a separate act, which the audit log records.",
            to_the_minute(at)
        )),
        Block::signatures(by),
    ]
}

fn running_foot(card: &ModelCard) -> String {
    let warning = if card.simulated {
        format!("{SIMULATED} data: this shows that the machinery works, not clinical accuracy. ")
    } else {
        String::new()
    };
    format!(
        "{warning}{DEVICE_NOTICE} Version {}.",
        env!("CARGO_PKG_VERSION")
    )
}
