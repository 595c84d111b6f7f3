//! Where in the plan each snapshot lies, and what the plan says there.
//!
//! The MU lead the way, since the machine may insert control points of its own. But a log does not
//! say plainly whether its field is a whole beam or finishes one, so there are several
//! [`Stretch`]es to try.

use serde::{Deserialize, Serialize};

use super::errors::farthest_leaf_mm;
use super::log::{Course, Field, Pose, Snapshot};
use super::planned::Treatment;
use crate::domain::plan::{ControlPoint, shorter_turn_deg};

/// The machine rounds each control point's MU, so a snapshot may lie this far from its place.
const MU_ROUNDING: f64 = 0.05;
/// A snapshot whose leaves are this close to the plan's has found its place.
const CLOSE_MM: f64 = 0.2;
/// The machine rounds the corners of a leaf's path, for this long on either side of a control
/// point. On a real arc that took leaves up to 0.6 mm from the straight path, and 0.0001 elsewhere.
const CORNER_S: f64 = 0.08;

/// The part of a beam that a field is, in the MU that the machine had for the whole beam.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub from_mu: f64,
    pub to_mu: f64,
    pub beam_mu: f64,
}

/// A beam's control points, ready for interpolating.
pub(super) struct Route<'a> {
    treatment: &'a Treatment,
    /// At each control point, the share of the MU that has been given.
    shares: Vec<f64>,
    gantry_turns_deg: Vec<f64>,
}

/// The plan's account of a field.
pub(super) struct Followed {
    pub course: Course<'static>,
    /// For each snapshot, whether it is so near a control point that the leaves may cut a corner.
    pub near_corner: Vec<bool>,
}

impl<'a> Route<'a> {
    pub fn of(treatment: &'a Treatment) -> Self {
        let beam = &treatment.beam;
        let points = beam.control_points.iter();
        Self {
            treatment,
            shares: points
                .map(|point| point.cumulative_weight / beam.final_weight())
                .collect(),
            gantry_turns_deg: beam.gantry_turns_deg(),
        }
    }

    /// The stretches that the field could be, likeliest first.
    pub fn stretches(&self, field: &Field) -> Vec<Stretch> {
        let planned_mu = self.treatment.beam.mu;
        let starting_at = |from_mu: f64, beam_mu: f64| Stretch {
            from_mu,
            to_mu: from_mu + field.expected_mu(),
            beam_mu,
        };
        let mut stretches = Vec::new();

        // The log says that the whole beam had more MU, and counts the rest from 0.
        if let Some(original_mu) = field.original_mu
            && original_mu > field.preset_mu + MU_ROUNDING
            && field.start_mu < MU_ROUNDING
        {
            stretches.push(starting_at(original_mu - field.preset_mu, original_mu));
        }

        // It counts from the beam's start. Only this one can show that the beam has other MU.
        let reached_mu = field.start_mu + field.expected_mu();
        let has_ended = field.last_control_point == self.last_point() as f64;
        let beam_mu = if has_ended {
            reached_mu
        } else {
            field.preset_mu.max(reached_mu)
        };
        let from_the_start = starting_at(field.start_mu, beam_mu);

        // Its control points go on from where the beam stopped, while its MU count from 0.
        let resumed_mu = planned_mu * self.share_at(field.first_control_point);
        let resumed = starting_at(resumed_mu, planned_mu);
        if resumed_mu > field.start_mu + 1.0 {
            stretches.extend([resumed, from_the_start]);
        } else {
            stretches.push(from_the_start);
        }

        // Its preset is that of this part alone, be it the first part or the rest.
        stretches.push(starting_at(field.start_mu, planned_mu));
        stretches.push(starting_at(planned_mu - field.preset_mu, planned_mu));
        stretches.retain(|stretch| {
            stretch.from_mu >= 0.0 && stretch.to_mu <= stretch.beam_mu + MU_ROUNDING
        });
        stretches.dedup();
        stretches
    }

    /// What the plan says at each snapshot, if the field is this stretch of it.
    pub fn follow(&self, field: &Field, stretch: &Stretch) -> Followed {
        let leaves = field.leaves();
        let mut leaves_mm = vec![0.0; field.expected_leaves_mm.len()];
        let mut poses = Vec::with_capacity(field.snapshots.len());
        let mut positions = Vec::with_capacity(field.snapshots.len());

        let expected = field.expected_leaves_mm.chunks_exact(leaves);
        let rows = expected.zip(leaves_mm.chunks_exact_mut(leaves));
        for (snapshot, (expected_mm, planned_mm)) in field.snapshots.iter().zip(rows) {
            let position = self.place(snapshot, stretch, expected_mm, planned_mm);
            poses.push(Pose {
                mu: snapshot.expected.mu * self.treatment.beam.mu / stretch.beam_mu,
                ..self.pose_at(position, &snapshot.expected)
            });
            positions.push(position);
        }
        Followed {
            course: Course {
                poses,
                leaves_mm: leaves_mm.into(),
            },
            near_corner: near_corners(&field.snapshots, &positions),
        }
    }

    /// Gives the snapshot's position in control points, and the leaves there in `planned_mm`.
    ///
    /// Where the leaves move with the beam off, one MU value spans two control points. The log's
    /// own control point settles that, or else whichever end fits best.
    fn place(
        &self,
        snapshot: &Snapshot,
        stretch: &Stretch,
        expected_mm: &[f32],
        planned_mm: &mut [f32],
    ) -> f64 {
        let mu = stretch.from_mu + snapshot.expected.mu;
        let position_at = |mu: f64| self.position_of(mu / stretch.beam_mu);
        let earliest = position_at(mu - MU_ROUNDING);
        let latest = position_at(mu + MU_ROUNDING).max(earliest);
        let as_logged = snapshot.control_point.clamp(earliest, latest);

        let mut best = (f64::INFINITY, as_logged);
        for position in [as_logged, position_at(mu), earliest, latest] {
            self.leaves_at(position, planned_mm);
            let error_mm = farthest_leaf_mm(expected_mm, planned_mm);
            if error_mm < CLOSE_MM {
                return position;
            }
            // The first stands unless another is clearly better, or an error would be played down.
            if error_mm < best.0 / 2.0 {
                best = (error_mm, position);
            }
        }
        self.leaves_at(best.1, planned_mm);
        best.1
    }

    fn last_point(&self) -> usize {
        self.shares.len() - 1
    }

    /// The interval in which a position lies, and how far through it.
    fn interval_at(&self, position: f64) -> (usize, f64) {
        let index = (position as usize).min(self.last_point() - 1);
        (index, (position - index as f64).clamp(0.0, 1.0))
    }

    fn share_at(&self, position: f64) -> f64 {
        let (index, part) = self.interval_at(position);
        between(self.shares[index], self.shares[index + 1], part)
    }

    /// The first position at which this share of the MU has been given.
    fn position_of(&self, share: f64) -> f64 {
        let next = self.shares.partition_point(|&reached| reached < share);
        if next == 0 {
            return 0.0;
        }
        let Some(to) = self.shares.get(next) else {
            return self.last_point() as f64;
        };
        let from = self.shares[next - 1];
        (next - 1) as f64 + (share - from) / (to - from)
    }

    fn leaves_at(&self, position: f64, leaves_mm: &mut [f32]) {
        let (index, part) = self.interval_at(position);
        let points = &self.treatment.beam.control_points;
        let from_mm = points[index].leaves_mm[0].iter();
        let to_mm = points[index + 1].leaves_mm[0].iter();
        for (leaf_mm, (&from, &to)) in leaves_mm.iter_mut().zip(from_mm.zip(to_mm)) {
            *leaf_mm = between(from, to, part) as f32;
        }
    }

    /// What the plan does not state is as in `unstated`.
    fn pose_at(&self, position: f64, unstated: &Pose) -> Pose {
        let (index, part) = self.interval_at(position);
        let points = &self.treatment.beam.control_points;
        let (from, to) = (&points[index], &points[index + 1]);

        let mut pose = *unstated;
        pose.gantry_deg = from.gantry_deg + self.gantry_turns_deg[index] * part;
        if let Some(angles_deg) = &self.treatment.collimator_deg {
            let turn_deg = shorter_turn_deg(angles_deg[index], angles_deg[index + 1]);
            pose.collimator_deg = angles_deg[index] + turn_deg * part;
        }
        for (jaw, jaw_mm) in pose.jaws_mm.iter_mut().enumerate() {
            if let (Some(from_mm), Some(to_mm)) = (jaw_of(from, jaw), jaw_of(to, jaw)) {
                *jaw_mm = between(from_mm, to_mm, part);
            }
        }
        pose
    }
}

/// `jaw` counts X1, X2, Y1 and Y2.
fn jaw_of(point: &ControlPoint, jaw: usize) -> Option<f64> {
    let pair_mm = [point.x_jaws_mm, point.y_jaws_mm][jaw / 2]?;
    Some(pair_mm[jaw % 2])
}

fn between(from: f64, to: f64, part: f64) -> f64 {
    from + (to - from) * part
}

/// Marks the snapshots around each one at which another interval begins.
fn near_corners(snapshots: &[Snapshot], positions: &[f64]) -> Vec<bool> {
    let mut corners_s = Vec::new();
    for (snapshot, [before, now]) in snapshots[1..].iter().zip(positions.array_windows()) {
        if before.floor() != now.floor() {
            corners_s.push(snapshot.time_s);
        }
    }
    let is_near = |snapshot: &Snapshot| {
        let next = corners_s.partition_point(|&corner_s| corner_s < snapshot.time_s - CORNER_S);
        let corner_s = corners_s.get(next);
        corner_s.is_some_and(|&corner_s| corner_s <= snapshot.time_s + CORNER_S)
    };
    snapshots.iter().map(is_near).collect()
}
