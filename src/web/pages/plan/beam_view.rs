//! A beam's aperture at each control point, and its pace along the arc. `console.js` steps through
//! the control points as the slider moves.

use maud::{Markup, PreEscaped, html};
use serde_json::{Value, json};

use crate::app::plans::PlanDetails;
use crate::domain::plan::{Axis, Beam, Plan, Profile};
use crate::formats::report::plot::{Mark, Plot};
use crate::metrics::timeline::{self, Frame, Pace};
use crate::web::parts::tabs;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// A longer beam is shown in steps, to keep the page small.
const MOST_FRAMES: usize = 600;
/// A small aperture is drawn as if it reached this far from the axis.
const LEAST_REACH_MM: f64 = 20.0;
const MARGIN_MM: f64 = 8.0;

/// One control point, ready to show.
struct Drawing {
    control_point: usize,
    /// The openings, as an SVG path.
    outline: String,
    caption: String,
}

/// Shows the beam that the query names, or else the first.
pub(super) fn section(
    visit: &Visit,
    details: &PlanDetails,
    plan: &Plan,
) -> Result<Markup, Problem> {
    let asked_for = visit.form.as_typed("beam");
    let chosen = plan
        .beams()
        .find(|beam| beam.number.to_string() == asked_for);
    let Some(beam) = chosen.or(plan.beams().next()) else {
        return Ok(html! {});
    };
    let profile = assessed_profile(details, beam)
        .unwrap_or_else(|| visit.settings().clinic.profile_for(beam));

    let step = beam.control_points.len().div_ceil(MOST_FRAMES);
    let mut drawings = Vec::new();
    let mut widest_mm = LEAST_REACH_MM;
    for (control_point, frame) in timeline::frames(beam).enumerate().step_by(step) {
        for edge_mm in frame.openings_mm.iter().flatten() {
            widest_mm = widest_mm.max(edge_mm.abs());
        }
        drawings.push(Drawing {
            control_point,
            outline: outline(&frame),
            caption: caption(control_point, &frame, beam),
        });
    }
    let reach_mm = widest_mm.ceil() + MARGIN_MM;

    let last = last_control_point(beam) as f64;
    Ok(html! {
        (beam_tabs(plan, beam))
        div #beam.plots data-frames=(for_the_script(&drawings)) data-last=(last) {
            (aperture(beam, &drawings[0], reach_mm))
            @for plot in pace_plots(beam, &profile) {
                figure data-from=(plot.x_pixel(0.0)) data-to=(plot.x_pixel(last)) {
                    (PreEscaped(plot.svg()?))
                    figcaption { (plot.caption) }
                }
            }
        }
        label.slider {
            "Control point"
            input #control-point type="range" min="0" max=(drawings.len() - 1) value="0"
                autocomplete="off";
        }
        output #frame for="control-point" { (drawings[0].caption) }
    })
}

/// The machine's limits with which the beam was assessed. Today's settings may have others.
fn assessed_profile(details: &PlanDetails, beam: &Beam) -> Option<Profile> {
    let groups = &details.assessment.as_ref()?.metrics;
    let mut assessed_beams = groups.iter().flat_map(|group| &group.beams);
    let assessed = assessed_beams.find(|assessed| assessed.beam_number == beam.number)?;
    Some(assessed.profile)
}

fn last_control_point(beam: &Beam) -> usize {
    beam.control_points.len() - 1
}

fn beam_tabs(plan: &Plan, shown: &Beam) -> Markup {
    let target = |beam: &Beam| format!("?beam={}#aperture", beam.number);
    let links: Vec<_> = plan
        .beams()
        .map(|beam| (target(beam), beam_title(beam)))
        .collect();
    let links: Vec<_> = links
        .iter()
        .map(|(path, name)| (path.as_str(), name.as_str()))
        .collect();
    tabs("Beams", &target(shown), &links)
}

fn beam_title(beam: &Beam) -> String {
    if beam.name.is_empty() {
        format!("Beam {}", beam.number)
    } else {
        format!("Beam {} ({})", beam.number, beam.name)
    }
}

fn for_the_script(drawings: &[Drawing]) -> Value {
    drawings
        .iter()
        .map(|drawing| json!([drawing.control_point, drawing.outline, drawing.caption]))
        .collect()
}

/// A square that reaches `reach_mm` from the beam's axis to each side.
fn aperture(beam: &Beam, drawing: &Drawing, reach_mm: f64) -> Markup {
    let width_mm = 2.0 * reach_mm;
    html! {
        figure {
            svg.aperture viewBox={(-reach_mm) " " (-reach_mm) " " (width_mm) " " (width_mm)}
                role="img" aria-label="The open aperture"
            {
                path #opening d=(drawing.outline) {}
                path.leaves d=(leaf_lines(beam, reach_mm)) {}
                path.axes d="M-5 0h10M0 -5v10" {}
            }
            figcaption { "Beam's eye view, " (width_mm) " mm across, with the collimator at 0°." }
        }
    }
}

/// SVG's y points down, so top and bottom change their sign.
fn outline(frame: &Frame) -> String {
    let mut path = String::new();
    for [left, bottom, right, top] in &frame.openings_mm {
        path += &format!(
            "M{left:.1} {:.1}H{right:.1}V{:.1}H{left:.1}z",
            -bottom, -top
        );
    }
    path
}

fn caption(control_point: usize, frame: &Frame, beam: &Beam) -> String {
    let area_mm2: f64 = frame
        .openings_mm
        .iter()
        .map(|[left, bottom, right, top]| (right - left) * (top - bottom))
        .sum();
    // The sum of nothing is -0, which would show with its sign. Adding 0 makes it 0.
    let area_cm2 = area_mm2 / 100.0 + 0.0;
    format!(
        "Control point {control_point} of {}: gantry {:.1}°, {:.1} of {:.1} MU delivered, \
         {area_cm2:.1} cm² open",
        last_control_point(beam),
        frame.gantry_deg,
        frame.delivered_mu,
        beam.mu
    )
}

/// The boundaries between the leaves that are in view, as an SVG path.
fn leaf_lines(beam: &Beam, reach_mm: f64) -> String {
    let mut path = String::new();
    for boundary_mm in beam.layers.iter().flat_map(|layer| &layer.boundaries_mm) {
        if boundary_mm.abs() < reach_mm {
            path += &match beam.leaf_axis {
                Axis::X => format!("M{} {}H{reach_mm}", -reach_mm, -boundary_mm),
                Axis::Y => format!("M{boundary_mm} {}V{reach_mm}", -reach_mm),
            };
        }
    }
    path
}

fn pace_plots(beam: &Beam, profile: &Profile) -> [Plot; 3] {
    let paces = timeline::paces(beam, profile);
    let last = last_control_point(beam) as f64;
    let plot = |name: &str, unit: &str, limit: f64, speed_of: fn(&Pace) -> f64| {
        let caption = format!("{name}, estimated. Dashed: the limit.");
        Plot::new(caption, "Control point", unit)
            .with(Mark::Guide, [(0.0, limit), (last, limit)])
            // This makes the axis start at zero.
            .with(Mark::Unseen, [(0.0, 0.0)])
            .with(Mark::Line, steps(&paces, speed_of))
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

/// The points of a line that stays level from each control point to the next.
fn steps(paces: &[Pace], speed_of: fn(&Pace) -> f64) -> Vec<(f64, f64)> {
    let mut points = Vec::new();
    for pace in paces {
        points.push(((pace.control_point - 1) as f64, speed_of(pace)));
        points.push((pace.control_point as f64, speed_of(pace)));
    }
    points
}
