//! The form of a case about a model: a clinic to start from, what happens there, and the outcome.

use super::world::{A, B, Reason, World};
use crate::qa::clearance::CheckKind;
use crate::qa::clearance::checks::Outcome;

pub const CLEARS: &str = "clears";
pub const SHADOW: &str = "shadow";

/// "clears", "shadow", or the name of the first hold's cause.
pub fn state(world: &World, machine: &str) -> String {
    let standing = world.standing(machine);
    if standing.may_clear() {
        return CLEARS.into();
    }
    let Some(hold) = standing.holds.first() else {
        return standing.word().into();
    };
    let cause = format!("{:?}", hold.cause);
    cause.split('(').next().unwrap().into()
}

#[must_use = "a case tests nothing until it expects something"]
pub struct Case {
    name: &'static str,
    world: World,
}

impl Case {
    pub fn in_shadow(name: &'static str) -> Self {
        let world = World::in_shadow();
        Self { name, world }
    }

    pub fn live(name: &'static str) -> Self {
        let world = World::live();
        Self { name, world }
    }

    pub fn when<T>(mut self, story: impl FnOnce(&mut World) -> T) -> Self {
        story(&mut self.world);
        self
    }

    /// The [`state`] of A, and that of B.
    #[track_caller]
    pub fn expect_states(self, expected: [&str; 2]) {
        let Self { name, world } = self;
        let states = [A, B].map(|machine| state(&world, machine));
        assert_eq!(states, expected, "{name}");
    }

    /// How this check of A goes, with a reason given.
    #[track_caller]
    pub fn expect_outcome(self, kind: CheckKind, expected: Outcome) {
        let Self { name, world } = self;
        let findings = world.findings(kind, A, Reason::Given);
        let shortfalls = &findings.shortfalls;
        assert_eq!(findings.outcome(), expected, "{name}: {:?}", shortfalls);
    }
}
