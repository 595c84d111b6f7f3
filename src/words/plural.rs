//! A number with its noun.

/// As in "1 plan" and "2 plans". The words may hold a verb too: "plan waits", "plans wait".
pub fn count(number: usize, one: &str, several: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}
