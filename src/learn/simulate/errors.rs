//! The faults of a simulated linac and its QA device, which are why simulated plans can fail.

/// How delivery and measurement depart from the plan.
#[derive(Debug, Clone, Copy)]
pub struct Errors {
    /// Added to every open gap.
    pub leaf_gap_mm: f64,
    /// A moving leaf trails its planned position by this time.
    pub leaf_lag_s: f64,
    /// The share of fluence lost along an exposed leaf side.
    pub tongue_and_groove: f64,
    /// How the linac's output varies from plan to plan. No metric foretells this or the next two.
    pub output_sd: f64,
    /// How the error in the gap varies from plan to plan.
    pub leaf_gap_sd_mm: f64,
    /// How each detector's reading varies.
    pub noise_sd: f64,
    /// Penumbra and detector size together, as a standard deviation.
    pub blur_mm: f64,
}
