//! Judges a model on plans that it never saw. `docs/commissioning.md` explains the rules to users,
//! under "The commissioning report".
//!
//! Start reading at `findings`, which runs these steps and says whether the model has passed:
//!
//! 1. `evidence` collects predictions of unseen plans, from the history and the node's
//!    `background`. Each such plan is a `witness`.
//! 2. `judgement` passes or fails each criterion.
//! 3. `machines` counts the misses and the saving on each machine.
//! 4. `scenarios` shows how well the recipe carries over between machines. It decides nothing.

mod background;
mod evidence;
mod findings;
mod judgement;
mod machines;
mod scenarios;
mod witness;

pub use background::{Background, EarlierAttempt};
pub use evidence::ticks;
pub use findings::{Commissioning, Overview};
pub use judgement::{FEWEST_FAILURES, Judgement, Outcome};
pub use machines::{MachineFindings, PastEvent};
pub use scenarios::Scenario;
pub use witness::{SITE_SUBGROUP, Source, Testimony, Witness};

#[cfg(test)]
mod cases;
