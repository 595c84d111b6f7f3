//! The plans of a simulated clinic with their gamma results. Many years draw on one pool, since
//! measuring is slow.

use anyhow::Result;
use chrono::NaiveDate;
use psqa::domain::digest::Digest;
use psqa::domain::gamma::{Criterion, Subject};
use psqa::domain::plan::PlanId;
use psqa::domain::time::Place;
use psqa::learn::simulate::Site;
use psqa::learn::train::{Case, Rate};
use psqa::metrics;
use rayon::iter::{IntoParallelIterator, ParallelIterator};

const PLANS: usize = 6000;
/// What the unrecorded error adds to a linac's leaf gap.
const ERROR_MM: f64 = -0.3;

/// A plan and its rates under the three default criteria.
pub struct Pooled {
    pub case: Case,
    pub first: Vec<f64>,
    /// A second measurement, as for a monthly check.
    pub repeat: Vec<f64>,
    pub with_the_error: Vec<f64>,
}

pub struct Linac {
    pub name: &'static str,
    /// The size of its steady errors of delivery, against the simulator's usual ones.
    pub error_factor: f64,
}

impl Linac {
    pub const fn new(name: &'static str, error_factor: f64) -> Self {
        Self { name, error_factor }
    }
}

/// The linacs take the plans in turn.
pub fn simulate(linacs: &[Linac], seed: u64) -> Result<Vec<Pooled>> {
    let plan = |index: usize| {
        let linac = &linacs[index % linacs.len()];
        let mut site = Site {
            machine: linac.name.into(),
            ..Site::new(seed)
        };
        site.errors.leaf_gap_mm *= linac.error_factor;
        site.errors.leaf_lag_s *= linac.error_factor;
        site.errors.tongue_and_groove *= linac.error_factor;
        pooled(&site, index)
    };
    (0..PLANS).into_par_iter().map(plan).collect()
}

/// Whether any of the three rates is under its action limit.
pub fn fails(rates: &[f64]) -> bool {
    rates
        .iter()
        .zip(Criterion::defaults())
        .any(|(&gpr, (_, limit))| limit.is_failed_by(gpr))
}

fn pooled(site: &Site, index: usize) -> Result<Pooled> {
    let simulated = site.plan(index, NaiveDate::default());
    let criteria = Criterion::defaults().map(|(criterion, _)| criterion);
    let measure = |site: &Site, attempt: usize| -> Vec<f64> {
        let rates = site.measure(&simulated, &criteria, attempt);
        rates
            .into_iter()
            .filter(|rate| rate.subject == Subject::Plan)
            .map(|rate| rate.gpr)
            .collect()
    };
    let mut faulty = site.clone();
    faulty.errors.leaf_gap_mm += ERROR_MM;
    let first = measure(site, 0);

    let plan = &simulated.plan;
    let id = Digest::of(&index.to_le_bytes());
    let rate = |(&criterion, &gpr)| Rate {
        device: site.device.clone(),
        subject: Subject::Plan,
        criterion,
        gpr,
    };
    let case = Case {
        treatment_site: None,
        plan: PlanId(id),
        patient: id,
        date: NaiveDate::default().into(),
        entered: Place::default(),
        machine: site.machine.clone(),
        name_in_plan: site.machine.clone(),
        planning_system: plan.planning_system.clone(),
        beam_kinds: plan.beams().map(|beam| beam.kind()).collect(),
        setup_traits: plan.setup_traits(),
        is_always_measured: false,
        all_were_measured: true,
        metrics: metrics::of_plan(plan, |_| site.profile.limits())?.remove(0),
        rates: criteria.iter().zip(&first).map(rate).collect(),
        weight: 1.0,
    };
    Ok(Pooled {
        case,
        first,
        repeat: measure(site, 1),
        with_the_error: measure(&faulty, 0),
    })
}
