//! How a destination answered a test.

use crate::net::destinations::Probe;

/// The lines to show, and whether the destination takes all of its formats.
pub fn probe(name: &str, probe: Probe) -> (Vec<String>, bool) {
    let formats = match probe {
        Ok(formats) => formats,
        Err(problem) => return (vec![format!("{name}: FAILED: {problem}")], false),
    };
    let takes_all = formats.iter().all(|(_, answer)| answer.is_ok());

    let mut lines = vec![format!("{name}: answers")];
    for (format, answer) in formats {
        let answer = answer.unwrap_or_else(|problem| format!("FAILED: {problem}"));
        lines.push(format!("  {format}: {answer}"));
    }
    (lines, takes_all)
}
