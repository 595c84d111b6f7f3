//! What it takes for a model to go live on a machine.

use chrono::TimeDelta;

use super::case::{CLEARS, Case, SHADOW, state};
use super::world::{A, B, World};
use crate::domain::gamma::Subject;
use crate::learn::model::Level;
use crate::qa::clearance::CheckKind::EndToEnd;
use crate::qa::clearance::checks::Outcome::{Failed, Incomplete, Passed};

fn go_live_where_possible(world: &mut World) {
    for machine in [A, B] {
        world.check(EndToEnd, machine);
    }
}

#[test]
fn each_machine_earns_its_own_clearance() {
    Case::in_shadow("all twenty plans are of the other linac")
        .when(|world| {
            world.repair(A);
            world.measure_new(B, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states([SHADOW, CLEARS]);

    Case::in_shadow("ten plans on each")
        .when(|world| {
            world.measure_new(A, 10, 99.0);
            world.measure_new(B, 10, 99.0);
            go_live_where_possible(world);
        })
        .expect_states([SHADOW, SHADOW]);

    Case::in_shadow("the plans are from before the repair")
        .when(|world| {
            world.measure_new(A, 20, 99.0);
            world.repair(A);
            go_live_where_possible(world);
        })
        .expect_states([SHADOW, SHADOW]);

    Case::in_shadow("the plans are from after the repair")
        .when(|world| {
            world.repair(A);
            world.measure_new(A, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states([CLEARS, SHADOW]);

    // With a sensitivity of 90%, missing 4 of 4 has a chance of 0.01%, 2 of 3 of 2.8%, and 2 of 4
    // of 5.2%.
    Case::in_shadow("its four past failures were all missed")
        .when(|world| {
            world.commission_on(A, 0, 4);
            world.measure_new(A, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states(["PoorRecord", SHADOW]);

    Case::in_shadow("two of its three were missed")
        .when(|world| {
            world.commission_on(A, 1, 2);
            world.measure_new(A, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states(["PoorRecord", SHADOW]);

    Case::in_shadow("two of its four were missed")
        .when(|world| {
            world.commission_on(A, 2, 2);
            world.measure_new(A, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states([CLEARS, SHADOW]);

    Case::in_shadow("the missed failures are from before a repair")
        .when(|world| {
            world.commission_on(A, 0, 4);
            world.repair(A);
            world.measure_new(A, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states([CLEARS, SHADOW]);

    Case::in_shadow("the other linac's failures were missed")
        .when(|world| {
            world.commission_on(B, 0, 4);
            world.measure_new(A, 20, 99.0);
            go_live_where_possible(world);
        })
        .expect_states([CLEARS, "PoorRecord"]);
}

#[test]
fn an_alias_is_another_linac_until_it_has_its_own_evidence() {
    let mut world = World::live();
    world.clinic.machines[0].aliases.push("New".into());
    assert_eq!(
        [A, "a", "New"].map(|name| state(&world, name)),
        [CLEARS, CLEARS, SHADOW]
    );
    world.measure_new("New", 20, 99.0);
    world.check(EndToEnd, "NEW");
    assert_eq!(state(&world, "New"), CLEARS);
    world.repair(A);
    assert_eq!(
        [A, "New", B].map(|name| state(&world, name)),
        ["Event", "Event", CLEARS]
    );
}

#[test]
fn going_live_takes_twenty_plans_that_were_predicted_first() {
    Case::in_shadow("twenty")
        .when(|world| world.measure_new(A, 20, 99.0))
        .expect_outcome(EndToEnd, Passed);

    Case::in_shadow("nineteen")
        .when(|world| world.measure_new(A, 19, 99.0))
        .expect_outcome(EndToEnd, Incomplete);

    Case::in_shadow("one is dated before its prediction")
        .when(|world| {
            world.measure_new(A, 19, 99.0);
            let plan = world.predict_unflagged(A);
            world.enter_as(plan, 99.0, |result| result.date -= TimeDelta::days(1));
        })
        .expect_outcome(EndToEnd, Incomplete);

    Case::in_shadow("one is measured on another device")
        .when(|world| {
            world.measure_new(A, 19, 99.0);
            let plan = world.predict_unflagged(A);
            world.enter_as(plan, 99.0, |result| result.device = "EPID".into());
        })
        .expect_outcome(EndToEnd, Incomplete);

    Case::in_shadow("one lacks a beam")
        .when(|world| {
            world.card.level = Level::Beam;
            world.measure_new(A, 19, 99.0);
            let plan = world.predict_unflagged(A);
            world.enter_as(plan, 99.0, |result| result.subject = Subject::Beam(1));
        })
        .expect_outcome(EndToEnd, Incomplete);

    Case::in_shadow("they are predicted before a repair, and measured after it")
        .when(|world| {
            let plans: Vec<_> = (0..20).map(|_| world.predict_unflagged(A)).collect();
            world.repair(A);
            for plan in plans {
                world.enter(plan, 99.0);
            }
        })
        .expect_outcome(EndToEnd, Incomplete);

    Case::in_shadow("they are two months old")
        .when(|world| {
            world.measure_new(A, 20, 99.0);
            world.wait_days(60);
        })
        .expect_outcome(EndToEnd, Incomplete);

    // The root of 100 - 97.5 is 1.58, and that of 100 - 97.4 is 1.61; the prediction's is 1.
    Case::in_shadow("they are 0.58 standard deviations worse")
        .when(|world| world.measure_new(A, 20, 97.5))
        .expect_outcome(EndToEnd, Passed);

    Case::in_shadow("they are 0.61 worse")
        .when(|world| world.measure_new(A, 20, 97.4))
        .expect_outcome(EndToEnd, Failed);

    Case::in_shadow("two misses are followed by twenty good plans")
        .when(|world| {
            world.catch_failures(A, 5);
            world.measure_new(A, 2, 85.0);
            world.measure_new(A, 20, 99.0);
        })
        .expect_outcome(EndToEnd, Failed);

    Case::in_shadow("the sample is too small")
        .when(|world| {
            world.measure_new(A, 20, 99.0);
            world.clinic.sample_share = 0.04;
        })
        .expect_outcome(EndToEnd, Incomplete);
}
