//! What voiding a result does to a model's standing.

use super::case::{CLEARS, Case};
use super::world::{A, Reason, World};
use crate::domain::voids::VoidKind::{SetUp, Typo};
use crate::qa::clearance::CheckKind::{EndToEnd, Monthly, Revalidation};

#[test]
fn a_void_ends_its_suspension_and_washes_out_nothing_else() {
    Case::live("a typo on a reference plan")
        .when(|world| {
            let id = world.enter(0, 9.9);
            world.void(id, Typo);
        })
        .expect_states([CLEARS, CLEARS]);

    Case::live("it is restored")
        .when(|world| {
            let id = world.enter(0, 9.9);
            world.void(id, Typo);
            world.restore(id);
        })
        .expect_states(["ReferencePlanChanged", CLEARS]);

    Case::live("a second cause remains")
        .when(|world| {
            let id = world.enter(0, 9.9);
            world.suspend();
            world.void(id, Typo);
        })
        .expect_states(["ByHand", "ByHand"]);

    Case::live("a typo tipped the chart")
        .when(|world| {
            let ids = world.measure_new(A, 3, 89.0);
            world.void(ids[2], Typo);
        })
        .expect_states([CLEARS, CLEARS]);

    Case::live("a typo failed the check")
        .when(|world| {
            let ids = world.measure_new(A, 2, 89.0);
            world.check(Monthly, A);
            world.void(ids[0], Typo);
        })
        .expect_states([CLEARS, CLEARS]);

    Case::live("its right value fails too")
        .when(|world| {
            let ids = world.measure_new(A, 2, 8.9);
            world.check(Monthly, A);
            world.void(ids[0], Typo);
            world.enter(40, 89.0);
        })
        .expect_states(["CheckFailed", CLEARS]);

    Case::live("a set-up error has no repeat")
        .when(|world| {
            let id = world.enter(0, 92.0);
            world.void(id, SetUp);
        })
        .expect_states(["ReferencePlanChanged", CLEARS]);

    Case::live("it has a passing repeat")
        .when(|world| {
            let id = world.enter(0, 92.0);
            world.void(id, SetUp);
            world.enter(0, 99.0);
        })
        .expect_states([CLEARS, CLEARS]);

    Case::live("it is the second on that machine")
        .when(|world| {
            for plan in 0..2 {
                let id = world.enter(plan, 92.0);
                world.void(id, SetUp);
                world.enter(plan, 99.0);
            }
        })
        .expect_states(["ReferencePlanChanged", CLEARS]);

    Case::live("it is the first on each")
        .when(|world| {
            for plan in [0, 20] {
                let id = world.enter(plan, 92.0);
                world.void(id, SetUp);
                world.enter(plan, 99.0);
            }
        })
        .expect_states([CLEARS, CLEARS]);

    Case::live("a result of the end-to-end test is voided")
        .when(|world| world.void(world.first_result(5), Typo))
        .expect_states(["TestReopened", CLEARS]);

    Case::live("it is corrected, and the test run again")
        .when(|world| {
            world.void(world.first_result(5), Typo);
            world.enter(5, 98.9);
            world.check(EndToEnd, A);
        })
        .expect_states([CLEARS, CLEARS]);

    Case::live("a result of the revalidation is voided")
        .when(|world| {
            world.repair(A);
            let ids = world.measure_new(A, 20, 99.0);
            world.check(Revalidation, A);
            world.void(ids[0], Typo);
        })
        .expect_states(["Event", CLEARS]);

    Case::live("one of the monthly check is")
        .when(|world| {
            world.wait_days(30);
            let ids = world.measure_for_the_month(99.0);
            world.check(Monthly, A);
            world.wait_days(16);
            world.void(ids[0], Typo);
        })
        .expect_states(["MonthlyOverdue", "MonthlyOverdue"]);
}

#[test]
fn set_up_errors_count_as_misses_from_the_second_on() {
    let mut world = World::live();
    for expected_misses in [0, 1, 2] {
        let plan = world.predict_unflagged(A);
        let id = world.enter(plan, 80.0);
        world.void(id, SetUp);
        world.enter(plan, 99.0);
        assert_eq!(
            world.findings(Monthly, A, Reason::Given).tally.missed,
            expected_misses
        );
    }
}
