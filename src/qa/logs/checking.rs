//! The two comparisons of one field, and what they find.

use serde::{Deserialize, Serialize};

use super::errors::{Errors, farthest_leaf_mm};
use super::exposure::{fluence, passing_rate};
use super::findings::{Comparison, Deviation, Outcome, Unchecked};
use super::following::{Followed, Route, Stretch};
use super::log::{Course, Field};
use super::planned::Treatment;
use super::tolerances::Tolerances;
use crate::domain::plan::{Axis, SetupTrait};

/// Near a control point, an expected leaf may be this much farther from the plan.
const CORNER_ALLOWANCE_MM: f64 = 0.5;
/// In a shorter field, the dose monitor's lag alone could fail the gamma analysis.
const FEWEST_MU_FOR_GAMMA: f64 = 5.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FieldCheck {
    /// As given.
    pub mu: f64,
    pub time_s: f64,
    pub against_expected: Errors,
    /// These two are None if there was no beam to compare with.
    pub against_plan: Option<Errors>,
    pub stretch: Option<Stretch>,
    /// The delivered fluence against the plan's, or else against the expected one.
    pub gamma_percent: Option<f64>,
    pub deviations: Vec<Deviation>,
    /// It leaves out whether the field is the whole beam, which `history` decides.
    pub unchecked: Vec<Unchecked>,
    pub tolerances: Tolerances,
}

/// Without a beam, only the second comparison is made, and the field is never as planned.
pub fn check_field(
    field: &Field,
    beam: Result<&Treatment, Unchecked>,
    tolerances: &Tolerances,
) -> FieldCheck {
    let expected = field.expected();
    let actual = field.actual();
    let mut check = FieldCheck {
        mu: field.actual_mu(),
        time_s: field.time_s,
        against_expected: Errors::between(&expected, &actual),
        against_plan: None,
        stretch: None,
        gamma_percent: None,
        deviations: Vec::new(),
        unchecked: Vec::new(),
        tolerances: *tolerances,
    };

    let mut planned = None;
    match beam {
        Ok(treatment) => planned = check.compare_with_plan(field, &expected, treatment),
        Err(why) => check.unchecked.push(why),
    }
    check.judge_the_machine(field);
    check.judge_fluence(field, planned.as_ref().unwrap_or(&expected), &actual);
    check
}

impl FieldCheck {
    /// As if the field were a whole beam.
    pub fn outcome(&self) -> Outcome {
        Outcome::of(&self.deviations, &self.unchecked)
    }

    /// Whether what the machine meant to do was found to be what the plan says.
    pub fn meant_the_plan(&self) -> bool {
        self.against_plan.is_some() && !self.departs()
    }

    /// Whether it was found not to be.
    pub fn departs(&self) -> bool {
        let is_of_the_plan = |deviation: &Deviation| match deviation {
            Deviation::Leaf { comparison, .. }
            | Deviation::Jaw { comparison, .. }
            | Deviation::Gantry { comparison, .. }
            | Deviation::Collimator { comparison, .. }
            | Deviation::Mu { comparison, .. } => *comparison == Comparison::WithPlan,
            Deviation::Fluence { .. } => false,
            _ => true,
        };
        self.deviations.iter().any(is_of_the_plan)
    }

    /// Gives the plan's account of the field, unless the plan is for another MLC.
    fn compare_with_plan(
        &mut self,
        field: &Field,
        expected: &Course,
        treatment: &Treatment,
    ) -> Option<Course<'static>> {
        let beam = &treatment.beam;
        if beam.leaf_axis != Axis::X || !field.mlc.has_the_leaves_of(&beam.layers) {
            let found = field.mlc;
            self.deviations.push(Deviation::OtherMlc { found });
            return None;
        }
        self.unchecked.extend(what_cannot_be_compared(treatment));

        let Some(fit) = best_fit(field, expected, treatment, &self.tolerances) else {
            let why = "the log's MU fit no part of the beam".into();
            self.unchecked.push(Unchecked::UnreadableBeam(why));
            return None;
        };
        self.deviations.extend(fit.deviations);
        if (fit.stretch.beam_mu - beam.mu).abs() > self.tolerances.mu(beam.mu) {
            self.deviations.push(Deviation::Mu {
                comparison: Comparison::WithPlan,
                found: fit.stretch.beam_mu,
                due: beam.mu,
            });
        }
        if let (Some(found_mv), Some(due_mv)) = (field.energy_mv, beam.energy_mv)
            && (found_mv - due_mv).abs() > 0.5
        {
            self.deviations.push(Deviation::Energy { found_mv, due_mv });
        }
        self.against_plan = Some(fit.errors);
        self.stretch = Some(fit.stretch);
        Some(fit.planned)
    }

    fn judge_the_machine(&mut self, field: &Field) {
        let comparison = Comparison::WithExpected;
        let errors = &self.against_expected;
        let leaves_are_off = errors.leaf_mm.largest > self.tolerances.leaf_mm;
        let deviations = axis_deviations(errors, leaves_are_off, comparison, &self.tolerances);
        self.deviations.extend(deviations);

        let (found, due) = (field.actual_mu(), field.expected_mu());
        if (found - due).abs() > self.tolerances.mu(due) {
            self.deviations.push(Deviation::Mu {
                comparison,
                found,
                due,
            });
        }
    }

    fn judge_fluence(&mut self, field: &Field, reference: &Course, actual: &Course) {
        if field.expected_mu() < FEWEST_MU_FOR_GAMMA {
            return;
        }
        self.gamma_percent = passing_rate(
            &fluence(field, reference),
            &fluence(field, actual),
            field.expected_mu(),
            &self.tolerances.criterion(),
        );
        if let Some(passing_percent) = self.gamma_percent
            && passing_percent < self.tolerances.gamma_percent
        {
            self.deviations.push(Deviation::Fluence { passing_percent });
        }
    }
}

fn has_dynamic_wedge(treatment: &Treatment) -> bool {
    let traits = &treatment.beam.setup.traits;
    traits.contains(&SetupTrait::Wedge("DYNAMIC".into()))
}

fn what_cannot_be_compared(treatment: &Treatment) -> Vec<Unchecked> {
    let mut unchecked = Vec::new();
    let first = &treatment.beam.control_points[0];
    if treatment.collimator_deg.is_none() || first.x_jaws_mm.is_none() || first.y_jaws_mm.is_none()
    {
        unchecked.push(Unchecked::UnstatedAxis);
    }
    if has_dynamic_wedge(treatment) {
        unchecked.push(Unchecked::DynamicWedge);
    }
    unchecked
}

/// How a field compares with one stretch of its beam.
struct Fit {
    stretch: Stretch,
    planned: Course<'static>,
    errors: Errors,
    deviations: Vec<Deviation>,
}

impl Fit {
    /// Only the axes that move along a beam can tell one stretch from another.
    fn misfit(&self) -> f64 {
        self.errors.leaf_mm.rms + self.errors.gantry_deg.rms
    }
}

/// The likeliest stretch, unless it deviates and another fits far better.
fn best_fit(
    field: &Field,
    expected: &Course,
    treatment: &Treatment,
    tolerances: &Tolerances,
) -> Option<Fit> {
    let route = Route::of(treatment);
    let mut best: Option<Fit> = None;
    for stretch in route.stretches(field) {
        let followed = planned_course(&route, treatment, field, &stretch);
        let errors = Errors::between(&followed.course, expected);
        let leaves_are_off = leaves_are_off(&followed, expected, tolerances);
        let fit = Fit {
            deviations: axis_deviations(&errors, leaves_are_off, Comparison::WithPlan, tolerances),
            stretch,
            planned: followed.course,
            errors,
        };
        if fit.deviations.is_empty() {
            return Some(fit);
        }
        if best
            .as_ref()
            .is_none_or(|best| fit.misfit() < best.misfit() / 2.0)
        {
            best = Some(fit);
        }
    }
    best
}

/// With a dynamic wedge, the Y jaws are taken from the log.
pub(super) fn planned_course(
    route: &Route,
    treatment: &Treatment,
    field: &Field,
    stretch: &Stretch,
) -> Followed {
    let mut followed = route.follow(field, stretch);
    if has_dynamic_wedge(treatment) {
        for (pose, snapshot) in followed.course.poses.iter_mut().zip(&field.snapshots) {
            pose.jaws_mm[2..].copy_from_slice(&snapshot.expected.jaws_mm[2..]);
        }
    }
    followed
}

fn leaves_are_off(planned: &Followed, expected: &Course, tolerances: &Tolerances) -> bool {
    let snapshots = planned.course.snapshots().zip(expected.snapshots());
    for (((_, planned_mm), (_, expected_mm)), &is_near) in snapshots.zip(&planned.near_corner) {
        let allowance_mm = if is_near { CORNER_ALLOWANCE_MM } else { 0.0 };
        if farthest_leaf_mm(planned_mm, expected_mm) > tolerances.leaf_mm + allowance_mm {
            return true;
        }
    }
    false
}

fn axis_deviations(
    errors: &Errors,
    leaves_are_off: bool,
    comparison: Comparison,
    tolerances: &Tolerances,
) -> Vec<Deviation> {
    let mut deviations = Vec::new();
    if leaves_are_off {
        deviations.push(Deviation::Leaf {
            comparison,
            leaf: errors.worst_leaf,
            mm: errors.leaf_mm.largest,
        });
    }
    if errors.jaw_mm.largest > tolerances.jaw_mm {
        deviations.push(Deviation::Jaw {
            comparison,
            jaw: errors.worst_jaw.clone(),
            mm: errors.jaw_mm.largest,
        });
    }
    if errors.gantry_deg.largest > tolerances.gantry_deg {
        let deg = errors.gantry_deg.largest;
        deviations.push(Deviation::Gantry { comparison, deg });
    }
    if errors.collimator_deg.largest > tolerances.collimator_deg {
        let deg = errors.collimator_deg.largest;
        deviations.push(Deviation::Collimator { comparison, deg });
    }
    deviations
}
