//! Finds the headers among a table's lines: below titles, in one row or two, and again further down.

use std::collections::HashSet;

use super::{IsHeader, Line, Section, key};

/// How far down the first header may be.
pub const SEARCH_ROWS: usize = 50;
const MAX_HEADERS: usize = 1000;
/// A heading is repeated for each column under it and in each row's messages, so it is cut short.
const MAX_HEADING_CHARS: usize = 200;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Heading {
    /// In a header of two rows, the heading above this one.
    pub group: String,
    pub own: String,
}

impl Heading {
    pub fn full(&self) -> String {
        if self.group.is_empty() {
            self.own.clone()
        } else {
            format!("{} {}", self.group, self.own)
        }
    }
}

/// The heading, or for a column without one its letter, as in `column H`.
pub fn name_of(header: &[Heading], column: usize) -> String {
    match header.get(column) {
        Some(heading) if !heading.own.is_empty() => heading
            .full()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        _ => by_letter(column),
    }
}

pub fn by_letter(column: usize) -> String {
    let mut letters = String::new();
    let mut rest = column + 1;
    while rest > 0 {
        letters.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    format!("column {letters}")
}

/// The columns that a user means by a name. The closest kind of match that finds any is the one that counts.
pub fn columns_called(header: &[Heading], name: &str) -> Vec<usize> {
    let name_key = key(name);
    let has_key = |text: &str| {
        let text_key = key(text);
        !name_key.is_empty()
            && (text_key == name_key || text_key.strip_suffix('%') == Some(&name_key))
    };
    let matches: [&dyn Fn(usize) -> bool; 7] = [
        &|column| header[column].full() == name,
        &|column| header[column].full().eq_ignore_ascii_case(name),
        &|column| !name_key.is_empty() && key(&header[column].full()) == name_key,
        &|column| has_key(&header[column].full()),
        &|column| has_key(&header[column].own),
        &|column| has_key(&header[column].group),
        &|column| by_letter(column).eq_ignore_ascii_case(name),
    ];
    for is_match in matches {
        let found: Vec<usize> = (0..header.len())
            .filter(|&column| is_match(column))
            .collect();
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

/// The header up to its last heading.
pub fn named(header: &[Heading]) -> &[Heading] {
    let last = header.iter().rposition(|heading| !heading.own.is_empty());
    &header[..last.map_or(0, |last| last + 1)]
}

pub struct Found {
    pub header: Vec<Heading>,
    /// One or two.
    row_count: usize,
}

/// The first header, and the index of its first line.
pub fn first(lines: &[Line], is_header: IsHeader) -> Option<(usize, Found)> {
    (0..lines.len().min(SEARCH_ROWS))
        .find_map(|index| Some((index, starting(&lines[index..], is_header)?)))
}

/// The header that the lines start with, if they do.
fn starting(lines: &[Line], is_header: IsHeader) -> Option<Found> {
    let upper = lines.first()?;
    let alone = of_one_row(upper);
    let is_header_alone = is_header(&alone);
    let lower = lines
        .get(1)
        .filter(|lower| lower.number == upper.number + 1 && !has_values(lower));
    if let Some(lower) = lower {
        let belongs = if is_header_alone {
            refines(upper, lower)
        } else {
            !has_values(upper) && (is_row_of_groups(upper, lower) || !is_header(&of_one_row(lower)))
        };
        if belongs {
            // The upper row alone will not do either, since the lower may make its columns something else.
            let header = of_two_rows(upper, lower);
            return is_header(&header).then_some(Found {
                header,
                row_count: 2,
            });
        }
    }
    is_header_alone.then_some(Found {
        header: alone,
        row_count: 1,
    })
}

/// Whether a cell is a number or a date, as no heading is. A criterion such as `3%/2mm` or `3/2` is neither.
fn has_values(line: &Line) -> bool {
    line.filled().any(|cell| {
        let is_criterion = cell.len() <= 7 && cell.matches('/').count() == 1;
        !is_criterion
            && cell.contains(|c: char| c.is_ascii_digit())
            && !cell.contains(char::is_alphabetic)
    })
}

fn first_filled(line: &Line) -> usize {
    line.cells
        .iter()
        .position(|cell| !cell.is_empty())
        .unwrap_or(0)
}

/// Whether the line under a header gives sub-headings or units, and is not the first row of the table.
fn refines(header: &Line, lower: &Line) -> bool {
    let adds_to =
        |column: usize| !lower.cell(column).is_empty() && lower.cell(column) != header.cell(column);
    let is_group = |column: usize| header.cell(column + 1).is_empty() && adds_to(column + 1);
    let start = first_filled(header);
    let mut refined = (start..header.cells.len())
        .filter(|&column| !header.cell(column).is_empty() && adds_to(column));
    (!adds_to(start) || is_group(start)) && refined.next().is_some()
}

/// Whether the line above a header groups its columns, and is not a title or a list of `name:` and value.
fn is_row_of_groups(upper: &Line, header: &Line) -> bool {
    let is_title = upper.filled().count() == 1 && first_filled(upper) <= first_filled(header);
    !is_title && !upper.filled().any(|cell| cell.ends_with(':'))
}

fn shortened(cell: &str) -> String {
    cell.chars().take(MAX_HEADING_CHARS).collect()
}

fn of_one_row(line: &Line) -> Vec<Heading> {
    line.cells
        .iter()
        .map(|cell| Heading {
            group: String::new(),
            own: shortened(cell),
        })
        .collect()
}

fn of_two_rows(upper: &Line, lower: &Line) -> Vec<Heading> {
    let mut header = Vec::new();
    let mut group = String::new();
    for column in 0..upper.cells.len().max(lower.cells.len()) {
        let (above, below) = (upper.cell(column), lower.cell(column));
        if below.is_empty() || above == below {
            group.clear();
            header.push(Heading {
                group: String::new(),
                own: shortened(above),
            });
            continue;
        }
        // A CSV file has lost its merges, so there a group reaches to the next heading.
        let is_spanned = upper.merged_across.is_empty()
            || upper
                .merged_across
                .iter()
                .any(|span| span.contains(&column));
        if !above.is_empty() || !is_spanned {
            group = shortened(above);
        }
        header.push(Heading {
            group: group.clone(),
            own: shortened(below),
        });
    }
    header
}

/// A header further down. One that repeats some headings counts even if it cannot be used, since the rows under it
/// must not be read by the header before.
fn later(lines: &[Line], earlier_keys: &HashSet<String>, is_header: IsHeader) -> Option<Found> {
    let line = lines.first()?;
    if has_values(line) {
        return None;
    }
    let repeats_headings = || {
        line.filled()
            .filter(|cell| earlier_keys.contains(&key(cell)))
            .count()
            >= 2
    };
    starting(lines, is_header).or_else(|| {
        repeats_headings().then(|| Found {
            header: of_one_row(line),
            row_count: 1,
        })
    })
}

pub fn sections(
    lines: Vec<Line>,
    wanted: &str,
    is_header: IsHeader,
) -> Result<Vec<Section>, String> {
    let Some((start, found)) = first(&lines, is_header) else {
        return Err(no_header(&lines, wanted));
    };
    let keys: HashSet<String> = found
        .header
        .iter()
        .map(|heading| key(&heading.own))
        .filter(|key| !key.is_empty())
        .collect();
    let mut rest = lines.into_iter();
    let titles = rest.by_ref().take(start).collect();
    let mut sections = Vec::new();
    let mut current = open(titles, found, &mut rest);
    loop {
        let Some(found) = later(rest.as_slice(), &keys, is_header) else {
            let Some(line) = rest.next() else { break };
            current.rows.push(line);
            continue;
        };
        let is_row = |line: &Line| has_values(line) || line.filled().count() > 2;
        let titles = current.rows.split_off(
            current
                .rows
                .iter()
                .rposition(is_row)
                .map_or(0, |last| last + 1),
        );
        let next = open(titles, found, &mut rest);
        // Exports that were pasted together repeat their header.
        if next.header != current.header || !next.titles.is_empty() {
            sections.push(std::mem::replace(&mut current, next));
        }
        if sections.len() == MAX_HEADERS {
            return Err(format!("it is over the limit of {MAX_HEADERS} headers"));
        }
    }
    sections.push(current);
    for section in &mut sections {
        let widest = section
            .rows
            .iter()
            .map(|line| line.cells.len())
            .max()
            .unwrap_or(0);
        section
            .header
            .resize(widest.max(section.header.len()), Heading::default());
    }
    Ok(sections)
}

/// Takes the header's own lines from `rest`.
fn open(titles: Vec<Line>, found: Found, rest: &mut impl Iterator<Item = Line>) -> Section {
    let lines: Vec<Line> = rest.take(found.row_count).collect();
    Section {
        titles,
        header_line: lines.first().map_or(0, |line| line.number),
        header: found.header,
        width: lines.iter().map(|line| line.width).max().unwrap_or(0),
        rows: Vec::new(),
    }
}

fn no_header(lines: &[Line], wanted: &str) -> String {
    let found = match lines
        .iter()
        .take(SEARCH_ROWS)
        .rev()
        .max_by_key(|line| line.cells.len())
    {
        Some(widest) => {
            format!(
                "line {} has {:?}",
                widest.number,
                widest
                    .cells
                    .join(", ")
                    .chars()
                    .take(300)
                    .collect::<String>()
            )
        }
        None => "it is empty".into(),
    };
    format!("no header with {wanted} was found; {found}")
}

#[cfg(test)]
mod tests {
    use super::by_letter;

    #[test]
    fn columns_are_lettered_as_in_a_spreadsheet() {
        assert_eq!(
            [0, 25, 26, 701, 702].map(by_letter),
            ["A", "Z", "AA", "ZZ", "AAA"].map(|c| format!("column {c}"))
        );
    }
}
