//! A plan's beams, each by itself: one that cannot be read does not keep the others from a check.

use crate::domain::plan::Beam;

#[derive(Debug, Clone)]
pub struct PlannedBeam {
    pub number: i32,
    pub name: String,
    pub content: BeamContent,
}

#[derive(Debug, Clone)]
pub enum BeamContent {
    Treatment(Box<Treatment>),
    /// A setup field, which may take the few MU of a portal image.
    Imaging,
    /// With the reason, such as "beam 9 has no MLC".
    Unreadable(String),
}

#[derive(Debug, Clone)]
pub struct Treatment {
    pub beam: Beam,
    /// One for each control point. None if the plan does not state it.
    pub collimator_deg: Option<Vec<f64>>,
}
