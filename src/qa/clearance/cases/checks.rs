//! The monthly check and revalidation of a live model.

use chrono::TimeDelta;

use super::case::Case;
use super::world::{A, B, Reason, World};
use crate::domain::gamma::{ActionLimit, Subject};
use crate::domain::voids::VoidKind::Typo;
use crate::learn::model::Level;
use crate::qa::clearance::CheckKind::{EndToEnd, Monthly, Revalidation};
use crate::qa::clearance::checks::Outcome::{Failed, Incomplete, Passed};

#[test]
fn the_monthly_check_looks_at_new_plans_and_whole_reference_plans() {
    Case::live("three of each")
        .when(|world| world.measure_for_the_month(99.0))
        .expect_outcome(Monthly, Passed);

    Case::live("all three new plans fail")
        .when(|world| world.measure_for_the_month(88.0))
        .expect_outcome(Monthly, Failed);

    Case::live("the new plans are of the other linac")
        .when(|world| {
            for plan in 0..3 {
                world.enter(plan, 99.0);
            }
            world.measure_new(B, 3, 99.0);
        })
        .expect_outcome(Monthly, Incomplete);

    Case::live("one reference plan is measured three times")
        .when(|world| {
            for _ in 0..3 {
                world.enter(0, 99.0);
            }
            world.measure_new(A, 3, 99.0);
        })
        .expect_outcome(Monthly, Incomplete);

    Case::live("a reference plan is 2 points off")
        .when(|world| {
            world.measure_for_the_month(99.0);
            world.enter(3, 97.0);
        })
        .expect_outcome(Monthly, Passed);

    Case::live("it is 2.1 points off")
        .when(|world| {
            world.measure_for_the_month(99.0);
            world.enter(3, 96.9);
        })
        .expect_outcome(Monthly, Failed);

    Case::live("two misses among 19 failures")
        .when(|world| {
            world.catch_failures(A, 17);
            world.measure_new(A, 2, 88.0);
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Failed);

    Case::live("two misses among 20")
        .when(|world| {
            world.catch_failures(A, 18);
            world.measure_new(A, 2, 88.0);
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Passed);

    Case::live("the misses bear a New York time")
        .when(|world| {
            for _ in 0..2 {
                let plan = world.predict_unflagged(A);
                world.enter_as(plan, 85.0, |result| result.date -= TimeDelta::hours(5));
            }
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Failed);

    Case::live("the misses are under a misspelt device")
        .when(|world| {
            for _ in 0..2 {
                let plan = world.predict_unflagged(A);
                world.enter_as(plan, 85.0, |result| result.device = "ArcChek".into());
            }
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Failed);

    Case::live("each miss is repeated and passes, with an earlier date")
        .when(|world| {
            for _ in 0..2 {
                let plan = world.predict_unflagged(A);
                world.enter(plan, 85.0);
                world.enter_as(plan, 99.0, |result| result.date -= TimeDelta::minutes(5));
            }
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Failed);

    Case::live("the limit is loosened after the misses")
        .when(|world| {
            world.measure_for_the_month(88.0);
            world.clinic.criteria[0].action_limit = ActionLimit(80.0);
        })
        .expect_outcome(Monthly, Failed);

    Case::live("the misses are voided, with nothing in their place")
        .when(|world| {
            for id in world.measure_new(A, 2, 88.0) {
                world.void(id, Typo);
            }
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Incomplete);

    Case::live("they are voided for one check, and restored for the next")
        .when(|world| {
            for _ in 0..2 {
                let plan = world.predict_unflagged(A);
                let id = world.enter(plan, 88.0);
                world.void(id, Typo);
                world.enter(plan, 99.0);
            }
            world.measure_for_the_month(99.0);
            assert_eq!(world.check(Monthly, A), Passed);
            for plan in [40, 41] {
                world.restore(world.first_result(plan));
            }
            world.measure_for_the_month(99.0);
        })
        .expect_outcome(Monthly, Failed);
}

#[test]
fn a_reference_plan_is_measured_again_on_all_its_beams() {
    let mut world = World::in_shadow();
    world.card.level = Level::Beam;
    world.measure_new(A, 20, 99.0);
    world.check(EndToEnd, A);
    world.measure_new(A, 3, 99.0);
    for (beam, expected) in [(1, Incomplete), (2, Passed)] {
        for plan in 0..3 {
            world.enter_as(plan, 99.0, |result| result.subject = Subject::Beam(beam));
        }
        assert_eq!(world.check(Monthly, A), expected);
    }
}

#[test]
fn a_single_miss_takes_a_reason_in_every_check() {
    for (kind, mut world) in [
        (EndToEnd, World::in_shadow()),
        (Monthly, World::live()),
        (Revalidation, World::live()),
    ] {
        world.measure_new(A, 20, 99.0);
        world.measure_for_the_month(99.0);
        assert_eq!(
            world.findings(kind, A, Reason::None).outcome(),
            Passed,
            "{kind}"
        );
        world.measure_new(A, 1, 89.9);
        assert_eq!(
            [Reason::None, Reason::Given].map(|reason| world.findings(kind, A, reason).outcome()),
            [Incomplete, Passed],
            "{kind}"
        );
    }
}

#[test]
fn revalidation_is_no_way_around_misses() {
    Case::live("twenty new plans")
        .when(|world| world.measure_new(A, 20, 99.0))
        .expect_outcome(Revalidation, Passed);

    Case::live("nothing new since going live").expect_outcome(Revalidation, Incomplete);

    Case::live("two of the twenty are missed")
        .when(|world| {
            world.measure_new(A, 18, 99.0);
            world.measure_new(A, 2, 85.0);
        })
        .expect_outcome(Revalidation, Failed);

    Case::live("two misses lie before the twenty")
        .when(|world| {
            world.measure_new(A, 2, 85.0);
            world.measure_new(A, 20, 99.0);
        })
        .expect_outcome(Revalidation, Failed);

    Case::live("the monthly check is overdue as well")
        .when(|world| {
            world.measure_new(A, 2, 85.0);
            world.wait_days(50);
            world.measure_new(A, 20, 99.0);
        })
        .expect_outcome(Revalidation, Failed);

    Case::live("the plans are from before the suspension")
        .when(|world| {
            world.measure_new(A, 20, 99.0);
            world.suspend();
        })
        .expect_outcome(Revalidation, Incomplete);

    Case::live("a second suspension comes half way")
        .when(|world| {
            world.suspend();
            world.measure_new(A, 10, 99.0);
            world.suspend();
            world.measure_new(A, 10, 99.0);
        })
        .expect_outcome(Revalidation, Passed);

    Case::live("a second repair comes half way")
        .when(|world| {
            world.repair(A);
            world.measure_new(A, 10, 99.0);
            world.repair(A);
            world.measure_new(A, 10, 99.0);
        })
        .expect_outcome(Revalidation, Incomplete);

    Case::live("they measure far better than predicted")
        .when(|world| world.measure_new(A, 20, 100.0))
        .expect_outcome(Revalidation, Failed);
}

#[test]
fn a_new_planning_system_version_joins_on_the_machine_that_tested_it() {
    let mut world = World::live();
    world.version = 18;
    world.measure_new(A, 20, 99.0);
    world.measure_new(B, 19, 99.0);
    world.version = 16;
    world.measure_new(B, 1, 99.0);
    for machine in [A, B] {
        assert_eq!(world.check(Revalidation, machine), Passed);
    }
    assert_eq!(
        [A, B].map(|machine| world.standing(machine).added_systems.len()),
        [1, 0]
    );
}
