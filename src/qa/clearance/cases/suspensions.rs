//! What events and results stop, and which plans they put under review.

use chrono::TimeDelta;

use super::case::{CLEARS, Case};
use super::world::{A, B, World};
use crate::qa::clearance::CheckKind::{Monthly, Revalidation};
use crate::qa::clearance::checks::Outcome::Passed;
use crate::qa::clearance::{Act, Changed};

#[test]
fn an_event_stops_what_it_concerns_until_that_is_revalidated() {
    Case::live("one linac is repaired")
        .when(|world| world.repair(A))
        .expect_states(["Event", CLEARS]);

    Case::live("the QA device is, in another spelling")
        .when(|world| world.decide(Act::Event(Changed::QaDevice("arc-check".into()))))
        .expect_states(["Event", "Event"]);

    Case::live("another QA device is")
        .when(|world| world.decide(Act::Event(Changed::QaDevice("Delta4".into()))))
        .expect_states([CLEARS, CLEARS]);

    Case::live("the planning system is upgraded")
        .when(|world| world.decide(Act::Event(Changed::PlanningSystem("Eclipse".into()))))
        .expect_states(["Event", "Event"]);

    Case::live("the other linac gives the plans")
        .when(|world| {
            world.repair(A);
            world.measure_new(B, 20, 99.0);
            world.check(Revalidation, A);
            world.check(Revalidation, B);
        })
        .expect_states(["Event", CLEARS]);

    Case::live("it gives them itself")
        .when(|world| {
            world.suspend();
            world.repair(A);
            world.measure_new(A, 20, 99.0);
            world.check(Revalidation, A);
        })
        .expect_states([CLEARS, "ByHand"]);

    Case::live("a monthly check is tried in its place")
        .when(|world| {
            world.repair(A);
            world.measure_for_the_month(99.0);
            world.check(Monthly, A);
        })
        .expect_states(["Event", CLEARS]);

    Case::live("the clock is set back")
        .when(|world| {
            world.wait_days(2);
            world.repair(A);
            world.wait_days(-2);
        })
        .expect_states(["Event", CLEARS]);
}

#[test]
fn results_suspend_their_own_machine_and_the_alarm_holds() {
    // A plan at 91% is 2 standard deviations worse, and adds 1.25. Six give 7.5, and seven 8.75,
    // over the limit of 8.
    Case::live("six plans measure worse")
        .when(|world| world.measure_new(A, 6, 91.0))
        .expect_states([CLEARS, CLEARS]);

    Case::live("seven do")
        .when(|world| world.measure_new(A, 7, 91.0))
        .expect_states(["Drift", CLEARS]);

    Case::live("good plans of the other linac lie between them")
        .when(|world| {
            for _ in 0..7 {
                world.measure_new(A, 1, 91.0);
                world.measure_new(B, 3, 99.0);
            }
        })
        .expect_states(["Drift", CLEARS]);

    Case::live("good plans follow, and a monthly check")
        .when(|world| {
            world.measure_new(A, 7, 91.0);
            world.measure_new(A, 19, 99.0);
            world.measure_for_the_month(99.0);
            world.check(Monthly, A);
        })
        .expect_states(["Drift", CLEARS]);

    Case::live("it is revalidated")
        .when(|world| {
            world.measure_new(A, 7, 91.0);
            world.measure_new(A, 20, 99.0);
            world.check(Revalidation, A);
            world.measure_new(A, 6, 91.0);
        })
        .expect_states([CLEARS, CLEARS]);

    // In a sample of 10%, a miss adds ln((0.04 / 0.64) / (0.01 / 0.91)) = 1.74. Three are over the
    // limit of 5.
    Case::live("two sampled plans fail")
        .when(|world| world.measure_new(A, 2, 89.0))
        .expect_states([CLEARS, CLEARS]);

    Case::live("three do")
        .when(|world| world.measure_new(A, 3, 89.0))
        .expect_states(["Drift", CLEARS]);

    Case::live("three do, dated a year back")
        .when(|world| {
            for _ in 0..3 {
                let plan = world.predict_unflagged(A);
                world.enter_as(plan, 89.0, |result| result.date -= TimeDelta::days(365));
            }
        })
        .expect_states(["Drift", CLEARS]);

    Case::live("the monthly check fails")
        .when(|world| {
            world.measure_new(A, 2, 89.0);
            world.check(Monthly, A);
        })
        .expect_states(["CheckFailed", CLEARS]);

    Case::live("a reference plan changes")
        .when(|world| world.enter(0, 96.0))
        .expect_states(["ReferencePlanChanged", CLEARS]);

    Case::live("it falls short at a new commissioning")
        .when(|world| world.commission(false, Vec::new()))
        .expect_states(["NotCommissioned", "NotCommissioned"]);
}

#[test]
fn plans_to_review_go_by_the_sequence_and_outlast_the_suspension() {
    let mut world = World::live();
    let before_the_check = world.stamp().place;
    world.measure_for_the_month(99.0);
    world.check(Monthly, A);
    let mut cleared = Vec::new();
    for days in [-1, 2] {
        world.wait_days(days);
        cleared.push(world.stamp().place);
    }
    world.wait_days(-1);
    world.repair(A);
    world.measure_new(A, 20, 99.0);
    assert_eq!(world.check(Revalidation, A), Passed);
    let afterwards = world.stamp().place;
    let doubts = [before_the_check, cleared[0], cleared[1], afterwards]
        .map(|place| world.is_in_doubt(A, place));
    assert_eq!(
        (doubts, world.is_in_doubt(B, cleared[0])),
        ([false, true, true, false], false)
    );
}
