//! Trajectory logs: the public ones, ways to alter them, and simulated ones.

use std::fs;
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use chrono::NaiveDateTime;
use psqa::app::Blob;
use psqa::app::logs::SentLog;
use psqa::domain::plan::{Beam, ProfileName};
use psqa::domain::random;
use psqa::formats::trajectory::{self, Version, WrittenLog};
use psqa::learn::simulate::{DeliveredBeam, DeliveryFault, SimulatedPlan};

use crate::support::data;

/// One of the public logs, by its name without an ending.
pub fn real_log(name: &str) -> Result<Vec<u8>, String> {
    let packed = fs::File::open(data(&format!("logs/{name}.bin.xz"))?).unwrap();
    let mut bytes = Vec::new();
    lzma_rs::xz_decompress(&mut BufReader::new(packed), &mut bytes).unwrap();
    Ok(bytes)
}

/// The bytes with their CRC made right again.
pub fn with_crc(mut bytes: Vec<u8>) -> Vec<u8> {
    const CCITT: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_IBM_3740);
    bytes.truncate(bytes.len().saturating_sub(2));
    bytes.extend(CCITT.checksum(&bytes).to_le_bytes());
    bytes
}

/// A real log of version 3 with one subbeam and 16 axes, taken apart by hand and not by our reader.
#[derive(Clone)]
pub struct Editable {
    head: Vec<u8>,
    /// For each snapshot, each sample's expected and actual value.
    pub snapshots: Vec<Vec<[f32; 2]>>,
}

impl Editable {
    pub const COLLIMATOR: usize = 0;
    pub const GANTRY: usize = 1;
    pub const X2: usize = 5;
    pub const MU: usize = 12;
    pub const CONTROL_POINT: usize = 14;
    pub const LEAF_A30: usize = 17 + 29;
    const SAMPLES: usize = 137;
    const HEAD_BYTES: usize = 1024 + 560;

    pub fn new(bytes: &[u8]) -> Self {
        let (head, rest) = bytes.split_at(Self::HEAD_BYTES);
        let floats = rest.as_chunks().0.iter().copied().map(f32::from_le_bytes);
        let floats: Vec<f32> = floats.collect();
        let snapshots = floats.as_chunks().0.chunks(Self::SAMPLES);
        Self {
            head: head.into(),
            snapshots: snapshots.map(Vec::from).collect(),
        }
    }

    pub fn part(&self, snapshots: Range<usize>) -> Self {
        Self {
            head: self.head.clone(),
            snapshots: self.snapshots[snapshots].to_vec(),
        }
    }

    /// Changes one sample in every snapshot, expected and actual alike.
    pub fn with(mut self, sample: usize, change: impl Fn(f32) -> f32) -> Self {
        for snapshot in &mut self.snapshots {
            snapshot[sample] = snapshot[sample].map(&change);
        }
        self
    }

    pub fn with_preset_mu(mut self, mu: f32) -> Self {
        self.head[1028..1032].copy_from_slice(&mu.to_le_bytes());
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.head.clone();
        let count_at = 44 + 2 * 16 * 4 + 12;
        bytes[count_at..count_at + 4].copy_from_slice(&(self.snapshots.len() as i32).to_le_bytes());
        let floats = self.snapshots.iter().flatten().flatten();
        bytes.extend(floats.flat_map(|float| float.to_le_bytes()));
        bytes.extend([0, 0]);
        with_crc(bytes)
    }
}

/// On a TrueBeam. Another `seed` gives another day's tiny errors.
pub fn delivered(beam: &Beam, fault: Option<DeliveryFault>, seed: u64) -> DeliveredBeam<'_> {
    let limits = ProfileName::TrueBeam.limits();
    DeliveredBeam::new(beam, &limits, fault, &mut random::stream(seed, "log", 0))
}

/// The plan with each arc cut down to its first few control points, so that its logs are small.
pub fn shortened(mut plan: SimulatedPlan) -> SimulatedPlan {
    for beam in &mut plan.plan.groups[0].beams {
        beam.control_points.truncate(4);
        beam.mu = 20.0;
    }
    plan
}

/// One beam's log of version 3.
pub fn log_of(
    plan: &SimulatedPlan,
    beam: usize,
    fault: Option<DeliveryFault>,
    time: NaiveDateTime,
) -> WrittenLog {
    let seed = time.and_utc().timestamp() as u64;
    let delivered = delivered(&plan.plan.groups[0].beams[beam], fault, seed);
    trajectory::write(&plan.identity, &[delivered], Version::Three, time).unwrap()
}

pub fn sent(log: &WrittenLog) -> SentLog {
    SentLog {
        shown: log.file.name.clone(),
        file: log.file.clone(),
        bytes: Blob(log.bytes.clone()),
    }
}

/// With its text file, if it has one.
pub fn save(folder: &Path, log: &WrittenLog) {
    let path = folder.join(&log.file.name);
    fs::create_dir_all(folder).unwrap();
    if let Some(notes) = &log.file.notes {
        fs::write(path.with_extension("txt"), notes).unwrap();
    }
    fs::write(path, &log.bytes).unwrap();
}
