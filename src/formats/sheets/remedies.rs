//! Takes a problem's message apart into its cause and what would mend it.
//!
//! A message has the form "cause; remedy", and its remedy names the option of a command. The
//! console has fields instead, and words the remedy itself. It has to start from the text, since
//! waiting results and inboxes have stored their problems as text.

use super::mapping::{Field, column_mapping};

/// What a user can supply or choose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Say which column holds this field or, with None, what a column is.
    Column(Option<Field>),
    Device,
    Criterion,
    Normalisation,
    DoseThreshold,
    DateOrder,
    Encoding,
    Sheet,
    Plan,
}

/// The words by which a message names each remedy.
const NAMED_BY: [(&str, Remedy); 11] = [
    ("--column", Remedy::Column(None)),
    ("--ignore", Remedy::Column(None)),
    ("--device", Remedy::Device),
    ("--criterion", Remedy::Criterion),
    ("--normalisation", Remedy::Normalisation),
    ("--dose-threshold", Remedy::DoseThreshold),
    ("--date-order", Remedy::DateOrder),
    ("leave the option out", Remedy::DateOrder),
    ("--encoding", Remedy::Encoding),
    ("--sheet", Remedy::Sheet),
    ("under psqa_id", Remedy::Plan),
];

/// Two messages name an option within their cause. This is how the one does.
pub(super) const HOW_TO_NAME_COLUMNS: &str =
    " (name other columns as in --column gpr=\"Pass rate\")";
/// And the other.
pub(super) const DATE_ORDER_SAYS: &str = "--date-order says";

/// One cause in a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Cause {
    /// It names no option.
    pub text: String,
    /// None if the text says all that there is to say.
    pub remedy: Option<Remedy>,
}

impl Cause {
    /// A message has several if they were joined with semicolons.
    pub fn all_in(message: &str) -> Vec<Self> {
        if message.contains(HOW_TO_NAME_COLUMNS) {
            return vec![Self {
                text: message.replace(HOW_TO_NAME_COLUMNS, ""),
                remedy: Some(Remedy::Column(Some(Field::Gpr))),
            }];
        }
        let message = message.replace(DATE_ORDER_SAYS, "the chosen order has the");

        let mut causes = Vec::new();
        let mut so_far = Vec::new();
        for clause in clauses(&message) {
            let Some(remedy) = clause.remedy() else {
                so_far.push(clause.text);
                continue;
            };
            causes.push(Self {
                text: so_far.join("; "),
                remedy: Some(remedy),
            });
            so_far.clear();
            // All that follows is the list of plans to choose from.
            if remedy == Remedy::Plan {
                break;
            }
        }
        if !so_far.is_empty() {
            causes.push(Self {
                text: so_far.join("; "),
                remedy: None,
            });
        }
        causes
    }
}

/// A part of a message between semicolons.
#[derive(Default)]
struct Clause {
    text: String,
    /// Without what it quotes. That is a user's text, and may look like anything.
    own_words: String,
}

impl Clause {
    fn remedy(&self) -> Option<Remedy> {
        let mut named = NAMED_BY.into_iter();
        let (_, remedy) = named.find(|(words, _)| self.own_words.contains(words))?;
        if let Some((_, example)) = self.own_words.split_once("name one as in --column")
            && let Ok((field, _)) = column_mapping(example)
        {
            return Some(Remedy::Column(Some(field)));
        }
        Some(remedy)
    }
}

fn clauses(message: &str) -> Vec<Clause> {
    let mut clauses = Vec::new();
    let mut clause = Clause::default();
    let mut is_quoted = false;
    let mut letters = message.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter == ';' && !is_quoted && letters.next_if_eq(&' ').is_some() {
            clauses.push(std::mem::take(&mut clause));
            continue;
        }
        clause.text.push(letter);
        match letter {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => clause.text.extend(letters.next()),
            _ if is_quoted => {}
            _ => clause.own_words.push(letter),
        }
    }
    clauses.push(clause);
    clauses
}

#[cfg(test)]
mod tests {
    use super::{Cause, Field, Remedy};

    #[test]
    fn a_message_is_taken_apart_as_this_release_or_an_earlier_one_wrote_it() {
        let cases = [
            (
                "it names no QA device; give one with --device",
                vec![("it names no QA device", Some(Remedy::Device))],
            ),
            (
                "the columns [\"a\", \"b\"] could each be meant; \
                 rename one, or choose with --column",
                vec![(
                    "the columns [\"a\", \"b\"] could each be meant",
                    Some(Remedy::Column(None)),
                )],
            ),
            (
                "it has no column with the date; name one as in --column date=\"Measured\"; \
                 it does not state the gamma criterion; give it as in --criterion 3%/2mm",
                vec![
                    (
                        "it has no column with the date",
                        Some(Remedy::Column(Some(Field::Date))),
                    ),
                    (
                        "it does not state the gamma criterion",
                        Some(Remedy::Criterion),
                    ),
                ],
            ),
            (
                "--date-order says day first, but other reports like it have the month first; \
                 leave the option out, or import this report by itself",
                vec![(
                    "the chosen order has the day first, but other reports like it have the month \
                     first",
                    Some(Remedy::DateOrder),
                )],
            ),
            (
                "it matches several plans; put the right one's id under psqa_id: 12 (A); 34 (A)",
                vec![("it matches several plans", Some(Remedy::Plan))],
            ),
            // A cell is quoted as it is, whatever it says.
            (
                r#""x\"; --device" is not a date; write it as 2024-12-31"#,
                vec![(
                    r#""x\"; --device" is not a date; write it as 2024-12-31"#,
                    None,
                )],
            ),
        ];
        for (message, expected) in cases {
            let causes = Cause::all_in(message);
            let found = causes.iter().map(|it| (it.text.as_str(), it.remedy));
            assert_eq!(found.collect::<Vec<_>>(), expected);
        }
    }
}
