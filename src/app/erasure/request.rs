//! Erasing one patient on request, and showing beforehand what would go.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::holdings::{Holdings, Unfiled};
use super::obstacles::{self, deliveries_of};
use super::{removing, similar};
use crate::app::base::refusals::erasure::ErasureRefusal;
use crate::app::base::{App, Op, OpError, Result, audit, failed, sign_with_reason};
use crate::app::consequences::{follow_up, review_models};
use crate::app::erased;
use crate::app::facts::Outlook;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::store::format::{DeliveryState, PlanRecord};
use crate::store::{Broom, FilesInUse, Records, StoreError, erasure};

/// How long to wait for a backup or another erasure.
const PATIENCE: Duration = Duration::from_secs(10);

/// What goes with a patient, and what does not.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Erasure {
    pub patient_id: String,
    pub names: BTreeSet<String>,
    pub plans: Vec<ErasedPlanLine>,
    /// They have come, and are not yet assessed or stored as history.
    pub queued_plans: usize,
    pub results: usize,
    /// Those of `results` that stay without a name, since a model has predicted their plans.
    pub nameless_results: usize,
    pub waiting_results: usize,
    pub logs_without_a_plan: usize,
    pub unsent_deliveries: usize,
    /// Those that may hold a report or a QA record.
    pub destinations: BTreeSet<String>,
    /// How many of `plans` a model's daily and monthly checks use.
    pub reference_plans: usize,
    /// Stored ids that differ only in letter case or leading zeros. They stay.
    pub similar_ids: Vec<String>,
    /// Other patients' plans whose labels name this one. They stay.
    pub named_in_plans: Vec<PlanId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ErasedPlanLine {
    pub id: PlanId,
    pub label: String,
    pub received_on: NaiveDate,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Erased {
    Now(Box<Erasure>),
    AlreadyOn(NaiveDate),
}

/// It is refused as the erasure would be, and changes nothing.
#[derive(Serialize, Deserialize)]
pub struct PreviewErasure {
    pub patient: String,
}

impl Op for PreviewErasure {
    type Reply = Erased;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let (_, erased) = look_up(&app.store, &Outlook::of(app)?, &self.patient, now)?;
        Ok(erased)
    }
}

#[derive(Serialize, Deserialize)]
pub struct ErasePatient {
    pub patient: String,
    pub by: String,
    pub why: String,
}

impl Op for ErasePatient {
    type Reply = Erased;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign_with_reason(&self.by, &self.why, now)?;
        let broom = Broom::take(&app.store, PATIENCE)?.ok_or(ErasureRefusal::FilesInUse)?;
        erasure::check_room(&app.store).map_err(|error| match error {
            StoreError::Full => ErasureRefusal::NoRoom.into(),
            other => OpError::from(other),
        })?;
        // So that a correction that is due is in the outbox, where it stops the erasure.
        follow_up(app, now)?;

        let no_new_files = app.store.without_new_files();
        let mut change = app.store.change();
        let outlook = Outlook::of(app)?;
        let (holdings, erased) = look_up(&app.store, &outlook, &self.patient, now)?;
        if let Erased::Now(erasure) = &erased {
            obstacles::check_no_consequence_is_due(&app.store, &holdings)?;
            removing::remove_job_inputs(app)?;
            removing::remove(&mut change, &outlook, &holdings, &signature)?;
            let detail = format!(
                "plans {}, results {}",
                erasure.plans.len() + erasure.queued_plans,
                erasure.results + erasure.waiting_results
            );
            // A name in the reason is blanked with all the others.
            audit(&mut change, &signature, "erased a patient", "", detail)?;
        }
        app.commit(change)?;
        drop(no_new_files);

        erasure::finish(&app.store, &broom).map_err(|error| {
            failed(format!(
                "the patient's records are gone, but traces may be left on the disk, because \
                 {error}. The erasure finishes by itself once that is mended"
            ))
        })?;
        review_models(app, now)?;
        Ok(erased)
    }
}

/// For whoever is about to hold the files, which would keep an erasure from finishing.
#[derive(Serialize, Deserialize)]
pub struct FinishErasure;

impl Op for FinishErasure {
    type Reply = ();

    fn run(self, app: &App, _: Moment) -> Result<()> {
        // So that the lock is made by the node's user, and not by a command that root runs.
        drop(FilesInUse::take(&app.settings().data_dir)?);
        erasure::finish_if_due(&app.store);
        Ok(())
    }
}

fn look_up(
    records: &Records,
    outlook: &Outlook,
    id: &str,
    now: Moment,
) -> Result<(Holdings, Erased)> {
    let id = id.trim();
    if id.is_empty() {
        return Err(ErasureRefusal::NoId.into());
    }
    let unfiled = Unfiled::read(records)?;
    let holdings = Holdings::of(records, &unfiled, id)?;
    let similar = similar::ids(records, &unfiled, &holdings)?;

    // With no plan of its own, an id that is like another is more likely a slip than a patient.
    let has_exact_id = !holdings.plans.is_empty()
        || holdings.queued.len() + holdings.fetched.len() > 0
        || (holdings.waiting_results.iter()).any(|waiting| waiting.row.patient_id.trim() == id);
    if holdings.is_empty() || (!has_exact_id && !similar.is_empty()) {
        if let Some(earlier) = erased::with_id(records, id)?
            && earlier.patient_key == PlanRecord::key_of_patient(id)
        {
            return Ok((holdings, Erased::AlreadyOn(earlier.at.date_naive())));
        }
        let id = id.into();
        return Err(match similar.is_empty() {
            true => ErasureRefusal::UnknownPatient(id).into(),
            false => ErasureRefusal::OnlySimilarIds { id, similar }.into(),
        });
    }
    if obstacles::has_open_job(records)? {
        return Err(ErasureRefusal::JobIsOpen.into());
    }
    if let Some(obstacle) = obstacles::first_for(records, outlook, &holdings, now)? {
        return Err(obstacle.into());
    }
    let erasure = Erasure {
        similar_ids: similar,
        ..Erasure::of(records, outlook, &holdings)?
    };
    Ok((holdings, Erased::Now(Box::new(erasure))))
}

impl Erasure {
    fn of(records: &Records, outlook: &Outlook, holdings: &Holdings) -> Result<Self> {
        let mut erasure = Self {
            patient_id: holdings.id.clone(),
            names: holdings.names.clone(),
            queued_plans: holdings.queued.len() + holdings.fetched.len(),
            waiting_results: holdings.waiting_results.len(),
            logs_without_a_plan: holdings.log_count(),
            named_in_plans: similar::plans_naming(records, holdings)?,
            ..Self::default()
        };
        erasure.names.remove("");
        let reference_plans = obstacles::reference_plans(outlook);
        for plan in &holdings.plans {
            erasure.plans.push(ErasedPlanLine {
                id: plan.id,
                label: plan.plan_label.clone(),
                received_on: plan.received_at.date_naive(),
            });
            let results = records.results_of(plan.id)?.len();
            erasure.results += results;
            if obstacles::is_predicted(records, outlook, plan.id)? {
                erasure.nameless_results += results;
            }
            erasure.reference_plans += usize::from(reference_plans.contains(&plan.id));
            for delivery in deliveries_of(records, plan.id)? {
                if delivery.state == DeliveryState::Pending {
                    erasure.unsent_deliveries += 1;
                }
                if delivery.state == DeliveryState::Delivered {
                    erasure.destinations.insert(delivery.destination);
                }
            }
        }
        Ok(erasure)
    }
}
