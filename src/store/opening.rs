//! Opening a data directory of any format up to ours.

use std::path::Path;

use super::backfill;
use super::erasure;
use super::error::Result;
use super::format::FORMAT;
use super::migration;
use super::writer::Store;
use crate::domain::clinic::Purpose;

/// Makes the directory if need be; `purpose` counts only then.
pub fn open(folder: &Path, purpose: Purpose) -> Result<Store> {
    let mut store = Store::open_unmigrated(folder, purpose)?;
    while store.installation.format < FORMAT {
        migration::migrate_one_step(&mut store)?;
        store.installation.write(folder)?;
    }
    migration::terms::bring_up_to_date(&store)?;
    backfill::summarise_earlier_plans(&store)?;
    erasure::finish_if_due(&store);
    Ok(store)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::store::StoreError;
    use crate::store::installation::MANIFEST;

    #[test]
    fn a_newer_format_is_refused_untouched() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(MANIFEST), r#"{"format": 99}"#).unwrap();
        assert!(matches!(
            open(folder.path(), Purpose::Clinic),
            Err(StoreError::Format(99))
        ));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_second_opener_is_told_that_it_is_busy() {
        let folder = tempfile::tempdir().unwrap();
        let _first = open(folder.path(), Purpose::Clinic).unwrap();
        assert!(matches!(
            open(folder.path(), Purpose::Clinic),
            Err(StoreError::Busy)
        ));
    }

    #[test]
    fn a_flipped_byte_in_an_object_is_noticed_and_storing_it_again_mends_it() {
        let folder = tempfile::tempdir().unwrap();
        let objects = &open(folder.path(), Purpose::Clinic)
            .unwrap()
            .records
            .objects;
        let digest = objects.put(b"plan").unwrap();
        fs::write(objects.path(digest), b"plam").unwrap();
        assert!(matches!(objects.get(digest), Err(StoreError::Damaged(_))));
        assert_eq!(objects.get(objects.put(b"plan").unwrap()).unwrap(), b"plan");
    }
}
