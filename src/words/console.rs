//! Texts for people who have a browser and no shell.
//!
//! A text says its remedy in plain words, and gives the command or option in brackets after them:
//! "Assign it to its plan (`psqa measurements assign ID PLAN`)." The console leaves those out.

use crate::app::{News, OpError};
use crate::qa::clearance::checks::Outcome;
use crate::qa::verdict::Verdict;

const COMMAND: &str = "`psqa ";
const OPTION: &str = "`--";

pub fn news(news: &[News]) -> Vec<String> {
    let lines = super::news::news(news);
    lines.iter().map(|line| plain(line)).collect()
}

pub fn op_error(error: &OpError) -> String {
    plain(&super::errors::op_error(error))
}

/// The text without its commands and options.
pub fn plain(text: &str) -> String {
    let lines = text.split('\n');
    let lines = lines.map(|line| without_command_clauses(&without_brackets(line)));
    lines.collect::<Vec<_>>().join("\n")
}

fn without_brackets(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some((before, bracket)) = rest.split_once(" (`")
        && let Some((inside, after)) = bracket.split_once("`)")
    {
        kept += before;
        if !inside.starts_with("psqa ") && !inside.starts_with("--") {
            kept += &format!(" (`{inside}`)");
        }
        rest = after;
    }
    kept + rest
}

/// Stored alerts keep the words of the release that raised them, which may make a whole sentence of
/// a command.
fn without_command_clauses(text: &str) -> String {
    let has_command = |part: &str| part.contains(COMMAND) || part.contains(OPTION);
    let mut kept = String::new();
    for sentence in text.split_inclusive(". ") {
        if !has_command(sentence) {
            kept += sentence;
            continue;
        }
        let clauses = sentence.split("; ").take_while(|part| !has_command(part));
        let start = clauses.collect::<Vec<_>>().join("; ");
        if !start.is_empty() {
            kept += &format!("{start}. ");
        }
    }
    kept.trim_end().into()
}

/// Whether it would be wrong to announce this as a plain success.
pub fn is_grave(news: &News) -> bool {
    match news {
        News::NewReport { verdict, .. } => *verdict != Verdict::LowRisk,
        News::Checked(checked) => checked.findings.outcome() != Outcome::Passed,
        News::AlertRaised(_)
        | News::ReportSuperseded
        | News::UndeliveredClearancesReplaced(_)
        | News::UnderActionLimit { .. }
        | News::AssignedToOtherPatient { .. }
        | News::CheckReopened { .. }
        | News::DailyCheckFailed { .. }
        | News::RecordsDamaged(_)
        | News::SavesLess { .. }
        | News::SuspensionPassedOver { .. }
        | News::EventStopsNoModel(_)
        | News::StillSuspended { .. }
        | News::Suspended(_) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_go_and_all_else_stays() {
        for (text, expected) in [
            (
                "Void it (`psqa measurements void ab`), or wait.",
                "Void it, or wait.",
            ),
            ("say why (`--why`) or when (`--date`)", "say why or when"),
            (
                "Beam 1 (`Arc`) fails (twice).",
                "Beam 1 (`Arc`) fails (twice).",
            ),
            (
                "It is stuck. See `psqa deliveries list`. Hurry.",
                "It is stuck. Hurry.",
            ),
            (
                "It is retired; `psqa models activate ab` puts it back.",
                "It is retired.",
            ),
            ("One.\n  Two (`--x`).", "One.\n  Two."),
        ] {
            assert_eq!(plain(text), expected);
        }
    }
}
