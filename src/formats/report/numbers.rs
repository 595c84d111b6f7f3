//! Numbers as people read them.

/// Four significant digits, without an exponent or trailing zeros.
pub fn significant(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let rounded: f64 = format!("{value:.decimals$}").parse().unwrap_or(value);
    // Adding zero turns -0 into 0.
    (rounded + 0.0).to_string()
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
    fn four_digits_are_kept() {
        assert_eq!(
            [12345.6, 602.049, 0.0882345, 2.0, 0.0, -1e-12].map(significant),
            ["12346", "602", "0.08823", "2", "0", "0"]
        );
    }
}
