//! Recognises the headings of passing rates, and says what they tell of the measurement.

use super::statement::Statement;
use super::table::Heading;

/// These stand in the headings of other figures of a gamma analysis.
const OTHER_FIGURES: [&str; 11] = [
    "mean",
    "max",
    "average",
    "dose",
    "dd",
    "dta",
    "distance",
    "limit",
    "tolerance",
    "predicted",
    "expected",
];

/// Whether the heading is that of a column of rates, by its lower row alone or as a whole.
pub fn heads_rates(heading: &Heading) -> bool {
    // A bare criterion does not count alone, since the heading above may make it something else.
    let lower_row_suffices = means_passing_rate(&heading.text)
        && Statement::of_label(&heading.text).tolerance.is_none()
        && !names_other_figure(&heading.group);
    lower_row_suffices || means_passing_rate(&heading.full())
}

/// Whether the heading above says "passing rate", and the column's heading does not contradict it.
pub fn is_in_group_of_rates(heading: &Heading) -> bool {
    means_passing_rate(&heading.group) && !names_other_figure(&heading.text)
}

fn names_other_figure(heading: &str) -> bool {
    Statement::of_label(heading).has_word(&OTHER_FIGURES)
}

/// Whether a heading says "gamma passing rate" in some way, and besides that only how it was
/// measured.
fn means_passing_rate(heading: &str) -> bool {
    let statement = Statement::of_label(heading);
    let mut rest = statement.rest.concat();
    for filler in ["gamma", "γ", "index", "results", "result", "analysis"] {
        rest = rest.replace(filler, "");
    }
    match rest.as_str() {
        "gpr" | "passrate" | "passingrate" | "passrates" | "passingrates" => true,
        "pass" | "passing" | "passed" => heading.contains('%'),
        "" | "g" => statement.tolerance.is_some(),
        _ => false,
    }
}

/// What the heading of a column of rates says of them, such as `EPID, 3%/2mm`. May be empty.
pub fn about_rates(heading: &Heading) -> String {
    let statement = Statement::of_label(&heading.full());
    let parts = [
        statement.beam,
        statement.device.map(|device| device.name.to_string()),
        statement.tolerance.map(|tolerance| tolerance.to_string()),
        statement
            .normalisation
            .map(|normalisation| normalisation.to_string()),
        statement
            .dose_threshold
            .map(|percent| format!("{percent}% threshold")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
