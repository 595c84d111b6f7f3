//! A beam's aperture at each control point, and its pace along the arc.

use maud::{Markup, PreEscaped, html};

use crate::app::plans::PlanDetails;
use crate::domain::plan::{Axis, Beam, Plan, Profile};
use crate::formats::report::plot::{Mark, Plot};
use crate::metrics::timeline::{self, Frame, Pace};
use crate::web::visit::{Problem, Visit};

/// A longer beam is shown in steps, to keep the page small.
const MOST_FRAMES: usize = 600;

pub fn view(visit: &Visit, details: &PlanDetails, plan: &Plan) -> Result<Markup, Problem> {
    let chosen = plan
        .beams()
        .find(|beam| visit.raw("beam") == beam.number.to_string())
        .or(plan.beams().next());
    let Some(beam) = chosen else {
        return Ok(html! {});
    };
    let assessed = details
        .assessment
        .iter()
        .flat_map(|assessment| &assessment.metrics)
        .flat_map(|group| &group.beams)
        .find(|own| own.beam_number == beam.number);
    let profile = assessed.map_or_else(
        || visit.app.ops.settings().clinic.profile_for(beam),
        |own| own.profile,
    );
    let step = beam.control_points.len().div_ceil(MOST_FRAMES);
    let frames: Vec<(usize, Frame)> = timeline::frames(beam).enumerate().step_by(step).collect();
    let reach = frames
        .iter()
        .flat_map(|(_, frame)| frame.openings_mm.iter().flatten())
        .fold(20.0, |most: f64, mm| most.max(mm.abs()))
        .ceil()
        + 8.0;
    let drawn: Vec<(usize, String, String)> = frames
        .iter()
        .map(|(index, frame)| (*index, outline(frame), caption(*index, frame, beam)))
        .collect();
    let last = (beam.control_points.len() - 1) as f64;
    Ok(html! {
        nav.tabs aria-label="Beams" { @for own in plan.beams() {
            a href={"?beam=" (own.number) "#aperture"} aria-current=[(own.number == beam.number).then_some("page")] { "Beam " (own.number) @if !own.name.is_empty() { " (" (own.name) ")" } }
        } }
        div #beam.plots data-frames=(serde_json::json!(drawn)) data-last=(last) {
            figure {
                svg.aperture viewBox={(-reach) " " (-reach) " " (2.0 * reach) " " (2.0 * reach)} role="img" aria-label="The open aperture" {
                    path #opening d=(drawn[0].1) {}
                    path.leaves d=(leaf_lines(beam, reach)) {}
                    path.axes d="M-5 0h10M0 -5v10" {}
                }
                figcaption { "Beam's eye view, " (2.0 * reach) " mm across, with the collimator at 0°." }
            }
            @for plot in plots(beam, &profile) {
                figure data-from=(plot.x_pixel(0.0)) data-to=(plot.x_pixel(last)) { (PreEscaped(plot.svg()?)) figcaption { (plot.caption) } }
            }
        }
        label.slider { "Control point" input #control-point type="range" min="0" max=(drawn.len() - 1) value="0" autocomplete="off"; }
        output #frame for="control-point" { (drawn[0].2) }
    })
}

/// SVG's y points down.
fn outline(frame: &Frame) -> String {
    frame
        .openings_mm
        .iter()
        .map(|[left, bottom, right, top]| {
            format!(
                "M{left:.1} {:.1}H{right:.1}V{:.1}H{left:.1}z",
                -bottom, -top
            )
        })
        .collect()
}

fn caption(index: usize, frame: &Frame, beam: &Beam) -> String {
    let area_cm2 = frame
        .openings_mm
        .iter()
        .map(|[left, bottom, right, top]| (right - left) * (top - bottom))
        .sum::<f64>()
        / 100.0
        + 0.0;
    format!(
        "Control point {index} of {}: gantry {:.1}°, {:.1} of {:.1} MU delivered, {area_cm2:.1} cm² open",
        beam.control_points.len() - 1,
        frame.gantry_deg,
        frame.delivered_mu,
        beam.mu
    )
}

fn leaf_lines(beam: &Beam, reach: f64) -> String {
    let line = |mm: &f64| {
        if beam.leaf_axis == Axis::X {
            format!("M{} {}H{reach}", -reach, -mm)
        } else {
            format!("M{mm} {}V{reach}", -reach)
        }
    };
    beam.layers
        .iter()
        .flat_map(|layer| &layer.boundaries_mm)
        .filter(|mm| mm.abs() < reach)
        .map(line)
        .collect()
}

fn plots(beam: &Beam, profile: &Profile) -> [Plot; 3] {
    let (paces, last) = (
        timeline::paces(beam, profile),
        (beam.control_points.len() - 1) as f64,
    );
    let plot = |name: &str, unit: &str, limit: f64, value: fn(&Pace) -> f64| {
        let steps = paces.iter().flat_map(|pace| {
            [pace.control_point - 1, pace.control_point].map(|index| (index as f64, value(pace)))
        });
        Plot::new(
            format!("{name}, estimated. Dashed: the limit."),
            "Control point",
            unit,
        )
        .with(Mark::Guide, [(0.0, limit), (last, limit)])
        .with(Mark::Unseen, [(0.0, 0.0)])
        .with(Mark::Line, steps)
    };
    [
        plot("Dose rate", "MU/min", profile.dose_rate_for(beam), |pace| {
            pace.dose_rate_mu_min
        }),
        plot(
            "Gantry speed",
            "deg/s",
            profile.gantry_speed_deg_per_s,
            |pace| pace.gantry_speed_deg_s,
        ),
        plot(
            "Fastest leaf",
            "mm/s",
            profile.leaf_speed_mm_per_s,
            |pace| pace.fastest_leaf_mm_s,
        ),
    ]
}
