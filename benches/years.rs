//! A hundred simulated clinic years, each once steady and once with a leaf-gap error that nobody records.
//!
//! The gamma results of one pool of plans are reused. Training, commissioning, weighting and the checks are the product's.

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use psqa::{
    commission::Commissioning,
    digest::Digest,
    gamma::{Criterion, Measurement, Subject},
    metrics,
    model::{FrozenMachine, Goal, Kind, Level, Model, ModelId, Recipe, Samples, Validation},
    monitor::{self, Attempt, Charts, Followed, Frozen, Monthly, Observed, REFERENCE_PLANS, Selection},
    plan::PlanId,
    random,
    simulate::Site,
    stats,
    time::Moment,
    train::{self, Calibrated, Case, History, Order, Rate},
};
use rand::{RngExt, seq::SliceRandom};
use rayon::prelude::*;

const YEARS: usize = 100;
const POOL: usize = 6000;
const HISTORY: usize = 600;
const LIVE_PLANS: usize = 1000;
const ERROR_AT: usize = 500;
const SAMPLE_SHARE: f64 = 0.1;
const FAULTY_GAP_MM: f64 = -0.65;

/// A plan's rates: steady, measured again, and with the error.
struct Pooled {
    case: Case,
    rates: [Vec<f64>; 3],
}

#[derive(Default)]
struct Year {
    saved: usize,
    failures: usize,
    missed: usize,
    /// Failures caught, and misses, as monitoring weights them and as a plain count would.
    monitored: [f64; 2],
    unweighted: [f64; 2],
    falsely_suspended: bool,
    plans_to_suspension: Option<usize>,
}

fn goals() -> Vec<Goal> {
    Criterion::defaults().map(|(criterion, limit)| Goal { criterion, action_limit: limit, limit }).into()
}

fn fails(rates: &[f64]) -> bool {
    rates.iter().zip(goals()).any(|(&gpr, goal)| goal.limit.is_failed_by(gpr))
}

fn pooled(site: &Site, index: usize) -> Result<Pooled> {
    let plan = site.plan(index, NaiveDate::default());
    let mut faulty = site.clone();
    faulty.errors.leaf_gap_mm = FAULTY_GAP_MM;
    let measure = |(site, attempt): (&Site, usize)| {
        let rates = site.measure(&plan, &Criterion::defaults().map(|own| own.0), attempt);
        rates.into_iter().filter(|rate| rate.subject == Subject::Plan).map(|rate| rate.gpr).collect::<Vec<_>>()
    };
    let (rates, id) = ([(site, 0), (site, 1), (&faulty, 0)].map(measure), Digest::of(&index.to_le_bytes()));
    let case = Case {
        plan: PlanId(id),
        patient: id,
        date: NaiveDate::default().into(),
        machine: site.machine.clone(),
        planning_system: plan.plan.planning_system.clone(),
        beam_kinds: plan.plan.beams().map(|beam| beam.kind()).collect(),
        metrics: metrics::of_plan(&plan.plan, |_| site.profile.limits())?.remove(0),
        rates: goals()
            .iter()
            .zip(&rates[0])
            .map(|(goal, &gpr)| Rate {
                device: site.device.clone(),
                subject: Subject::Plan,
                criterion: goal.criterion,
                gpr,
            })
            .collect(),
        weight: 1.0,
    };
    Ok(Pooled { case, rates })
}

fn moment(plan: usize) -> Moment {
    Moment::default() + TimeDelta::hours(8 * plan as i64 + 1)
}

fn history(plans: &[&Pooled]) -> History {
    History {
        cases: plans
            .iter()
            .enumerate()
            .map(|(index, plan)| Case { date: moment(index).naive_local(), ..plan.case.clone() })
            .collect(),
        ..History::default()
    }
}

fn attempts(model: &Model, plan: PlanId, rates: &[f64], at: Moment) -> Vec<Attempt> {
    let measurement = |(goal, &gpr): (Goal, &f64)| Measurement {
        plan,
        subject: Subject::Plan,
        device: model.card.scope.device.clone(),
        criterion: goal.criterion,
        date: at.naive_local(),
        gpr,
    };
    goals()
        .into_iter()
        .zip(rates)
        .map(measurement)
        .map(|measurement| Attempt { measurement, recorded_at: at })
        .collect()
}

/// Each plan is predicted, and measured if it is flagged or drawn. The first twenty are in shadow.
fn follow(model: &Model, plans: &[&Pooled], seed: u64, error_at: usize) -> Vec<Followed> {
    let (rows, limits) =
        (history(plans).rows_for(&model.card), goals().iter().map(|goal| goal.limit).collect::<Vec<_>>());
    let (fitted, samples) = (Calibrated::of_model(model), Samples::new(&rows, &limits));
    let (flagged, trials, mut random) =
        (fitted.flagged_plans(&samples), fitted.trials(&samples), random::stream(seed, "draw", 0));
    let one = |(index, plan): (usize, &&Pooled)| {
        let frozen = Frozen {
            machine: String::new(),
            plan: plan.case.plan,
            at: moment(index),
            rates: trials.iter().map(|trials| (Subject::Plan, trials[index].predicted, trials[index].lower)).collect(),
            flagged: flagged.contains(&index),
            unfamiliar: model.familiarity.check(&rows[index].features).is_some(),
            planning_system: plan.case.planning_system.clone(),
        };
        let live = Selection {
            left_to_chance: !frozen.flagged,
            cleared: !random.random_bool(SAMPLE_SHARE) && !frozen.flagged,
            sample_share: SAMPLE_SHARE,
        };
        let selection = if index < REFERENCE_PLANS { Selection::CERTAIN } else { live };
        let rates = &plan.rates[if index >= error_at { 2 } else { 0 }];
        Followed {
            attempts: if selection.cleared {
                Vec::new()
            } else {
                attempts(model, frozen.plan, rates, frozen.at + TimeDelta::hours(1))
            },
            selection,
            frozen,
        }
    };
    plans.iter().enumerate().map(one).collect()
}

/// The index of the plan at which a drift chart first reaches its limit.
fn first_alarm(model: &Model, followed: &[Followed], observed: &[Observed]) -> Option<usize> {
    let charts = Charts::of(&model.card, &[], &observed[REFERENCE_PLANS..].iter().collect::<Vec<_>>());
    charts
        .named()
        .iter()
        .filter_map(|(_, chart)| chart.alarm())
        .filter_map(|alarm| followed.iter().position(|plan| plan.frozen.plan == alarm.plan))
        .min()
}

/// Over the year, every reference plan is measured again.
fn monthly_checks_pass(model: &Model, plans: &[&Pooled], followed: &[Followed]) -> bool {
    let (at, mut reference) = (moment(REFERENCE_PLANS), followed[..REFERENCE_PLANS].to_vec());
    reference.iter_mut().zip(plans).for_each(|(own, plan)| {
        own.attempts.extend(attempts(model, own.frozen.plan, &plan.rates[1], at + TimeDelta::days(30)))
    });
    let validation = Validation {
        at,
        reference_set: reference.iter().map(|plan| plan.frozen.plan).collect(),
        last_daily: at,
        last_monthly: at,
    };
    let monthly = Monthly::of(&model.card, &validation, &reference, &[]);
    monthly.remeasured == REFERENCE_PLANS && monthly.deviations.is_empty()
}

/// None if the year's model falls short at commissioning.
fn year(site: &Site, pool: &[Pooled], seed: u64) -> Result<Option<Year>> {
    let mut plans: Vec<&Pooled> = pool.iter().collect();
    plans.shuffle(&mut random::stream(seed, "year", 0));
    let (past, plans) = (history(&plans[..HISTORY]), &plans[HISTORY..][..REFERENCE_PLANS + LIVE_PLANS]);
    let machines = vec![FrozenMachine { name: site.machine.clone(), profile: site.profile.limits() }];
    let order = Order {
        recipe: Recipe { kind: Kind::Ridge, seed, ..Recipe::default() },
        level: Level::Plan,
        device: site.device.clone(),
        machines,
        goals: goals(),
    };
    let model = train::train(&past, &order, None, &|| ())?.model;
    if !Commissioning::of(ModelId(Digest::of(&[])), &model, &past, &[], &|| ()).has_passed() {
        return Ok(None);
    }
    let (mut year, steady) = (Year::default(), follow(&model, plans, seed, usize::MAX));
    for (plan, followed) in plans.iter().zip(&steady).skip(REFERENCE_PLANS) {
        year.saved += usize::from(followed.selection.cleared);
        year.failures += usize::from(fails(&plan.rates[0]));
        year.missed += usize::from(fails(&plan.rates[0]) && !followed.frozen.flagged);
    }
    let observed = monitor::observe(&model.card, &steady);
    for plan in observed[REFERENCE_PLANS..].iter().filter(|plan| plan.has_failed(&model.card)) {
        year.monitored[usize::from(!plan.frozen.flagged)] += plan.weight;
        year.unweighted[usize::from(!plan.frozen.flagged)] += 1.0;
    }
    year.falsely_suspended =
        first_alarm(&model, &steady, &observed).is_some() || !monthly_checks_pass(&model, plans, &steady);
    let faulty = follow(&model, plans, seed, ERROR_AT);
    year.plans_to_suspension = first_alarm(&model, &faulty, &monitor::observe(&model.card, &faulty))
        .map_or(Some(usize::MAX), |index| (index + 1).checked_sub(ERROR_AT));
    Ok(Some(year))
}

fn main() -> Result<()> {
    let site = Site::new(1);
    let pool = (0..POOL).into_par_iter().map(|index| pooled(&site, index)).collect::<Result<Vec<_>>>()?;
    let failing =
        |state: usize| 100.0 * pool.iter().filter(|plan| fails(&plan.rates[state])).count() as f64 / POOL as f64;
    println!("SIMULATED. Failing plans: {:.1}% steady, {:.1}% with the error", failing(0), failing(2));
    let years: Vec<Year> = (0..YEARS as u64)
        .into_par_iter()
        .map(|seed| year(&site, &pool, seed))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect();
    let sum = |of: &dyn Fn(&Year) -> f64| years.iter().map(of).sum::<f64>();
    let (failures, missed) = (sum(&|year| year.failures as f64), sum(&|year| year.missed as f64));
    let sensitivity =
        |of: fn(&Year) -> [f64; 2]| 100.0 * sum(&|year| of(year)[0]) / sum(&|year| of(year)[0] + of(year)[1]);
    println!("Passed commissioning: {} of {YEARS} years", years.len());
    println!(
        "Measurements saved: {:.1}% of {LIVE_PLANS} plans a year",
        100.0 * sum(&|year| year.saved as f64) / (years.len() * LIVE_PLANS) as f64
    );
    println!("Failures not flagged: {missed} of {failures}");
    println!(
        "Sensitivity: true {:.2}%, monitored {:.2}%, unweighted {:.2}%",
        100.0 * (1.0 - missed / failures),
        sensitivity(|year| year.monitored),
        sensitivity(|year| year.unweighted)
    );
    println!("Steady years with a false suspension: {}", years.iter().filter(|year| year.falsely_suspended).count());
    let delays = stats::sorted(years.iter().filter_map(|year| year.plans_to_suspension).map(|plans| plans as f64));
    println!(
        "Plans from the error to suspension: median {}, longest {}",
        stats::quantile(&delays, 0.5),
        stats::quantile(&delays, 1.0)
    );
    Ok(())
}
