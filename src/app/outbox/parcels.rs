//! Takes the next report from a destination's queue, and makes it ready to go.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use super::order::{SUPERSEDED, withdraw};
use crate::app::{OpError, Ops, Result, refused};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::report::Document;
use crate::net::destinations::{Outcome, Parcel};
use crate::qa::verdict::{Assessment, Verdict};
use crate::store::{DELIVERIES, Delivery, DeliveryState, Report, StoreError};
use crate::system::settings::Route;

/// A report that was being rendered at this many crashes is set aside. Fewer could be power cuts.
const MOST_RENDERINGS: u32 = 3;
/// One report is rendered at a time, so that their memory does not add up, and a crash is blamed on the right one.
static RENDERING: Mutex<()> = Mutex::new(());

impl Ops {
    pub fn next_parcel(&self, destination: &str, now: Moment) -> Result<Option<Parcel>> {
        while let Some(delivery) = self.next_delivery(destination)? {
            match self.prepare(&delivery, now) {
                Ok(Some(parcel)) => return Ok(Some(parcel)),
                Ok(None) => {}
                // One report that cannot be made must not hold up the others.
                Err(error @ (OpError::Refused(_) | OpError::Store(StoreError::Damaged(_)))) => {
                    self.record_outcome(&delivery.key(), Outcome::Failed(error.to_string()), now)?
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// None if the report has left the queue.
    fn prepare(&self, delivery: &Delivery, now: Moment) -> Result<Option<Parcel>> {
        let key = delivery.key();
        let report = self.report_of(delivery)?;
        let assessment = self.assessment_in(&report)?;
        // The last gate: this holds even if the node died between a suspension and replacing its reports.
        if report.verdict == Verdict::LowRisk && !self.still_clears(&assessment, now)? {
            self.correct_report(delivery.plan, now)?;
            if self.delivery(&key)?.state == DeliveryState::Pending {
                return Err(refused(
                    "the low-risk verdict no longer holds; reassess the plan",
                ));
            }
            return Ok(None);
        }
        if delivery.unfinished_renderings >= MOST_RENDERINGS {
            return Err(refused(format!(
                "it is set aside, because the node ended {MOST_RENDERINGS} times while making it, perhaps for lack of memory"
            )));
        }
        let settings = self.settings();
        let route = settings
            .destination(&delivery.destination)
            .map(|destination| &destination.route);
        if route.is_some_and(|route| !delivery.form.fits(route)) {
            return Err(refused("the destination is now of another kind"));
        }
        if let Some(Route::Folder(folder)) = route {
            self.make_folder_at_first_use(&folder.path, now)?;
        }
        if delivery.is_correction {
            self.withdraw_predecessors(&delivery.destination, &report, now)?;
        }
        let document = Document::new(&assessment, report.predecessors.first());
        let (object, bytes) = match delivery.object {
            Some(object) => (object, self.store.objects.get(object)?),
            None => self.render_and_store(delivery, &assessment, &document, &report)?,
        };

        // From here on it may arrive, which whoever supersedes it must be able to see.
        let mut change = self.store.change();
        let mut latest = self.delivery(&key)?;
        if latest.state != DeliveryState::Pending {
            return Ok(None);
        }
        let route = route.map(Route::to_string);
        if latest.object != Some(object) || latest.route != route {
            latest.object = Some(object);
            latest.route = route;
            latest.unfinished_renderings = 0;
            change.put(DELIVERIES, &key, &latest)?;
            change.commit()?;
        }
        Ok(Some(Parcel {
            key,
            format: delivery.format,
            bytes,
            document,
            is_repeat: delivery.object.is_some(),
            supersedes: report.predecessors.iter().map(|issue| issue.uuid).collect(),
            issue: report.issue,
        }))
    }

    fn withdraw_predecessors(&self, destination: &str, report: &Report, now: Moment) -> Result<()> {
        let mut change = self.store.change();
        for older in self.pending_predecessors(destination, report)? {
            withdraw(&mut change, older, SUPERSEDED, now)?;
        }
        self.commit(change)
    }

    /// A panic can be caught. Running out of memory cannot, so the attempt is counted on disk first.
    fn render_and_store(
        &self,
        delivery: &Delivery,
        assessment: &Assessment,
        document: &Document,
        report: &Report,
    ) -> Result<(Digest, Vec<u8>)> {
        let _turn = RENDERING.lock().unwrap_or_else(PoisonError::into_inner);
        self.count_renderings(&delivery.key(), delivery.unfinished_renderings + 1)?;
        let attempt = || {
            let bytes = self.render(assessment, document, report, delivery.form)?;
            Ok((self.store.objects.put(&bytes)?, bytes))
        };
        let outcome = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| {
            Err(refused(
                "it is set aside, because the program failed on it; please report this",
            ))
        });
        if outcome.is_err() {
            // The node lives, so this was no crash.
            self.count_renderings(&delivery.key(), 0)?;
        }
        outcome
    }

    fn count_renderings(&self, key: &str, unfinished_renderings: u32) -> Result<()> {
        let mut change = self.store.change();
        change.put(
            DELIVERIES,
            key,
            &Delivery {
                unfinished_renderings,
                ..self.delivery(key)?
            },
        )?;
        Ok(change.commit()?)
    }
}
