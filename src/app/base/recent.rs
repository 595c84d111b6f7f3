//! What the running node knows only since it started.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::domain::time::Moment;
use crate::store::format::AlertKind;

const REFUSALS_KEPT: usize = 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recent {
    /// Newest first, and each sender once.
    pub refusals: VecDeque<RefusedSender>,
    /// Why the settings file is not the one in force.
    pub settings_problem: Option<String>,
    /// Of the last two plans, the earlier first.
    pub last_arrivals: [Option<Moment>; 2],
    pub disk_full_since: Option<Moment>,
    pub reports_by_verdict: BTreeMap<String, u64>,
    #[serde(skip)]
    pub sending_since: Option<Instant>,
    #[serde(skip)]
    pub unstored_alerts: Vec<UnstoredAlert>,
}

/// A peer whose association was refused.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RefusedSender {
    pub at: Moment,
    pub ae_title: String,
    pub address: IpAddr,
    pub advice: String,
}

/// An alert that could not be stored, and for which the alert command has failed.
#[derive(Debug, Clone)]
pub struct UnstoredAlert {
    pub kind: AlertKind,
    pub text: String,
}

impl Recent {
    pub fn note_refusal(&mut self, refusal: RefusedSender) {
        self.refusals
            .retain(|old| old.ae_title != refusal.ae_title || old.address != refusal.address);
        self.refusals.push_front(refusal);
        self.refusals.truncate(REFUSALS_KEPT);
    }
}
