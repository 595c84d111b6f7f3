//! When an assessment, and so its report, no longer stands.

use super::scene::{Change, Scene};
use crate::domain::gamma::ActionLimit;
use crate::qa::clearance::results::Fault;
use crate::qa::verdict::{Role, is_undone_by_settings};

const CLEARED: Change = |_| {};
const FLAGGED: Change = |scene| scene.predict(84.0);
const FAILED: Change = |scene| {
    scene.add_result(Fault::Failed);
};
const VOIDED: Change = |scene| {
    scene.add_result(Fault::VoidedFailure);
};
const RELATED_FAILED: Change = |scene| scene.add_related_result(Fault::Failed);
const WAITING: Change = |scene| scene.basis.has_waiting_failure = true;
const ORDERED: Change = |scene| scene.basis.ordered = Some("New technique".into());

fn is_outdated(then: Change, now: Change) -> bool {
    let assessment = Scene::with(then).assess();
    assessment.is_outdated_by(&Scene::with(now).basis)
}

#[test]
fn a_failure_replaces_a_low_risk_report_but_not_one_that_asked_for_the_measurement() {
    assert!(!is_outdated(CLEARED, CLEARED));
    assert!(is_outdated(CLEARED, FAILED));
    assert!(is_outdated(CLEARED, RELATED_FAILED));
    assert!(!is_outdated(FLAGGED, FAILED));
}

#[test]
fn a_report_that_names_a_result_or_an_order_is_replaced_when_that_changes() {
    for named in [FAILED, VOIDED, RELATED_FAILED, ORDERED] {
        assert!(!is_outdated(named, named));
        assert!(is_outdated(named, CLEARED));
    }
    assert!(is_outdated(FAILED, VOIDED));
    assert!(is_outdated(WAITING, FAILED));
    assert!(is_outdated(FLAGGED, ORDERED));
}

#[test]
fn only_tighter_settings_undo_a_low_risk_verdict() {
    let is_undone = |change| {
        let cleared = Scene::with(|scene| scene.basis.draw = 0.3).assess();
        let now = Scene::with(change);
        is_undone_by_settings(&cleared, &now.plan, &now.basis.clinic)
    };
    assert!(!is_undone(CLEARED));
    assert!(is_undone(|scene| scene.always_measure("prostate")));
    assert!(!is_undone(|scene| scene.always_measure("lung")));
    assert!(is_undone(
        |scene| scene.basis.clinic.criteria[0].action_limit = ActionLimit(91.0)
    ));
    assert!(!is_undone(
        |scene| scene.basis.clinic.criteria[0].action_limit = ActionLimit(89.0)
    ));
    assert!(!is_undone(|scene| scene.basis.clinic.criteria.clear()));
    assert!(is_undone(|scene| scene.basis.clinic.sample_share = 0.31));
    assert!(!is_undone(|scene| scene.basis.clinic.sample_share = 0.3));
}

#[test]
fn a_prediction_in_shadow_changes_no_result_but_a_live_one_does() {
    let cleared = Scene::with(CLEARED).assess();
    let is_the_same = |change| cleared.has_same_result(&Scene::with(change).assess());
    assert!(is_the_same(|scene| scene
        .add_model(Role::Shadow)
        .predict(84.0)));
    assert!(!is_the_same(|scene| scene.predict(96.0)));
}

#[test]
fn under_earlier_rules_only_the_numbers_must_be_reproduced() {
    let again = |change| Scene::with(change).assess();
    let mut stored = again(CLEARED);
    stored.software_version = "0.0.1".into();
    assert!(stored.is_reproduced_by(again(CLEARED)));
    assert!(!stored.is_reproduced_by(again(ORDERED)));

    stored.basis.rules = 0;
    assert!(stored.is_reproduced_by(again(ORDERED)));
    assert!(!stored.is_reproduced_by(again(FLAGGED)));
}

#[test]
fn a_plan_counts_as_sampled_only_while_a_model_may_clear_plans() {
    let sample_share = |change| Scene::with(change).assess().selection().sample_share;
    assert_eq!(sample_share(CLEARED), 0.1);
    assert_eq!(sample_share(FLAGGED), 0.1);
    assert_eq!(
        sample_share(|scene| scene.in_use().role = Role::Suspended),
        1.0
    );
    assert_eq!(
        sample_share(|scene| scene.basis.clinic.sample_share = 0.04),
        1.0
    );
}
