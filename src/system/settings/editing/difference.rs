//! What differs between two settings files, for the audit log.
//!
//! It compares values, not lines. So it never repeats a comment, which may hold anything.

use std::collections::{BTreeMap, BTreeSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::entry::{Entry, Value};
use super::layout::Layout;

/// A command's arguments may hold a password.
const KEY_NOT_SHOWN: &str = "command";

/// The file's entries by their section. The keys above all tables are under the empty name.
type Sections = BTreeMap<String, Vec<Entry>>;

/// One line for each entry that was added, removed or changed.
pub fn differences(old_text: &str, new_text: &str) -> Vec<String> {
    let old = sections(old_text);
    let new = sections(new_text);
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();

    let mut lines = Vec::new();
    for name in names {
        let [old, new] = [&old, &new].map(|file| file.get(name).map_or(&[][..], Vec::as_slice));
        lines.extend(differences_in(name, old, new));
    }
    lines
}

/// Both texts have been in force, so both can be parsed.
fn sections(text: &str) -> Sections {
    let mut sections = Sections::new();
    let Ok(document) = toml_edit::Document::parse(text) else {
        return sections;
    };
    let mut top = Entry::of(document.as_table());
    for (name, item) in document.iter() {
        if item.is_table_like() || item.is_array() || item.is_array_of_tables() {
            sections.insert(name.into(), Layout::of_item(item).into_entries());
            top.remove(name);
        }
    }
    sections.insert(String::new(), vec![top]);
    sections
}

fn differences_in(section: &str, old: &[Entry], new: &[Entry]) -> Vec<String> {
    let ids = |entries: &[Entry]| entries.iter().map(Entry::id).collect::<Vec<_>>();
    let mut lines = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &ids(old), &ids(new)) {
        if step.tag() == DiffTag::Equal {
            continue;
        }
        let (gone, come) = (&old[step.old_range()], &new[step.new_range()]);
        if gone.len() == come.len() {
            let pairs = gone.iter().zip(come);
            lines.extend(pairs.filter_map(|(old, new)| changed(section, old, new)));
        } else {
            lines.extend(gone.iter().map(|entry| whole(section, "removed", entry)));
            lines.extend(come.iter().map(|entry| whole(section, "added", entry)));
        }
    }
    lines
}

fn whole(section: &str, verb: &str, entry: &Entry) -> String {
    let pair = |(key, value)| format!("{key} = {}", shown(key, Some(value)));
    let pairs: Vec<String> = entry.iter().map(pair).collect();
    format!("{section}: {verb} {}", pairs.join(", "))
}

/// None if only the order of its keys differs.
fn changed(section: &str, old: &Entry, new: &Entry) -> Option<String> {
    let mut changes = Vec::new();
    for key in old.keys_changed_in(new) {
        let [from, to] = [old, new].map(|entry| shown(key, entry.get(key)));
        changes.push(format!("{key} from {from} to {to}"));
    }
    if changes.is_empty() {
        return None;
    }
    let changes = changes.join(", ");
    Some(match format!("{section} {}", old.name()).trim() {
        "" => changes,
        subject => format!("{subject}: {changes}"),
    })
}

fn shown(key: &str, value: Option<&Value>) -> String {
    match value {
        None => "unset".into(),
        Some(_) if key == KEY_NOT_SHOWN => "(not shown)".into(),
        Some(value) => value.to_toml(),
    }
}
