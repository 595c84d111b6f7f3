//! Why a beam could not be read, for code that does not know the beam's number.

use crate::domain::plan::{BeamFault, Declined};

#[derive(Debug, thiserror::Error)]
pub enum BeamError {
    /// Something is wrong with this beam.
    #[error(transparent)]
    Beam(#[from] BeamFault),
    /// The file is damaged, or over a limit.
    #[error(transparent)]
    File(#[from] Declined),
}

impl BeamError {
    /// The beam's jaws or leaves are laid out in a way that we do not read.
    pub fn layout(problem: impl Into<String>) -> Self {
        BeamFault::LeafLayout(problem.into()).into()
    }

    pub fn in_beam(self, number: i32) -> Declined {
        match self {
            Self::Beam(fault) => fault.in_beam(number),
            Self::File(declined) => declined,
        }
    }
}
