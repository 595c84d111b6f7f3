//! Who did what, and why: signatures, and the audit log.

use std::fmt::Display;

use super::error::{Refusal, Result};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::qa::clearance::Signature;
use crate::store::format::indexes::AUDIT_TERMS;
use crate::store::format::{AUDIT, AUDIT_KEYS, AuditEntry};
use crate::store::{Change, Records};

/// Who the audit log names for what the node does by itself.
pub const NODE: &str = "psqa";
const MAX_NAME_CHARS: usize = 100;
const MAX_REASON_CHARS: usize = 1000;

/// Checks a person's name and reason. The reason may be empty.
pub fn sign(by: &str, why: &str, now: Moment) -> Result<Signature> {
    let by = on_one_line(by);
    let why = on_one_line(why);
    if by.is_empty() || by.chars().count() > MAX_NAME_CHARS {
        return Err(Refusal::NoName {
            most_chars: MAX_NAME_CHARS,
        }
        .into());
    }
    if why.chars().count() > MAX_REASON_CHARS {
        return Err(Refusal::LongReason {
            most_chars: MAX_REASON_CHARS,
        }
        .into());
    }
    Ok(Signature { by, at: now, why })
}

pub fn sign_with_reason(by: &str, why: &str, now: Moment) -> Result<Signature> {
    let signature = sign(by, why, now)?;
    if signature.why.is_empty() {
        return Err(Refusal::NoReason.into());
    }
    Ok(signature)
}

pub fn by_node(why: &str, now: Moment) -> Signature {
    Signature {
        by: NODE.into(),
        at: now,
        why: why.into(),
    }
}

fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ").trim().to_string()
}

/// The entry goes in the same change as what it records, so that neither exists without the other.
pub fn audit(
    change: &mut Change,
    signature: &Signature,
    action: &str,
    subject: impl Display,
    detail: impl Display,
) -> Result<()> {
    let mut detail = detail.to_string();
    if !detail.is_empty() && !signature.why.is_empty() {
        detail += ": ";
    }
    detail += &signature.why;
    let entry = AuditEntry {
        at: signature.at,
        by: signature.by.clone(),
        action: action.into(),
        subject: subject.to_string(),
        detail,
    };
    let place = change.push(AUDIT, &entry)?;
    if let Some(id) = entry.subject_id() {
        change.put(AUDIT_KEYS, (id, place), &place.to_string())?;
    }
    for term in entry.terms() {
        change.put(AUDIT_TERMS, (term, place.to_string()), &())?;
    }
    Ok(())
}

/// The audit log's entries on these plans or models, oldest first.
pub fn audit_of(
    records: &Records,
    ids: impl IntoIterator<Item = Digest>,
) -> Result<Vec<AuditEntry>> {
    let mut places = Vec::new();
    for id in ids {
        for entry in records.entries_under(AUDIT_KEYS, &id) {
            let ((_, place), _) = entry?;
            places.push(place);
        }
    }
    places.sort();
    let mut entries = Vec::new();
    for place in places {
        entries.extend(records.get(AUDIT, place)?);
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn now() -> Moment {
        "2024-01-08T09:00:00+01:00".parse().unwrap()
    }

    #[test]
    fn a_signature_is_one_line_and_needs_a_name() {
        let signature = sign(" A\nB ", "why\tnot", now()).unwrap();
        assert_eq!([signature.by, signature.why], ["A B", "why not"]);
        assert!(sign(" \n", "", now()).is_err());
        assert!(sign(&"x".repeat(100), "", now()).is_ok());
        assert!(sign(&"x".repeat(101), "", now()).is_err());
        assert!(sign_with_reason("A", " ", now()).is_err());
    }
}
