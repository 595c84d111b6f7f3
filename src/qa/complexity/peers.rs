//! The stored plans that another may be set against, and which of them are comparable to it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::summary::ComplexitySummary;
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::digest::Digest;
use crate::domain::gamma::Criterion;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, ProfileName};
use crate::domain::treatment_site::{TreatmentSite, TreatmentSites};
use crate::qa::clearance::Attempt;

/// With fewer, one plan would move a rank by more than five points.
pub const LEAST_PEERS: usize = 20;
/// Only a cohort's latest plans are looked at. Practice changes over the years, and the time for a
/// rank must not grow with them.
pub const MOST_PEERS: usize = 1000;

/// A plan, with all that ranking needs to know of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Peer {
    pub plan: PlanId,
    /// It shares one of these keys with each of its revisions and copies.
    pub kin: Vec<Digest>,
    pub label: String,
    pub stated_site: Option<TreatmentSite>,
    /// As the plan names it.
    pub machine: MachineName,
    pub summary: ComplexitySummary,
    /// Its verdict is low risk.
    pub cleared: bool,
    /// As a whole, or in every beam.
    pub measured: bool,
    /// Of its measurements.
    pub lowest_rates: Vec<LowestRate>,
}

/// A plan's lowest passing rate under one criterion.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LowestRate {
    pub criterion: Criterion,
    pub gpr: f64,
}

impl LowestRate {
    /// One for each criterion among the results that count.
    pub fn of(attempts: &[Attempt]) -> Vec<Self> {
        let counting = attempts.iter().filter(|attempt| attempt.counts());
        let measurements = counting.map(|attempt| &attempt.measurement);
        Self::among(measurements.map(|result| (result.criterion, result.gpr)))
    }

    /// One for each criterion, in the order in which they first come.
    pub fn among(all_rates: impl Iterator<Item = (Criterion, f64)>) -> Vec<Self> {
        let mut rates: Vec<Self> = Vec::new();
        for (criterion, gpr) in all_rates {
            match rates.iter_mut().find(|rate| rate.criterion == criterion) {
                Some(rate) => rate.gpr = rate.gpr.min(gpr),
                None => rates.push(Self { criterion, gpr }),
            }
        }
        rates
    }
}

/// What a rank depends on, beside the plan.
pub struct Surroundings<'a> {
    /// The latest plans of its cohort, newest first.
    pub cohort: Vec<&'a Peer>,
    /// The plan that it is about to replace.
    pub replaced: Option<PlanId>,
    pub clinic: &'a Clinic,
    pub sites: &'a TreatmentSites,
    pub purpose: Purpose,
}

/// The plans that one is ranked among.
pub(super) struct Comparable<'a> {
    /// Each counts once, however many revisions and copies it has.
    pub peers: Vec<&'a Peer>,
    /// Those that were cleared or passed. A result may belong to another copy than the newest.
    pub cleared_or_passed: Vec<&'a Peer>,
    /// None unless all are of the plan's own treatment site.
    pub site: Option<&'a TreatmentSite>,
}

impl<'a> Surroundings<'a> {
    /// Those of the plan's treatment site or, if they are too few, those of any. None if even those
    /// are too few.
    pub(super) fn comparable_to(&self, plan: &'a Peer) -> Option<Comparable<'a>> {
        let mut alike = self.cohort.clone();
        let machine_type = self.machine_type(plan);
        alike.retain(|peer| self.counts_for(plan, peer) && self.machine_type(peer) == machine_type);

        if let Some(site) = self.site_of(plan) {
            let mut of_site = alike.clone();
            of_site.retain(|peer| self.site_of(peer) == Some(site));
            if let Some(comparable) = self.if_enough(&of_site, plan, Some(site)) {
                return Some(comparable);
            }
        }
        self.if_enough(&alike, plan, None)
    }

    fn if_enough(
        &self,
        alike: &[&'a Peer],
        plan: &Peer,
        site: Option<&'a TreatmentSite>,
    ) -> Option<Comparable<'a>> {
        let peers = each_once(alike, plan);
        if peers.len() < LEAST_PEERS {
            return None;
        }
        let mut cleared_or_passed = alike.to_vec();
        cleared_or_passed.retain(|peer| self.was_cleared_or_passed(peer));
        Some(Comparable {
            peers,
            cleared_or_passed: each_once(&cleared_or_passed, plan),
            site,
        })
    }

    fn counts_for(&self, plan: &Peer, peer: &Peer) -> bool {
        // A simulated plan that was sent to try the node says nothing of a clinic's real ones.
        let wants_real_plans = self.purpose == Purpose::Clinic && !plan.summary.simulated;
        if wants_real_plans && peer.summary.simulated {
            return false;
        }
        Some(peer.plan) != self.replaced
    }

    fn machine_type(&self, peer: &Peer) -> ProfileName {
        match self.clinic.machine(&peer.machine) {
            Some(machine) => machine.profile.name,
            None => peer.summary.guessed_profile,
        }
    }

    fn site_of(&self, peer: &'a Peer) -> Option<&'a TreatmentSite> {
        self.sites.of(&peer.label, peer.stated_site.as_ref())
    }

    /// Under today's action limits. A result without a limit neither passes nor fails.
    fn was_cleared_or_passed(&self, peer: &Peer) -> bool {
        let machine = self.clinic.machine_name(&peer.machine);
        let mut has_passing_rate = false;
        for rate in &peer.lowest_rates {
            match self.clinic.limit_to_judge(machine, &rate.criterion) {
                Some(limit) if limit.is_failed_by(rate.gpr) => return false,
                Some(_) => has_passing_rate = true,
                None => {}
            }
        }
        peer.cleared || (peer.measured && has_passing_rate)
    }
}

/// Quicker to look up, and still long enough that no two keys of a cohort agree by chance.
fn short_key(key: &Digest) -> u64 {
    let [a, b, c, d, e, f, g, h, ..] = *key.as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

/// The newest of each plan's revisions and copies, and none of `plan`'s own.
fn each_once<'a>(newest_first: &[&'a Peer], plan: &Peer) -> Vec<&'a Peer> {
    let mut seen = HashSet::with_capacity(plan.kin.len() * (newest_first.len() + 1));
    seen.extend(plan.kin.iter().map(short_key));
    let mut distinct = Vec::new();
    for &peer in newest_first {
        let mut is_new = true;
        for key in &peer.kin {
            is_new &= seen.insert(short_key(key));
        }
        if is_new {
            distinct.push(peer);
        }
    }
    distinct
}
