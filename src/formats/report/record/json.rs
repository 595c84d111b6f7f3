//! A QA record for programs. It has no `verdict` or `report_id` at its top, so that a script that
//! reads reports from the same folder cannot take it for one.

use serde_json::{Value, json};

use super::document::RecordDocument;
use super::wording;
use crate::formats::report::logs;
use crate::qa::record::{Finding, RecordedResult};

pub fn json(document: &RecordDocument) -> Value {
    let record = &document.record;
    let identity = document.identity();
    let is_measured_and_good = matches!(
        record.finding,
        Finding::WithinLimits | Finding::UnderTolerance
    );
    let predecessors = document.predecessors.iter().map(|issue| issue.uuid);
    let mut object = json!({
        "kind": "qa_record",
        "record_id": document.issue.as_ref().map(|issue| issue.uuid),
        "supersedes": Vec::from_iter(predecessors),
        "outcome": document.outcome().value.to_lowercase(),
        "passed": document.is_in_order() && is_measured_and_good,
        "headline": document.headline(),
        "warnings": wording::warnings(document),
        "sign_off": document.standing_sign_off(),
        "outdated": document.outdated,
        "plan_id": record.plan,
        "patient_id": identity.patient_id,
        "patient_name": identity.patient_name,
        "plan_label": identity.plan_label,
        "sop_instance_uid": identity.sop_instance_uid,
        "machine": document.machine(),
        "simulated": document.is_simulated(),
    });
    if document.is_notice {
        return object;
    }

    object["finding"] = json!(record.finding);
    object["treatment_site"] = json!(record.treatment_site);
    object["prescriptions"] = json!(record.particulars.prescriptions);
    object["beams"] = json!(record.particulars.beams);
    object["approval_status"] = json!(record.particulars.approval_status);
    object["predicted"] = predicted(document);
    object["results"] = record.results.iter().map(result).collect();
    object["unmeasured_beams"] = json!(record.unmeasured_beams);
    object["order"] = json!(record.order);
    object["dose_checks"] = json!(record.dose_checks);
    object["logs"] = json!({
        "result": record.logs.outcome(),
        "summary": logs::summary(&record.logs),
    });
    object
}

fn predicted(document: &RecordDocument) -> Value {
    let Some(assessment) = document.assessment() else {
        return Value::Null;
    };
    json!({
        "report": document.record.report,
        "cleared_earlier": document.record.cleared_earlier,
        "verdict": assessment.verdict,
        "reasons": assessment.reasons,
        "predictions": Vec::from_iter(assessment.charted_predictions()),
    })
}

fn result(result: &RecordedResult) -> Value {
    let mut object = json!(result);
    object["void"] = json!(result.void.as_ref().map(|void| json!({
        "kind": void.kind,
        "by": void.signature.by,
        "at": void.signature.at,
        "why": void.signature.why,
    })));
    object
}
