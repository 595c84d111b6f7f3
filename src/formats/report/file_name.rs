//! File names from a template. Whatever a plan holds, the name stays in its folder and is valid on
//! a Windows share.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sanitize_filename::{OptionsForCheck, is_sanitized_with_options};
use serde::Deserialize;

use super::document::Document;
use super::issue::Issue;

const FIELDS: [&str; 9] = [
    "patient_id",
    "patient_name",
    "plan_label",
    "machine",
    "verdict",
    "date",
    "time",
    "plan_id",
    "report_id",
];
/// Leaves room for a counter and an extension within 255 bytes.
const MAX_NAME_BYTES: usize = 220;
/// A field's value is cut to this length, unless it is the patient id.
const MAX_TEXT_BYTES: usize = 48;

/// Plain text with fields in braces, such as `{machine}/{patient_id}_{date}`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct NameTemplate(String);

impl Default for NameTemplate {
    fn default() -> Self {
        Self("{patient_id}_{plan_label}_{date}_{time}_{report_id}".into())
    }
}

/// A stretch of a template's plain text, and the field that follows it.
struct Part<'a> {
    text: &'a str,
    field: Option<&'a str>,
}

impl<'a> Part<'a> {
    /// Reads `text{field}`. Anything else is all text.
    fn new(written: &'a str) -> Self {
        if let Some(without_brace) = written.strip_suffix('}')
            && let Some((text, field)) = without_brace.split_once('{')
        {
            Self {
                text,
                field: Some(field),
            }
        } else {
            Self {
                text: written,
                field: None,
            }
        }
    }

    fn is_allowed(&self) -> bool {
        let is_plain = |letter: char| letter.is_alphanumeric() || " _-.,=+#()/".contains(letter);
        self.text.chars().all(is_plain) && self.field.is_none_or(|field| FIELDS.contains(&field))
    }
}

fn parts(template: &str) -> impl Iterator<Item = Part<'_>> {
    template.split_inclusive('}').map(Part::new)
}

/// Such a name could lead out of the folder or hide the file, or Windows would alter it.
fn is_unsafe_name(name: &str) -> bool {
    name.is_empty() || name.starts_with('.') || name.ends_with(['.', ' '])
}

impl TryFrom<String> for NameTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = text
            .strip_suffix(".pdf")
            .or(text.strip_suffix(".json"))
            .unwrap_or(&text);
        if !parts(template).all(|part| part.is_allowed()) {
            return Err(format!(
                "the name template {text:?} may hold only plain text and {}",
                FIELDS.map(|field| format!("{{{field}}}")).join(", ")
            ));
        }
        if template.split('/').any(is_unsafe_name) {
            return Err(format!(
                "the name template {text:?} has an empty part, \
                 or one that starts or ends with a dot"
            ));
        }
        Ok(Self(template.into()))
    }
}

impl NameTemplate {
    /// The names of any folders, and then the file's name without its extension. None if the
    /// patient id makes one of them too long.
    pub fn expand(&self, document: &Document, issue: &Issue) -> Option<Vec<String>> {
        let identity = &document.identity;
        self.fill(|field| match field {
            "patient_id" => identity.patient_id.clone(),
            "patient_name" => identity.patient_name.clone(),
            "plan_label" => identity.plan_label.clone(),
            "machine" => document.machine.to_string(),
            "verdict" => document.verdict.as_str().into(),
            "date" => issue.at.format("%Y%m%d").to_string(),
            "time" => issue.at.format("%H%M%S").to_string(),
            "plan_id" => document.plan.short(),
            // Only "report_id" is left: a template with an unknown field is refused.
            _ => issue.uuid.simple().to_string()[..8].into(),
        })
    }

    fn fill(&self, value_of: impl Fn(&str) -> String) -> Option<Vec<String>> {
        let mut names = Vec::new();
        for template in self.0.split('/') {
            let mut name = String::new();
            for part in parts(template) {
                name += part.text;
                if let Some(field) = part.field {
                    name += &field_text(field, &value_of(field));
                }
            }
            if name.len() > MAX_NAME_BYTES {
                return None;
            }
            names.push(acceptable_to_windows(name));
        }
        Some(names)
    }
}

/// A field's value as it stands in a name: escaped, cut short, and never empty.
fn field_text(field: &str, value: &str) -> String {
    let whole = escaped(value);
    // The id is never cut: an import profile may file the report by it.
    let kept = if field == "patient_id" {
        &whole
    } else {
        whole[..whole.floor_char_boundary(MAX_TEXT_BYTES)].trim_end_matches(['.', ' '])
    };
    if kept.is_empty() {
        "_".into()
    } else {
        kept.to_string()
    }
}

/// Percent-encoding keeps different ids different, which replacing characters would not.
fn escaped(text: &str) -> String {
    let last = text.chars().count().saturating_sub(1);
    let mut escaped = String::new();
    for (index, letter) in text.chars().enumerate() {
        let is_safe = match letter {
            ' ' | '.' => index != 0 && index != last,
            _ => letter.is_alphanumeric() || "_-#+,()^".contains(letter),
        };
        if is_safe {
            escaped.push(letter);
        } else {
            escaped.extend(utf8_percent_encode(&letter.to_string(), NON_ALPHANUMERIC));
        }
    }
    escaped
}

/// Windows keeps names such as `NUL` for devices, so their first letter is percent-encoded.
fn acceptable_to_windows(name: String) -> String {
    let options = OptionsForCheck {
        windows: true,
        truncate: false,
    };
    if is_sanitized_with_options(&name, options) {
        return name;
    }
    let rest: String = name.chars().skip(1).collect();
    format!("%{:02X}{rest}", name.as_bytes()[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_leads_out_of_the_folder_or_names_a_device() {
        let template = NameTemplate::try_from("{patient_id}/{plan_label}.pdf".to_string()).unwrap();
        for (value, name) in [
            ("..", "%2E%2E"),
            ("../a\\b", "%2E.%2Fa%5Cb"),
            ("C:x?", "C%3Ax%3F"),
            ("NUL", "%4EUL"),
            ("", "_"),
            ("{date}", "%7Bdate%7D"),
            ("Üb 1.2", "Üb 1.2"),
        ] {
            assert_eq!(template.fill(|_| value.into()).unwrap(), [name, name]);
        }
        assert_eq!(template.fill(|_| "/".repeat(100)), None);
    }

    #[test]
    fn a_template_that_is_malformed_or_leads_out_of_the_folder_is_refused() {
        for text in [
            "../{patient_id}",
            "/{patient_id}",
            "a\\{patient_id}",
            "{patient}",
            "{patient_id",
            "C:{date}",
            "",
        ] {
            assert!(NameTemplate::try_from(text.to_string()).is_err(), "{text}");
        }
    }
}
