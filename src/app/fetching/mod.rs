//! The store's side of a fetch: tells the plans that we asked for from those that somebody exports.
//!
//! Both come to the same listener, perhaps from the same AE title and address. History must never
//! be reported, and an export must never be lost in silence.
//!
//! 1. `requests`: before it moves a batch, `jobs::fetch` puts its UIDs on the list in the store.
//! 2. `arrivals`: a plan that is on the list and comes from its archive goes to `holding`. Any
//!    other plan from a sender is queued at once.
//! 3. `settling`: after the batch, the fetch says what the archive replied, and `copies` judges
//!    what is held. If the fetch has died, which `lock` shows, the node settles it alone.

mod arrivals;
mod copies;
mod holding;
mod list;
mod lock;
mod requests;
mod settling;

pub use arrivals::{Taken, take_in};
pub use copies::Reply;
pub use holding::hold_the_rest;
pub use lock::FetchLock;
pub use requests::{AskFor, BeginFetch, EndFetch, ListAbsent, Listed, SettleBatch};
pub use settling::{Fate, settle_leftovers};
