//! The smaller and the larger of two finite numbers.
//!
//! With no NaN to allow for, a plain comparison is right, and quicker than `f64::min`.

pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
