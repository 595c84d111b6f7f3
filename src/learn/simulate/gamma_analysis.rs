//! Low's gamma index in two dimensions: each detector's reading against the planned map around it.

use super::fluence::Fluence;
use crate::domain::gamma::{Criterion, Normalisation};

/// Shares no factor with the leaf widths, so that detectors fall on leaf sides and between them alike.
const DETECTOR_PITCH_MM: usize = 3;
/// Steps of the search, in each distance to agreement.
const SEARCH_STEPS: i32 = 4;

pub struct Reading {
    x: f32,
    y: f32,
    value: f32,
}

pub fn readings(delivered: &Fluence, mut response: impl FnMut() -> f64) -> Vec<Reading> {
    let lines = (0..delivered.height).step_by(DETECTOR_PITCH_MM);
    let places = lines.flat_map(|y| {
        (0..delivered.width)
            .step_by(DETECTOR_PITCH_MM)
            .map(move |x| (x as f32, y as f32))
    });
    places
        .map(|(x, y)| Reading {
            x,
            y,
            value: delivered.at(x, y) * response() as f32,
        })
        .collect()
}

/// To a tenth of a point, as QA software reports it.
pub fn passing_rate(planned: &Fluence, readings: &[Reading], criterion: &Criterion) -> f64 {
    let maximum = planned.maximum();
    let offsets = search_offsets(criterion.tolerance.distance_mm() as f32);
    let (mut counted, mut passed) = (0.0, 0.0);
    for reading in readings {
        let here = planned.at(reading.x, reading.y);
        if here < maximum * criterion.dose_threshold as f32 / 100.0 {
            continue;
        }
        let normal_dose = if criterion.normalisation == Normalisation::Global {
            maximum
        } else {
            here
        };
        let tolerance = normal_dose * criterion.tolerance.dose_percent() as f32 / 100.0;
        // A difference that changes sign is 0 somewhere between, and so within the distance.
        let agrees = |&(dx, dy, dose_share): &(f32, f32, f32)| {
            let difference = planned.at(reading.x + dx, reading.y + dy) - reading.value;
            difference.abs() <= tolerance * dose_share || difference * (here - reading.value) < 0.0
        };
        counted += 1.0;
        passed += f64::from(offsets.iter().any(agrees));
    }
    (1000.0 * passed / f64::max(counted, 1.0)).round() / 10.0
}

/// Nearest first, each with the share of the dose tolerance that is left at that distance.
fn search_offsets(distance_mm: f32) -> Vec<(f32, f32, f32)> {
    let steps = || (-SEARCH_STEPS..=SEARCH_STEPS).map(|step| step as f32 / SEARCH_STEPS as f32);
    let within = steps()
        .flat_map(|x| steps().map(move |y| (x, y, 1.0 - x * x - y * y)))
        .filter(|offset| offset.2 >= 0.0);
    let mut offsets: Vec<_> = within
        .map(|(x, y, left)| (x * distance_mm, y * distance_mm, left.sqrt()))
        .collect();
    offsets.sort_by(|a, b| b.2.total_cmp(&a.2));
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
