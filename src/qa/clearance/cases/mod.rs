//! Cases for the rules: one for each way in which a careless clinic could get a false all-clear.

// What the cases are built from.
mod attempts;
mod case;
mod world;

// A model on its machines.
mod carryover;
mod checks;
mod clock_and_settings;
mod going_live;
mod suspensions;
mod voids;

// A single plan.
mod plan_state;
mod related;
mod results;
