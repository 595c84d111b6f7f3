//! What the running node knows only since it started.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::domain::time::Moment;
use crate::store::format::AlertKind;
use crate::system::settings::Sender;

const REFUSALS_KEPT: usize = 20;
const CALLS_KEPT: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recent {
    /// Newest first, and each sender once.
    pub refusals: VecDeque<RefusedSender>,
    /// Those who were let in: newest first, and each once.
    #[serde(skip)]
    calls: VecDeque<Call>,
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
    /// All that is wrong is that the settings lack it.
    #[serde(skip)]
    pub is_unlisted: bool,
}

/// An association that was accepted.
#[derive(Debug, Clone)]
pub struct Call {
    pub at: Moment,
    pub ae_title: String,
    pub address: IpAddr,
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
            .retain(|old| !old.is(&refusal.ae_title, refusal.address));
        self.refusals.push_front(refusal);
        self.refusals.truncate(REFUSALS_KEPT);
    }

    /// Whatever it was refused for has been mended.
    pub fn note_admission(&mut self, ae_title: &str, address: IpAddr, at: Moment) {
        self.refusals.retain(|old| !old.is(ae_title, address));
        self.calls
            .retain(|old| old.ae_title != ae_title || old.address != address);
        self.calls.push_front(Call {
            at,
            ae_title: ae_title.into(),
            address,
        });
        self.calls.truncate(CALLS_KEPT);
    }

    /// Forgets the refusals that these senders have put an end to.
    pub fn note_senders(&mut self, senders: &[Sender]) {
        self.refusals.retain(|refusal| {
            let admits = |sender: &Sender| sender.admits(&refusal.ae_title, refusal.address);
            !(refusal.is_unlisted && senders.iter().any(admits))
        });
    }

    /// Whether this caller was refused only because the settings lack it.
    pub fn lacks_sender(&self, ae_title: &str, address: IpAddr) -> bool {
        let mut unlisted = self.refusals.iter().filter(|refusal| refusal.is_unlisted);
        unlisted.any(|refusal| refusal.is(ae_title, address))
    }

    pub fn last_call_of(&self, sender: &Sender) -> Option<Call> {
        let mut calls = self.calls.iter();
        let last = calls.find(|call| sender.admits(&call.ae_title, call.address));
        last.cloned()
    }
}

impl RefusedSender {
    fn is(&self, ae_title: &str, address: IpAddr) -> bool {
        self.ae_title == ae_title && self.address == address
    }
}
