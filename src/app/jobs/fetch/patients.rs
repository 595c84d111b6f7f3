//! The ids under which a patient is looked for, and the check of the ids in the answers.

use std::collections::BTreeSet;

use crate::formats::dicom::identifier::PatientKey;
use crate::formats::sheets::{is_written_as, loose_patient_id};

/// Leading zeros are put back up to this length.
const MOST_DIGITS: usize = 12;

pub struct Patient {
    /// As it was given.
    pub id: String,
    /// A spreadsheet may have dropped its leading zeros, and a typist changed its case.
    is_from_sheet: bool,
}

pub fn named(ids: &[String]) -> Vec<Patient> {
    each_once(ids, false)
}

pub fn from_sheets(cells: &[String]) -> Vec<Patient> {
    each_once(cells, true)
}

fn each_once(ids: &[String], is_from_sheet: bool) -> Vec<Patient> {
    let ids: BTreeSet<&str> = ids.iter().map(|id| id.trim()).collect();
    ids.into_iter()
        .map(|id| Patient {
            id: id.into(),
            is_from_sheet,
        })
        .collect()
}

impl Patient {
    /// Each is an exact query of its own. All are tried even after a hit: if 123 and 00123 are two
    /// patients, a result for "123" must see both, and wait for a person.
    pub fn keys(&self) -> Vec<PatientKey> {
        let ids = self.spellings();
        ids.iter().flat_map(|id| PatientKey::all_for(id)).collect()
    }

    fn spellings(&self) -> BTreeSet<String> {
        let mut ids = BTreeSet::from([self.id.clone()]);
        if !self.is_from_sheet {
            return ids;
        }
        let loose = loose_patient_id(&self.id);
        ids.extend([self.id.to_uppercase(), self.id.to_lowercase()]);
        if !loose.is_empty() && loose.bytes().all(|byte| byte.is_ascii_digit()) {
            for width in loose.len()..=MOST_DIGITS.max(loose.len()) {
                ids.insert(format!("{loose:0>width$}"));
            }
        }
        ids.retain(|id| self.is(id));
        ids
    }

    /// Some archives match loosely, so their answers are checked.
    pub fn is(&self, id_in_archive: &str) -> bool {
        if self.is_from_sheet {
            is_written_as(id_in_archive, &self.id)
        } else {
            id_in_archive == self.id
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings(cell: &str) -> Vec<String> {
        let patients = from_sheets(&[cell.into()]);
        patients[0].spellings().into_iter().collect()
    }

    #[test]
    fn only_what_a_spreadsheet_may_have_changed_is_undone() {
        assert_eq!(
            spellings("1234567890"),
            ["001234567890", "01234567890", "1234567890"]
        );
        assert_eq!(
            spellings("12345678901.0"),
            ["012345678901", "12345678901", "12345678901.0"]
        );
        assert_eq!(spellings("0123"), ["0123"]);
        assert_eq!(spellings(" Rt7 "), ["RT7", "Rt7", "rt7"]);
        assert_eq!(named(&["123".into()])[0].keys().len(), 1);
    }
}
