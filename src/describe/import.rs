//! What an import of measurements did, or would do.

use std::collections::BTreeMap;

use crate::{
    clinic::Clinic,
    gamma::{Subject, device_key},
    import::{DateOrder, Sheet},
    ops::measurements::{Added, Entered},
};

pub struct ImportSummary {
    pub lines: Vec<String>,
    pub new: usize,
    /// By the row's index in the sheet.
    pub problems: BTreeMap<usize, String>,
}

impl ImportSummary {
    pub fn of(sheet: &Sheet, added: Added, clinic: &Clinic, dry_run: bool) -> Self {
        let rows = || sheet.entries.iter().map(|(_, entry)| entry).enumerate();
        let mut problems: BTreeMap<usize, String> =
            rows().filter_map(|(index, entry)| Some((index, entry.clone().err()?))).collect();
        let (mut kinds, mut known, mut void) = (BTreeMap::<String, (String, Vec<f64>)>::new(), 0, Vec::new());
        for ((index, _), outcome) in rows().filter(|(_, entry)| entry.is_ok()).zip(added.outcomes) {
            match outcome {
                Entered::New(record) => {
                    let own = record.measurement;
                    let level = if own.subject == Subject::Plan { "whole plans" } else { "beams" };
                    let is_listed = clinic.criteria.iter().any(|listed| listed.criterion == own.criterion);
                    let unlisted = if is_listed { "" } else { " (not a criterion in the settings)" };
                    let kind = |device: &str| format!("{level} on {device} at {}{unlisted}", own.criterion.in_full());
                    kinds
                        .entry(kind(&device_key(&own.device)))
                        .or_insert((kind(&own.device), Vec::new()))
                        .1
                        .push(own.gpr);
                }
                Entered::AlreadyStored => known += 1,
                Entered::Void(advice) => void.push(format!("line {} stays void: {advice}", sheet.entries[index].0)),
                Entered::Problem(problem) => drop(problems.insert(index, problem)),
            }
        }
        let new = kinds.values().map(|(_, rates)| rates.len()).sum();
        let verb = if dry_run { "would be imported" } else { "imported" };
        let mut lines = vec![format!(
            "{} rows in the {} layout: {new} {verb}, {} already stored, {} with problems.",
            sheet.entries.len(),
            sheet.layout,
            known + void.len(),
            problems.len()
        )];
        lines.extend(kinds.values().map(|(kind, rates)| {
            let (lowest, highest) =
                rates.iter().fold((f64::MAX, f64::MIN), |(low, high), &rate| (low.min(rate), high.max(rate)));
            format!("  {} of {kind}: {lowest} to {highest}%", rates.len())
        }));
        let first = sheet.inferred_order.map(|order| if order == DateOrder::Dmy { "day" } else { "month" });
        lines.extend(first.map(|first| format!("Dates are read {first} first, since some fit no other order.")));
        Self { lines: [lines, void, added.consequences].concat(), new, problems }
    }
}
