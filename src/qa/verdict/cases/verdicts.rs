//! Which verdict a plan gets, and for which reasons.

use super::scene::{Change, Scene, eclipse, live};
use crate::domain::clinic::Purpose;
use crate::domain::gamma::ActionLimit;
use crate::domain::plan::{Declined, NeverCleared, OmittedBeam, SetupTrait};
use crate::learn::model::Level;
use crate::qa::clearance::results::Fault;
use crate::qa::verdict::{ReasonCode as Code, Role, Verdict};

#[track_caller]
fn check(change: Change, verdict: Verdict, codes: &[Code]) {
    let assessment = Scene::with(change).assess();
    let given: Vec<Code> = assessment
        .reasons
        .iter()
        .map(|reason| reason.code)
        .collect();
    assert_eq!((assessment.verdict, given.as_slice()), (verdict, codes));
}

#[track_caller]
fn low_risk(change: Change) {
    check(change, Verdict::LowRisk, &[]);
}

#[track_caller]
fn measure(code: Code, change: Change) {
    check(change, Verdict::Measure, &[code]);
}

#[track_caller]
fn not_assessed(code: Code, change: Change) {
    check(change, Verdict::NotAssessed, &[code]);
}

#[test]
fn a_plan_is_low_risk_if_a_live_model_predicts_it_and_nothing_objects() {
    low_risk(|_| {});
    let assessment = Scene::with(|_| {}).assess();
    assert_eq!(assessment.predictions[0].gpr, 99.0);
    assert_eq!(assessment.predictions[0].lower, 96.0);
}

#[test]
fn only_a_readable_clinical_plan_for_one_known_machine_is_assessed() {
    not_assessed(Code::IonPlan, |scene| scene.declined = Some(Declined::Ions));
    not_assessed(Code::VerificationPlan, |scene| {
        scene.identity.verification = true
    });
    not_assessed(Code::UnknownMachine, |scene| {
        scene.basis.clinic.machines.clear()
    });
    not_assessed(Code::SeveralMachines, |scene| scene.add_beam("Another"));
    not_assessed(Code::SeveralFractionGroups, |scene| {
        scene.plan.groups.extend_from_within(..)
    });
}

#[test]
fn a_model_speaks_only_for_its_machine_and_device_and_a_simulated_one_not_in_a_clinic() {
    not_assessed(Code::NoModel, |scene| scene.basis.models.clear());
    not_assessed(Code::NoModel, |scene| {
        scene.card().scope.machines[0].name = "Another".into()
    });
    not_assessed(Code::NoModel, |scene| {
        scene.machine().qa_device = Some("Delta4".into())
    });
    low_risk(|scene| scene.machine().qa_device = Some("ArcCHECK".into()));
    not_assessed(Code::NoModel, |scene| scene.card().simulated = true);
    measure(Code::SimulatedModel, |scene| {
        scene.basis.purpose = Purpose::Practice
    });
}

#[test]
fn the_plan_must_be_in_scope() {
    not_assessed(Code::OutOfScope, |scene| {
        scene.beam().energy_mv = Some(18.0)
    });
    not_assessed(Code::OutOfScope, |scene| {
        scene.plan.setup.traits = [SetupTrait::Gating].into()
    });
    not_assessed(Code::OutOfScope, |scene| {
        scene.plan.planning_system.name = "Monaco".into()
    });
    measure(Code::OutOfScope, |scene| scene.in_use().setup_traits = None);
    measure(Code::PlanningSystemChanged, |scene| {
        scene.plan.planning_system = eclipse(18)
    });
    low_risk(|scene| {
        scene.plan.planning_system = eclipse(18);
        scene.in_use().added_systems = [eclipse(18)].into();
    });
}

#[test]
fn a_model_that_cannot_predict_gives_no_verdict() {
    not_assessed(Code::ModelUnreadable, Scene::lose_model_file);
    not_assessed(Code::MetricRevised, |scene| {
        scene.card().features[0].revision = 0
    });
    not_assessed(Code::MachineLimitsChanged, |scene| {
        scene.machine().profile.leaf_speed_mm_per_s += 1.0
    });
    not_assessed(Code::MetricUndefined, |scene| {
        scene.card().features[0].id = "dose_per_fraction_gy".into();
        scene.plan.groups[0].dose_per_fraction_gy = None;
    });
}

#[test]
fn a_prediction_must_be_familiar_above_its_threshold_and_not_below_any_limit() {
    measure(Code::Unfamiliar, |scene| scene.beam().mu = 1000.0);
    measure(Code::BelowActionLimit, |scene| scene.predict(84.0));
    measure(Code::BelowThreshold, |scene| scene.predict(93.75));
    measure(Code::BelowThreshold, |scene| {
        scene.target().goal.limit = ActionLimit(99.5)
    });
    low_risk(|scene| scene.target().goal.limit = ActionLimit(99.0));
    // The lower bounds are 100 - (2 + 1)² = 91 and 100 - (√5 + 1)² = 89.5.
    low_risk(|scene| scene.predict(96.0));
    measure(Code::LowerBoundFails, |scene| scene.predict(95.0));
}

#[test]
fn one_reason_speaks_for_all_flagged_beams() {
    let scene = Scene::with(|scene| {
        scene.card().level = Level::Beam;
        scene.add_beam("Linac");
        scene.predict(84.0);
    });
    let reasons = scene.assess().reasons;
    assert_eq!(reasons.len(), 1);
    assert!(reasons[0].text.ends_with("One more beam is flagged too."));
}

#[test]
fn only_a_live_model_clears_and_only_under_the_settings_on_its_card() {
    measure(Code::ModelInShadow, |scene| {
        scene.in_use().role = Role::Shadow
    });
    measure(Code::ModelSuspended, |scene| {
        scene.in_use().role = Role::Suspended
    });
    measure(Code::NoDecidingCriterion, |scene| {
        scene.in_use().role = Role::Live {
            deciding: Vec::new(),
        }
    });
    measure(Code::NoDecidingCriterion, |scene| {
        scene.target().calibration.threshold = None
    });
    measure(Code::ActionLimitChanged, |scene| {
        scene.basis.clinic.criteria[0].action_limit = ActionLimit(85.0)
    });
    measure(Code::SampleTooSmall, |scene| {
        scene.basis.clinic.sample_share = 0.04
    });
    low_risk(|scene| scene.basis.clinic.sample_share = 0.05);
}

#[test]
fn a_second_model_holds_a_plan_back_unless_it_is_in_shadow_or_the_plan_is_outside_its_scope() {
    low_risk(|scene| scene.add_model(live()).predict(96.0));
    measure(Code::BelowActionLimit, |scene| {
        scene.add_model(live()).predict(84.0)
    });
    measure(Code::ModelUnreadable, |scene| {
        scene.add_model(live()).lose_model_file()
    });
    measure(Code::ModelSuspended, |scene| {
        scene.add_model(Role::Suspended).predict(99.0)
    });
    measure(Code::ModelUnreadable, |scene| {
        scene.add_model(Role::Suspended).lose_model_file()
    });
    low_risk(|scene| scene.add_model(Role::Shadow).predict(84.0));
    low_risk(|scene| scene.add_model(Role::Shadow).lose_model_file());
    low_risk(|scene| scene.add_model(live()).card().scope.beam_kinds.clear());
}

#[test]
fn a_model_in_shadow_does_not_clear_a_plan_that_is_outside_the_live_models_scope() {
    measure(Code::ModelInShadow, |scene| {
        scene.card().scope.beam_kinds.clear();
        scene.add_model(Role::Shadow);
    });
}

#[test]
fn rules_orders_and_the_plan_itself_overrule_a_good_prediction() {
    measure(Code::AlwaysMeasure, |scene| {
        scene.always_measure("prostate")
    });
    low_risk(|scene| scene.always_measure("lung"));
    measure(Code::Ordered, |scene| {
        scene.basis.ordered = Some("New technique".into())
    });
    measure(Code::BeamLeftOut, |scene| {
        scene.plan.omitted.push(OmittedBeam::NoMeterset(2))
    });
    low_risk(|scene| scene.plan.omitted.push(OmittedBeam::ZeroMu(2)));
    measure(Code::NeverCleared, |scene| {
        scene.plan.setup.never_cleared = [NeverCleared::Rejected].into()
    });
    measure(Code::SeveralMachines, |scene| scene.add_beam("Twin"));
    low_risk(|scene| scene.add_beam("LINAC"));
    measure(Code::NoPatientId, |scene| scene.identity.patient_id.clear());
    measure(Code::FailureWaiting, |scene| {
        scene.basis.has_waiting_failure = true
    });
}

#[test]
fn any_bad_result_means_measure_and_the_gravest_is_named() {
    use Fault::{Failed, UnderModelLimit, Unjudged, VoidedFailure};
    // The plan's result, a related plan's result, and the reason.
    let cases = [
        (Some(Failed), None, Code::MeasurementFailed),
        (Some(UnderModelLimit), None, Code::MeasurementFailed),
        (Some(VoidedFailure), None, Code::MeasurementVoided),
        (Some(Unjudged), None, Code::MeasurementUnjudged),
        (None, Some(Failed), Code::RelatedPlanFailed),
        (None, Some(Unjudged), Code::RelatedPlanFailed),
        (Some(Failed), Some(Failed), Code::MeasurementFailed),
        (Some(Unjudged), Some(Failed), Code::RelatedPlanFailed),
        (Some(VoidedFailure), Some(Unjudged), Code::MeasurementVoided),
    ];
    for (result, related, expected) in cases {
        let mut scene = Scene::with(|_| {});
        if let Some(fault) = result {
            scene.add_result(fault);
        }
        if let Some(fault) = related {
            scene.add_related_result(fault);
        }
        let assessment = scene.assess();
        assert_eq!(assessment.verdict, Verdict::Measure);
        assert_eq!(assessment.reasons.len(), 1);
        assert_eq!(
            assessment.reasons[0].code, expected,
            "{result:?}, {related:?}"
        );
    }
}

#[test]
fn a_failure_is_named_even_without_a_prediction() {
    let change: Change = |scene| scene.add_result(Fault::Failed).basis.models.clear();
    let codes = [Code::NoModel, Code::MeasurementFailed];
    check(change, Verdict::NotAssessed, &codes);
}

#[test]
fn the_sample_is_drawn_only_from_plans_that_would_be_cleared() {
    measure(Code::RandomSample, |scene| scene.basis.draw = 0.099);
    low_risk(|scene| scene.basis.draw = 0.1);
    measure(Code::BelowActionLimit, |scene| {
        scene.basis.draw = 0.0;
        scene.predict(84.0);
    });

    let chance = |change| Scene::with(change).assess().chance_of_measurement;
    assert_eq!(chance(|_| {}), 0.1);
    assert_eq!(chance(|scene| scene.basis.draw = 0.0), 0.1);
    assert_eq!(chance(|scene| scene.predict(84.0)), 1.0);
}
