//! Numbers as people read them.

/// Four significant digits, without an exponent or trailing zeros.
pub fn significant(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let rounded: f64 = format!("{value:.decimals$}").parse().unwrap_or(value);
    // Adding zero turns -0 into 0.
    (rounded + 0.0).to_string()
}

/// The decimals that some numbers share, so that they can be compared at a glance.
#[derive(Debug, Clone, Copy)]
pub struct Rounding(usize);

impl Rounding {
    const MOST_DECIMALS: usize = 6;

    /// Three significant digits, or two for a value under 1: 602, 23.4, 0.23, 0.088.
    pub fn for_value(value: f64) -> Self {
        let digits = if value.abs() < 1.0 { 2 } else { 3 };
        // A trace of something is as good as none.
        Self(decimals_for(value, digits).min(3))
    }

    /// Two digits of the span of the value and the range, and at most three of the largest number.
    /// A value outside the range gets more, if it would look equal to the range's end.
    pub fn beside_range(value: f64, [low, high]: [f64; 2]) -> Self {
        let span = high.max(value) - low.min(value);
        let largest = low.abs().max(high.abs()).max(value.abs());
        let mut rounding = Self(decimals_for(largest, 3));
        if span > 0.0 {
            rounding.0 = rounding.0.min(decimals_for(span, 2));
        }

        let nearest_usual = value.max(low).min(high);
        while value != nearest_usual
            && rounding.of(value) == rounding.of(nearest_usual)
            && rounding.0 < Self::MOST_DECIMALS
        {
            rounding.0 += 1;
        }
        rounding
    }

    pub fn of(self, value: f64) -> String {
        format!("{value:.*}", self.0)
    }

    /// Such as "0.01 to 0.27".
    pub fn range(self, [low, high]: [f64; 2]) -> String {
        format!("{} to {}", self.of(low), self.of(high))
    }
}

/// The decimals that give a value so many significant digits. Zero needs none.
fn decimals_for(value: f64, digits: u8) -> usize {
    if value == 0.0 {
        return 0;
    }
    let decimals = f64::from(digits) - 1.0 - value.abs().log10().floor();
    (decimals as usize).min(Rounding::MOST_DECIMALS)
}

pub fn whole_percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// A rank as a whole percentage. It is rounded down, so that "more than 80%" is always true.
pub fn rank_percent(share: f64) -> String {
    // 0.29 times 100 is just under 29.
    const ROUNDING: f64 = 1e-9;
    format!("{}%", (100.0 * share + ROUNDING).floor())
}

/// A share as a percentage; a dash if there is none.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    share
        .into()
        .map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

/// A value with this many decimals; a dash if there is none.
pub fn fixed(value: impl Into<Option<f64>>, decimals: usize) -> String {
    value
        .into()
        .map_or("-".into(), |value| format!("{value:.decimals$}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_alone_keeps_the_digits_that_a_physicist_would_write() {
        assert_eq!(
            [1602.4, 23.449, 0.2306, 0.088234, 0.00004, 0.0]
                .map(|value| Rounding::for_value(value).of(value)),
            ["1602", "23.4", "0.23", "0.088", "0.000", "0"]
        );
    }

    #[test]
    fn a_value_and_its_usual_range_share_their_decimals() {
        for (value, range, expected) in [
            (0.2306, [0.005717, 0.2679], "0.23 in 0.01 to 0.27"),
            (0.08823, [0.0571, 0.1204], "0.088 in 0.057 to 0.120"),
            (512.7, [212.3, 480.1], "513 in 212 to 480"),
            (2.0, [2.0, 2.0], "2.00 in 2.00 to 2.00"),
            // It is just outside, and must not look as if it were inside.
            (0.2712, [0.005717, 0.2679], "0.271 in 0.006 to 0.268"),
        ] {
            let rounding = Rounding::beside_range(value, range);
            let text = format!("{} in {}", rounding.of(value), rounding.range(range));
            assert_eq!(text, expected);
        }
    }

    #[test]
    fn four_digits_are_kept() {
        assert_eq!(
            [12345.6, 602.049, 0.0882345, 2.0, 0.0, -1e-12].map(significant),
            ["12346", "602", "0.08823", "2", "0", "0"]
        );
    }
}
