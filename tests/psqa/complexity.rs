//! A plan's treatment site, its rank among the clinic's own, and the help to re-optimise.

mod evidence;
mod ranks;
mod reports;

use std::ops::Range;

use psqa::app::Blob;
use psqa::app::plans::{AssessFile, ImportPlans};
use psqa::domain::plan::{Identity, Plan};
use psqa::formats::dicom::rtplan;
use psqa::qa::complexity::Complexity;

use crate::support::clinic::{BY, Clinic};
use crate::support::example;

/// A short arc whose every gap is `gap_mm` wide. A narrower one takes more MU, and so is more
/// complex by every metric that varies. Each gap gives another patient.
fn arc(gap_mm: f64, label: &str) -> Vec<u8> {
    edited_arc(gap_mm, |identity, _| identity.plan_label = label.into())
}

fn edited_arc(gap_mm: f64, edit: impl FnOnce(&mut Identity, &mut Plan)) -> Vec<u8> {
    example("simple", |identity, plan| {
        identity.plan_date = None;
        identity.patient_id = format!("P{gap_mm}");
        identity.sop_instance_uid = format!("1.2.{}", (100.0 * gap_mm).round());
        plan.groups[0].dose_per_fraction_gy = Some(2.0);
        plan.groups[0].beams.truncate(1);

        let beam = &mut plan.groups[0].beams[0];
        beam.mu = 12_000.0 / gap_mm;
        beam.control_points.truncate(21);
        let pairs = beam.layers[0].pairs();
        for (index, point) in (0..).zip(&mut beam.control_points) {
            let left_mm = f64::from(index) - 30.0;
            let banks = [vec![left_mm; pairs], vec![left_mm + gap_mm; pairs]];
            point.leaves_mm = vec![banks.concat().into()];
            point.x_jaws_mm = Some([-100.0, 100.0]);
            point.y_jaws_mm = Some([-20.0, 20.0]);
        }
        edit(identity, plan);
    })
}

/// One arc for each whole gap in the range.
fn arcs(gaps_mm: Range<u32>, label: &str) -> Vec<Vec<u8>> {
    gaps_mm.map(|gap_mm| arc(gap_mm.into(), label)).collect()
}

fn import(clinic: &Clinic, files: Vec<Vec<u8>>) {
    let files = files.into_iter().map(Blob).collect();
    let by = BY.into();
    clinic.run(ImportPlans { files, by }).unwrap();
}

fn id_of(file: &[u8]) -> String {
    rtplan::read(file).id.to_string()
}

fn complexity_of(clinic: &Clinic, file: Vec<u8>) -> Option<Complexity> {
    let assessment = clinic.run(AssessFile(Blob(file)));
    assessment.unwrap().context.complexity
}
