//! The folders that the node watches.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use encoding_rs::Encoding;
use serde::Deserialize;

use super::destinations::{Destination, Route};
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::names::DeviceName;
use crate::formats::sheets::{DateOrder, Options, column_mapping, encoding_called};

const USUAL_POLL_S: f64 = 5.0;
const SHORTEST_POLL_S: f64 = 0.05;
const LONGEST_POLL_S: f64 = 3600.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Inbox {
    pub kind: InboxKind,
    pub path: PathBuf,
    /// The pause between two looks. A file must stay unchanged for this long.
    pub poll: Duration,
    /// Those of `measurements import`.
    pub options: Options,
    pub encoding: Option<&'static Encoding>,
    pub sheet: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum InboxKind {
    /// Sheets and QA reports.
    Results,
    /// Trajectory logs.
    Logs,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenInbox {
    kind: String,
    path: PathBuf,
    poll_s: Option<f64>,
    #[serde(default, alias = "columns")]
    column: Vec<String>,
    #[serde(default)]
    ignore: Vec<String>,
    device: Option<DeviceName>,
    criterion: Option<Tolerance>,
    normalisation: Option<Normalisation>,
    dose_threshold: Option<f64>,
    date_order: Option<String>,
    encoding: Option<String>,
    sheet: Option<String>,
}

impl WrittenInbox {
    fn has_options_for_results(&self) -> bool {
        !self.column.is_empty()
            || !self.ignore.is_empty()
            || self.device.is_some()
            || self.criterion.is_some()
            || self.normalisation.is_some()
            || self.dose_threshold.is_some()
            || self.date_order.is_some()
            || self.encoding.is_some()
            || self.sheet.is_some()
    }

    fn check(self, folder: &Path) -> Result<Inbox, String> {
        if self.path.as_os_str().is_empty() {
            return Err("its path is empty".into());
        }
        let poll_s = self.poll_s.unwrap_or(USUAL_POLL_S);
        if !(SHORTEST_POLL_S..=LONGEST_POLL_S).contains(&poll_s) {
            return Err(format!(
                "poll_s must be from {SHORTEST_POLL_S} to {LONGEST_POLL_S}"
            ));
        }
        if let Some(percent) = self.dose_threshold
            && !(0.0..100.0).contains(&percent)
        {
            return Err("dose_threshold must be a percentage under 100".into());
        }
        let kind = one_of("kind", &self.kind)?;
        if kind == InboxKind::Logs && self.has_options_for_results() {
            return Err("an inbox of logs takes only a path and poll_s".into());
        }
        let columns = self.column.iter().map(|text| column_mapping(text));

        Ok(Inbox {
            kind,
            // Without a last slash, so that adding one does not make it another inbox.
            path: folder.join(self.path).components().collect(),
            poll: Duration::from_secs_f64(poll_s),
            options: Options {
                columns: columns.collect::<Result<_, _>>()?,
                ignored: self.ignore,
                device: self.device,
                tolerance: self.criterion,
                normalisation: self.normalisation,
                dose_threshold: self.dose_threshold,
                date_order: self
                    .date_order
                    .map(|word| one_of::<DateOrder>("date_order", &word))
                    .transpose()?,
                ..Options::default()
            },
            encoding: self.encoding.as_deref().map(encoding_called).transpose()?,
            sheet: self.sheet,
        })
    }
}

/// Paths start from `folder`. No file may be in two inboxes, and none of our own in any.
pub fn check(
    written: Vec<WrittenInbox>,
    folder: &Path,
    data_dir: &Path,
    destinations: &[Destination],
) -> Result<Vec<Inbox>, String> {
    let mut written_to = vec![data_dir];
    for destination in destinations {
        if let Route::Folder(reports) = &destination.route {
            written_to.push(&reports.path);
        }
    }

    let mut inboxes: Vec<Inbox> = Vec::new();
    for inbox in written {
        let name = format!("the inbox {:?}", inbox.path);
        let inbox = inbox
            .check(folder)
            .map_err(|problem| format!("{name}: {problem}"))?;
        if let Some(ours) = written_to.iter().find(|ours| is_within(ours, &inbox.path)) {
            return Err(format!("{name} holds {ours:?}, to which psqa writes"));
        }
        let overlaps = |other: &Inbox| {
            is_within(&other.path, &inbox.path) || is_within(&inbox.path, &other.path)
        };
        if inboxes.iter().any(overlaps) {
            return Err(format!(
                "{name} overlaps another; each takes its subfolders too"
            ));
        }
        inboxes.push(inbox);
    }
    Ok(inboxes)
}

/// By the names alone, since asking a share could hang.
fn is_within(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder)
        .is_ok_and(|rest| !rest.starts_with(".."))
}

/// Takes any letter case, and names the choices if the word is none of them.
fn one_of<T: ValueEnum>(key: &str, word: &str) -> Result<T, String> {
    T::from_str(word, true).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let choices: Vec<String> = values.map(|value| value.get_name().into()).collect();
        format!("{key} is {word:?}, but must be {}", choices.join(" or "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_takes_any_case_and_a_typo_is_told_the_choices() {
        assert_eq!(one_of("kind", "Results"), Ok(InboxKind::Results));
        let refusal = one_of::<DateOrder>("date_order", "dym").unwrap_err();
        assert!(refusal.contains("dmy or mdy"), "{refusal}");
    }
}
