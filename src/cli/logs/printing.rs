//! Printing what was found in logs.

use anyhow::Result;

use crate::app::logs::{CheckedField, Findings};
use crate::cli::exit::Exit;
use crate::cli::output::{Format, Listing, or_empty, remark, say_printable};
use crate::qa::logs::Outcome;
use crate::words;

/// `unreadable_paths` have had their remarks.
pub fn conclude(findings: &Findings, unreadable_paths: usize, listing: Listing) -> Result<Exit> {
    if listing.format == Format::Table {
        for field in &findings.fields {
            print_for_people(field)?;
        }
    } else {
        let header = [
            "file",
            "plan",
            "beam_number",
            "result",
            "reasons",
            "mu",
            "max_leaf_error_mm",
            "rms_leaf_error_mm",
            "gamma_percent",
        ];
        listing.print(&findings.fields, header, row)?;
    }
    remark(words::logs::tally(&findings.fields));
    for line in words::news(&findings.news) {
        remark(line);
    }
    Ok(Exit::failed_if(
        findings.has_failure() || unreadable_paths > 0,
    ))
}

fn row(field: &CheckedField) -> [String; 9] {
    let thousandths = |value: Option<f64>| or_empty(value.map(|value| format!("{value:.3}")));
    [
        field.file.clone(),
        or_empty(field.plan),
        or_empty(field.beam_number),
        field.result.as_str().into(),
        field.reasons.join(" "),
        thousandths(field.mu),
        thousandths(field.max_leaf_error_mm),
        thousandths(field.rms_leaf_error_mm),
        or_empty(field.gamma_percent),
    ]
}

/// Logs have long names and reasons are sentences, which no table of a terminal's width holds.
pub fn print_for_people(field: &CheckedField) -> Result<()> {
    let marker = match field.result {
        Outcome::Deviates => "DEVIATES",
        other => other.in_words(),
    };
    say_printable(&format!("{marker}: {}", field.file))?;

    let mut facts = Vec::new();
    facts.extend(field.plan.map(|plan| format!("plan {}", plan.short())));
    facts.extend(
        field
            .beam_name
            .as_ref()
            .map(|name| match field.beam_number {
                Some(number) => format!("beam {number} ({name})"),
                None => format!("field {name}"),
            }),
    );
    if let (Some(mu), Some(errors)) = (field.mu, &field.against_expected) {
        let leaf_mm = errors.leaf_mm;
        facts.push(format!("{mu:.1} MU"));
        facts.push(format!(
            "leaf error up to {:.2} mm (RMS {:.2})",
            leaf_mm.largest, leaf_mm.rms
        ));
    }
    facts.extend(field.gamma_percent.map(|rate| format!("gamma {rate:.1}%")));
    if !facts.is_empty() {
        say_printable(&format!("  {}", facts.join(", ")))?;
    }
    for reason in &field.reasons {
        say_printable(&format!("  {reason}"))?;
    }
    Ok(())
}
