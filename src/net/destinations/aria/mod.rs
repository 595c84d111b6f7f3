//! Files reports among ARIA's documents, over FHIR R4. It never guesses a patient, and never posts
//! a report that may be there already.
//!
//! This file has the steps of a delivery. `patient` and `documents` ask ARIA their questions
//! through a `session`, and `errors` judges what ARIA answers.

mod documents;
mod errors;
mod json;
mod patient;
mod session;

use std::collections::HashMap;
use std::time::Instant;

use reqwest::StatusCode;
use serde_json::Value;
use uuid::Uuid;

use super::parcel::{Outcome, Parcel, Probe};
use crate::system::settings::{Aria, Format};
use documents::{document_id, document_reference, document_type, is_filed};
use errors::Trouble;
use session::Session;

/// ARIA may still file a post that got no clear answer. We wait this many times `timeout_s` for it.
const TIMEOUTS_OF_DOUBT: u32 = 3;

pub struct Courier {
    aria: Aria,
    /// The reports that this courier has tried, and that are not known to be filed.
    unfiled: HashMap<Uuid, Posted>,
}

#[derive(Clone, Copy)]
enum Posted {
    No,
    /// At this time. ARIA did not say whether it took the document.
    Perhaps(Instant),
}

/// How we know that ARIA has a report.
enum Filed {
    /// ARIA confirmed our post.
    Confirmed,
    /// It is among the patient's documents.
    Found,
}

impl Courier {
    pub fn new(aria: &Aria) -> Self {
        Self {
            aria: aria.clone(),
            unfiled: HashMap::new(),
        }
    }

    pub async fn deliver(&mut self, parcel: &Parcel) -> Outcome {
        let report = parcel.issue.uuid;
        // After a restart or a resend we know nothing of earlier attempts, so we assume that one
        // was posted just now.
        let assumed = if parcel.is_repeat {
            Posted::Perhaps(Instant::now())
        } else {
            Posted::No
        };
        self.unfiled.entry(report).or_insert(assumed);

        match self.file(parcel).await {
            Ok(filed) => {
                self.unfiled.remove(&report);
                let id = document_id(report);
                Outcome::Delivered(match filed {
                    Filed::Confirmed => format!("filed in ARIA as {id}"),
                    Filed::Found => format!("found in ARIA as {id}"),
                })
            }
            Err(Trouble::Unavailable(problem)) => Outcome::Retry(problem),
            Err(Trouble::MayPass(problem)) => Outcome::StepAside(problem),
            Err(Trouble::NeedsPerson(problem)) => Outcome::Failed(problem),
        }
    }

    async fn file(&mut self, parcel: &Parcel) -> Result<Filed, Trouble> {
        let report = parcel.issue.uuid;
        let session = Session::open(&self.aria).await?;
        let patient = patient::resource_id(&session, &parcel.document).await?;
        if self.was_filed_after_all(&session, &patient, report).await? {
            return Ok(Filed::Found);
        }

        // An older report must not land after this one.
        for &older in &parcel.supersedes {
            if self.may_still_be_filed(older)
                && !is_filed(&session, &patient, &document_id(older)).await?
            {
                return Err(Trouble::MayPass(
                    "ARIA may still be filing the report that this one replaces".into(),
                ));
            }
        }

        let id = document_id(report);
        let document_type = document_type(&session, &self.aria).await?;
        let resource = document_reference(parcel, &patient, &id, &document_type);

        let before = self.unfiled.insert(report, Posted::Perhaps(Instant::now()));
        match session.create("DocumentReference", &resource).await {
            Ok(reply) if confirms_filing(reply.status, &reply.body) => Ok(Filed::Confirmed),
            // A success that confirms nothing. A proxy's login page comes with status 200 too.
            Ok(reply) => {
                if is_filed(&session, &patient, &id).await? {
                    return Ok(Filed::Found);
                }
                Err(Trouble::MayPass(format!(
                    "filing the document: ARIA answered {}, but does not list the document",
                    reply.status
                )))
            }
            Err(Trouble::NeedsPerson(problem)) if problem.contains("DOCUMENT_ID_NOT_UNIQUE") => {
                if is_filed(&session, &patient, &id).await? {
                    return Ok(Filed::Found);
                }
                Err(Trouble::NeedsPerson(problem))
            }
            Err(in_doubt @ Trouble::MayPass(_)) => Err(in_doubt),
            // ARIA clearly did not take this post, so it adds no doubt.
            Err(not_taken) => {
                self.unfiled.insert(report, before.unwrap_or(Posted::No));
                Err(not_taken)
            }
        }
    }

    /// Whether an earlier post of this report got through. An error if it is too early to tell.
    async fn was_filed_after_all(
        &self,
        session: &Session<'_>,
        patient: &str,
        report: Uuid,
    ) -> Result<bool, Trouble> {
        if !matches!(self.unfiled.get(&report), Some(Posted::Perhaps(_))) {
            return Ok(false);
        }
        if is_filed(session, patient, &document_id(report)).await? {
            return Ok(true);
        }
        if self.may_still_be_filed(report) {
            return Err(Trouble::MayPass(
                "ARIA may still be filing an earlier attempt".into(),
            ));
        }
        Ok(false)
    }

    fn may_still_be_filed(&self, report: Uuid) -> bool {
        let time_of_doubt = TIMEOUTS_OF_DOUBT * self.aria.timeout;
        match self.unfiled.get(&report) {
            Some(Posted::Perhaps(posted_at)) => posted_at.elapsed() < time_of_doubt,
            Some(Posted::No) | None => false,
        }
    }

    /// Takes every step of a delivery but the post.
    pub async fn probe(&self) -> Probe {
        let session = Session::open(&self.aria)
            .await
            .map_err(|trouble| trouble.to_string())?;
        let rehearsal = self.rehearse(&session).await;
        let answer = rehearsal.map_err(|trouble| trouble.to_string());
        Ok(vec![(Format::Pdf, answer)])
    }

    async fn rehearse(&self, session: &Session<'_>) -> Result<String, Trouble> {
        let document_type = document_type(session, &self.aria).await?;
        // No patient has this id. The search shows whether we may look for patients at all.
        patient::search(session, "psqa-check").await?;
        Ok(format!("would be filed as {}", document_type["display"]))
    }
}

fn confirms_filing(status: StatusCode, body: &Value) -> bool {
    status == StatusCode::CREATED || body["resourceType"] == "DocumentReference"
}
