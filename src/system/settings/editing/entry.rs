//! One table of the settings, such as a sender, as it is written and before it is checked.

use std::fmt;

use serde::{Deserialize, Serialize};
use toml_edit::{Item, TableLike};

use crate::domain::digest::Digest;

/// The keys that tell an entry from the others of its list, in order of preference.
const NAMING_KEYS: [&str; 3] = ["name", "ae_title", "path"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Text(String),
    Number(f64),
    Flag(bool),
    List(Vec<String>),
}

/// Keys with their values, in the order of the file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry(Vec<(String, Value)>);

impl Value {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub(super) fn of(value: &toml_edit::Value) -> Self {
        use toml_edit::Value::{Array, Boolean, Float, Integer, String};
        match value {
            String(text) => Self::text(text.value()),
            Integer(number) => Self::Number(*number.value() as f64),
            Float(number) => Self::Number(*number.value()),
            Boolean(flag) => Self::Flag(*flag.value()),
            Array(items) => {
                let items = items.iter().map(|item| Self::of(item).to_string());
                Self::List(items.collect())
            }
            other => Self::text(other.to_string().trim()),
        }
    }

    /// A list's items, or else the value alone.
    pub fn items(&self) -> Vec<String> {
        match self {
            Self::List(items) => items.clone(),
            other => vec![other.to_string()],
        }
    }

    pub(super) fn to_toml(&self) -> String {
        match self {
            Self::Text(text) => toml_edit::Value::from(text).to_string(),
            Self::List(items) => toml_edit::Array::from_iter(items).to_string(),
            Self::Number(_) | Self::Flag(_) => self.to_string(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number(number) => write!(f, "{number}"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::List(items) => f.write_str(&items.join(", ")),
        }
    }
}

impl Entry {
    pub(super) fn of(table: &dyn TableLike) -> Self {
        let mut entry = Self::default();
        for (key, item) in table.iter() {
            if let Item::Value(value) = item {
                entry.set(key, Value::of(value));
            }
        }
        entry
    }

    /// It changes with any value, so a form that carries it cannot act on a newer entry.
    pub fn id(&self) -> Digest {
        Digest::of_parts(self.to_toml())
    }

    /// What a person would call it. Empty for a table such as `[qa]`.
    pub fn name(&self) -> String {
        let name = NAMING_KEYS.iter().find_map(|key| self.get(key));
        name.map(Value::to_string).unwrap_or_default()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        let (_, value) = self.iter().find(|(known, _)| *known == key)?;
        Some(value)
    }

    /// Empty if it lacks the key.
    pub fn text(&self, key: &str) -> String {
        self.get(key).map(Value::to_string).unwrap_or_default()
    }

    pub fn set(&mut self, key: &str, value: Value) {
        match self.0.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.into(), value)),
        }
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.set(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(known, _)| known != key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The keys that `new` changes, drops or adds.
    pub fn keys_changed_in<'a>(&'a self, new: &'a Self) -> Vec<&'a str> {
        let mut keys = Vec::new();
        for (key, _) in self.iter().chain(new.iter()) {
            if self.get(key) != new.get(key) && !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    /// `key = value` for each of its keys.
    pub(super) fn to_toml(&self) -> Vec<String> {
        self.iter().map(|(key, value)| pair(key, value)).collect()
    }
}

pub(super) fn pair(key: &str, value: &Value) -> String {
    format!("{} = {}", toml_edit::Key::new(key), value.to_toml())
}
