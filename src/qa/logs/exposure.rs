//! The fluence of a field, by one account of it, and the gamma analysis of two.

use super::log::{Course, Field};
use crate::domain::gamma::Criterion;
use crate::metrics::fluence::{Fluence, Line, Opening, RowSum, gamma};

/// Stands in for the penumbra, as a standard deviation.
const BLUR_MM: f64 = 1.0;
/// No jaw opens farther, so no map need be larger whatever a file says.
const WIDEST_JAW_MM: f64 = 200.0;

/// With the given course, on a map that holds the jaws as they really stood.
pub(super) fn fluence(field: &Field, course: &Course) -> Fluence {
    let jaws = |first: usize| {
        field.snapshots.iter().map(move |snapshot| {
            let jaws_mm = snapshot.actual.jaws_mm;
            [jaws_mm[first], jaws_mm[first + 1]].map(|mm| mm.abs().min(WIDEST_JAW_MM))
        })
    };
    let mut map = Fluence::covering(jaws(0), jaws(2));
    let edges_mm = field.mlc.layer().boundaries_mm;
    let rows = rows(course, &edges_mm, map.width);
    for Line { pair, values, .. } in map.lines_behind_leaves(&edges_mm, [f64::MIN, f64::MAX]) {
        values.copy_from_slice(&rows[pair][..values.len()]);
    }
    map.blurred(BLUR_MM)
}

/// For each leaf pair, the MU that each pixel of its row receives.
fn rows(course: &Course, edges_mm: &[f64], width: usize) -> Vec<Vec<f32>> {
    let pairs = edges_mm.len() - 1;
    let mut rows = vec![RowSum::new(width); pairs];
    let mut given_mu = 0.0;
    for (pose, leaves_mm) in course.snapshots() {
        let mu = pose.mu - given_mu;
        given_mu = pose.mu;
        let [x1_mm, x2_mm, y1_mm, y2_mm] = pose.jaws_mm;
        let between_jaws = Opening {
            left_mm: x1_mm,
            right_mm: x2_mm,
        };

        let (left_bank, right_bank) = leaves_mm.split_at(pairs);
        let first = edges_mm[1..].partition_point(|&edge| edge <= y1_mm);
        let end = edges_mm[..pairs].partition_point(|&edge| edge < y2_mm);
        for pair in first..end {
            let between_leaves = Opening {
                left_mm: left_bank[pair].into(),
                right_mm: right_bank[pair].into(),
            };
            // Y jaws may move all the time, so one that covers part of a row dims all of that row.
            let mut share = 1.0;
            if pair == first || pair + 1 == end {
                let (low_mm, high_mm) = (edges_mm[pair], edges_mm[pair + 1]);
                share = (high_mm.min(y2_mm) - low_mm.max(y1_mm)).max(0.0) / (high_mm - low_mm);
            }
            rows[pair].add(between_leaves.overlap(between_jaws), mu * share);
        }
    }
    rows.into_iter().map(RowSum::profile).collect()
}

/// The passing rate of the fluence that was delivered. None if the field was as good as shut.
pub(super) fn passing_rate(
    reference: &Fluence,
    delivered: &Fluence,
    mu: f64,
    criterion: &Criterion,
) -> Option<f64> {
    /// Of the field's MU. Below it, the noise of closed leaves would be judged.
    const FAINTEST_SHARE: f64 = 0.01;
    if f64::from(reference.maximum()) <= FAINTEST_SHARE * mu {
        return None;
    }
    let readings = gamma::readings(delivered, || 1.0);
    Some(gamma::passing_rate(reference, &readings, criterion))
}
