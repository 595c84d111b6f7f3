//! The commissioning report's chapter on one criterion.

use super::{misses, plots, trade_off};
use crate::domain::stats;
use crate::formats::report::article::Block;
use crate::formats::report::results;
use crate::learn::model::Target;
use crate::qa::commissioning::{Commissioning, Judgement, SITE_SUBGROUP};

pub fn blocks(commissioning: &Commissioning, target: &Target, judgement: &Judgement) -> Vec<Block> {
    let heading = format!(
        "{}: failing below {}%",
        judgement.criterion.in_full(),
        judgement.limit
    );
    let mut blocks = vec![
        Block::Heading(heading),
        Block::Paragraph(judgement.account.clone()),
    ];
    let Some(pooled) = &judgement.pooled else {
        return blocks;
    };

    let plans = stats::by_plan(&judgement.trials, judgement.limit, |trial| {
        (trial.predicted, trial.flagged)
    });
    let by_source = judgement
        .by_source
        .iter()
        .map(|(source, results)| (source.in_words().into(), results));
    let mut by_site = Vec::new();
    let mut by_subgroup = Vec::new();
    for (name, results) in &judgement.by_subgroup {
        match name.strip_prefix(SITE_SUBGROUP) {
            Some(site) => by_site.push((site.to_string(), results)),
            None => by_subgroup.push((name.clone(), results)),
        }
    }
    blocks.extend([
        Block::Plots(plots::all(target, judgement, &plans)),
        Block::Table(results::comparison("Against the baseline", pooled)),
        results::breakdown("Evidence", by_source),
        results::breakdown("Subgroup", by_subgroup),
    ]);
    // An earlier release's commissioning knows no treatment sites.
    if !by_site.is_empty() {
        blocks.push(results::breakdown("Treatment site", by_site));
    }
    blocks.extend([
        misses::table(commissioning, judgement),
        trade_off::table(target, judgement, &plans),
        Block::Paragraph(process_limits(target, judgement)),
    ]);
    blocks
}

fn process_limits(target: &Target, judgement: &Judgement) -> String {
    let Some(limits) = judgement.process_limits else {
        return "TG-218's process limits take 20 results.".into();
    };
    format!(
        "TG-218 process limits from this clinic's first attempts: tolerance {:.1}%, \
         action {:.1}%. The action limit in the settings is {}%.",
        limits.tolerance, limits.action, target.goal.action_limit.0
    )
}
