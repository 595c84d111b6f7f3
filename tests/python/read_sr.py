"""Prints what highdicom finds in a Structured Report, as JSON."""

import json
import sys

import highdicom


def references(report, keyword):
    studies = report.get(keyword, [])
    found = [sop for study in studies for series in study.ReferencedSeriesSequence for sop in series.ReferencedSOPSequence]
    return [[sop.ReferencedSOPClassUID, sop.ReferencedSOPInstanceUID] for sop in found]


report = highdicom.sr.srread(sys.argv[1])
groups = [
    {
        "name": group.tracking_identifier,
        "finding": group.finding_type.value,
        "numbers": {number.name.value: number.value for number in group.get_measurements()},
    }
    for group in report.content.get_image_measurement_groups()
]
evaluations = report.ContentSequence[-1].ContentSequence
json.dump(
    {
        "class": report.SOPClassUID,
        "uid": report.SOPInstanceUID,
        "patient_id": report.PatientID,
        "patient_name": str(report.PatientName),
        "study": report.StudyInstanceUID,
        "description": report.SeriesDescription,
        "evidence": references(report, "CurrentRequestedProcedureEvidenceSequence"),
        "predecessors": references(report, "PredecessorDocumentsSequence"),
        "verdict": evaluations[0].ConceptCodeSequence[0].CodeValue,
        "text": " ".join(item.get("TextValue", "") for item in evaluations),
        "groups": groups,
    },
    sys.stdout,
)
