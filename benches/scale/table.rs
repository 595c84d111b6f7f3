//! The rows of the table. In each pair, the small clinic comes first.

use std::time::{Duration, Instant};

use psqa::domain::stats::median;

const MOST_ROUNDS: usize = 21;
const FEWEST_ROUNDS: usize = 3;
/// A row gets no more rounds once it has taken this long.
const TIME_FOR_A_ROW: Duration = Duration::from_millis(1500);

pub fn ms_since(start: Instant) -> f64 {
    1e3 * start.elapsed().as_secs_f64()
}

pub fn print_row(name: &str, unit: &str, [few, many]: [f64; 2]) {
    let ratio = many / few;
    println!("| {name} | {few:.1} {unit} | {many:.1} {unit} | {ratio:.1} |");
}

/// Times `work` in each clinic by turns, and prints the medians. It gets the round's number too.
pub fn time_row<T>(name: &str, clinics: &[T; 2], work: impl Fn(&T, usize)) {
    let row_start = Instant::now();
    let mut times_ms = [Vec::new(), Vec::new()];
    for round in 0..MOST_ROUNDS {
        if round >= FEWEST_ROUNDS && row_start.elapsed() > TIME_FOR_A_ROW {
            break;
        }
        for (clinic, times_ms) in clinics.iter().zip(&mut times_ms) {
            let start = Instant::now();
            work(clinic, round);
            times_ms.push(ms_since(start));
        }
    }
    print_row(name, "ms", times_ms.map(median));
}
