//! Metrics that were computed before an assessment count only while they hold.

use super::scene::Scene;
use crate::domain::digest::Digest;
use crate::domain::plan::{PlanId, Reading};
use crate::qa::verdict::{EarlyMetrics, assess_with};

/// Of the scene as it first is: 100 MU at 600 MU/min, so 10 s.
fn early() -> EarlyMetrics {
    let scene = Scene::with(|_| {});
    EarlyMetrics::of(&scene.reading(), &scene.basis.clinic)
}

fn delivery_time_s(scene: Scene, reading: &Reading) -> Option<f64> {
    let now = "2025-03-03T09:00:00+00:00".parse().unwrap();
    let assessment = assess_with(reading, Some(&early()), scene.basis, &scene.models, now);
    assessment.metrics[0].plan.get("delivery_time_s")
}

#[test]
fn they_are_used_for_the_same_plan_on_the_same_machine() {
    // A real plan with other MU has another id, so this shows which metrics were taken.
    let scene = Scene::with(|scene| scene.beam().mu = 150.0);
    let reading = scene.reading();
    assert_eq!(delivery_time_s(scene, &reading), Some(10.0));
}

#[test]
fn they_are_not_used_for_another_plan() {
    let scene = Scene::with(|scene| scene.beam().mu = 150.0);
    let reading = Reading {
        id: PlanId(Digest::of(b"another plan")),
        ..scene.reading()
    };
    assert_eq!(delivery_time_s(scene, &reading), Some(15.0));
}

#[test]
fn they_are_not_used_once_the_machines_limits_have_changed() {
    let scene = Scene::with(|scene| scene.machine().profile.dose_rate_mu_per_min = 300.0);
    let reading = scene.reading();
    assert_eq!(delivery_time_s(scene, &reading), Some(20.0));
}
