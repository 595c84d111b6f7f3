//! The waiting results, grouped by what would free them.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::app::base::Result;
use crate::app::facts::{awaited_patient, awaited_uid, plans_for_rows};
use crate::domain::clinic::Clinic;
use crate::domain::digest::Digest;
use crate::domain::names::DeviceName;
use crate::formats::sheets::{ProblemKind, SEVERAL_PLANS};
use crate::store::Records;
use crate::store::format::{WAITING, WaitingResult};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitingCause {
    /// No plan of its patient is stored.
    NoPlan,
    /// Its patient has plans, but none with its label, date or beam.
    NoPlanFits,
    /// So no plan that comes later can be matched to it.
    NoPatientId,
    SeveralPlans,
    /// It was voided as another plan's.
    WrongPlan,
    Unreadable,
    NotGamma,
    StruckOut,
}

/// A waiting result has no plan, and so no machine.
#[derive(Debug, Serialize, Deserialize)]
pub struct WaitingGroup {
    pub cause: WaitingCause,
    pub device: DeviceName,
    pub results: usize,
    pub possible_failures: usize,
}

impl WaitingCause {
    /// `stored` has the keys under which results wait for the plans that are stored.
    fn of(result: &WaitingResult, stored: &HashSet<Digest>) -> Self {
        if result.voided_from.is_some() {
            return Self::WrongPlan;
        }
        match result.row.problem_kind() {
            Some(ProblemKind::NotGamma) => Self::NotGamma,
            Some(ProblemKind::StruckOut) => Self::StruckOut,
            _ if result.row.entry().is_err() => Self::Unreadable,
            _ if result.problem.starts_with(SEVERAL_PLANS) => Self::SeveralPlans,
            _ if result.awaits.iter().any(|key| stored.contains(key)) => Self::NoPlanFits,
            _ if result.awaits.is_empty() => Self::NoPatientId,
            _ => Self::NoPlan,
        }
    }
}

pub fn groups(records: &Records, clinic: &Clinic) -> Result<Vec<WaitingGroup>> {
    let waiting = records.all(WAITING)?;
    let mut stored = HashSet::new();
    for plan in plans_for_rows(records, waiting.iter().map(|result| &result.row))? {
        stored.extend(awaited_patient(&plan.patient_id));
        stored.extend(awaited_uid(&plan.sop_instance_uid));
    }

    let mut groups = BTreeMap::new();
    for result in waiting {
        let cause = WaitingCause::of(&result, &stored);
        let device = &result.row.device;
        let group = groups
            .entry((cause, device.clone()))
            .or_insert_with(|| WaitingGroup {
                cause,
                device: device.clone(),
                results: 0,
                possible_failures: 0,
            });
        group.results += 1;
        group.possible_failures += usize::from(result.row.might_fail(&clinic.criteria));
    }
    Ok(groups.into_values().collect())
}
