//! Reads the errors in ARIA's replies. Only fixed codes are passed on, since free text may name the
//! patient.

use reqwest::StatusCode;
use serde_json::Value;

use super::json::list;

/// FHIR's issue types for trouble that may pass by itself.
const TRANSIENT_TYPES: [&str; 6] = [
    "transient",
    "lock-error",
    "no-store",
    "timeout",
    "incomplete",
    "throttled",
];
/// In Varian's guide, the codes with these words refuse the request itself.
const REFUSAL_WORDS: [&str; 7] = [
    "INVALID",
    "NOT_PRESENT",
    "NOT_UNIQUE",
    "MAX_LENGTH",
    "UNSUPPORTED",
    "NOT_SUPPORTED",
    "DOES_NOT_BELONG",
];
/// The guide's other codes have one of these words.
const OTHER_WORDS: [&str; 5] = [
    "_FAILED",
    "_DATE_TIME",
    "NOT_ACCESSIBLE",
    "NOT_FOUND",
    "_CHANGED",
];
const MAX_CODE_BYTES: usize = 64;
const MAX_CODES: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    /// ARIA takes no report just now.
    #[error("{0}")]
    Unavailable(String),
    /// It may concern this report alone, and may pass by itself.
    #[error("{0}")]
    MayPass(String),
    /// Trying again will not help.
    #[error("{0}")]
    NeedsPerson(String),
}

impl Trouble {
    pub fn needs_person(problem: impl Into<String>) -> Self {
        Self::NeedsPerson(problem.into())
    }
}

/// An error can come with any status, even 200, and even as one entry of a search's result.
/// `step` says what we were doing, for the message.
pub fn check_reply(step: &str, status: StatusCode, body: &Value) -> Result<(), Trouble> {
    let issues = error_issues(body);
    // The token service's errors, such as invalid_client (RFC 6749, 5.2).
    let token_error = body["error"].as_str();
    if status.is_success() && issues.is_empty() && token_error.is_none() {
        return Ok(());
    }

    let mut codes: Vec<&str> = issues.iter().flat_map(|issue| codes_of(issue)).collect();
    if let Some(code) = token_error
        && is_one_word(code)
    {
        codes.push(code);
    }
    codes.dedup();
    codes.truncate(MAX_CODES);

    let mut problem = format!("{step}: ARIA answered {status}");
    if !codes.is_empty() {
        problem += &format!(" with {}", codes.join(", "));
    } else if status.is_success() {
        problem += " with an error";
    }

    let is_refusal = codes.iter().any(|code| contains_any(code, &REFUSAL_WORDS));
    let is_transient = issues.iter().any(|issue| has_transient_type(issue));
    Err(match status {
        StatusCode::UNAUTHORIZED | StatusCode::TOO_MANY_REQUESTS => Trouble::Unavailable(problem),
        _ if is_refusal => Trouble::NeedsPerson(problem),
        StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT => Trouble::MayPass(problem),
        _ if is_transient || status.is_server_error() => Trouble::MayPass(problem),
        _ => Trouble::NeedsPerson(problem),
    })
}

fn has_transient_type(issue: &Value) -> bool {
    TRANSIENT_TYPES.iter().any(|kind| issue["code"] == *kind)
}

/// The issues that are worse than a warning, in the reply itself or in any of its entries.
fn error_issues(body: &Value) -> Vec<&Value> {
    let mut resources = vec![body];
    resources.extend(list(&body["entry"]).iter().map(|entry| &entry["resource"]));

    let mut errors = Vec::new();
    for resource in resources {
        if resource["resourceType"] != "OperationOutcome" {
            continue;
        }
        for issue in list(&resource["issue"]) {
            if issue["severity"] != "warning" && issue["severity"] != "information" {
                errors.push(issue);
            }
        }
    }
    errors
}

/// The guide lists the codes but not where they stand, so an issue's texts are searched as well.
fn codes_of(issue: &Value) -> Vec<&str> {
    let mut codes = Vec::new();
    for coding in list(&issue["details"]["coding"]) {
        if let Some(code) = coding["code"].as_str()
            && is_one_word(code)
        {
            codes.push(code);
        }
    }

    for field in [&issue["details"]["text"], &issue["diagnostics"]] {
        let text = field.as_str().unwrap_or_default();
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        codes.extend(words.filter(|word| is_code_of_the_guide(word)));
    }

    // Without a code of ARIA's, FHIR's type of the issue is the best that we have.
    if codes.is_empty()
        && let Some(kind) = issue["code"].as_str()
        && is_one_word(kind)
    {
        codes.push(kind);
    }
    codes
}

fn is_one_word(code: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    (1..=MAX_CODE_BYTES).contains(&code.len()) && code.chars().all(is_allowed)
}

fn is_code_of_the_guide(word: &str) -> bool {
    is_one_word(word)
        && word.contains('_')
        && (contains_any(word, &REFUSAL_WORDS) || contains_any(word, &OTHER_WORDS))
}

fn contains_any(code: &str, words: &[&str]) -> bool {
    words.iter().any(|word| code.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(issue: Value) -> Value {
        json!({"resourceType": "OperationOutcome", "issue": [issue]})
    }

    fn judged(status: u16, body: Value) -> String {
        format!(
            "{:?}",
            check_reply("step", StatusCode::from_u16(status).unwrap(), &body)
        )
    }

    #[test]
    fn a_code_is_found_wherever_it_stands_and_no_free_text_is_kept() {
        let in_text = outcome(
            json!({"severity": "error", "diagnostics": "PATIENT_NOT_PRESENT: DOE_JOHN, 123"}),
        );
        let refusal = r#"Err(NeedsPerson("step: ARIA answered 200 OK with PATIENT_NOT_PRESENT"))"#;
        assert_eq!(judged(200, in_text.clone()), refusal);
        assert_eq!(
            judged(
                200,
                json!({"resourceType": "Bundle", "entry": [{"resource": in_text}]})
            ),
            refusal
        );
        assert_eq!(
            judged(
                200,
                outcome(json!({"severity": "fatal", "code": "timeout", "diagnostics": "John Doe"}))
            ),
            r#"Err(MayPass("step: ARIA answered 200 OK with timeout"))"#
        );
    }

    #[test]
    fn a_warning_is_no_error() {
        let warning =
            json!({"severity": "warning", "details": {"coding": [{"code": "LOGIN_INST_IGNORED"}]}});
        assert_eq!(judged(201, outcome(warning)), "Ok(())");
    }
}
