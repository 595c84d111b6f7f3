//! Works out the treatment site, the complexity and the lowest rates of plans that an earlier version
//! stored without them. It reads each plan's file, once in a data directory's life.

use rayon::prelude::{IntoParallelRefMutIterator, ParallelIterator};
use tracing::info;

use super::error::{Result, StoreError};
use super::format::complexity::PEERS_REVISION;
use super::format::stock::DeviceResults;
use super::format::{MeasurementRecord, PLANS, PlanRecord};
use super::records::Records;
use super::writer::Store;
use crate::formats::dicom::rtplan;
use crate::qa::clearance::results::mark_unrepeated_setup_errors;
use crate::qa::complexity::{ComplexitySummary, LowestRate};

/// Raise it when a [`ComplexitySummary`] would come out differently, and all are made anew.
const REVISION: u32 = 2;
/// So that memory does not grow with the store.
const PLANS_PER_CHANGE: usize = 500;

pub(super) fn summarise_earlier_plans(store: &Store) -> Result<()> {
    if store.get(PEERS_REVISION, ())? == Some(REVISION) {
        return Ok(());
    }
    match summarise_all(store) {
        // Ranks can wait for the next start. The alert about the disk cannot.
        Err(StoreError::Full) => Ok(()),
        outcome => outcome,
    }
}

fn summarise_all(store: &Store) -> Result<()> {
    let mut entries = store.entries(PLANS).peekable();
    if entries.peek().is_some() {
        info!("reading the stored plans once, so that new ones can be ranked among them");
    }
    while entries.peek().is_some() {
        let mut plans = Vec::new();
        for entry in entries.by_ref().take(PLANS_PER_CHANGE) {
            plans.push(entry?.1);
        }
        let records = &store.records;
        plans
            .par_iter_mut()
            .try_for_each(|plan| summarise(records, plan))?;

        let mut change = store.change();
        for plan in &plans {
            change.put_plan(plan)?;
        }
        change.commit()?;
    }

    let mut change = store.change();
    change.put(PEERS_REVISION, (), &REVISION)?;
    change.commit()
}

fn summarise(records: &Records, plan: &mut PlanRecord) -> Result<()> {
    let results = records.results_of(plan.id)?;
    let mut attempts: Vec<_> = results.iter().map(MeasurementRecord::attempt).collect();
    mark_unrepeated_setup_errors(&mut attempts);
    plan.lowest_rates = LowestRate::of(&attempts);
    plan.results_by_device = DeviceResults::of(&attempts);

    let file = match records.objects.get(plan.object) {
        Ok(file) => file,
        // `verify` names such a file. It must not keep the directory from opening.
        Err(StoreError::Damaged(_)) => return Ok(()),
        Err(error) => return Err(error),
    };
    let reading = rtplan::read(&file);
    plan.stated_site = reading.stated_site().cloned();
    plan.complexity = ComplexitySummary::of(&reading);
    Ok(())
}
