//! File names from a template. Whatever a plan holds, the name stays in its folder and is valid on a Windows share.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::{Document, Issue};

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
const MAX_TEXT_BYTES: usize = 48;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct NameTemplate(String);

impl Default for NameTemplate {
    fn default() -> Self {
        Self("{patient_id}_{plan_label}_{date}_{time}_{report_id}".into())
    }
}

/// Each stretch of plain text, and the field that follows it.
fn parts(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    template.split_inclusive('}').map(|part| {
        part.strip_suffix('}')
            .and_then(|part| part.split_once('{'))
            .map_or((part, None), |(text, field)| (text, Some(field)))
    })
}

impl TryFrom<String> for NameTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let template = text
            .strip_suffix(".pdf")
            .or(text.strip_suffix(".json"))
            .unwrap_or(&text);
        let is_plain = |text: &str| {
            text.chars()
                .all(|c| c.is_alphanumeric() || " _-.,=+#()/".contains(c))
        };
        if !parts(template).all(|(text, field)| {
            is_plain(text) && field.is_none_or(|field| FIELDS.contains(&field))
        }) {
            Err(format!(
                "the name template {text:?} may hold only plain text and {}",
                FIELDS.map(|field| format!("{{{field}}}")).join(", ")
            ))
        } else if template
            .split('/')
            .any(|name| name.is_empty() || name.starts_with('.') || name.ends_with(['.', ' ']))
        {
            Err(format!(
                "the name template {text:?} has an empty part, or one that starts or ends with a dot"
            ))
        } else {
            Ok(Self(template.into()))
        }
    }
}

/// Percent-encoding keeps different ids different, which replacing characters would not.
fn escaped(text: &str) -> String {
    let last = text.chars().count().saturating_sub(1);
    let letter = |(index, c): (usize, char)| match c {
        _ if c.is_alphanumeric() || "_-#+,()^".contains(c) => c.to_string(),
        ' ' | '.' if index != 0 && index != last => c.to_string(),
        _ => utf8_percent_encode(&c.to_string(), NON_ALPHANUMERIC).to_string(),
    };
    text.chars().enumerate().map(letter).collect()
}

impl NameTemplate {
    /// Any folders, and then the file's name without its extension. None if the patient id makes one too long.
    pub fn expand(&self, document: &Document, issue: &Issue) -> Option<Vec<String>> {
        let identity = &document.identity;
        self.fill(|field| match field {
            "patient_id" => identity.patient_id.clone(),
            "patient_name" => identity.patient_name.clone(),
            "plan_label" => identity.plan_label.clone(),
            "machine" => document.machine.clone(),
            "verdict" => document.verdict.as_str().into(),
            "date" => issue.at.format("%Y%m%d").to_string(),
            "time" => issue.at.format("%H%M%S").to_string(),
            "plan_id" => document.plan.short(),
            _ => issue.uuid.simple().to_string()[..8].into(),
        })
    }

    fn fill(&self, value: impl Fn(&str) -> String) -> Option<Vec<String>> {
        let field_text = |field: &str| {
            let whole = escaped(&value(field));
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
        };
        let name = |template: &str| {
            let name: String = parts(template)
                .map(|(text, field)| text.to_string() + &field.map(field_text).unwrap_or_default())
                .collect();
            let is_device = !sanitize_filename::is_sanitized_with_options(
                &name,
                sanitize_filename::OptionsForCheck {
                    windows: true,
                    truncate: false,
                },
            );
            (name.len() <= MAX_NAME_BYTES).then(|| {
                if is_device {
                    format!(
                        "%{:02X}{}",
                        name.as_bytes()[0],
                        name.chars().skip(1).collect::<String>()
                    )
                } else {
                    name
                }
            })
        };
        self.0.split('/').map(name).collect()
    }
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
    fn a_template_that_could_is_refused() {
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
