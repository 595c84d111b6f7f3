//! Whether a column that is left out might change what a row means. No list of synonyms is ever complete, so a column
//! is judged by its heading, by its cells, and by whether it alone tells the rows of one plan apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::columns::Columns;
use super::mapping::Field;
use super::row::Row;
use super::statement::{LOWEST_RATE_LIMIT, Statement};
use super::table::{Heading, Section, is_blank, key, words};
use super::{numbers, problem_file};

/// In these lists, a `*` at the end stands for any letters.
const REMARKS: &[&str] = &[
    "comment*",
    "remark*",
    "note*",
    "init",
    "inits",
    "initials",
    "initialen",
    "phys",
    "physics",
    "physicist*",
    "physiker*",
    "operator",
    "by",
    "user",
    "staff",
    "who",
    "sign",
    "signed",
    "signature",
    "review*",
    "approv*",
    "checked",
    "therapist",
    "tester",
    "observation*",
    "bemerkung*",
    "kommentar*",
    "kürzel",
    "remarque*",
    "opmerking*",
];
/// What a measurement gave besides its rate, which differs from one attempt to the next.
const OUTCOMES: &[&str] = &[
    "mean", "max*", "min", "minimum", "median", "avg", "average", "points", "temp*", "pressure",
];
const VERDICTS: &[&str] = &[
    "pass", "passed", "fail", "failed", "ok", "nok", "p", "f", "warning",
];
const BEAMS: &[&str] = &[
    "beam", "beamn*", "field", "fieldn*", "fld", "arc", "feld", "feldn*", "bogen", "faisceau",
    "champ", "campo", "veld",
];
const NOT_BEAMS: &[&str] = &["count", "energy", "size", "total", "of"];
const DEVICES: &[&str] = &[
    "device*",
    "detector*",
    "phantom*",
    "array",
    "instrument",
    "equipment",
    "dosimeter",
    "tool",
    "with",
    "gerät",
    "messgerät",
    "detektor",
    "détecteur",
];
const DEVICE_INITIALS: &[&str] = &["ac", "pd", "d4", "mc2", "oct"];
const CRITERIA: &[&str] = &["crit*", "kriteri*"];
const TOLERANCES: &[&str] = &[
    "dd", "dta", "dist*", "diff*", "dose*", "dosis*", "mm", "cm", "tol*", "abstand",
];
const THRESHOLDS: &[&str] = &[
    "thresh*",
    "thr",
    "th",
    "ldt",
    "cutoff",
    "cut",
    "schwell*",
    "seuil",
    "suppress*",
];
const NORMALISATIONS: &[&str] = &[
    "norm", "normali*", "normier*", "local", "lokal", "global", "vandyk", "dyk",
];
const ANALYSES: &[&str] = &[
    "analys*",
    "method*",
    "mode",
    "comparison",
    "evaluation",
    "auswertung",
];
const NOT_ANALYSES: &[&str] = &[
    "date",
    "time",
    "delivery",
    "treatment",
    "software",
    "version",
    "fluence",
];
const VALIDITY: &[&str] = &[
    "valid",
    "invalid",
    "void*",
    "exclu*",
    "discard*",
    "cancel*",
    "superseded",
    "ungültig",
];
const RATES: &[&str] = &[
    "gpr", "rate", "pass*", "gamma", "γ", "repeat*", "remeas*", "retest",
];
const LATER_ATTEMPTS: &[&str] = &[
    "repeat*",
    "remeas*",
    "retest",
    "redo",
    "second",
    "third",
    "wiederhol*",
];
const LIMITS: &[&str] = &[
    "limit",
    "level",
    "action",
    "tolerance",
    "predicted",
    "expected",
    "required",
];

fn has_any(text: &str, patterns: &[&str]) -> bool {
    let fits = |word: &str, pattern: &str| match pattern.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => word == pattern,
    };
    words(text)
        .iter()
        .any(|word| patterns.iter().any(|pattern| fits(word, pattern)))
}

pub fn is_remark(heading: &Heading) -> bool {
    let may_say_more = [BEAMS, DEVICES, CRITERIA, THRESHOLDS]
        .iter()
        .any(|patterns| has_any(&heading.own, patterns));
    has_any(&heading.own, REMARKS) && !may_say_more
}

pub fn speaks_of_a_repeat(heading: &str) -> bool {
    has_any(heading, LATER_ATTEMPTS) || has_any(heading, &["attempt", "try"])
}

/// The doubtful columns, each with its reason.
pub fn find(
    section: &Section,
    columns: &Columns,
    values: &[Vec<&str>],
    rows: &[Row],
) -> BTreeMap<usize, String> {
    let mut doubts = BTreeMap::new();
    let mut unknown = HashSet::new();
    for (column, heading) in section.header.iter().enumerate() {
        let values = &values[column];
        let is_left_out = columns.field_of(column).is_none() && !columns.ignored.contains(&column);
        let is_known = is_remark(heading)
            || problem_file::is_added(heading)
            || columns.layout.is_known_beside(heading);
        if !is_left_out || values.is_empty() || is_known {
            continue;
        }
        let name = heading.full();
        // A few cells without a heading are notes beside the table, unless they are numbers that adjoin it.
        let adjoins = column > 0 && !section.header[column - 1].own.is_empty();
        let has_words = values.iter().any(|cell| cell.contains(char::is_alphabetic));
        let is_note = name.is_empty() && 2 * values.len() <= rows.len() && (has_words || !adjoins);
        let follows_rates = column > 0 && columns.field_of(column - 1) == Some(Field::Gpr);
        let heads_a_repeat = |&read: &usize| has_any(&section.header[read].full(), LATER_ATTEMPTS);
        let heads_patients = |&read: &usize| key(&section.header[read].full()) == key(&name);
        if columns.of(Field::PatientId).iter().any(heads_patients) {
            doubts.insert(
                column,
                "it starts a second table, whose results must be moved under the first".into(),
            );
        } else if holds_rates(&name, values) && (!name.is_empty() || follows_rates) {
            // Whoever names a column of rates has chosen among them.
            if !columns.is_named_by_user(Field::Gpr) {
                doubts.insert(column, "it looks like more passing rates".into());
            } else if !speaks_of_a_repeat(&name)
                && columns.of(Field::Gpr).iter().all(heads_a_repeat)
            {
                doubts.insert(
                    column,
                    "it looks like the first attempt, of which only the repeat would be stored"
                        .into(),
                );
            }
        } else if let Some(what) =
            by_heading(&name, values, columns).or_else(|| by_cells(values, columns))
        {
            doubts.insert(column, format!("it looks like {what}"));
        } else if !is_note && !is_outcome(&name, values) && !is_running_number(&name, values, rows)
        {
            unknown.insert(column);
        }
    }
    doubts.extend(telling_rows_apart(&unknown, rows));
    doubts
}

fn holds_rates(name: &str, values: &[&str]) -> bool {
    let is_named_so =
        name.is_empty() || has_any(name, RATES) || Statement::of_label(name).tolerance.is_some();
    is_named_so
        && !has_any(name, OUTCOMES)
        && !has_any(name, LIMITS)
        && !has_any(name, CRITERIA)
        && !has_any(name, THRESHOLDS)
        && 2 * values
            .iter()
            .filter(|cell| numbers::looks_like_a_rate(cell))
            .count()
            > values.len()
}

fn by_heading(name: &str, values: &[&str], columns: &Columns) -> Option<&'static str> {
    let is_limit = |cell: &&str| {
        numbers::percentage(cell.trim_start_matches(['>', '≥', '=']), 1.0)
            .is_some_and(|limit| limit >= LOWEST_RATE_LIMIT)
    };
    let is_plain_gamma = |cell: &&str| {
        words(cell)
            .iter()
            .all(|word| ["gamma", "γ", "absolute", "abs"].contains(&&**word))
    };
    let is_rate_limit =
        values.iter().all(is_limit) && (has_any(name, &["pass*"]) || has_any(name, LIMITS));
    let states_criterion = columns.has(Field::Criterion) || columns.has(Field::Distance);
    let names_a_device =
        DEVICE_INITIALS.contains(&key(name).as_str()) || Statement::of_label(name).device.is_some();
    let are_ticks = values
        .iter()
        .all(|cell| ["x", "y", "yes", "1", "true", ""].contains(&key(cell).as_str()));
    let is_of_a_repeat = speaks_of_a_repeat(name) && columns.of(Field::Gpr).len() > 1;
    if is_rate_limit {
        None
    } else if is_of_a_repeat && (has_any(name, &["date"]) || has_any(name, DEVICES)) {
        Some("the date or the device of a repeat, which needs a row of its own")
    } else if names_a_device && are_ticks && !columns.has(Field::Device) {
        Some("a tick for a QA device")
    } else if has_any(name, BEAMS) && !has_any(name, NOT_BEAMS) && !columns.has(Field::Beam) {
        Some("a beam")
    } else if has_any(name, DEVICES) && !columns.has(Field::Device) {
        Some("a QA device")
    } else if has_any(name, THRESHOLDS) {
        Some("a dose threshold")
    } else if has_any(name, CRITERIA)
        || (has_any(name, TOLERANCES) && !states_criterion && is_tolerance(name, values))
    {
        Some("a gamma criterion, or a part of one")
    } else if has_any(name, NORMALISATIONS)
        && !has_any(name, &["dose", "point"])
        && !is_outcome(name, values)
    {
        Some("a normalisation")
    } else if has_any(name, ANALYSES)
        && !has_any(name, NOT_ANALYSES)
        && !values.iter().all(is_plain_gamma)
    {
        Some("a kind of analysis")
    } else if has_any(name, VALIDITY) {
        Some("a mark for results that do not count")
    } else {
        None
    }
}

fn is_tolerance(name: &str, values: &[&str]) -> bool {
    !has_any(name, &["gy", "cgy", "fraction", "fx", "point"]) && numbers::are_tolerances(values)
}

fn by_cells(values: &[&str], columns: &Columns) -> Option<&'static str> {
    let is_letter = |cell: &&str| cell.eq_ignore_ascii_case("g") || cell.eq_ignore_ascii_case("l");
    let is_bare_criterion = |cell: &&str| {
        cell.contains('/') && numbers::are_tolerances(&cell.split('/').collect::<Vec<_>>())
    };
    if values.iter().all(is_letter) && !columns.has(Field::Normalisation) {
        return Some("a normalisation");
    } else if values
        .iter()
        .all(|cell| DEVICE_INITIALS.contains(&key(cell).as_str()))
        && !columns.has(Field::Device)
    {
        return Some("a QA device");
    } else if values.iter().all(is_bare_criterion) && !columns.has(Field::Criterion) {
        return Some("a gamma criterion");
    }
    for cell in values
        .iter()
        .filter(|cell| cell.contains(char::is_alphabetic))
    {
        let statement = Statement::of_prose(cell);
        let is_alone = statement.rest.len() <= 1;
        if statement.tolerance.is_some() && statement.is_only_of_analysis() {
            return Some("a gamma criterion");
        } else if statement.normalisation.is_some()
            && (statement.is_only_of_analysis() || statement.has_word(&["gamma"]))
        {
            return Some("a normalisation");
        } else if statement.device.is_some() && is_alone && !columns.has(Field::Device) {
            return Some("a QA device");
        } else if statement.beam.is_some() && is_alone && !columns.has(Field::Beam) {
            return Some("a beam");
        } else if [
            "dta",
            "gc",
            "dd",
            "rel",
            "relative",
            "dosedifference",
            "chi",
        ]
        .contains(&key(cell).as_str())
        {
            return Some("a kind of analysis");
        } else if is_alone && has_any(cell, VALIDITY) && key(cell) != "valid" {
            return Some("a mark for results that do not count");
        }
    }
    None
}

fn is_outcome(name: &str, values: &[&str]) -> bool {
    let is_verdict = |cell: &&str| VERDICTS.contains(&key(cell).as_str());
    has_any(name, OUTCOMES) || has_any(name, VERDICTS) || values.iter().all(is_verdict)
}

/// A number on every line that only rises, through several plans. A beam's number would start again.
fn is_running_number(name: &str, values: &[&str], rows: &[Row]) -> bool {
    let numbers: Option<Vec<u64>> = values.iter().map(|cell| cell.parse().ok()).collect();
    [
        "", "no", "nr", "n", "row", "index", "id", "sn", "qano", "qaid",
    ]
    .contains(&key(name).as_str())
        && values.len() >= rows.chunk_by(|a, b| a.line == b.line).count()
        && numbers.is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b))
        && rows
            .windows(2)
            .any(|pair| pair[0].plan_key() != pair[1].plan_key())
}

/// The columns in which rows differ that would otherwise be stored as repeats of one measurement on one day.
fn telling_rows_apart(unknown: &HashSet<usize>, rows: &[Row]) -> BTreeMap<usize, String> {
    let mut doubts = BTreeMap::new();
    if unknown.is_empty() {
        return doubts;
    }
    let mut latest = HashMap::new();
    for row in rows.iter().filter(|row| row.gpr.is_some()) {
        let Some(plan) = row.plan_key() else { continue };
        let measurement = (
            plan,
            row.analysis_key(),
            row.date.map(|date| date.date()),
            row.attempt,
        );
        let Some(before) = latest.insert(measurement, row) else {
            continue;
        };
        for column in 0..row.cells.len().max(before.cells.len()) {
            let [one, other] =
                [before, row].map(|row| row.cells.get(column).filter(|cell| !is_blank(cell)));
            if unknown.contains(&column)
                && one.map(|cell| cell.to_lowercase()) != other.map(|cell| cell.to_lowercase())
            {
                let reason = || {
                    format!(
                        "lines {} and {} are of one plan and day, and differ in it",
                        before.line, row.line
                    )
                };
                doubts.entry(column).or_insert_with(reason);
            }
        }
    }
    doubts
}
