//! The commissioning report: for a physicist to sign, and an auditor to follow.

mod front_page;

use super::article::{Article, Block};
use super::numbers::{fixed, percent};
use super::plot::{DrawError, Mark, Plot};
use super::{DEVICE_NOTICE, SIMULATED, results};
use crate::domain::stats::{self, PlanTrial, Trial};
use crate::domain::time::{Moment, to_the_minute};
use crate::learn::model::{Feature, ModelCard, Target};
use crate::metrics::catalogue;
use crate::qa::commissioning::{Commissioning, FEWEST_FAILURES, Judgement};

pub use front_page::outcome;

const PARTIAL_DEPENDENCE_PLOTS: usize = 4;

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
    let pooled = commissioning.judgements.iter().filter_map(|judgement| {
        Some((
            format!("{} below {}%", judgement.criterion.name(), judgement.limit),
            judgement.pooled.as_ref()?,
        ))
    });
    let accounts = commissioning
        .judgements
        .iter()
        .map(|judgement| format!("{}: {}", judgement.criterion.name(), judgement.account));
    let mut blocks = front_page::outcome(commissioning, card);
    blocks.extend(front_page::what_touches_the_evidence(commissioning));
    blocks.push(Block::Heading(
        "For each criterion, at the model's own limit".into(),
    ));
    blocks.push(results::breakdown("Failure", pooled));
    blocks.push(Block::Bullets(accounts.collect()));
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
        Block::SmallPrint(format!(
            "A criterion passes with at least {FEWEST_FAILURES} failing plans, a sensitivity of 90% and an MAE below the median's. A plan counts as caught if any \
             threshold flags any of its beams, a lower bound fails, or it is unfamiliar. Intervals are exact. Shares weight each plan by the inverse of its chance of being measured. \
             The lower bound should hold for 95% of measurements."
        )),
        Block::Heading("Model, data and split".into()),
        results::card_facts(card),
        results::thresholds(card),
        Block::Paragraph("The evidence is predictions of plans that the predictor had not seen, split by measurement date with each patient on one side. Refits repeat the whole recipe on older plans only.".into()),
    ]);
    for (index, (target, judgement)) in card
        .targets
        .iter()
        .zip(&commissioning.judgements)
        .enumerate()
    {
        blocks.push(Block::Heading(format!(
            "{}: failing below {}%",
            judgement.criterion.in_full(),
            judgement.limit
        )));
        blocks.extend(criterion(commissioning, target, judgement));
        blocks.push(Block::Plots(partial_dependence(commissioning, card, index)));
    }
    blocks.push(Block::Heading(
        "Other machines, QA devices and planning systems".into(),
    ));
    blocks.extend(scenarios(commissioning, card));
    blocks.extend([
        Block::Heading("Approval".into()),
        Block::Paragraph(format!(
            "Commissioned by {by} on {}. Going live is a separate act, which the audit log records.",
            to_the_minute(at)
        )),
        Block::Signatures(vec![format!("Signature of {by}"), "Second physicist".into(), "Date".into()]),
    ]);
    let simulated = if card.simulated {
        format!("{SIMULATED} data: this shows that the machinery works, not clinical accuracy. ")
    } else {
        String::new()
    };
    Article {
        title: format!("Commissioning of model {}", commissioning.model.short()),
        running_head: format!("Model {}", commissioning.model.short()),
        running_foot: format!(
            "{simulated}{DEVICE_NOTICE} Version {}.",
            env!("CARGO_PKG_VERSION")
        ),
        blocks,
    }
}

fn criterion(commissioning: &Commissioning, target: &Target, judgement: &Judgement) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(judgement.account.clone())];
    let Some(pooled) = &judgement.pooled else {
        return blocks;
    };
    let plans = stats::by_plan(&judgement.trials, judgement.limit, |trial| {
        (trial.predicted, trial.flagged)
    });
    let missed: Vec<&Trial> = judgement
        .trials
        .iter()
        .filter(|trial| trial.measured < judgement.limit && !trial.flagged)
        .collect();
    let miss = |trial: &&Trial| {
        let witness = &commissioning.witnesses[trial.plan];
        [
            witness.plan.short(),
            witness.date.to_string(),
            witness.source.in_words().into(),
            format!("{}%", trial.measured),
            format!("{:.2}%", trial.predicted),
            format!("{:.2}%", trial.lower),
        ]
    };
    blocks.extend([
        Block::Plots(plots(target, judgement, &plans)),
        Block::Table(results::comparison("Against the baseline", pooled)),
        results::breakdown("Evidence", judgement.by_source.iter().map(|(source, results)| (source.in_words().into(), results))),
        results::breakdown("Subgroup", judgement.by_subgroup.iter().map(|(name, results)| (name.clone(), results))),
        match missed.is_empty() {
            true => Block::Paragraph("No failure was missed.".into()),
            false => Block::table(["Missed failure (plan id)", "Measured on", "Evidence", "Measured", "Predicted", "Lower bound"], missed.iter().map(miss)),
        },
        trade_off(target, judgement, &plans),
        Block::Paragraph(match judgement.process_limits {
            Some(limits) => format!("TG-218 process limits from this clinic's first attempts: tolerance {:.1}%, action {:.1}%. The action limit in the settings is {}%.", limits.tolerance, limits.action, target.goal.action_limit.0),
            None => "TG-218's process limits take 20 results.".into(),
        }),
    ]);
    blocks
}

/// The share of plans that a threshold alone would clear, and the failing plans among them.
fn cleared_by(plans: &[PlanTrial], threshold: f64) -> (f64, usize) {
    let cleared = || plans.iter().filter(|plan| plan.score > threshold);
    (
        cleared().map(|plan| plan.weight).sum::<f64>()
            / plans.iter().map(|plan| plan.weight).sum::<f64>()
            + 0.0,
        cleared().filter(|plan| plan.failed).count(),
    )
}

fn trade_off(target: &Target, judgement: &Judgement, plans: &[PlanTrial]) -> Block {
    let own = target.calibration.threshold.map(|threshold| threshold.0);
    let steps =
        (0..5).map(|step| judgement.limit + (100.0 - judgement.limit) * f64::from(step) / 5.0);
    let mut columns = vec![[
        "Threshold, were it the only rule".to_string(),
        "Measurements saved".into(),
        "Failing plans missed".into(),
    ]];
    for threshold in stats::sorted(steps.chain(own)) {
        let (saved, missed) = cleared_by(plans, threshold);
        columns.push([
            format!(
                "{threshold:.1}%{}",
                if Some(threshold) == own {
                    " (the model's)"
                } else {
                    ""
                }
            ),
            percent(saved),
            missed.to_string(),
        ]);
    }
    let [header, saved, missed] =
        [0, 1, 2].map(|row| columns.iter().map(|column| column[row].clone()).collect());
    Block::Table(super::article::Table::of_text(header, [saved, missed]))
}

fn plots(target: &Target, judgement: &Judgement, plans: &[PlanTrial]) -> Vec<Plot> {
    let (trials, limit) = (&judgement.trials, judgement.limit);
    let points = |missed: bool| {
        trials
            .iter()
            .filter(move |trial| (trial.measured < limit && !trial.flagged) == missed)
            .map(|trial| (trial.measured, trial.predicted))
    };
    let lowest = trials
        .iter()
        .map(|trial| trial.measured.min(trial.predicted))
        .fold(limit, f64::min);
    let threshold = target
        .calibration
        .threshold
        .into_iter()
        .flat_map(|threshold| [(lowest, threshold.0), (100.0, threshold.0)]);
    let scatter = Plot::new(
        "Predicted against measured. Dashed: equality, the limit and the threshold. Crosses are missed failures.",
        "Measured (%)",
        "Predicted (%)",
    )
    .with(Mark::Guide, [(lowest, lowest), (100.0, 100.0)])
    .with(Mark::Guide, [(limit, lowest), (limit, 100.0)])
    .with(Mark::Guide, threshold)
    .with(Mark::Dots, points(false))
    .with(Mark::Crosses, points(true));
    let (Some(curves), triage) = (stats::curves(plans), stats::Triage::of(plans)) else {
        return vec![scatter];
    };
    let in_use = |x: Option<f64>, y: Option<f64>| x.zip(y).map(|(x, y)| (100.0 * x, 100.0 * y));
    let roc = Plot::new(
        format!(
            "ROC curve, AUC {}. The cross is the model as it decides.",
            fixed(triage.auc, 3)
        ),
        "Passing plans flagged (%)",
        "Sensitivity (%)",
    )
    .with(Mark::Guide, [(0.0, 0.0), (100.0, 100.0)])
    .with(
        Mark::Line,
        [(0.0, 0.0)].into_iter().chain(
            curves
                .0
                .iter()
                .map(|point| (100.0 * (1.0 - point.specificity), 100.0 * point.sensitivity)),
        ),
    )
    .with(
        Mark::Crosses,
        in_use(
            triage.specificity.map(|share| 1.0 - share),
            triage.sensitivity,
        ),
    );
    let by_chance = curves.0.last().map_or(0.0, |point| 100.0 * point.precision);
    let precision = Plot::new(
        format!(
            "Precision and recall, average precision {}. Dashed: chance.",
            fixed(triage.average_precision, 3)
        ),
        "Recall (%)",
        "Precision (%)",
    )
    .with(Mark::Guide, [(0.0, by_chance), (100.0, by_chance)])
    .with(
        Mark::Line,
        curves
            .0
            .iter()
            .map(|point| (100.0 * point.sensitivity, 100.0 * point.precision)),
    );
    let each_threshold = curves
        .0
        .iter()
        .map(|point| cleared_by(plans, point.threshold))
        .map(|(saved, missed)| (100.0 * saved, missed as f64));
    let work = Plot::new(
        "Work saved against misses, for each threshold. The cross is the model as it decides.",
        "Measurements saved (%)",
        "Failing plans missed",
    )
    .with(Mark::Line, each_threshold)
    .with(
        Mark::Crosses,
        [(
            100.0 * triage.work_saved,
            (triage.failures - triage.caught) as f64,
        )],
    );
    vec![scatter, roc, precision, work]
}

/// The metrics that move the prediction most. Twins would all show the same curve, so the strongest stands for them.
fn partial_dependence(commissioning: &Commissioning, card: &ModelCard, target: usize) -> Vec<Plot> {
    let (features, twins) = match &commissioning.overview {
        Some(overview) => (&overview.features, &overview.twins[..]),
        None => (&card.features, &[][..]),
    };
    let mut strongest: Vec<usize> = (0..features.len())
        .filter(|&index| features[index].influence(target) > 0.0)
        .collect();
    strongest.sort_by(|&a, &b| {
        features[b]
            .influence(target)
            .total_cmp(&features[a].influence(target))
    });
    let (mut plots, mut shown) = (Vec::new(), Vec::new());
    for index in strongest {
        if plots.len() < PARTIAL_DEPENDENCE_PLOTS && !shown.contains(&index) {
            let own_twins = twins.get(index).map_or(&[][..], Vec::as_slice);
            let twin_ids: Vec<&str> = own_twins
                .iter()
                .map(|&twin| features[twin].id.as_str())
                .collect();
            plots.extend(dependence_plot(&features[index], target, &twin_ids));
            shown.extend(own_twins);
        }
    }
    plots
}

fn dependence_plot(feature: &Feature, target: usize, twins: &[&str]) -> Option<Plot> {
    const TWINS_NAMED: usize = 4;
    let metric = catalogue::find(&feature.id)?;
    let unit = if metric.unit.symbol.is_empty() {
        String::new()
    } else {
        format!(" ({})", metric.unit.symbol)
    };
    let mut caption = format!("Partial dependence on: {}.", metric.label);
    if !twins.is_empty() {
        caption += &format!(
            " Its twins move with it: {}",
            twins[..twins.len().min(TWINS_NAMED)].join(", ")
        );
        caption += if twins.len() > TWINS_NAMED {
            " and more."
        } else {
            "."
        };
    }
    let line = feature
        .deciles()
        .into_iter()
        .zip(feature.partial_dependence[target]);
    let plot = Plot::new(
        caption,
        format!("{}{unit}", metric.id),
        "Mean prediction (%)",
    );
    Some(plot.with(Mark::Line, line.clone()).with(Mark::Dots, line))
}

pub fn scenarios(commissioning: &Commissioning, card: &ModelCard) -> Vec<Block> {
    if commissioning.scenarios.is_empty() {
        return vec![Block::Paragraph("The history has enough measured plans for only one machine, QA device and planning system, so there is nothing to transfer to.".into())];
    }
    let rows = commissioning.scenarios.iter().flat_map(|scenario| {
        scenario
            .results
            .iter()
            .zip(&card.targets)
            .filter_map(move |(results, target)| {
                let results = results.as_ref()?;
                Some([
                    format!("{} ({})", scenario.trained_on, scenario.training_plans),
                    format!(
                        "{} ({})",
                        if scenario.differs_in.is_empty() {
                            "its own newest plans"
                        } else {
                            &scenario.tested_on
                        },
                        results.plans
                    ),
                    if scenario.differs_in.is_empty() {
                        "-".into()
                    } else {
                        scenario.differs_in.join(", ")
                    },
                    target.goal.criterion.name(),
                    fixed(results.errors.mae, 2),
                    fixed(results.median_errors.mae, 2),
                    fixed(results.errors.rmse, 2),
                    fixed(results.triage.auc, 3),
                ])
            })
    });
    vec![
        Block::Paragraph("The same learners, trained on one set-up and tested on other patients of another. This informs; it does not widen the model's scope.".into()),
        Block::table(["Trained on (plans)", "Tested on (plans)", "Differs in", "Criterion", "MAE", "Median's MAE", "RMSE", "AUC"], rows),
    ]
}
