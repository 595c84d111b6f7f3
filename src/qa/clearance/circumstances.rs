//! What a model's standing depends on besides the stored facts.

use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::time::Moment;

/// The settings and the time.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub clinic: &'a Clinic,
    pub purpose: Purpose,
    /// For how long a model goes on clearing plans after its monthly check fell due.
    pub monthly_grace_days: u16,
    pub now: Moment,
}
