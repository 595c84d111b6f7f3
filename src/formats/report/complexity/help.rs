//! Help to re-optimise: where a plan is hard, and what usually makes such a plan simpler.
//!
//! It names no effect on a passing rate, since none has been computed.

use crate::formats::report::names::beam_title;
use crate::formats::report::numbers::whole_percent;
use crate::metrics::pictures::{HardSpot, NARROW_GAP_MM};
use crate::qa::complexity::{Complexity, Lever};
use crate::qa::verdict::{Assessment, Verdict};

pub const HEADING: &str = "If you re-optimise";
const MOST_LEVERS: usize = 3;
const CAVEAT: &str = "Their effect on this plan has not been computed, and they may cost coverage \
                      or sparing. Export the new plan under the same label to see what changed.";

/// Whether a prediction or the rank points the plan out. A plan that is measured only by rule or by
/// chance gains nothing from being simpler.
pub fn is_called_for(assessment: &Assessment) -> bool {
    let complexity = assessment.context.complexity.as_ref();
    let is_flagged = assessment.charted_models().any(|opinion| opinion.flagged);
    assessment.verdict != Verdict::LowRisk
        && (is_flagged || complexity.is_some_and(Complexity::is_high))
}

pub fn sentences(assessment: &Assessment) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(spot) = &assessment.context.hard_spot {
        sentences.push(where_it_is_hard(spot, assessment));
    }

    let levers = levers(assessment);
    let has_arcs = assessment
        .metrics
        .iter()
        .any(|group| group.plan.get("arc_length_deg") > Some(0.0));
    sentences.extend(levers.iter().map(|&lever| in_words(lever, has_arcs).into()));
    if !levers.is_empty() {
        sentences.push(CAVEAT.into());
    }
    sentences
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
        (Lever::FewerMu, true) => {
            "An MU objective, or a limit on MU, usually lowers the MU per gray."
        }
        (Lever::FewerMu, false) => "More fluence smoothing usually lowers the MU per gray.",
        (Lever::WiderGaps, _) => {
            "A larger minimum segment width, or easing objectives that conflict, usually widens \
             the gaps."
        }
        (Lever::SimplerShapes, true) => {
            "A stronger aperture shape controller, or more smoothing, usually gives simpler \
             openings."
        }
        (Lever::SimplerShapes, false) => {
            "Fewer segments, or smoothing across the leaves, usually gives simpler openings."
        }
        (Lever::CalmerLeaves, true) => {
            "A limit on leaf motion per degree usually slows the leaves and shortens their travel."
        }
        (Lever::CalmerLeaves, false) => {
            "Smoothing along the leaves' travel usually evens out their speed."
        }
    }
}
