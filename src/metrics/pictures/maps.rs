//! A beam's fluence on a coarse grid, and the part of it that comes through narrow gaps.
//!
//! It is the MU for which each place is open, with the collimator at 0°. Leakage, scatter and the
//! beam's own profile are left out.

use std::sync::Arc;

use super::narrow_gaps::is_narrow;
use crate::domain::plan::{Axis, Beam, ControlPoint};
use crate::metrics::apertures::Apertures;
use crate::metrics::cells::{self, Cell};
use crate::metrics::fluence::{Opening, RowSum};

/// Leaves move between control points, so each interval is sampled at several moments. A beam has
/// about this many in all.
const MOMENTS: f64 = 400.0;
/// A smaller field is not enlarged further.
const LEAST_WIDTH_MM: f64 = 30.0;

/// Two square maps, in MU. Each lists its pixels line by line, from the top left.
#[derive(Debug, Clone)]
pub struct FluenceMaps {
    pub width_mm: f64,
    pub all: Vec<f32>,
    pub through_narrow_gaps: Vec<f32>,
}

impl FluenceMaps {
    /// Along each side.
    pub const PIXELS: usize = 60;

    /// None if the beam never opens.
    pub fn of(beam: &Beam) -> Option<Self> {
        let grid = Grid::around(&Apertures::of(beam)?);
        let mut all = vec![RowSum::new(Self::PIXELS); Self::PIXELS];
        let mut narrow = all.clone();

        let mut rows = cells::rows(&beam.layers);
        let mut open = Vec::new();
        for ([from, to], mu_share) in beam.intervals().zip(beam.interval_shares()) {
            let moments = (mu_share * MOMENTS).ceil();
            let mu = beam.mu * mu_share / moments;
            for moment in 0..moments as usize {
                let point = between(from, to, (moment as f64 + 0.5) / moments);
                open.clear();
                cells::add_cells(&mut open, &mut rows, beam, &point);
                for cell in &open {
                    grid.expose(&mut all, cell, mu);
                    if is_narrow(cell) {
                        grid.expose(&mut narrow, cell, mu);
                    }
                }
            }
        }
        Some(Self {
            width_mm: grid.width_mm,
            all: as_seen(all, beam.leaf_axis),
            through_narrow_gaps: as_seen(narrow, beam.leaf_axis),
        })
    }

    /// The share of the beam's fluence, summed over the field, that comes through narrow gaps.
    pub fn narrow_share(&self) -> f64 {
        let sum = |map: &[f32]| map.iter().copied().map(f64::from).sum::<f64>();
        sum(&self.through_narrow_gaps) / sum(&self.all).max(f64::MIN_POSITIVE)
    }
}

/// A square around all that a beam ever opens. Its lines run along the leaves.
struct Grid {
    /// Along the leaves, and across them.
    centre_mm: [f64; 2],
    width_mm: f64,
}

impl Grid {
    fn around(apertures: &Apertures) -> Self {
        let [mut left, mut low] = [f64::MAX; 2];
        let [mut right, mut high] = [f64::MIN; 2];
        for envelope in apertures.envelopes() {
            left = left.min(envelope.left);
            right = right.max(envelope.right);
            low = low.min(envelope.low);
            high = high.max(envelope.high);
        }
        let widest_mm = (right - left).max(high - low).max(LEAST_WIDTH_MM);
        Self {
            centre_mm: [(left + right) / 2.0, (low + high) / 2.0],
            // In whole centimetres, as people are told it.
            width_mm: (widest_mm / 10.0).ceil() * 10.0,
        }
    }

    /// Adds the cell to each line that it covers, in part or in full.
    fn expose(&self, lines: &mut [RowSum], cell: &Cell, mu: f64) {
        let pixels = lines.len() as f64;
        let pixels_from = |centre_mm: f64, mm: f64| (mm - centre_mm) / self.width_mm * pixels;
        let [along_mm, across_mm] = self.centre_mm;
        // A row's sum has pixels of one unit, counted from its middle.
        let opening = Opening {
            left_mm: pixels_from(along_mm, cell.left),
            right_mm: pixels_from(along_mm, cell.right),
        };
        let [low, high] = [cell.low, cell.high]
            .map(|mm| (pixels_from(across_mm, mm) + pixels / 2.0).clamp(0.0, pixels));

        let covered_lines = lines.iter_mut().enumerate().take(high.ceil() as usize);
        for (index, line) in covered_lines.skip(low as usize) {
            let covered = high.min(index as f64 + 1.0) - low.max(index as f64);
            line.add(opening, mu * covered);
        }
    }
}

/// Where jaws and leaves stand at this `progress` from one control point to the next.
fn between(from: &ControlPoint, to: &ControlPoint, progress: f64) -> ControlPoint {
    let position = |from_mm: f64, to_mm: f64| from_mm + (to_mm - from_mm) * progress;
    let jaws = |from: Option<[f64; 2]>, to: Option<[f64; 2]>| {
        let (from, to) = (from?, to?);
        Some([position(from[0], to[0]), position(from[1], to[1])])
    };
    let layer = |(from, to): (&Arc<[f64]>, &Arc<[f64]>)| {
        let leaves = from.iter().zip(to.iter());
        leaves.map(|(&from, &to)| position(from, to)).collect()
    };
    ControlPoint {
        x_jaws_mm: jaws(from.x_jaws_mm, to.x_jaws_mm),
        y_jaws_mm: jaws(from.y_jaws_mm, to.y_jaws_mm),
        leaves_mm: from
            .leaves_mm
            .iter()
            .zip(&to.leaves_mm)
            .map(layer)
            .collect(),
        ..*from
    }
}

/// The pixels with the collimator's X to the right and its Y upwards.
fn as_seen(lines: Vec<RowSum>, leaf_axis: Axis) -> Vec<f32> {
    let size = lines.len();
    let profiles: Vec<Vec<f32>> = lines.into_iter().map(RowSum::profile).collect();
    let at = |x: usize, y: usize| match leaf_axis {
        Axis::X => profiles[y][x],
        Axis::Y => profiles[x][y],
    };
    let mut pixels = Vec::with_capacity(size * size);
    for y in (0..size).rev() {
        // Rounding can leave a closed place just under 0.
        pixels.extend((0..size).map(|x| at(x, y).max(0.0)));
    }
    pixels
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::plan::examples::{beam, point, two_layers};

    fn mu_times_mm2(map: &[f32], width_mm: f64) -> f64 {
        let pixel_mm = width_mm / FluenceMaps::PIXELS as f64;
        (f64::from(map.iter().sum::<f32>()) * pixel_mm * pixel_mm).round()
    }

    #[test]
    fn two_layers_let_through_only_what_both_leave_open() {
        let maps = FluenceMaps::of(&two_layers()).unwrap();
        assert_eq!(mu_times_mm2(&maps.all, maps.width_mm), 50.0 * 315.0);
        assert_eq!(maps.narrow_share(), 0.0);
    }

    #[test]
    fn a_sweeping_slit_is_spread_along_its_way_and_drawn_where_it_is() {
        // In the upper row, a slit of 6 mm crosses 54 mm. The lower row stays open by 60 mm.
        let points = vec![
            point(0.0, 0.0, &[&[(-30.0, 30.0), (-30.0, -24.0)]]),
            point(0.0, 1.0, &[&[(-30.0, 30.0), (24.0, 30.0)]]),
        ];
        let mut sweep = beam(90.0, &[&[-30.0, 0.0, 30.0]], points);
        let narrow_mu = |beam: &Beam, x: usize, line: usize| {
            let maps = FluenceMaps::of(beam).unwrap();
            maps.through_narrow_gaps[line * FluenceMaps::PIXELS + x].round()
        };
        assert_eq!(narrow_mu(&sweep, 20, 10), 90.0 * 6.0 / 54.0);
        assert_eq!(narrow_mu(&sweep, 40, 50), 0.0);
        let share = FluenceMaps::of(&sweep).unwrap().narrow_share();
        assert!((share - 6.0 / 66.0).abs() < 1e-4);

        // With leaves that travel along Y, that row is the right half.
        sweep.leaf_axis = Axis::Y;
        assert_eq!(narrow_mu(&sweep, 50, 40), 10.0);
        assert_eq!(narrow_mu(&sweep, 20, 10), 0.0);
    }
}
