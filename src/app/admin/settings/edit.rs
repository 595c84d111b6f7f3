//! One edit of one entry, and the settings that would come of it.

use serde::{Deserialize, Serialize};

use super::secrets::secrets_folder;
use crate::app::base::refusals::settings::SettingsRefusal;
use crate::app::base::{Result, failed};
use crate::domain::digest::Digest;
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::names::MachineName;
use crate::system::settings::editing::{
    Document, EditError, Entry, Section, Value, check_under_roots, names_a_path,
};
use crate::system::settings::{Settings, overrides_in};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    pub section: Section,
    pub action: Action,
}

/// An entry is named by its [`Entry::id`], so none is found if it has changed since it was shown.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    Add(Entry),
    Replace(Digest, Entry),
    Remove(Digest),
}

/// A section's entries as the file has them, or those that are in force if it has none.
pub fn entries(settings: &Settings, section: Section) -> Result<Vec<Entry>> {
    let written = Document::new(&settings.text).entries(section.key());
    let written = written.map_err(failed)?;
    Ok(match section {
        _ if !written.is_empty() => written,
        Section::Criteria => usual_criteria(),
        _ if section.is_list() => Vec::new(),
        _ => vec![Entry::default()],
    })
}

/// The entry with this id, and its index. Refused if it has changed since it had that id.
pub fn find_entry(settings: &Settings, section: Section, id: &str) -> Result<(usize, Entry)> {
    let mut entries = entries(settings, section)?.into_iter().enumerate();
    let found = entries.find(|(_, entry)| entry.id().to_string() == id);
    Ok(found.ok_or(SettingsRefusal::ChangedMeanwhile)?)
}

fn usual_criteria() -> Vec<Entry> {
    let entry = |(criterion, limit): (Criterion, ActionLimit)| {
        Entry::default()
            .with("name", Value::text(criterion.tolerance))
            .with("action_limit", Value::Number(limit.0))
    };
    Criterion::defaults().map(entry).into()
}

impl Edit {
    pub(super) fn new_entry(&self) -> Option<&Entry> {
        match &self.action {
            Action::Add(new) | Action::Replace(_, new) => Some(new),
            Action::Remove(_) => None,
        }
    }

    /// The entry that it replaces or removes, with its index. None if it adds one.
    pub(super) fn old_entry(&self, settings: &Settings) -> Result<Option<(usize, Entry)>> {
        let (Action::Replace(id, _) | Action::Remove(id)) = &self.action else {
            return Ok(None);
        };
        find_entry(settings, self.section, &id.to_string()).map(Some)
    }

    /// The keys that it gives a new value, with that value.
    fn new_values(&self, settings: &Settings) -> Result<Vec<(&str, &Value)>> {
        let (_, old) = self.old_entry(settings)?.unwrap_or_default();
        let values = self.new_entry().into_iter().flat_map(Entry::iter);
        let is_new = |(key, value): &(&str, &Value)| old.get(key) != Some(value);
        Ok(values.filter(is_new).collect())
    }

    /// A path that the file already has may stay, wherever it leads.
    pub(super) fn check_paths(&self, settings: &Settings) -> Result<()> {
        let our_own = [settings.data_dir.clone(), secrets_folder(settings)];
        for (key, value) in self.new_values(settings)? {
            if names_a_path(key) {
                let path = settings.folder().join(value.to_string());
                check_under_roots(&path, &settings.folder_roots, &our_own).map_err(|fault| {
                    let path = path.display().to_string();
                    SettingsRefusal::PathNotAllowed { path, fault }
                })?;
            }
        }
        Ok(())
    }

    /// The settings after this edit, checked as those of any file are.
    pub(super) fn apply_to(&self, old: &Settings) -> Result<Settings> {
        self.check_not_overridden(old)?;
        let listed = entries(old, self.section)?;
        match &self.action {
            Action::Add(new) if listed.contains(new) => {
                return Err(SettingsRefusal::ThereAlready.into());
            }
            // With none listed, the usual three would come back unasked.
            Action::Remove(_) if self.section == Section::Criteria && listed.len() == 1 => {
                return Err(SettingsRefusal::LastCriterion.into());
            }
            _ => {}
        }

        let (index, old_entry) = self.old_entry(old)?.unwrap_or_default();
        if self.section == Section::Machines {
            self.check_no_name_in_use_is_lost(&old_entry, old)?;
        }
        let text = self.edited_text(&old.text, &listed, index);
        let new = Settings::of_text(&text.map_err(failed)?, &old.path)
            .map_err(|error| SettingsRefusal::Invalid(error.problem().into()))?;
        Ok(new.with_fixed_parts_of(old).0)
    }

    fn edited_text(&self, text: &str, listed: &[Entry], index: usize) -> Result<String, EditError> {
        let section = self.section.key();
        let mut file = Document::new(text);
        // Listing one criterion would otherwise drop the usual ones.
        if self.section.is_list() && file.entries(section)?.is_empty() {
            for entry in listed {
                file.add(section, entry)?;
            }
        }
        match &self.action {
            Action::Add(new) => file.add(section, new)?,
            Action::Replace(_, new) if self.section.is_list() => {
                file.replace(section, index, new)?
            }
            Action::Replace(_, new) => file.replace_table(section, new)?,
            Action::Remove(_) => file.remove(section, index)?,
        }
        Ok(file.to_string())
    }

    /// A variable names a list's entry by its position, which an edit could give to another.
    fn check_not_overridden(&self, settings: &Settings) -> Result<()> {
        let new_values = self.new_values(settings)?;
        for fixed in overrides_in(self.section.key()) {
            if self.section.is_list() || new_values.iter().any(|(key, _)| *key == fixed.key) {
                return Err(SettingsRefusal::Overridden(fixed.variable).into());
            }
        }
        Ok(())
    }

    /// The settings' own check would refuse this too, but without saying who uses the name.
    fn check_no_name_in_use_is_lost(&self, machine: &Entry, settings: &Settings) -> Result<()> {
        let kept = self.new_entry().map(machine_names).unwrap_or_default();
        let mut lost = machine_names(machine);
        lost.retain(|name| !kept.contains(name));

        for (section, noun) in [
            (Section::Criteria, "criterion"),
            (Section::Rules, "rule"),
            (Section::Destinations, "destination"),
        ] {
            for entry in entries(settings, section)? {
                let used = names_under(&entry, "machines");
                if let Some(name) = used.into_iter().find(|name| lost.contains(name)) {
                    let user = format!("the {noun} {:?}", entry.name());
                    return Err(SettingsRefusal::MachineInUse { name, user }.into());
                }
            }
        }
        Ok(())
    }
}

fn machine_names(machine: &Entry) -> Vec<MachineName> {
    [
        names_under(machine, "name"),
        names_under(machine, "aliases"),
    ]
    .concat()
}

fn names_under(entry: &Entry, key: &str) -> Vec<MachineName> {
    let names = entry.get(key).map(Value::items).unwrap_or_default();
    names.iter().map(|name| name.trim().into()).collect()
}
