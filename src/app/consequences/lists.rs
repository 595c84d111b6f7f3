//! Keeps the lists of failed plans and of those to review true when no plan has changed.
//!
//! A plan's record says which lists it is on, and follows the plan's own results and reports. But a
//! stricter action limit fails old results, and a suspension casts doubt on old clearances. Both
//! are rare, and only then are all results, or all clearances, looked through.

use std::collections::BTreeSet;

use serde::Serialize;
use tracing::warn;

use crate::app::base::{App, Result, failed};
use crate::app::facts::{Outlook, clearances_in_doubt, latest_order, state_of};
use crate::app::reporting::refresh_and_put_plan;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::qa::clearance::plan_state::PlanState;
use crate::store::Records;
use crate::store::format::indexes::LISTED_UNDER;
use crate::store::format::{MEASUREMENTS, PLANS, TERMS, Term, View};

/// So that plans that arrive meanwhile do not wait for long.
const PLANS_PER_CHANGE: usize = 200;

/// Gives the plans whose place on a list may be wrong.
type Candidates = fn(&Records, &Outlook) -> Result<BTreeSet<PlanId>>;

/// A failure here must not hold up the withdrawal of an all-clear, so it is only logged. The next
/// call tries again.
pub(super) fn update_lists(app: &App) {
    if let Err(error) = try_to_update_lists(app) {
        warn!("cannot update the lists of failed plans and of those to review: {error}");
    }
}

fn try_to_update_lists(app: &App) -> Result<()> {
    let outlook = Outlook::of(app)?;
    let clinic = outlook.clinic();
    let limits = hash_of((&clinic.criteria, &clinic.machines))?;
    update_list(app, &outlook, View::Failed, limits, with_results)?;
    update_list(app, &outlook, View::ToReview, doubts(&outlook)?, in_doubt)
}

/// `grounds` is a hash of all that the list depends on, apart from its plans' own facts.
fn update_list(
    app: &App,
    outlook: &Outlook,
    view: View,
    grounds: Digest,
    candidates: Candidates,
) -> Result<()> {
    let list = view.as_str().to_string();
    if app.store.get(LISTED_UNDER, &list)? == Some(grounds) {
        return Ok(());
    }
    let plans = Vec::from_iter(candidates(&app.store, outlook)?);
    for batch in plans.chunks(PLANS_PER_CHANGE) {
        refresh_plans(app, batch)?;
    }

    // Last, so that a crash leaves all of this to be done again.
    let mut change = app.store.change();
    change.put(LISTED_UNDER, list, &grounds)?;
    app.commit(change)
}

fn refresh_plans(app: &App, plans: &[PlanId]) -> Result<()> {
    let mut change = app.store.change();
    let outlook = Outlook::of(app)?;
    for id in plans {
        let Some(mut record) = change.get(PLANS, id)? else {
            continue;
        };
        let state = state_of(&app.store, &outlook, &record)?;
        if record.has_failed != (state == PlanState::Failed)
            || record.awaits_review != (state == PlanState::ToReview)
        {
            let order = latest_order(&app.store, &record)?;
            refresh_and_put_plan(&mut change, &outlook, &mut record, order.as_ref())?;
        }
    }
    app.commit(change)
}

fn with_results(records: &Records, _: &Outlook) -> Result<BTreeSet<PlanId>> {
    let mut plans = BTreeSet::new();
    for entry in records.entries(MEASUREMENTS) {
        let ((plan, _), _) = entry?;
        plans.insert(plan);
    }
    Ok(plans)
}

/// Those that are listed, since a doubt can be lifted, and those that are in doubt now.
fn in_doubt(records: &Records, outlook: &Outlook) -> Result<BTreeSet<PlanId>> {
    let mut plans = BTreeSet::from_iter(records.all_under(TERMS, &Term::view(View::ToReview))?);
    for model in &outlook.models {
        plans.extend(clearances_in_doubt(records, &model.summary, |_| true)?.into_keys());
    }
    Ok(plans)
}

/// A hash of every stretch of time whose clearances are in doubt.
fn doubts(outlook: &Outlook) -> Result<Digest> {
    let mut stretches = Vec::new();
    for model in &outlook.models {
        for machine in &model.summary.machines {
            for hold in &machine.holds {
                if let Some(check) = hold.last_good_check {
                    let places = (check.place, hold.since.place, hold.ended);
                    stretches.push((model.record.id, &machine.name, places));
                }
            }
        }
    }
    hash_of(stretches)
}

fn hash_of(value: impl Serialize) -> Result<Digest> {
    Ok(Digest::of(&serde_json::to_vec(&value).map_err(failed)?))
}
