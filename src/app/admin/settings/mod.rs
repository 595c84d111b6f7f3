//! Changing the settings from the console. The file stays their one source: a change is made in its
//! text, checked as any file is, written, and only then put in force.

mod changing;
mod edit;
mod offers;
mod probing;
mod secrets;

pub use changing::{ChangeSettings, Preview, PreviewSettings, Saved};
pub use edit::{Action, Edit, entries, find_entry};
pub use offers::{LetIn, UnlistedMachine, unlisted_machines};
pub use probing::look_into_inbox;
