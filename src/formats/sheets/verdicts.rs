//! What people write in the place of a rate, or beside it.

use super::table::{is_one_of, key, words};

/// In the place of a rate, these tell of no failure. Any other text without a number may be one.
const NO_FAILURES: [&str; 9] = [
    "0",
    "pending",
    "todo",
    "tbd",
    "notdone",
    "notmeasured",
    "ok",
    "pass",
    "passed",
];
/// A cell of nothing but these is a placeholder or a tick.
const HARMLESS_MARKS: &str = " -–—_./✓✔✅☑\u{fe0f}";
const FAILING_VERDICTS: [&str; 4] = ["fail", "failed", "nok", "notok"];
const CROSSES: [char; 6] = ['✗', '✘', '✖', '❌', '❎', '☒'];
/// Beside a rate, these tell of a failure.
const FAILING_WORDS: [&str; 4] = ["fail", "failed", "nok", "not"];

/// Whether the whole cell says that the measurement failed.
pub fn is_failing_verdict(cell: &str) -> bool {
    is_one_of(cell, &FAILING_VERDICTS) || (key(cell).is_empty() && cell.contains(CROSSES))
}

/// For a rate's cell that holds no rate: whether it plainly tells of no failure.
pub fn tells_of_no_failure(cell: &str) -> bool {
    is_one_of(cell, &NO_FAILURES) || cell.chars().all(|mark| HARMLESS_MARKS.contains(mark))
}

/// For a rate's cell that holds a number and more.
pub fn tells_of_a_failure(cell: &str) -> bool {
    let has_failing_word = words(cell)
        .iter()
        .any(|word| FAILING_WORDS.contains(&word.as_str()));
    has_failing_word || cell.contains('<') || cell.contains(CROSSES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cross_is_a_failure_and_a_question_mark_may_be_one() {
        for cell in ["FAIL", "NOK", "not OK", "✗", " ❌ "] {
            assert!(
                is_failing_verdict(cell) && !tells_of_no_failure(cell),
                "{cell}"
            );
        }
        for cell in ["?", "!!", "see report"] {
            assert!(
                !is_failing_verdict(cell) && !tells_of_no_failure(cell),
                "{cell}"
            );
        }
        for cell in ["", "-", "✓", "Pending", "not done"] {
            assert!(
                !is_failing_verdict(cell) && tells_of_no_failure(cell),
                "{cell}"
            );
        }
        assert!(tells_of_a_failure("95.2 ✗") && !tells_of_a_failure("95.2 ✓"));
    }
}
