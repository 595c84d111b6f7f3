//! Writes the simulator's deliveries as a TrueBeam would. It leaves out the couch.

use chrono::NaiveDateTime;

use super::layout::{
    CARRIAGES, CRC, HEADER_BYTES, LABEL_BYTES, LONG_NAME_BYTES, MM_PER_CM, SHORT_NAME_BYTES,
    SIGNATURE, SPARE_SUBBEAM_BYTES, Scale, axis, model_number,
};
use super::notes::TIME_FORMAT;
use super::reading::LogFile;
use crate::domain::plan::Identity;
use crate::learn::simulate::{AxisPositions, DeliveredBeam};
use crate::qa::logs::Mlc;

/// In the order of `samples_of`.
const AXES: [i32; 10] = [
    axis::COLLIMATOR,
    axis::GANTRY,
    axis::Y1,
    axis::Y2,
    axis::X1,
    axis::X2,
    axis::MU,
    axis::BEAM_HOLD,
    axis::CONTROL_POINT,
    axis::MLC,
];

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Version {
    #[value(name = "2.1")]
    Two,
    #[value(name = "3", alias = "3.0")]
    Three,
    #[value(name = "4", alias = "4.0")]
    Four,
}

#[derive(Clone)]
pub struct WrittenLog {
    pub bytes: Vec<u8>,
    pub file: LogFile,
}

/// Several beams are written as automated fields. None if there is none, or their MLC is not one
/// that a TrueBeam has.
pub fn write(
    identity: &Identity,
    beams: &[DeliveredBeam],
    version: Version,
    time: NaiveDateTime,
) -> Option<WrittenLog> {
    let first = beams.first()?;
    let mut models = Mlc::ALL.into_iter();
    let mlc = models.find(|mlc| mlc.has_the_leaves_of(&first.beam.layers))?;

    let mut bytes = header(identity, beams, version, mlc);
    let mut snapshots = Vec::new();
    let (mut control_points_before, mut mu_before) = (0, 0.0);
    for (sequence, delivered) in (0..).zip(beams) {
        add_subbeam(
            &mut bytes,
            delivered,
            sequence,
            control_points_before,
            version,
        );
        for sample in &delivered.samples {
            let control_point = f64::from(control_points_before) + sample.control_point;
            let expected = samples_of(&sample.expected, mu_before, control_point);
            let actual = samples_of(&sample.actual, mu_before, control_point);
            for (expected, actual) in expected.into_iter().zip(actual) {
                snapshots.extend_from_slice(&(expected as f32).to_le_bytes());
                snapshots.extend_from_slice(&(actual as f32).to_le_bytes());
            }
        }
        control_points_before += delivered.beam.control_points.len() as i32;
        mu_before += delivered.preset_mu;
    }
    bytes.extend(snapshots);
    bytes.extend(CRC.checksum(&bytes).to_le_bytes());

    let name = format!(
        "{}_{}_{}_{}.bin",
        identity.patient_id,
        identity.plan_label,
        first.beam.name,
        time.format(TIME_FORMAT)
    );
    let notes = (version != Version::Four).then(|| notes_beside(identity, first));
    let file = LogFile { name, notes };
    Some(WrittenLog { bytes, file })
}

fn header(identity: &Identity, beams: &[DeliveredBeam], version: Version, mlc: Mlc) -> Vec<u8> {
    let mut bytes = Vec::new();
    add_padded(&mut bytes, SIGNATURE, LABEL_BYTES);
    let label = match version {
        Version::Two => b"2.1",
        Version::Three => b"3.0",
        Version::Four => b"4.0",
    };
    add_padded(&mut bytes, label, LABEL_BYTES);

    let interval_ms = (1000.0 * beams[0].interval_s).round() as i32;
    let mlc_samples = (CARRIAGES + 2 * mlc.layer().pairs()) as i32;
    let snapshots: usize = beams.iter().map(|beam| beam.samples.len()).sum();
    let is_truncated = 0;
    let mut integers = vec![HEADER_BYTES as i32, interval_ms, AXES.len() as i32];
    integers.extend(AXES);
    integers.extend(AXES.map(|id| if id == axis::MLC { mlc_samples } else { 1 }));
    integers.extend([Scale::Machine as i32, beams.len() as i32, is_truncated]);
    integers.extend([snapshots as i32, model_number(mlc)]);
    bytes.extend(integers.into_iter().flat_map(i32::to_le_bytes));

    if version == Version::Four {
        bytes.extend(notes_within(identity, &beams[0]).bytes());
    }
    bytes.resize(HEADER_BYTES, 0);
    bytes
}

fn add_subbeam(
    bytes: &mut Vec<u8>,
    delivered: &DeliveredBeam,
    sequence: i32,
    first_control_point: i32,
    version: Version,
) {
    let time_s = delivered.interval_s * delivered.samples.len() as f64;
    bytes.extend(first_control_point.to_le_bytes());
    bytes.extend((delivered.preset_mu as f32).to_le_bytes());
    bytes.extend((time_s as f32).to_le_bytes());
    bytes.extend(sequence.to_le_bytes());
    let name_bytes = match version {
        Version::Two => SHORT_NAME_BYTES,
        Version::Three | Version::Four => LONG_NAME_BYTES,
    };
    add_padded(bytes, delivered.beam.name.as_bytes(), name_bytes);
    add_padded(bytes, b"", SPARE_SUBBEAM_BYTES);
}

fn add_padded(bytes: &mut Vec<u8>, text: &[u8], length: usize) {
    let end = bytes.len() + length;
    bytes.extend(text);
    bytes.resize(end, 0);
}

/// The expected or the actual half of a snapshot.
fn samples_of(at: &AxisPositions, mu_before: f64, control_point: f64) -> Vec<f64> {
    let in_cm = |mm: f64| mm / f64::from(MM_PER_CM);
    let [x1, x2, y1, y2] = at.jaws_mm.map(in_cm);
    let angles = [at.collimator_deg, at.gantry_deg].map(|deg| Scale::Machine.convert_deg(deg));
    let (bank_b, bank_a) = at.leaves_mm.split_at(at.leaves_mm.len() / 2);
    let beam_hold = 0.0;

    let mut samples = Vec::from(angles);
    samples.extend([-y1, y2, -x1, x2]);
    samples.extend([mu_before + at.mu, beam_hold, control_point]);
    samples.extend([0.0; CARRIAGES]);
    samples.extend(bank_a.iter().map(|&mm| in_cm(mm)));
    samples.extend(bank_b.iter().map(|&mm| -in_cm(mm)));
    samples
}

fn energy(delivered: &DeliveredBeam) -> String {
    let energy_mv = delivered.beam.energy_mv;
    energy_mv.map(|mv| format!("{mv}x")).unwrap_or_default()
}

fn lines<const N: usize>(values: [(&str, String); N]) -> String {
    let lines = values.map(|(name, value)| format!("{name}:\t{value}\r\n"));
    lines.concat()
}

fn notes_beside(identity: &Identity, delivered: &DeliveredBeam) -> String {
    lines([
        ("Patient ID", identity.patient_id.clone()),
        ("Plan Name", identity.plan_label.clone()),
        ("Plan UID", identity.sop_instance_uid.clone()),
        ("Beam Number ", delivered.beam.number.to_string()),
        ("Beam Name ", delivered.beam.name.clone()),
        ("Original MU ", format!("{:.2}", delivered.original_mu)),
        ("Energy ", energy(delivered)),
    ])
}

fn notes_within(identity: &Identity, delivered: &DeliveredBeam) -> String {
    lines([
        ("Patient ID", identity.patient_id.clone()),
        ("Plan Name", identity.plan_label.clone()),
        ("Plan UID", identity.sop_instance_uid.clone()),
        ("MU Planned", format!("{:.2}", delivered.original_mu)),
        ("MU Remaining", format!("{:.2}", delivered.preset_mu)),
        ("Energy", energy(delivered)),
        ("Beam Name", delivered.beam.name.clone()),
    ])
}
