//! What stays although it looks like the patient's. The person who erases has to decide on it.

use std::collections::BTreeSet;

use super::holdings::{Holdings, Unfiled};
use crate::app::base::Result;
use crate::app::facts::plans_named_by;
use crate::domain::plan::PlanId;
use crate::formats::sheets::{Row, loose_patient_id};
use crate::store::erasure::Names;
use crate::store::format::PlanRecord;
use crate::store::format::terms::Condition;
use crate::store::{Records, search};

/// Of the plans that a search for the id or a name finds.
const MOST_LOOKED_AT: usize = 200;

/// The stored ids that differ from theirs only in letter case or leading zeros.
pub fn ids(records: &Records, unfiled: &Unfiled, holdings: &Holdings) -> Result<Vec<String>> {
    let row = Row {
        patient_id: holdings.id.clone(),
        ..Row::default()
    };
    let plans = plans_named_by(records, &row)?;
    let mut ids = BTreeSet::from_iter(plans.into_iter().map(|plan| plan.patient_id));
    let loose = loose_patient_id(&holdings.id);
    for waiting in &unfiled.waiting_results {
        let goes = holdings
            .waiting_results
            .iter()
            .any(|it| it.id == waiting.id);
        if !goes && loose_patient_id(&waiting.row.patient_id) == loose {
            ids.insert(waiting.row.patient_id.clone());
        }
    }
    ids.retain(|id| id.trim() != holdings.id);
    Ok(Vec::from_iter(ids))
}

/// Other patients' plans whose labels name them, as a verification plan on a phantom may.
pub fn plans_naming(records: &Records, holdings: &Holdings) -> Result<Vec<PlanId>> {
    let family_name = |name: &String| name.split('^').next().map(String::from);
    let family_names = Vec::from_iter(holdings.names.iter().filter_map(family_name));
    let names = Names::of(records, [&holdings.id], &family_names);
    let mut plans = BTreeSet::new();
    for words in family_names.iter().chain([&holdings.id]) {
        let conditions = Condition::of_search(words);
        if conditions.is_empty() {
            continue;
        }
        for plan in search::page::<PlanRecord>(records, &conditions, None, MOST_LOOKED_AT)?.records
        {
            if plan.patient_id.trim() != holdings.id && names.are_in(&plan.plan_label) {
                plans.insert(plan.id);
            }
        }
    }
    Ok(Vec::from_iter(plans))
}
