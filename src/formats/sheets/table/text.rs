//! The text of a single cell: cleaning it, comparing it, and writing it safely.

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
const BYTE_ORDER_MARK: char = '\u{feff}';
const ZERO_WIDTH_SPACE: char = '\u{200b}';
const NO_BREAK_SPACE: char = '\u{a0}';

/// Whether the cell is empty, or has one of the usual ways to say so.
pub fn is_blank(cell: &str) -> bool {
    ["", "-", "--", "–", "—", "n/a", "#n/a", "null"]
        .iter()
        .any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Keeps a spreadsheet from running text as a formula. Reading a table undoes it.
pub fn escape_formula(text: &str) -> String {
    if text.starts_with(FORMULA_STARTS) && text.parse::<f64>().is_err() {
        format!("'{text}")
    } else {
        text.into()
    }
}

/// Removes invisible padding, and the marks that make a spreadsheet treat a cell as text.
pub fn clean(cell: &str) -> String {
    let is_padding = |c: char| c.is_whitespace() || c == BYTE_ORDER_MARK || c == ZERO_WIDTH_SPACE;
    without_text_marks(cell.trim_matches(is_padding)).replace(NO_BREAK_SPACE, " ")
}

/// Spreadsheets keep an id's zeros as `="007"` or `'007`, and [`escape_formula`] adds an
/// apostrophe too.
fn without_text_marks(cell: &str) -> &str {
    if let Some(rest) = cell.strip_prefix("=\"")
        && let Some(quoted) = rest.strip_suffix('"')
    {
        return quoted;
    }
    if let Some(rest) = cell.strip_prefix('\'')
        && (rest.starts_with(FORMULA_STARTS) || starts_with_digit(rest))
    {
        return rest;
    }
    cell
}

/// A text in the form in which names are compared: in lower case, and without spaces or
/// punctuation, except `%`.
pub fn key(name: &str) -> String {
    name.to_lowercase()
        .chars()
        .filter(|&c| c.is_alphanumeric() || c == '%')
        .collect()
}

/// Whether the text's [`key`] is one of `keys`.
pub fn is_one_of(text: &str, keys: &[&str]) -> bool {
    keys.contains(&key(text).as_str())
}

/// The runs of letters in a text, in lower case.
pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

pub fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the text has digits and nothing else.
pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
