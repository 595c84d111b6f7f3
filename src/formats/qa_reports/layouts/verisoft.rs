//! PTW's VeriSoft. It states the criterion in sentences, and names neither the plan nor the array.

use super::layout::Layout;
use crate::formats::qa_reports::error::Fault;
use crate::formats::qa_reports::page::{Area, Page, Row};
use crate::formats::qa_reports::report::{Analysis, Rate};
use crate::formats::qa_reports::values::{check_against_counts, leading_date, number_before};

pub const LAYOUT: Layout = Layout {
    program: "VeriSoft",
    is_first_page: |page| page.mentions("Administrative Data") && page.mentions("VeriSoft"),
    read,
};

fn read(pages: &[Page]) -> Result<Analysis, Fault> {
    let page = pages[0].all();
    let administration = page.down_to(&["Data Set A"]);
    let foot = page
        .cells()
        .filter(|cell| cell.text.contains("Date:"))
        .last();
    let foot = foot
        .map(|cell| page.row_from(cell).text())
        .unwrap_or_default();
    let (_, date) = foot.rsplit_once("Date:").unwrap_or_default();

    // A long list of manipulations pushes the blocks onto the next page.
    let rows: Vec<Row> = pages.iter().flat_map(|page| page.all().rows()).collect();
    let lines: Vec<String> = rows.iter().map(Row::text).collect();
    let (method, parameters) = parameters(&lines)?;
    let percent = rate(parameters)?;

    let dose = sentence(parameters, "dose difference with");
    let (_, threshold) = sentence(parameters, "suppress")
        .split_once("below")
        .unwrap_or_default();
    let (threshold, _) = threshold.split_once(" of ").unwrap_or((threshold, ""));
    Ok(Analysis {
        clinic: administration.beside("Institution"),
        patient_id: administration.beside("Patient ID"),
        possible_labels: names_in_path(&page),
        date: leading_date(date),
        usual_device: Some("Octavius"),
        method: method_of(method, value_in(&lines, "Passing criteria")),
        dose_difference: number_before(dose, "%"),
        distance: number_before(sentence(parameters, "agreement"), "mm"),
        dose_threshold: threshold.trim().into(),
        normalisation: normalisation(dose),
        rates: vec![Rate {
            beam: String::new(),
            percent,
        }],
        ..Analysis::default()
    })
}

/// From the heading "Gamma 2D - Parameters": the method, and the lines that follow.
fn parameters(lines: &[String]) -> Result<(&str, &[String]), Fault> {
    let headings = lines.iter().enumerate().filter_map(|(index, line)| {
        let method = line
            .strip_suffix("Parameters")?
            .trim()
            .strip_suffix(['-', '–'])?;
        Some((method.trim(), &lines[index + 1..]))
    });
    the_only(headings, "Parameters")
}

fn rate(lines: &[String]) -> Result<String, Fault> {
    let results = lines
        .iter()
        .filter(|line| line.starts_with("Result") && line.contains('%'));
    let percent = number_before(the_only(results, "Result")?, "%");
    let total = value_in(lines, "Evaluated Dose Points");
    check_against_counts(&percent, value_in(lines, "Failed"), total)?;
    Ok(percent)
}

fn the_only<T>(mut found: impl Iterator<Item = T>, label: &'static str) -> Result<T, Fault> {
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(Fault::Repeated(label)),
        (None, _) => Err(Fault::Missing(label)),
    }
}

fn value_in<'a>(lines: &'a [String], label: &str) -> &'a str {
    let value = lines.iter().find_map(|line| line.strip_prefix(label));
    value.unwrap_or_default().trim()
}

/// The first line that has the phrase, which is in lower case.
fn sentence<'a>(lines: &'a [String], phrase: &str) -> &'a str {
    let line = lines
        .iter()
        .find(|line| line.to_lowercase().contains(phrase));
    line.map_or("", String::as_str)
}

/// The user can let points pass up to another gamma than 1, which gives a rate of another kind.
fn method_of(heading: &str, passing: &str) -> String {
    let limit = passing.rsplit([' ', '≤']).next().unwrap_or_default();
    match limit.replace(',', ".").parse::<f64>() {
        Ok(gamma) if gamma != 1.0 && heading.starts_with("Gamma") => format!("Index up to {limit}"),
        _ => heading.into(),
    }
}

/// As in "3.0 % Dose difference with ref. to max. dose of selected slice".
fn normalisation(sentence: &str) -> String {
    let (_, reference) = sentence.split_once(" to ").unwrap_or_default();
    if reference.contains("local") {
        "local".into()
    } else if reference.contains("max") {
        "global".into()
    } else {
        reference.into()
    }
}

/// The file of data set A and its folder, which are often named after the plan.
fn names_in_path(page: &Area) -> Vec<String> {
    let Some(heading) = page.find("Data Set A") else {
        return Vec::new();
    };
    let rows = page.under(heading).down_to(&["Data Set B"]).rows();
    let path: String = rows.iter().map(Row::text).collect();
    let (without_extension, _) = path.rsplit_once('.').unwrap_or_default();
    let names = without_extension.rsplit(['\\', '/']).take(2);
    names
        .map(|name| name.trim().into())
        .filter(|name: &String| !name.is_empty())
        .collect()
}
