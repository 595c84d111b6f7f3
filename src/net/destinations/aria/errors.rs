//! Reads the errors in ARIA's replies. Only fixed codes are passed on, since free text may name the patient.

use reqwest::StatusCode;
use serde_json::Value;

use super::list;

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
/// And its other codes have these.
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
    /// For every report alike.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    MayPass(String),
    #[error("{0}")]
    NeedsPerson(String),
}

/// An error can come with any status, also with 200, and also as one entry of a search's result.
pub fn check_reply(step: &str, status: StatusCode, body: &Value) -> Result<(), Trouble> {
    let issues = error_issues(body);
    if status.is_success() && issues.is_empty() && !body["error"].is_string() {
        return Ok(());
    }
    let mut codes: Vec<&str> = issues.iter().flat_map(|issue| codes_of(issue)).collect();
    // The token service's, such as invalid_client (RFC 6749, 5.2).
    codes.extend(body["error"].as_str().filter(|code| is_one_word(code)));
    codes.dedup();
    codes.truncate(MAX_CODES);
    let mut problem = format!("{step}: ARIA answered {status}");
    if !codes.is_empty() {
        problem += &format!(" with {}", codes.join(", "));
    } else if status.is_success() {
        problem += " with an error";
    }
    let is_refusal = codes
        .iter()
        .any(|code| REFUSAL_WORDS.iter().any(|word| code.contains(word)));
    let is_transient = issues
        .iter()
        .any(|issue| TRANSIENT_TYPES.iter().any(|kind| issue["code"] == *kind));
    Err(match status {
        StatusCode::UNAUTHORIZED | StatusCode::TOO_MANY_REQUESTS => Trouble::Unavailable(problem),
        _ if is_refusal => Trouble::NeedsPerson(problem),
        StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT => Trouble::MayPass(problem),
        _ if is_transient || status.is_server_error() => Trouble::MayPass(problem),
        _ => Trouble::NeedsPerson(problem),
    })
}

fn error_issues(body: &Value) -> Vec<&Value> {
    let mut resources = vec![body];
    resources.extend(list(&body["entry"]).iter().map(|entry| &entry["resource"]));
    let mut errors = Vec::new();
    for outcome in resources
        .into_iter()
        .filter(|resource| resource["resourceType"] == "OperationOutcome")
    {
        for issue in list(&outcome["issue"]) {
            if issue["severity"] != "warning" && issue["severity"] != "information" {
                errors.push(issue);
            }
        }
    }
    errors
}

/// The guide lists the codes but not where they stand, so an issue's texts are searched as well.
fn codes_of(issue: &Value) -> Vec<&str> {
    let codings = list(&issue["details"]["coding"]);
    let mut codes: Vec<&str> = codings
        .iter()
        .filter_map(|coding| coding["code"].as_str())
        .collect();
    codes.retain(|code| is_one_word(code));
    for text in [&issue["details"]["text"], &issue["diagnostics"]]
        .into_iter()
        .filter_map(Value::as_str)
    {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        codes.extend(words.filter(|word| is_code_of_the_guide(word)));
    }
    if codes.is_empty() {
        codes.extend(issue["code"].as_str().filter(|kind| is_one_word(kind)));
    }
    codes
}

fn is_one_word(code: &str) -> bool {
    (1..=MAX_CODE_BYTES).contains(&code.len())
        && code
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_code_of_the_guide(word: &str) -> bool {
    is_one_word(word)
        && word.contains('_')
        && REFUSAL_WORDS
            .iter()
            .chain(&OTHER_WORDS)
            .any(|part| word.contains(part))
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
