//! From a log's snapshots to its fields, each with the snapshots in which its MU rose.

use serde::{Deserialize, Serialize};

use super::error::LogError;
use super::header::{self, Header, Subbeam};
use super::layout::{MM_PER_CM, SAMPLE_BYTES};
use super::notes::{Notes, name_and_time};
use crate::qa::logs::{Field, Log, Pose, Snapshot, Stated};

/// With the beam held, the dose monitor creeps by less than this from one snapshot to the next.
const CREEP_MU: f64 = 0.05;
/// No position, angle or meterset is as large. An axis that is not there holds the largest float.
const IMPOSSIBLE: f32 = 1e6;

/// A log as it lies in a folder.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LogFile {
    /// Without its folder.
    pub name: String,
    /// The text file beside it, which versions before 4 have.
    pub notes: Option<String>,
}

/// Whether only the text file beside this log can name its plan's UID.
pub fn needs_notes(bytes: &[u8]) -> bool {
    header::version(bytes).is_ok_and(|version| version < 4.0)
}

/// Whether its copying may only have paused.
pub fn looks_cut_off(bytes: &[u8]) -> bool {
    // A copy may fill in a file that has its full length from the start.
    let error = Header::read(bytes).err();
    matches!(
        error,
        Some(LogError::Empty | LogError::CutOff | LogError::WrongCrc)
    )
}

pub fn read(bytes: &[u8], file: &LogFile) -> Result<Log, LogError> {
    let header = Header::read(bytes)?;
    let notes = if header.notes.is_empty() {
        Notes::beside(file.notes.as_deref().unwrap_or_default())
    } else {
        Notes::within(header.notes)
    };

    let mut fields = fields(&header)?;
    // With several fields there is no telling which of them the notes describe.
    if let ([field], 0..=1) = (fields.as_mut_slice(), header.subbeams.len()) {
        field.beam_number = notes.beam_number;
        field.energy_mv = notes.energy_mv;
        field.original_mu = notes.original_mu;
        if field.name.is_empty() {
            field.name = notes.beam_name.unwrap_or_default();
        }
    }
    let (name, time) = name_and_time(&file.name);
    let stated = Stated {
        name: name.into(),
        time,
        patient_id: notes.patient_id,
        plan_label: notes.plan_label,
        plan_uid: notes.plan_uid,
    };
    Ok(Log { stated, fields })
}

/// One snapshot's samples.
#[derive(Clone, Copy)]
struct Row<'a>(&'a [[u8; SAMPLE_BYTES]]);

/// A sample's expected and actual value.
fn values(&[a, b, c, d, e, f, g, h]: &[u8; SAMPLE_BYTES]) -> [f32; 2] {
    [
        f32::from_le_bytes([a, b, c, d]),
        f32::from_le_bytes([e, f, g, h]),
    ]
}

/// False for NaN too.
fn is_possible(value: f32) -> bool {
    value.abs() < IMPOSSIBLE
}

impl Row<'_> {
    /// Expected and actual.
    fn at(self, column: usize) -> Result<[f64; 2], LogError> {
        let values = values(&self.0[column]);
        if !values.into_iter().all(is_possible) {
            return Err(LogError::ImpossibleValue);
        }
        Ok(values.map(f64::from))
    }
}

/// Follows the MU axis, which may run on through automated fields or start again with each.
#[derive(Default)]
struct Meter {
    /// Expected and actual.
    last: Option<[f64; 2]>,
}

impl Meter {
    /// The expected and actual MU since the last snapshot.
    fn rise_to(&mut self, now: [f64; 2]) -> [f64; 2] {
        let last = self.last.replace(now).unwrap_or(now);
        [0, 1].map(|which| match now[which] - last[which] {
            rise if rise < -CREEP_MU => now[which].max(0.0),
            rise => rise.max(0.0),
        })
    }
}

/// What a field has given so far.
#[derive(Clone, Default)]
struct Tally {
    /// Expected and actual.
    given_mu: [f64; 2],
    first_mu_s: Option<f64>,
    last_mu_s: f64,
}

impl Tally {
    fn add(&mut self, expected_mu: f64, actual_mu: f64, time_s: f64) {
        self.given_mu[0] += expected_mu;
        self.given_mu[1] += actual_mu;
        if actual_mu > 0.0 {
            self.first_mu_s.get_or_insert(time_s);
            self.last_mu_s = time_s;
        }
    }
}

fn fields(header: &Header) -> Result<Vec<Field>, LogError> {
    let unnamed = [Subbeam::default()];
    let subbeams = match header.subbeams.as_slice() {
        [] => &unnamed,
        listed => listed,
    };
    if !subbeams.iter().all(|each| is_possible(each.mu as f32)) {
        return Err(LogError::ImpossibleValue);
    }
    let mut fields: Vec<Field> = subbeams.iter().map(|each| blank(header, each)).collect();
    let rows = header.snapshots.chunks_exact(header.snapshot_bytes);
    if let [only] = fields.as_mut_slice() {
        let leaves = rows.len() * 2 * header.columns.pairs;
        only.expected_leaves_mm.reserve_exact(leaves);
        only.actual_leaves_mm.reserve_exact(leaves);
    }

    let mut meter = Meter::default();
    let mut tallies = vec![Tally::default(); fields.len()];
    for (step, bytes) in rows.enumerate() {
        let row = Row(bytes.as_chunks().0);
        let [control_point, _] = row.at(header.columns.control_point)?;
        // A field's last MU may come just as the next one's first control point is reached.
        let index = subbeams[1..].partition_point(|next| next.first_control_point < control_point);
        let control_point = control_point - subbeams[index].first_control_point;
        let field = &mut fields[index];

        let mu = row.at(header.columns.mu)?;
        if step == 0 {
            field.first_control_point = control_point.max(0.0);
            field.start_mu = within_field(mu[0], &subbeams[..index]);
        }
        let [expected_rise, actual_rise] = meter.rise_to(mu);
        let time_s = step as f64 * header.interval_s;
        let tally = &mut tallies[index];
        tally.add(expected_rise, actual_rise, time_s);
        if expected_rise > 0.0 || actual_rise > CREEP_MU {
            let [expected, actual] = poses(header, row, tally.given_mu)?;
            field.snapshots.push(Snapshot {
                time_s,
                control_point,
                expected,
                actual,
            });
            field.last_control_point = control_point;
            add_leaves(field, header, row);
        }
    }

    for (field, tally) in fields.iter_mut().zip(tallies) {
        field.time_s = tally.last_mu_s - tally.first_mu_s.unwrap_or_default();
        // The dose monitor creeps on after the last snapshot that is kept.
        if let Some(last) = field.snapshots.last_mut() {
            last.actual.mu = tally.given_mu[1];
        }
    }
    fields.retain(|field| !field.snapshots.is_empty());
    for field in &fields {
        if !are_possible(&field.expected_leaves_mm) || !are_possible(&field.actual_leaves_mm) {
            return Err(LogError::ImpossibleValue);
        }
    }
    Ok(fields)
}

/// It does not stop at the first that is not, so that the loop is vectorised.
fn are_possible(values: &[f32]) -> bool {
    let values = values.iter();
    values.fold(true, |all, &value| all & is_possible(value))
}

/// The MU axis may include the fields that came before.
fn within_field(mu: f64, earlier: &[Subbeam]) -> f64 {
    let earlier_mu: f64 = earlier.iter().map(|subbeam| subbeam.mu).sum();
    if mu + CREEP_MU >= earlier_mu {
        (mu - earlier_mu).max(0.0)
    } else {
        mu.max(0.0)
    }
}

fn blank(header: &Header, subbeam: &Subbeam) -> Field {
    Field {
        name: subbeam.name.clone(),
        beam_number: None,
        energy_mv: None,
        original_mu: None,
        preset_mu: subbeam.mu,
        mlc: header.mlc,
        start_mu: 0.0,
        first_control_point: 0.0,
        last_control_point: 0.0,
        time_s: 0.0,
        snapshots: Vec::new(),
        expected_leaves_mm: Vec::new(),
        actual_leaves_mm: Vec::new(),
    }
}

/// Expected and actual.
fn poses(header: &Header, row: Row, given_mu: [f64; 2]) -> Result<[Pose; 2], LogError> {
    let columns = &header.columns;
    let gantry = row.at(columns.gantry)?;
    let collimator = row.at(columns.collimator)?;
    let [x1, x2, y1, y2] = columns.jaws.map(|column| row.at(column));
    let (x1, x2, y1, y2) = (x1?, x2?, y1?, y2?);
    Ok([0, 1].map(|which| Pose {
        mu: given_mu[which],
        gantry_deg: header.scale.convert_deg(gantry[which]),
        collimator_deg: header.scale.convert_deg(collimator[which]),
        jaws_mm: [-x1[which], x2[which], -y1[which], y2[which]].map(|cm| cm * f64::from(MM_PER_CM)),
    }))
}

/// Bank B, which counts outwards, is minus DICOM's first bank. Bank A is its second.
fn add_leaves(field: &mut Field, header: &Header, row: Row) {
    let pairs = header.columns.pairs;
    let (bank_a, bank_b) = row.0[header.columns.first_leaf..][..2 * pairs].split_at(pairs);
    for (bank, to_mm) in [(bank_b, -MM_PER_CM), (bank_a, MM_PER_CM)] {
        let expected_mm = bank.iter().map(|sample| values(sample)[0] * to_mm);
        field.expected_leaves_mm.extend(expected_mm);
        let actual_mm = bank.iter().map(|sample| values(sample)[1] * to_mm);
        field.actual_leaves_mm.extend(actual_mm);
    }
}
