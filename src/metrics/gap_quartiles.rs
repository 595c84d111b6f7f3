//! The MU-weighted quartiles of a beam's gaps, without sorting them all.
//!
//! A histogram shows in which bin a quartile lies, and only the gaps in that bin are searched.

/// A running weight that falls short of a share by no more than this has reached it.
const ROUNDING: f64 = 1e-9;
/// A gap's bin is its whole millimetres, as a byte. The last bin also takes all wider gaps.
const BINS: usize = 256;

/// The gaps of one control point.
pub struct PointGaps<'a> {
    pub gaps_mm: &'a [f64],
    /// The weight of each of them.
    pub weight: f64,
}

#[derive(Clone, Copy)]
pub struct GapQuartiles {
    pub first_mm: f64,
    pub median_mm: f64,
}

impl GapQuartiles {
    /// The weights of all gaps must add up to 1.
    pub fn of(points: &[PointGaps]) -> Self {
        let mut histogram = [0.0; BINS];
        let mut bins = Vec::new();
        for point in points {
            let start = bins.len();
            bins.extend(point.gaps_mm.iter().map(|&gap_mm| gap_mm as u8));
            for &bin in &bins[start..] {
                histogram[usize::from(bin)] += point.weight;
            }
        }

        let quantile_mm = |mut share: f64| {
            let mut bin = 0;
            while histogram[usize::from(bin)] < share {
                share -= histogram[usize::from(bin)];
                bin += 1;
            }
            gap_quantile_mm(&mut gaps_in_bin(points, &bins, bin), share)
        };
        Self {
            first_mm: quantile_mm(0.25 - ROUNDING),
            median_mm: quantile_mm(0.5 - ROUNDING),
        }
    }
}

#[derive(Clone, Copy)]
struct WeightedGap {
    gap_mm: f64,
    weight: f64,
}

/// `bins` has the bin of each gap, one point after another.
fn gaps_in_bin(points: &[PointGaps], mut bins: &[u8], bin: u8) -> Vec<WeightedGap> {
    let mut gaps = Vec::new();
    for point in points {
        let (bins_of_point, later_bins) = bins.split_at(point.gaps_mm.len());
        for index in memchr::memchr_iter(bin, bins_of_point) {
            gaps.push(WeightedGap {
                gap_mm: point.gaps_mm[index],
                weight: point.weight,
            });
        }
        bins = later_bins;
    }
    gaps
}

/// The smallest gap at which the running weight reaches `share`.
///
/// It keeps splitting the gaps into a narrower and a wider half, which is quicker than sorting.
fn gap_quantile_mm(mut gaps: &mut [WeightedGap], mut share: f64) -> f64 {
    while gaps.len() > 1 {
        let middle = gaps.len() / 2;
        // Positive floats sort as their bits do.
        gaps.select_nth_unstable_by_key(middle, |gap| gap.gap_mm.to_bits());
        let (narrower, wider) = gaps.split_at_mut(middle);
        let narrower_weight: f64 = narrower.iter().map(|gap| gap.weight).sum();
        if narrower_weight >= share {
            gaps = narrower;
        } else {
            gaps = wider;
            share -= narrower_weight;
        }
    }
    gaps[0].gap_mm
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quartiles_mm(points: &[(&[f64], f64)]) -> [f64; 2] {
        let points: Vec<PointGaps> = points
            .iter()
            .map(|&(gaps_mm, weight)| PointGaps { gaps_mm, weight })
            .collect();
        let quartiles = GapQuartiles::of(&points);
        [quartiles.first_mm, quartiles.median_mm]
    }

    #[test]
    fn a_quartile_is_the_gap_at_which_the_weight_reaches_its_share() {
        // In order: 0.5 (10 %), 3.1 (20 %), 3.2 (30 %), 3.4 (60 %), 3.9 (70 %) and 12 (100 %).
        let points: [(&[f64], f64); 2] = [(&[3.9, 0.5, 3.2, 3.1], 0.1), (&[12.0, 3.4], 0.3)];
        assert_eq!(quartiles_mm(&points), [3.2, 3.4]);
    }

    #[test]
    fn gaps_beyond_the_last_bin_are_told_apart() {
        let gaps_mm = [400.0, 255.5, 300.0, 350.0];
        assert_eq!(quartiles_mm(&[(&gaps_mm, 0.25)]), [255.5, 300.0]);
    }
}
