//! Low's gamma index in two dimensions: each detector's reading against the planned map around it.

use super::map::Fluence;
use crate::domain::gamma::{Criterion, Normalisation};

/// Shares no factor with the leaf widths, so that detectors fall on leaf sides and between them
/// alike.
const DETECTOR_PITCH_MM: usize = 3;
/// The search around a detector divides the distance to agreement into this many steps.
const SEARCH_STEPS: i32 = 4;

/// What one detector measured. Its place is in pixels from the map's corner.
pub struct Reading {
    x: f32,
    y: f32,
    value: f32,
}

/// A point near a detector at which the planned map is compared with the reading.
struct Offset {
    x_mm: f32,
    y_mm: f32,
    /// The share of the dose tolerance that is left at this distance.
    dose_share: f32,
}

/// Reads a grid of detectors. `response` gives each in turn the factor by which it is off.
pub fn readings(delivered: &Fluence, mut response: impl FnMut() -> f64) -> Vec<Reading> {
    let mut readings = Vec::new();
    for line in (0..delivered.height).step_by(DETECTOR_PITCH_MM) {
        for column in (0..delivered.width).step_by(DETECTOR_PITCH_MM) {
            let x = column as f32;
            let y = line as f32;
            let value = delivered.at(x, y) * response() as f32;
            readings.push(Reading { x, y, value });
        }
    }
    readings
}

/// In percent, to a tenth of a point, as QA software reports it.
pub fn passing_rate(planned: &Fluence, readings: &[Reading], criterion: &Criterion) -> f64 {
    let maximum = planned.maximum();
    let lowest_counted = maximum * criterion.dose_threshold as f32 / 100.0;
    let offsets = search_offsets(criterion.tolerance.distance_mm() as f32);

    let mut counted = 0.0;
    let mut passed = 0.0;
    for reading in readings {
        let planned_here = planned.at(reading.x, reading.y);
        if planned_here < lowest_counted {
            continue;
        }
        let normal_dose = if criterion.normalisation == Normalisation::Global {
            maximum
        } else {
            planned_here
        };
        let tolerance = normal_dose * criterion.tolerance.dose_percent() as f32 / 100.0;

        let agrees_at = |offset: &Offset| {
            let planned_there = planned.at(reading.x + offset.x_mm, reading.y + offset.y_mm);
            let difference = planned_there - reading.value;
            // A difference that changes sign is 0 somewhere between, and so within the distance.
            let changes_sign = difference * (planned_here - reading.value) < 0.0;
            difference.abs() <= tolerance * offset.dose_share || changes_sign
        };
        counted += 1.0;
        if offsets.iter().any(agrees_at) {
            passed += 1.0;
        }
    }
    (1000.0 * passed / f64::max(counted, 1.0)).round() / 10.0
}

/// A grid of points within the distance to agreement, nearest first.
fn search_offsets(distance_mm: f32) -> Vec<Offset> {
    let steps = || (-SEARCH_STEPS..=SEARCH_STEPS).map(|step| step as f32 / SEARCH_STEPS as f32);
    let mut offsets = Vec::new();
    for x in steps() {
        for y in steps() {
            // Gamma is at most 1 where x² + y² + dose_share² is.
            let squared_dose_share = 1.0 - x * x - y * y;
            if squared_dose_share >= 0.0 {
                offsets.push(Offset {
                    x_mm: x * distance_mm,
                    y_mm: y * distance_mm,
                    dose_share: squared_dose_share.sqrt(),
                });
            }
        }
    }
    offsets.sort_by(|a, b| b.dose_share.total_cmp(&a.dose_share));
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_passes_by_dose_or_by_distance() {
        // A ramp of 5 per mm up to a plateau of 100.
        let planned = Fluence {
            width: 40,
            height: 20,
            values: (0..800)
                .map(|pixel| (5.0 * (pixel % 40) as f32).min(100.0))
                .collect(),
        };
        let rate = |x, value| {
            passing_rate(
                &planned,
                &[Reading { x, y: 10.0, value }],
                &Criterion::defaults()[1].0,
            )
        };
        assert_eq!([rate(30.0, 102.9), rate(30.0, 103.1)], [100.0, 0.0]);
        // On the ramp, gamma is 1 at a difference of sqrt(3² + (2 · 5)²) = 10.4.
        assert_eq!([rate(10.0, 59.5), rate(10.0, 61.0)], [100.0, 0.0]);
    }
}
