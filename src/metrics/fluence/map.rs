//! A map of fluence, and what can be done with one.

/// A map reaches this far beyond the jaws.
const MARGIN_MM: f64 = 12.0;

/// In MU, with pixels of 1 mm. It is centred on the axis, and its first line is the lowest in Y.
#[derive(Clone)]
pub struct Fluence {
    pub width: usize,
    pub height: usize,
    /// Line by line.
    pub values: Vec<f32>,
}

/// One line of a map, with the leaf pair in whose row it lies.
pub struct Line<'a> {
    pub y_mm: f64,
    pub pair: usize,
    pub values: &'a mut [f32],
}

/// The pixels across a map that holds all these jaw positions.
fn size_for(jaws_mm: impl Iterator<Item = [f64; 2]>) -> usize {
    let farthest_mm = jaws_mm.flatten().map(f64::abs).fold(0.0, f64::max);
    2 * (farthest_mm + MARGIN_MM) as usize
}

impl Fluence {
    /// A blank map that holds all these positions of the X jaws and the Y jaws.
    pub fn covering(
        x_jaws_mm: impl Iterator<Item = [f64; 2]>,
        y_jaws_mm: impl Iterator<Item = [f64; 2]>,
    ) -> Self {
        let width = size_for(x_jaws_mm);
        let height = size_for(y_jaws_mm);
        Self {
            width,
            height,
            values: vec![0.0; width * height],
        }
    }

    /// Each line that lies behind a leaf pair and between the Y jaws. `edges_mm` are the pairs'.
    pub fn lines_behind_leaves(
        &mut self,
        edges_mm: &[f64],
        [low_jaw_mm, high_jaw_mm]: [f64; 2],
    ) -> impl Iterator<Item = Line<'_>> {
        let bottom_mm = low_jaw_mm.max(edges_mm[0]);
        let top_mm = high_jaw_mm.min(edges_mm[edges_mm.len() - 1]);
        let half_height = self.height as f64 / 2.0;
        let lines = self.values.chunks_mut(self.width).enumerate();
        lines.filter_map(move |(line, values)| {
            let y_mm = line as f64 + 0.5 - half_height;
            if y_mm < bottom_mm || y_mm > top_mm {
                return None;
            }
            let edges_below = edges_mm.partition_point(|&edge| edge < y_mm);
            Some(Line {
                y_mm,
                pair: edges_below.saturating_sub(1),
                values,
            })
        })
    }

    /// Blurs with a Gaussian: along the lines, and then across them.
    pub fn blurred(mut self, sd_mm: f64) -> Self {
        let reach = (3.0 * sd_mm).ceil() as isize;
        let bell = |offset: isize| (-0.5 * (offset as f64 / sd_mm).powi(2)).exp();
        let total: f64 = (-reach..=reach).map(bell).sum();

        // Each pass adds up shifted copies of the whole map. The margins are blank, so a shift that
        // runs on into the next line does no harm.
        for stride in [1, self.width] {
            let mut blurred = vec![0.0; self.values.len()];
            for offset in -reach..=reach {
                let weight = (bell(offset) / total) as f32;
                let shift = (offset.unsigned_abs() * stride).min(blurred.len());
                if offset < 0 {
                    add_weighted(&mut blurred[shift..], &self.values, weight);
                } else {
                    add_weighted(&mut blurred, &self.values[shift..], weight);
                }
            }
            self.values = blurred;
        }
        self
    }

    pub fn add(&mut self, other: &Self) {
        for (sum, value) in self.values.iter_mut().zip(&other.values) {
            *sum += value;
        }
    }

    pub fn maximum(&self) -> f32 {
        self.values.iter().copied().fold(0.0, f32::max)
    }

    /// At a place that is given in pixels from the map's corner. It is interpolated between pixels,
    /// and 0 off the map.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let column = x as usize;
        let line = y as usize;
        if x < 0.0 || y < 0.0 || column + 1 >= self.width || line + 1 >= self.height {
            return 0.0;
        }
        let between = |a: f32, b: f32, part: f32| a + (b - a) * part;
        let along = |line: usize| {
            between(
                self.values[line * self.width + column],
                self.values[line * self.width + column + 1],
                x - column as f32,
            )
        };
        between(along(line), along(line + 1), y - line as f32)
    }
}

fn add_weighted(sums: &mut [f32], values: &[f32], weight: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += weight * value;
    }
}
