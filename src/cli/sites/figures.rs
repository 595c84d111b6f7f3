//! Printing the figures of `sites compare`.

use anyhow::Result;
use serde::Serialize;

use super::selection::Target;
use crate::cli::output::{self, Format, Listing, or_empty, say, say_json};
use crate::formats::report::text;
use crate::learn::train::compare::{Line, OverSeeds};

const LABELS: [&str; 4] = ["target", "held_out", "local_measurements", "method"];
const FIGURES: [&str; 4] = ["mae", "auc", "sensitivity", "specificity"];

pub fn print(listing: Listing, lines: &[Line], targets: &[Target]) -> Result<()> {
    let mut named = Vec::new();
    for line in lines {
        let (target, _) = &targets[line.target];
        named.push(NamedLine { target, line });
    }

    let mut header: Vec<String> = LABELS
        .into_iter()
        .chain(FIGURES)
        .map(String::from)
        .collect();
    match listing.format {
        Format::Json => say_json(&named),
        Format::Table => say(text::table(header, named.iter().map(NamedLine::table_row))),
        Format::Csv => {
            header.extend(FIGURES.map(|name| format!("{name}_sd")));
            let rows = named.iter().map(NamedLine::csv_row);
            output::write(&output::csv_with_header(&header, rows)?)
        }
    }
}

/// A line with the name of its target.
#[derive(Serialize)]
struct NamedLine<'a> {
    target: &'a str,
    #[serde(flatten)]
    line: &'a Line,
}

impl NamedLine<'_> {
    fn labels(&self) -> [String; LABELS.len()] {
        let held_out = match &self.line.site {
            Some(site) => site.clone(),
            None => format!("{} sites", self.line.sites),
        };
        [
            self.target.to_string(),
            held_out,
            self.line.local_measurements.to_string(),
            self.line.method.into(),
        ]
    }

    fn figures(&self) -> [Option<OverSeeds>; FIGURES.len()] {
        let line = self.line;
        [line.mae, line.auc, line.sensitivity, line.specificity]
    }

    fn table_row(&self) -> Vec<String> {
        let mut row = Vec::from(self.labels());
        for figure in self.figures() {
            row.push(match figure {
                Some(OverSeeds { mean, sd }) => format!("{mean:.2} ± {sd:.2}"),
                None => "-".into(),
            });
        }
        row
    }

    /// All the means, and then all the standard deviations.
    fn csv_row(&self) -> Vec<String> {
        let mut row = Vec::from(self.labels());
        for figure in self.figures() {
            row.push(or_empty(figure.map(|figure| figure.mean)));
        }
        for figure in self.figures() {
            row.push(or_empty(figure.map(|figure| figure.sd)));
        }
        row
    }
}
