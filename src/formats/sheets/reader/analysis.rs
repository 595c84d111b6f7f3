//! Reads a row's gamma criterion: its tolerance, normalisation and dose threshold.
//!
//! Each part can be stated in several places. If these disagree, the row gets a problem.

use std::fmt::Display;

use super::reading::Reading;
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::formats::sheets::mapping::Field;
use crate::formats::sheets::notes::{ITS_REMARK, Mention};
use crate::formats::sheets::numbers;
use crate::formats::sheets::row::ProblemKind;
use crate::formats::sheets::statement::Statement;
use crate::formats::sheets::table::{key, words};

/// The texts that can each state several parts of the criterion.
struct Statements<'a> {
    criterion_cell: Statement,
    criterion_heading: Statement,
    analysis_cell: Statement,
    rate_heading: &'a Statement,
}

/// All that is said of one part of the criterion.
struct Evidence<'a, T> {
    /// By the row's cells and their headings.
    stated: &'a [Option<T>],
    option: Option<T>,
    title: Option<&'a Mention<T>>,
    /// The latest title, note or remark that speaks of it.
    note: Option<&'a Mention<T>>,
}

pub fn read_criterion(reading: &mut Reading) {
    let heading = reading.heading(Field::Criterion);
    let cell = reading.parse(Field::Criterion, |text| parse_criterion(text, &heading));
    let statements = Statements {
        criterion_cell: cell.unwrap_or_default(),
        criterion_heading: Statement::of_label(&heading),
        analysis_cell: Statement::of_prose(reading.cell(Field::Analysis)),
        rate_heading: &reading.rates.heading,
    };

    read_tolerance(reading, &statements);
    read_normalisation(reading, &statements);
    read_dose_threshold(reading, &statements);
}

fn read_tolerance(reading: &mut Reading, statements: &Statements) {
    let evidence = Evidence {
        stated: &[
            statements.criterion_cell.tolerance,
            tolerance_in_two_cells(reading),
            statements.analysis_cell.tolerance,
            statements.rate_heading.tolerance,
        ],
        option: reading.context.options.tolerance,
        title: reading.context.title.tolerance.as_ref(),
        note: reading.notes.tolerance.as_ref(),
    };
    reading.row.tolerance = settle(reading, Field::Criterion, &evidence);

    if reading.row.tolerance.is_none() {
        let message = "it states no gamma criterion; give one with --criterion";
        reading.row.add_problem(ProblemKind::Unreadable, message);
    }
}

fn read_normalisation(reading: &mut Reading, statements: &Statements) {
    let heading = reading.heading(Field::Normalisation);
    let in_cell = reading.parse(Field::Normalisation, |text| {
        parse_normalisation(text, &heading)
    });
    let dose_heading = Statement::of_label(&reading.heading(Field::DoseDifference));
    let evidence = Evidence {
        stated: &[
            in_cell,
            statements.criterion_cell.normalisation,
            statements.analysis_cell.normalisation,
            statements.rate_heading.normalisation,
            statements.criterion_heading.normalisation,
            dose_heading.normalisation,
        ],
        option: reading.context.options.normalisation,
        title: reading.context.title.normalisation.as_ref(),
        note: reading.notes.normalisation.as_ref(),
    };
    reading.row.normalisation = settle(reading, Field::Normalisation, &evidence);

    if let Some(place) = &reading.notes.local_gamma
        && reading.row.normalisation.is_none()
        && !reading.row.unread.contains_key(&Field::Normalisation)
    {
        let message =
            format!("{place} speaks of local gamma; say what this row is with --normalisation");
        reading.refuse(Field::Normalisation, "global or local?", message);
    }
}

fn read_dose_threshold(reading: &mut Reading, statements: &Statements) {
    let in_cell = reading.parse(Field::DoseThreshold, numbers::dose_threshold);
    let evidence = Evidence {
        stated: &[
            in_cell,
            statements.criterion_cell.dose_threshold,
            statements.rate_heading.dose_threshold,
            statements.criterion_heading.dose_threshold,
        ],
        option: reading.context.options.dose_threshold,
        title: reading.context.title.dose_threshold.as_ref(),
        note: reading.notes.dose_threshold.as_ref(),
    };
    reading.row.dose_threshold = settle(reading, Field::DoseThreshold, &evidence);
}

/// From one cell with the dose difference and another with the distance.
fn tolerance_in_two_cells(reading: &mut Reading) -> Option<Tolerance> {
    let dose = reading.cell(Field::DoseDifference);
    let distance = reading.cell(Field::Distance);
    if dose.is_empty() && distance.is_empty() {
        return None;
    }

    let heading_says_cm = words(&reading.heading(Field::Distance)).contains(&"cm".into());
    let has_unit = distance.ends_with(['m', 'M']);
    let distance = if heading_says_cm && !has_unit {
        format!("{distance} cm")
    } else {
        distance.into()
    };

    if let Some(dose_percent) = numbers::dose_difference_percent(dose)
        && let Some(distance_mm) = numbers::millimetres(&distance)
        && let Some(tolerance) = Tolerance::new(dose_percent, distance_mm)
    {
        return Some(tolerance);
    }
    reading.row.refuse_tolerance(dose, &distance);
    None
}

/// The one value that the evidence gives for the field. None if it gives none, or if the field is
/// refused, here or earlier.
fn settle<T: Copy + PartialEq + Display>(
    reading: &mut Reading,
    field: Field,
    evidence: &Evidence<T>,
) -> Option<T> {
    if reading.row.unread.contains_key(&field) {
        return None;
    }
    let Some(&first) = evidence.stated.iter().flatten().next() else {
        return supplied_value(reading, field, evidence);
    };

    // What the row states outranks the notes, except for a tolerance in the row's remark.
    let in_remark = match evidence.note {
        Some(note) if field == Field::Criterion && note.place == ITS_REMARK => Some(&note.value),
        _ => None,
    };
    for other in evidence.stated.iter().flatten().chain(in_remark) {
        if *other != first {
            let message = format!("its {field} is both {first} and {other}");
            reading.refuse(field, &format!("{first} or {other}?"), message);
            return None;
        }
    }
    Some(first)
}

/// For a row that states nothing: the option, or else the title, unless a note says otherwise.
fn supplied_value<T: Copy + PartialEq + Display>(
    reading: &mut Reading,
    field: Field,
    evidence: &Evidence<T>,
) -> Option<T> {
    let supplied = evidence.option.or(evidence.title.map(|title| title.value));
    let Some(Mention {
        value: noted,
        place,
    }) = evidence.note
    else {
        return supplied;
    };

    match supplied {
        Some(value) if *noted != value => {
            let message = format!("its {field} would be {value}, but {place} says {noted}");
            reading.refuse(field, &format!("{value} or {noted}?"), message);
            None
        }
        None if field == Field::DoseThreshold => {
            let message =
                format!("{place} says a threshold of {noted}%; confirm it with --dose-threshold");
            reading.refuse(field, &format!("{noted}?"), message);
            None
        }
        _ => supplied,
    }
}

/// `2/3` has the dose difference first, unless its heading says otherwise.
fn parse_criterion(text: &str, heading: &str) -> Result<Statement, String> {
    let has_units = text.contains(['%', 'm', 'M']);
    if !has_units
        && puts_distance_first(heading)
        && let Some((distance, rest)) = text.split_once('/')
    {
        let swapped = match rest.split_once('/') {
            Some((dose, more)) => format!("{dose}/{distance}/{more}"),
            None => format!("{rest}/{distance}"),
        };
        return Statement::of_criterion(&swapped);
    }
    Statement::of_criterion(text)
}

/// As "mm/%" and "DTA/DD" do.
fn puts_distance_first(heading: &str) -> bool {
    // The "mm" in "gamma" is no unit.
    let heading = heading.to_lowercase().replace("gamma", "");
    let position = |signs: [&str; 2]| signs.iter().filter_map(|sign| heading.find(sign)).min();
    match (position(["mm", "dta"]), position(["%", "dd"])) {
        (Some(distance), Some(dose)) => distance < dose,
        _ => false,
    }
}

/// Besides the plain words, reads yes or no under a heading such as SNC's "Use Global", and
/// VeriSoft's sentence about the "max. dose".
fn parse_normalisation(text: &str, heading: &str) -> Result<Normalisation, String> {
    let lower = text.to_lowercase();
    let normalisation = match lower.as_str() {
        "yes" | "y" | "true" | "1" | "x" => normalisation_asked_by(heading),
        "no" | "n" | "false" | "0" => normalisation_asked_by(heading).map(opposite),
        "l" => Some(Normalisation::Local),
        "g" => Some(Normalisation::Global),
        _ if lower.contains("max. dose") && !lower.contains("local") => Some(Normalisation::Global),
        _ => Statement::of_prose(text).normalisation,
    };
    normalisation.ok_or_else(|| format!("{text:?} is neither global nor local"))
}

/// What a yes means under this heading. Van Dyk's normalisation is the global one.
fn normalisation_asked_by(heading: &str) -> Option<Normalisation> {
    let heading = key(heading);
    let names_global = heading.contains("global") || heading.contains("vandyk");
    let names_local = heading.contains("local");
    if names_global == names_local {
        None
    } else if names_global {
        Some(Normalisation::Global)
    } else {
        Some(Normalisation::Local)
    }
}

fn opposite(normalisation: Normalisation) -> Normalisation {
    match normalisation {
        Normalisation::Global => Normalisation::Local,
        Normalisation::Local => Normalisation::Global,
    }
}
