//! One key of an entry, as a form offers it.

use crate::system::settings::editing::Value;

/// A value in the file, and its words.
pub type Choices = &'static [(&'static str, &'static str)];

pub const NORMALISATIONS: Choices = &[("global", "Global"), ("local", "Local")];

#[derive(Clone, Copy)]
pub struct Field {
    /// In the file, and as the name of the form's field.
    pub key: &'static str,
    pub label: &'static str,
    pub input: Input,
    pub need: Need,
    pub hint: &'static str,
    /// In words, what applies if it is not set. Empty if that goes without saying.
    pub usual: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Required,
    Optional,
    /// Optional, and folded away unless it is set.
    Rare,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Text,
    AeTitle,
    HostAndPort,
    /// A list of IP addresses and subnets.
    Subnets,
    /// A list, typed with commas.
    Words,
    /// A list of texts that may hold commas, typed with semicolons.
    Headings,
    /// With its unit, which may be typed too.
    Number(&'static str),
    WholeNumber(&'static str),
    /// A percentage in the form, and from 0 to 1 in the file.
    Share,
    /// A tick box. The file gets this value if it is ticked, and no key if not.
    Tick(bool),
    OneOf(Choices),
    AnyOf(Choices),
    /// Any of the settings' machines.
    Machines,
    /// A folder or a file under the roots.
    Path,
    /// It is not part of the entry, and never shown.
    Secret,
}

pub const fn required(key: &'static str, label: &'static str, input: Input) -> Field {
    Field {
        key,
        label,
        input,
        need: Need::Required,
        hint: "",
        usual: "",
    }
}

pub const fn optional(key: &'static str, label: &'static str, input: Input) -> Field {
    Field {
        need: Need::Optional,
        ..required(key, label, input)
    }
}

pub const fn rare(key: &'static str, label: &'static str, input: Input) -> Field {
    Field {
        need: Need::Rare,
        ..required(key, label, input)
    }
}

impl Field {
    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub const fn usually(self, usual: &'static str) -> Self {
        Self { usual, ..self }
    }
}

impl Input {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Number(unit) | Self::WholeNumber(unit) => unit,
            Self::Share => "%",
            _ => "",
        }
    }

    /// A value as its box shows it.
    pub fn as_typed(self, value: &Value) -> String {
        match (self, value) {
            // Rounded, since 0.07 × 100 is 7.000000000000001.
            (Self::Share, Value::Number(share)) => ((share * 1e8).round() / 1e6).to_string(),
            (Self::Headings, Value::List(items)) => items.join("; "),
            _ => value.to_string(),
        }
    }

    /// A value as a list of entries shows it.
    pub fn in_words(self, value: &Value) -> String {
        match (self, self.unit()) {
            (Self::OneOf(choices) | Self::AnyOf(choices), _) => {
                let words = |item: String| match choices.iter().find(|(known, _)| *known == item) {
                    Some((_, words)) => words.to_string(),
                    None => item,
                };
                let items: Vec<String> = value.items().into_iter().map(words).collect();
                items.join(", ")
            }
            (Self::Tick(ticked), _) if *value == Value::Flag(ticked) => "Yes".into(),
            (Self::Tick(_), _) => "No".into(),
            (_, "") => self.as_typed(value),
            (_, "%") => format!("{}%", self.as_typed(value)),
            (_, unit) => format!("{} {unit}", self.as_typed(value)),
        }
    }
}
