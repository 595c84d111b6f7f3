//! Help to re-optimise: where a plan is hard, and what usually makes such a plan simpler.
//!
//! It names no effect on a passing rate, since none has been computed.

use crate::formats::report::article::Block;
use crate::formats::report::names::beam_title;
use crate::formats::report::numbers::whole_percent;
use crate::metrics::pictures::{HardSpot, NARROW_GAP_MM};
use crate::qa::complexity::{Complexity, Lever};
use crate::qa::verdict::{Assessment, Verdict};

pub const HEADING: &str = "If you re-optimise";
const MOST_LEVERS: usize = 3;
const CAVEAT: &str = "Their effect on this plan has not been computed, and they may cost coverage. \
                      Export it under the same label to see what changed.";

#[derive(Debug, Clone)]
pub struct Help {
    /// None if the plan has no narrow gaps.
    where_it_is_hard: Option<String>,
    levers: Vec<&'static str>,
}

impl Help {
    /// Only if a prediction or the rank points the plan out. A plan that is measured by rule or by
    /// chance gains nothing from being simpler.
    pub fn if_called_for(assessment: &Assessment) -> Option<Self> {
        let complexity = assessment.context.complexity.as_ref();
        let is_flagged = assessment.charted_models().any(|opinion| opinion.flagged);
        let is_pointed_out = is_flagged || complexity.is_some_and(Complexity::is_high);
        if assessment.verdict == Verdict::LowRisk || !is_pointed_out {
            return None;
        }
        Self::new(assessment)
    }

    /// None if there is nothing to say.
    pub fn new(assessment: &Assessment) -> Option<Self> {
        let spot = assessment.context.hard_spot.as_ref();
        let levers = levers(assessment);
        if spot.is_none() && levers.is_empty() {
            return None;
        }
        let mut groups = assessment.metrics.iter();
        let has_arcs = groups.any(|group| group.plan.get("arc_length_deg") > Some(0.0));
        Some(Self {
            where_it_is_hard: spot.map(|spot| where_it_is_hard(spot, assessment)),
            levers: levers
                .iter()
                .map(|&lever| in_words(lever, has_arcs))
                .collect(),
        })
    }

    pub fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::from_iter(self.where_it_is_hard.clone());
        sentences.extend(self.levers.iter().map(ToString::to_string));
        if !self.levers.is_empty() {
            sentences.push(CAVEAT.into());
        }
        sentences
    }

    /// Without a heading.
    pub fn blocks(&self) -> Vec<Block> {
        let mut bullets = Vec::from_iter(self.where_it_is_hard.clone());
        if self.levers.is_empty() {
            return vec![Block::Bullets(bullets)];
        }
        bullets.push(self.levers.join(" "));
        vec![Block::Bullets(bullets), Block::SmallPrint(CAVEAT.into())]
    }
}

fn where_it_is_hard(spot: &HardSpot, assessment: &Assessment) -> String {
    let beams = Vec::from_iter(assessment.metrics.iter().flat_map(|group| &group.beams));
    let beam = beams
        .iter()
        .find(|beam| beam.beam_number == spot.beam_number);
    let title = beam_title(spot.beam_number, beam.map_or("", |beam| &beam.beam_name));
    let share = whole_percent(spot.narrow_share);

    let mut sentence = if beams.len() > 1 {
        format!(
            "{title} delivers the most through narrow gaps: {share} of its gaps are under \
             {NARROW_GAP_MM} mm"
        )
    } else {
        format!("In {title}, {share} of the gaps are under {NARROW_GAP_MM} mm")
    };
    if let Some(stretch) = &spot.stretch {
        let [from_deg, to_deg] = stretch.gantry_deg;
        let [first, last] = stretch.control_points;
        sentence += &format!(
            ", and {} from gantry {from_deg:.0} to {to_deg:.0} degrees (control points {first} to \
             {last})",
            whole_percent(stretch.narrow_share)
        );
    }
    sentence + "."
}

/// Those for what lowered the prediction come first, and then those for what raised the rank.
fn levers(assessment: &Assessment) -> Vec<Lever> {
    let drivers = assessment
        .charted_models()
        .flat_map(|opinion| &opinion.drivers);
    let for_drivers =
        drivers.filter_map(|driver| Lever::for_metric(&driver.metric, driver.percentile / 100.0));
    let complexity = assessment.context.complexity.iter();
    let for_rank = complexity
        .flat_map(|complexity| &complexity.usual)
        .filter_map(Lever::for_usual_range);

    let mut levers = Vec::new();
    for lever in for_drivers.chain(for_rank) {
        if !levers.contains(&lever) {
            levers.push(lever);
        }
    }
    levers.truncate(MOST_LEVERS);
    levers
}

fn in_words(lever: Lever, has_arcs: bool) -> &'static str {
    match (lever, has_arcs) {
        (Lever::FewerMu, true) => "An MU objective usually lowers the MU per gray.",
        (Lever::FewerMu, false) => "More fluence smoothing usually lowers the MU per gray.",
        (Lever::WiderGaps, _) => "A larger minimum segment width usually widens the gaps.",
        (Lever::SimplerShapes, true) => {
            "A stronger aperture shape controller usually smooths the openings."
        }
        (Lever::SimplerShapes, false) => "Smoothing across the leaves usually evens the openings.",
        (Lever::CalmerLeaves, true) => "A limit on leaf motion usually slows the leaves.",
        (Lever::CalmerLeaves, false) => "Smoothing along the leaves usually evens their speed.",
    }
}
