//! A column's heading, and the names by which users and messages refer to a column.

use super::text::key;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Heading {
    /// In a header of two rows, the heading above this one.
    pub group: String,
    /// The heading of this column alone.
    pub text: String,
}

impl Heading {
    pub fn ungrouped(text: String) -> Self {
        Self {
            group: String::new(),
            text,
        }
    }

    /// The group, if there is one, and then the text.
    pub fn full(&self) -> String {
        if self.group.is_empty() {
            self.text.clone()
        } else {
            format!("{} {}", self.group, self.text)
        }
    }
}

/// The heading, or for a column without one its letter, as in `column H`.
pub fn name_of(header: &[Heading], column: usize) -> String {
    match header.get(column) {
        Some(heading) if !heading.text.is_empty() => heading
            .full()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        _ => by_letter(column),
    }
}

/// A column's name by its letter in a spreadsheet, as in `column H`.
pub fn by_letter(column: usize) -> String {
    let mut letters = String::new();
    let mut rest = column + 1;
    while rest > 0 {
        letters.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    format!("column {letters}")
}

/// The ways in which a user's name can match a column. A key may have a `%` that the name lacks,
/// except in `SameKey`.
#[derive(Clone, Copy)]
enum Likeness {
    Exact,
    IgnoringCase,
    SameKey,
    KeyOfFullHeading,
    KeyOfLowerHeading,
    KeyOfGroup,
    ColumnLetter,
}

const CLOSEST_FIRST: [Likeness; 7] = [
    Likeness::Exact,
    Likeness::IgnoringCase,
    Likeness::SameKey,
    Likeness::KeyOfFullHeading,
    Likeness::KeyOfLowerHeading,
    Likeness::KeyOfGroup,
    Likeness::ColumnLetter,
];

/// The columns that a user means by a name: those of the closest kind of match that finds any.
pub fn columns_called(header: &[Heading], name: &str) -> Vec<usize> {
    let name_key = key(name);
    let has_key = |text: &str| !name_key.is_empty() && is_called(&key(text), &name_key);

    for likeness in CLOSEST_FIRST {
        let mut found = Vec::new();
        for (column, heading) in header.iter().enumerate() {
            let is_match = match likeness {
                Likeness::Exact => heading.full() == name,
                Likeness::IgnoringCase => heading.full().eq_ignore_ascii_case(name),
                Likeness::SameKey => !name_key.is_empty() && key(&heading.full()) == name_key,
                Likeness::KeyOfFullHeading => has_key(&heading.full()),
                Likeness::KeyOfLowerHeading => has_key(&heading.text),
                Likeness::KeyOfGroup => has_key(&heading.group),
                Likeness::ColumnLetter => by_letter(column).eq_ignore_ascii_case(name),
            };
            if is_match {
                found.push(column);
            }
        }
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

/// Compares two [`key`]s. A heading may add `(%)` to a name, but not drop it: SNC's `Pass` is a
/// count, and its `Pass (%)` a rate.
pub fn is_called(heading_key: &str, name_key: &str) -> bool {
    heading_key == name_key || heading_key.strip_suffix('%') == Some(name_key)
}

/// The header without the empty headings at its end.
pub fn up_to_last_heading(header: &[Heading]) -> &[Heading] {
    match header.iter().rposition(|heading| !heading.text.is_empty()) {
        Some(last) => &header[..=last],
        None => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::by_letter;

    #[test]
    fn columns_are_lettered_as_in_a_spreadsheet() {
        assert_eq!(
            [0, 25, 26, 701, 702].map(by_letter),
            ["A", "Z", "AA", "ZZ", "AAA"].map(|letters| format!("column {letters}"))
        );
    }
}
