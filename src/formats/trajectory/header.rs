//! A log's header and subbeams. No count in it is believed until the file's length bears it out.

use std::ops::RangeInclusive;

use super::error::LogError;
use super::layout::{
    CARRIAGES, CRC, HEADER_BYTES, LABEL_BYTES, LONG_NAME_BYTES, MAX_BYTES, SAMPLE_BYTES,
    SHORT_NAME_BYTES, SIGNATURE, SPARE_SUBBEAM_BYTES, Scale, axis, model_number,
};
use super::notes::decoded_name;
use crate::qa::logs::Mlc;

const MOST_AXES: usize = 64;
const MOST_SAMPLES: usize = 1000;
const MOST_SUBBEAMS: usize = 200;

pub struct Header<'a> {
    pub interval_s: f64,
    pub scale: Scale,
    pub mlc: Mlc,
    pub columns: Columns,
    /// From version 4: lines that name the patient, the plan and the beam.
    pub notes: &'a [u8],
    pub subbeams: Vec<Subbeam>,
    pub snapshot_bytes: usize,
    pub snapshots: &'a [u8],
}

/// Which sample of a snapshot each axis is.
pub struct Columns {
    pub collimator: usize,
    pub gantry: usize,
    /// X1, X2, Y1 and Y2.
    pub jaws: [usize; 4],
    pub mu: usize,
    pub control_point: usize,
    /// Bank A, which bank B follows.
    pub first_leaf: usize,
    pub pairs: usize,
}

#[derive(Default)]
pub struct Subbeam {
    pub first_control_point: f64,
    pub mu: f64,
    pub name: String,
}

/// What is left of a file.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8], LogError> {
        self.0.split_off(..bytes).ok_or(LogError::CutOff)
    }

    fn word(&mut self) -> Result<[u8; 4], LogError> {
        self.take(4)?.try_into().map_err(|_| LogError::CutOff)
    }

    fn integer(&mut self) -> Result<i32, LogError> {
        self.word().map(i32::from_le_bytes)
    }

    fn count(
        &mut self,
        what: &'static str,
        possible: RangeInclusive<usize>,
    ) -> Result<usize, LogError> {
        match usize::try_from(self.integer()?) {
            Ok(count) if possible.contains(&count) => Ok(count),
            _ => Err(LogError::Header(what)),
        }
    }
}

pub fn version(file: &[u8]) -> Result<f64, LogError> {
    if file.is_empty() {
        return Err(LogError::Empty);
    }
    if !file.starts_with(SIGNATURE) {
        return Err(LogError::Foreign);
    }
    let label = file.get(LABEL_BYTES..2 * LABEL_BYTES);
    let text = String::from_utf8_lossy(until_nul(label.ok_or(LogError::CutOff)?));
    match text.trim().parse::<f64>() {
        Ok(version) if (2.1..5.0).contains(&version) => Ok(version),
        _ => Err(LogError::UnknownVersion),
    }
}

impl<'a> Header<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, LogError> {
        let version = version(file)?;
        if file.len() > MAX_BYTES {
            return Err(LogError::TooLarge);
        }
        let mut body = Rest(file);
        let mut head = Rest(&body.take(HEADER_BYTES)?[2 * LABEL_BYTES..]);

        head.count("size", HEADER_BYTES..=HEADER_BYTES)?;
        let interval_ms = head.count("sampling interval", 1..=1000)?;
        let axes = Axes::read(&mut head)?;
        // The third scale differs from the first only for the couch.
        let scale = match head.count("axis scale", 1..=3)? {
            2 => Scale::ModifiedIec,
            _ => Scale::Machine,
        };
        let subbeam_count = head.count("number of subbeams", 0..=MOST_SUBBEAMS)?;
        let is_truncated = head.integer()? != 0;
        let snapshot_count = head.count("number of snapshots", 0..=MAX_BYTES)?;
        let model = head.integer()?;

        let subbeams = (0..subbeam_count)
            .map(|_| Subbeam::read(&mut body, version))
            .collect::<Result<Vec<_>, _>>()?;
        let snapshot_bytes = SAMPLE_BYTES * axes.samples.iter().sum::<usize>();
        let snapshots = body.take(snapshot_count.saturating_mul(snapshot_bytes))?;
        let crc = body.take(2)?;
        if !body.0.is_empty() {
            return Err(LogError::TooLong);
        }
        if crc != CRC.checksum(&file[..file.len() - 2]).to_le_bytes() {
            return Err(LogError::WrongCrc);
        }

        if is_truncated {
            return Err(LogError::Truncated);
        }
        if !subbeams.is_sorted_by_key(|subbeam| subbeam.first_control_point) {
            return Err(LogError::Header("order of subbeams"));
        }
        let mut models = Mlc::ALL.into_iter();
        let mlc = models
            .find(|&mlc| model_number(mlc) == model)
            .ok_or(LogError::Header("MLC model"))?;
        Ok(Self {
            interval_s: interval_ms as f64 / 1000.0,
            scale,
            mlc,
            columns: axes.columns(mlc)?,
            notes: if version >= 4.0 {
                until_nul(head.0)
            } else {
                &[]
            },
            subbeams,
            snapshot_bytes,
            snapshots,
        })
    }
}

/// The axes that were sampled, and how many samples each has.
struct Axes {
    ids: Vec<i32>,
    samples: Vec<usize>,
}

impl Axes {
    fn read(head: &mut Rest) -> Result<Self, LogError> {
        let count = head.count("number of axes", 1..=MOST_AXES)?;
        Ok(Self {
            ids: (0..count)
                .map(|_| head.integer())
                .collect::<Result<_, _>>()?,
            samples: (0..count)
                .map(|_| head.count("number of samples", 1..=MOST_SAMPLES))
                .collect::<Result<_, _>>()?,
        })
    }

    fn columns(&self, mlc: Mlc) -> Result<Columns, LogError> {
        let pairs = mlc.layer().pairs();
        let single = |id, name| self.column(id, name, 1);
        Ok(Columns {
            collimator: single(axis::COLLIMATOR, "the collimator")?,
            gantry: single(axis::GANTRY, "the gantry")?,
            jaws: [
                single(axis::X1, "jaw X1")?,
                single(axis::X2, "jaw X2")?,
                single(axis::Y1, "jaw Y1")?,
                single(axis::Y2, "jaw Y2")?,
            ],
            mu: single(axis::MU, "the MU")?,
            control_point: single(axis::CONTROL_POINT, "the control point")?,
            first_leaf: CARRIAGES + self.column(axis::MLC, "the MLC", CARRIAGES + 2 * pairs)?,
            pairs,
        })
    }

    fn column(&self, id: i32, name: &'static str, samples: usize) -> Result<usize, LogError> {
        let index = self.ids.iter().position(|&listed| listed == id);
        let index = index.ok_or(LogError::MissingAxis(name))?;
        if self.samples[index] != samples {
            return Err(LogError::Header("number of samples"));
        }
        Ok(self.samples[..index].iter().sum())
    }
}

impl Subbeam {
    fn read(body: &mut Rest, version: f64) -> Result<Self, LogError> {
        let first_control_point = body.integer()?.into();
        let mu = f32::from_le_bytes(body.word()?).into();
        let _time_and_sequence = body.take(8)?;
        let name_bytes = if version < 3.0 {
            SHORT_NAME_BYTES
        } else {
            LONG_NAME_BYTES
        };
        let name = decoded_name(until_nul(body.take(name_bytes)?));
        body.take(SPARE_SUBBEAM_BYTES)?;
        Ok(Self {
            first_control_point,
            mu,
            name,
        })
    }
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
