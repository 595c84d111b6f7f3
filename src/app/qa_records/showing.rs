//! A plan's QA record as it stands, or one that was signed earlier.

use serde::{Deserialize, Serialize};

use super::addressing::{asks_for_record, deliveries_of_record};
use super::gathering::PlanHistory;
use super::issuing::{issued_records, signed_report};
use crate::app::base::refusals::qa_records::QaRecordRefusal;
use crate::app::base::{App, Op, Result, find_plan};
use crate::app::facts::{Outlook, assessment_in};
use crate::domain::digest::Digest;
use crate::domain::plan::Identity;
use crate::domain::time::Moment;
use crate::formats::dicom::rtplan;
use crate::formats::report::record::{Basis, RecordDocument};
use crate::qa::clearance::Signature;
use crate::qa::record::{Finding, LatestFacts, Outdated, Outdating, QaRecord, Seen};
use crate::store::Records;
use crate::store::format::qa_records::IssuedRecord;
use crate::store::format::{Delivery, PlanRecord};

#[derive(Default, Serialize, Deserialize)]
pub struct ShowRecord {
    pub id: String,
    /// A signed record, counted from 1. Without it: the signed record that stands or, if there is
    /// none, the unsigned one.
    pub number: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct RecordDetails {
    pub document: RecordDocument,
    /// The plan's bytes, for the document's pictures.
    pub plan_file: Digest,
    /// What a sign-off would sign now, and the destinations that would ask for it.
    pub unsigned: RecordDocument,
    pub recipients: Vec<String>,
    /// Every record that was signed, oldest first.
    pub signed: Vec<SignedRecord>,
    /// Those of the latest signed record, or of the notice that it is outdated.
    pub deliveries: Vec<Delivery>,
    pub seen: Seen,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignedRecord {
    pub number: usize,
    pub sign_off: Option<Signature>,
    pub finding: Finding,
    /// None while it stands.
    pub outdated_by: Option<Outdating>,
}

/// A signed record, and what has outdated it.
struct Frozen<'a> {
    issued: &'a IssuedRecord,
    record: QaRecord,
    outdated_by: Option<Outdating>,
}

impl Op for ShowRecord {
    type Reply = RecordDetails;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let records = &app.store;
        let plan = find_plan(records, &self.id)?;
        let outlook = Outlook::of(app)?;
        let history = PlanHistory::of(records, &outlook, &plan)?;
        let latest = history.latest()?;
        let issued = issued_records(records, plan.id)?;
        let frozen = frozen_records(records, &issued, &latest)?;

        let standing = frozen.last().filter(|last| last.outdated_by.is_none());
        let chosen = match self.number {
            Some(number) => Some(numbered(&frozen, number)?),
            None => standing,
        };
        let mut unsigned = unsigned_document(records, &plan, history.unsigned_record(now)?)?;
        unsigned.is_replaced = latest.is_replaced;
        let (document, plan_file) = match chosen {
            Some(chosen) => (
                signed_document(records, &plan, chosen)?,
                signed_report(&plan, chosen.issued.signed)?.object,
            ),
            None => {
                let mut document = unsigned.clone();
                match frozen.last() {
                    Some(last) => document.outdated = last.outdated(),
                    None => add_sign_off_without_record(&mut document, &plan, &latest),
                }
                (document, plan.object)
            }
        };

        let settings = &outlook.settings;
        let destinations = settings.destinations.iter();
        let recipients = destinations.filter(|one| asks_for_record(one, settings, &plan));
        let mut deliveries = Vec::new();
        // An outdated record will not go out, even if it has yet to leave the queues.
        if let Some(last) = issued.last()
            && (last.is_notice() || standing.is_some())
        {
            deliveries = deliveries_of_record(records, plan.id, last)?;
        }
        Ok(RecordDetails {
            document,
            plan_file,
            unsigned,
            recipients: recipients.map(|one| one.name.clone()).collect(),
            signed: frozen.iter().zip(1..).map(summary).collect(),
            deliveries,
            seen: latest.all_seen(),
        })
    }
}

/// What goes to destinations. It rests on nothing that can change, so neither does it.
pub fn document_of_issue(
    records: &Records,
    plan: &PlanRecord,
    issued: &IssuedRecord,
) -> Result<RecordDocument> {
    let frozen = Frozen {
        issued,
        record: records.objects.get_json(issued.content)?,
        outdated_by: issued.outdating,
    };
    Ok(RecordDocument {
        is_notice: issued.is_notice(),
        ..signed_document(records, plan, &frozen)?
    })
}

fn frozen_records<'a>(
    records: &Records,
    issued: &'a [IssuedRecord],
    latest: &LatestFacts,
) -> Result<Vec<Frozen<'a>>> {
    let mut frozen = Vec::new();
    for (index, this) in issued.iter().enumerate() {
        if this.is_notice() {
            continue;
        }
        let outdated_by = match issued.get(index + 1) {
            Some(next) => Some(next.outdating.unwrap_or(Outdating::SignOff)),
            // The notice may not have been issued yet.
            None => latest.since(this.signed),
        };
        frozen.push(Frozen {
            issued: this,
            record: records.objects.get_json(this.content)?,
            outdated_by,
        });
    }
    Ok(frozen)
}

fn numbered<'a, 'b>(frozen: &'a [Frozen<'b>], number: usize) -> Result<&'a Frozen<'b>> {
    let found = number.checked_sub(1).and_then(|index| frozen.get(index));
    let signed = frozen.len();
    Ok(found.ok_or(QaRecordRefusal::NoSuchRecord { signed })?)
}

fn summary((frozen, number): (&Frozen, usize)) -> SignedRecord {
    SignedRecord {
        number,
        sign_off: frozen.record.sign_off.clone(),
        finding: frozen.record.finding,
        outdated_by: frozen.outdated_by,
    }
}

impl Frozen<'_> {
    fn outdated(&self) -> Option<Outdated> {
        Some(Outdated {
            sign_off: self.record.sign_off.clone()?,
            cause: self.outdated_by?,
        })
    }
}

fn signed_document(
    records: &Records,
    plan: &PlanRecord,
    frozen: &Frozen,
) -> Result<RecordDocument> {
    let assessment = assessment_in(records, signed_report(plan, frozen.issued.signed)?)?;
    let basis = Basis::Reported(Box::new(assessment));
    Ok(RecordDocument {
        issue: Some(frozen.issued.issue.clone()),
        predecessors: frozen.issued.predecessors.clone(),
        outdated: frozen.outdated(),
        ..RecordDocument::new(frozen.record.clone(), basis)
    })
}

fn unsigned_document(
    records: &Records,
    plan: &PlanRecord,
    record: QaRecord,
) -> Result<RecordDocument> {
    let basis = match plan.reports.last() {
        Some(report) => Basis::Reported(Box::new(assessment_in(records, report)?)),
        None => {
            let reading = rtplan::read(&records.objects.get(plan.object)?);
            Basis::Imported {
                simulated: reading.plan.is_ok_and(|plan| plan.is_simulated()),
                identity: Box::new(Identity {
                    treatment_machine: plan.name_in_plan(),
                    ..reading.identity
                }),
            }
        }
    };
    Ok(RecordDocument::new(record, basis))
}

/// Earlier releases kept a sign-off, but froze no record. While nothing has happened since, today's
/// facts are the ones that were signed.
fn add_sign_off_without_record(
    document: &mut RecordDocument,
    plan: &PlanRecord,
    latest: &LatestFacts,
) {
    let review = plan.review.as_ref();
    let Some(review) = review.filter(|review| !review.orders_measurement) else {
        return;
    };
    let sign_off = review.signature.clone();
    let signed = Seen {
        report: review.report,
        place: review.place,
    };
    match latest.since(signed) {
        Some(cause) => document.outdated = Some(Outdated { sign_off, cause }),
        None => document.record.sign_off = Some(sign_off),
    }
}
