//! Holds that somebody has decided, for every table, what an erasure does with it.

use std::collections::BTreeSet;
use std::convert::Infallible;

use serde::de::DeserializeOwned;

use crate::store::format::{Key, NamedObject, Table, TableVisitor, visit_every_table};

/// A patient's own records in them are removed, by `removing` or by `app::erasure`.
const REMOVED: &str = "plans terms peers current labels orders measured_kin measurements \
    deliveries outbox failed qa_records records_due dose_checks logged_beams jobs fetched waiting \
    awaited waiting_logs awaited_by_logs unmatched_logs erasures_due";

/// They hold free text, which `texts` blanks. Some of those above do too.
const BLANKED: &str = "settled unusable_files background_jobs decisions summaries alerts \
    unannounced audit";

/// They hold only hashes, numbers, and the names of staff and equipment.
const NAMELESS: &str = "draws asked passed_over names_originator unfollowed mappings inbox_files \
    inbox_rows inbox_sheets inbox_outages models predictions clearances taken_settings \
    moved_destinations used_folders audit_keys audit_terms users open_background_jobs \
    peers_revision terms_revision listed_under deviated_kin deviated_plans logging_machines \
    open_alerts model_alerts result_plans result_days stock journal carried_to_review \
    carried_to_validation doubts_followed erased_plans erased_patients retention_clock";

struct TableNames(BTreeSet<String>);

impl TableVisitor for TableNames {
    type Error = Infallible;

    fn visit<K: Key, T: DeserializeOwned>(
        &mut self,
        table: Table<K, T>,
        _: fn(&T) -> Vec<NamedObject>,
    ) -> Result<(), Infallible> {
        self.0.insert(table.prefix("").replace('/', ""));
        Ok(())
    }
}

#[test]
fn every_table_has_its_fate_in_an_erasure() {
    let mut tables = TableNames(BTreeSet::new());
    let Ok(()) = visit_every_table(&mut tables);
    let lists = [REMOVED, BLANKED, NAMELESS].map(str::split_whitespace);
    let decided: BTreeSet<String> = lists.into_iter().flatten().map(String::from).collect();
    let undecided = Vec::from_iter(tables.0.symmetric_difference(&decided));
    assert!(
        undecided.is_empty(),
        "could {undecided:?} hold a patient's name or id? Erase it there, and list the table here"
    );
}
