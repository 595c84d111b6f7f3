//! What describes the page of one section of the settings.

use super::field::Field;
use crate::store::format::Role;
use crate::system::settings::editing::{Entry, Section};
use crate::web::parts::Tone;
use crate::words;

/// The key that tells the kinds of a section's entries apart.
pub const KIND: &str = "kind";

pub struct Page {
    pub section: Section,
    pub paths: Paths,
    pub title: &'static str,
    /// Of one entry, and of several.
    pub nouns: [&'static str; 2],
    /// What the entries are for.
    pub purpose: &'static str,
    /// The page's status while it has no entry.
    pub if_none: (Tone, &'static str),
    pub kinds: &'static [Kind],
}

pub struct Kind {
    /// Its [`KIND`] in the file. Empty if the section has only one.
    pub name: &'static str,
    /// As in "Add a DICOM destination".
    pub noun: &'static str,
    pub fields: &'static [Field],
}

pub struct Paths {
    pub list: &'static str,
    pub edit: &'static str,
    pub remove: &'static str,
    pub test: &'static str,
}

macro_rules! paths {
    ($name:literal) => {
        Paths {
            list: concat!("/settings/", $name),
            edit: concat!("/settings/", $name, "/edit"),
            remove: concat!("/settings/", $name, "/remove"),
            test: concat!("/settings/", $name, "/test"),
        }
    };
}
pub(super) use paths;

impl Page {
    pub fn role(&self) -> Role {
        if self.section.is_clinical() {
            Role::Physicist
        } else {
            Role::Admin
        }
    }

    /// The first kind stands in for a name that is none of them.
    pub fn kind(&self, name: &str) -> &Kind {
        let is_named = |kind: &&Kind| kind.name.eq_ignore_ascii_case(name);
        self.kinds.iter().find(is_named).unwrap_or(&self.kinds[0])
    }

    pub fn kind_of(&self, entry: &Entry) -> &Kind {
        self.kind(&entry.text(KIND))
    }

    /// As in "the sender ECLIPSE".
    pub fn naming(&self, entry: &Entry) -> String {
        let name = format!("the {} {}", self.nouns[0], entry.name());
        name.trim_end().into()
    }

    /// As in "2 senders".
    pub fn counted(&self, count: usize) -> String {
        words::count(count, self.nouns[0], self.nouns[1])
    }

    /// The form for a new entry of this kind, or else for the entry with this id.
    pub fn form_path(&self, kind: &Kind, id: &str) -> String {
        format!("{}?{KIND}={}&row={id}", self.paths.edit, kind.name)
    }
}
