//! The index of the plans that others are ranked among. `Change::put_plan` keeps it.

use super::declaring::tables;
use super::keys::{Key, wrapped_keys};
use crate::qa::complexity::{Cohort, Peer};

wrapped_keys!(Cohort);

tables! {
    /// By cohort, and the plan's order of arrival.
    PEERS: (Cohort, String) => Peer = "peers";
    /// The revision of the plans' summaries, once all stored plans have theirs.
    PEERS_REVISION: () => u32 = "peers_revision";
}
