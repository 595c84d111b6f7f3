//! What a trajectory log says, in DICOM's terms: IEC 61217 angles, and signed millimetres.

use std::borrow::Cow;
use std::fmt;

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use crate::domain::plan::Layer;

#[derive(Debug, Clone)]
pub struct Log {
    pub stated: Stated,
    /// The fields that gave MU. Automated fields share one log, and an imaging log has none.
    pub fields: Vec<Field>,
}

/// What the file's name, its header or the text file beside it say of a log. Any may be missing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    /// The file's name without its time and its ending. It starts with the patient's id and the
    /// plan's label.
    pub name: String,
    /// By the linac's clock.
    pub time: Option<NaiveDateTime>,
    pub patient_id: Option<String>,
    pub plan_label: Option<String>,
    pub plan_uid: Option<String>,
}

/// One beam's delivery, or a part of it.
#[derive(Debug, Clone)]
pub struct Field {
    pub name: String,
    /// These three are stated only for a log of one field, if at all.
    pub beam_number: Option<i32>,
    pub energy_mv: Option<f64>,
    /// The whole beam's, even if this field only finishes it.
    pub original_mu: Option<f64>,
    /// What the machine set out to give.
    pub preset_mu: f64,
    pub mlc: Mlc,
    /// Where the expected MU stood when the log began.
    pub start_mu: f64,
    /// Counted from the field's own first one.
    pub first_control_point: f64,
    pub last_control_point: f64,
    /// From the first MU to the last, with any pauses.
    pub time_s: f64,
    /// Only those in which MU rose, and at least one.
    pub snapshots: Vec<Snapshot>,
    /// For each snapshot in turn, the negative bank and then the positive one.
    pub expected_leaves_mm: Vec<f32>,
    pub actual_leaves_mm: Vec<f32>,
}

#[derive(Debug, Clone, Copy)]
pub struct Snapshot {
    pub time_s: f64,
    /// A fraction lies between two control points. The machine may insert some of its own.
    pub control_point: f64,
    pub expected: Pose,
    pub actual: Pose,
}

/// Where every axis but the leaves stands.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pose {
    /// Given since the field began in this log.
    pub mu: f64,
    pub gantry_deg: f64,
    pub collimator_deg: f64,
    /// X1, X2, Y1 and Y2.
    pub jaws_mm: [f64; 4],
}

impl Field {
    pub fn leaves(&self) -> usize {
        self.expected_leaves_mm.len() / self.snapshots.len()
    }

    pub fn expected_mu(&self) -> f64 {
        self.snapshots.last().map_or(0.0, |last| last.expected.mu)
    }

    pub fn actual_mu(&self) -> f64 {
        self.snapshots.last().map_or(0.0, |last| last.actual.mu)
    }

    /// By the log's own account, without a plan to tell for sure.
    pub fn seems_whole(&self) -> bool {
        let beam_mu = self.original_mu.unwrap_or(self.preset_mu);
        self.first_control_point < 1.0 && (self.expected_mu() - beam_mu).abs() < 1.0
    }

    pub(super) fn expected(&self) -> Course<'_> {
        Course {
            poses: self.snapshots.iter().map(|each| each.expected).collect(),
            leaves_mm: self.expected_leaves_mm.as_slice().into(),
        }
    }

    pub(super) fn actual(&self) -> Course<'_> {
        Course {
            poses: self.snapshots.iter().map(|each| each.actual).collect(),
            leaves_mm: self.actual_leaves_mm.as_slice().into(),
        }
    }
}

/// One account of a field, snapshot by snapshot: the planned, the expected or the actual one.
pub(super) struct Course<'a> {
    pub poses: Vec<Pose>,
    pub leaves_mm: Cow<'a, [f32]>,
}

impl Course<'_> {
    pub fn leaves(&self) -> usize {
        self.leaves_mm.len() / self.poses.len()
    }

    pub fn snapshots(&self) -> impl Iterator<Item = (&Pose, &[f32])> {
        let leaves_mm = self.leaves_mm.chunks_exact(self.leaves());
        self.poses.iter().zip(leaves_mm)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mlc {
    Millennium80,
    Millennium120,
    Hd120,
}

impl Mlc {
    pub const ALL: [Self; 3] = [Self::Millennium80, Self::Millennium120, Self::Hd120];

    pub fn layer(self) -> Layer {
        // From one end to the other: how many pairs, and how wide each is.
        let runs: &[(usize, f64)] = match self {
            Self::Millennium80 => &[(40, 10.0)],
            Self::Millennium120 => &[(10, 10.0), (40, 5.0), (10, 10.0)],
            Self::Hd120 => &[(14, 5.0), (32, 2.5), (14, 5.0)],
        };
        let total_mm: f64 = runs.iter().map(|&(pairs, mm)| pairs as f64 * mm).sum();
        let mut edge_mm = -total_mm / 2.0;
        let mut boundaries_mm = vec![edge_mm];
        for &(pairs, width_mm) in runs {
            for _ in 0..pairs {
                edge_mm += width_mm;
                boundaries_mm.push(edge_mm);
            }
        }
        Layer { boundaries_mm }
    }

    /// The outermost edges are left out, since planning systems state them differently.
    pub fn has_the_leaves_of(self, layers: &[Layer]) -> bool {
        const ROUNDING_MM: f64 = 0.5;
        let own = self.layer();
        let [other] = layers else {
            return false;
        };
        let edges = own.boundaries_mm.iter().zip(&other.boundaries_mm);
        let mut inner_edges = edges.take(own.pairs()).skip(1);
        own.pairs() == other.pairs() && inner_edges.all(|(a, b)| (a - b).abs() < ROUNDING_MM)
    }
}

impl fmt::Display for Mlc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Millennium80 => "Millennium 80",
            Self::Millennium120 => "Millennium 120",
            Self::Hd120 => "HD120",
        })
    }
}

/// A leaf as the linac's console names it, such as A17.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    pub bank: char,
    /// From 1, at the Y1 end.
    pub pair: usize,
}

impl Leaf {
    /// Bank B is DICOM's first.
    pub(super) fn at(index: usize, leaves: usize) -> Self {
        let pairs = leaves / 2;
        Self {
            bank: if index < pairs { 'B' } else { 'A' },
            pair: index % pairs + 1,
        }
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.bank, self.pair)
    }
}
