//! A model's standing, and its checks.

use chrono::TimeDelta;

use super::world::{A, B, World};
use crate::domain::clinic::MachineName;
use crate::domain::gamma::{ActionLimit, Subject};
use crate::domain::voids::VoidKind::{SetUp, Typo};
use crate::learn::model::Level;
use crate::qa::clearance::CheckKind::{self, EndToEnd, Monthly, Revalidation};
use crate::qa::clearance::checks::Outcome::{self, Failed, Incomplete, Passed};
use crate::qa::clearance::{Act, Changed};

type Story = fn(&mut World);

const CLEARS: &str = "clears";
const SHADOW: &str = "shadow";

/// "clears", "shadow", or the name of the first hold.
fn state(world: &World, machine: &str) -> String {
    let standing = world.standing(machine);
    match standing.holds.first() {
        _ if standing.may_clear() => CLEARS.into(),
        Some(hold) => format!("{:?}", hold.cause)
            .split('(')
            .next()
            .unwrap()
            .into(),
        None => standing.word().into(),
    }
}

/// Each row has a story, and the states of A and B at its end.
fn check_states(start: fn() -> World, rows: &[(&str, Story, [&str; 2])]) {
    for (name, story, expected) in rows {
        let mut world = start();
        story(&mut world);
        assert_eq!(
            &[A, B].map(|machine| state(&world, machine)),
            expected,
            "{name}"
        );
    }
}

/// Each row has a story, and how the check of A then goes.
fn check_outcomes(start: fn() -> World, kind: CheckKind, rows: &[(&str, Story, Outcome)]) {
    for (name, story, expected) in rows {
        let mut world = start();
        story(&mut world);
        let findings = world.findings(kind, A, true);
        assert_eq!(
            findings.outcome(),
            *expected,
            "{name}: {:?}",
            findings.shortfalls
        );
    }
}

fn go_live_where_possible(world: &mut World) {
    for machine in [A, B] {
        world.check(EndToEnd, machine);
    }
}

#[test]
fn each_machine_earns_its_own_clearance() {
    check_states(
        World::in_shadow,
        &[
            (
                "all twenty plans are of the other linac",
                |w| {
                    w.repair(A);
                    w.measure_new(B, 20, 99.0);
                    go_live_where_possible(w)
                },
                [SHADOW, CLEARS],
            ),
            (
                "ten plans on each",
                |w| {
                    w.measure_new(A, 10, 99.0);
                    w.measure_new(B, 10, 99.0);
                    go_live_where_possible(w)
                },
                [SHADOW, SHADOW],
            ),
            (
                "the plans are from before the repair",
                |w| {
                    w.measure_new(A, 20, 99.0);
                    w.repair(A);
                    go_live_where_possible(w)
                },
                [SHADOW, SHADOW],
            ),
            (
                "the plans are from after the repair",
                |w| {
                    w.repair(A);
                    w.measure_new(A, 20, 99.0);
                    go_live_where_possible(w)
                },
                [CLEARS, SHADOW],
            ),
            // With a sensitivity of 90%, missing 4 of 4 has a chance of 0.01%, 2 of 3 of 2.8%, and 2 of 4 of 5.2%.
            (
                "its four past failures were all missed",
                |w| {
                    w.commission_on(A, 0, 4);
                    w.measure_new(A, 20, 99.0);
                    go_live_where_possible(w)
                },
                ["PoorRecord", SHADOW],
            ),
            (
                "two of its three were missed",
                |w| {
                    w.commission_on(A, 1, 2);
                    w.measure_new(A, 20, 99.0);
                    go_live_where_possible(w)
                },
                ["PoorRecord", SHADOW],
            ),
            (
                "two of its four were missed",
                |w| {
                    w.commission_on(A, 2, 2);
                    w.measure_new(A, 20, 99.0);
                    go_live_where_possible(w)
                },
                [CLEARS, SHADOW],
            ),
            (
                "the missed failures are from before a repair",
                |w| {
                    w.commission_on(A, 0, 4);
                    w.repair(A);
                    w.measure_new(A, 20, 99.0);
                    go_live_where_possible(w)
                },
                [CLEARS, SHADOW],
            ),
            (
                "the other linac's failures were missed",
                |w| {
                    w.commission_on(B, 0, 4);
                    w.measure_new(A, 20, 99.0);
                    go_live_where_possible(w)
                },
                [CLEARS, "PoorRecord"],
            ),
        ],
    );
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
fn an_event_stops_what_it_concerns_until_that_is_revalidated() {
    check_states(
        World::live,
        &[
            ("one linac is repaired", |w| w.repair(A), ["Event", CLEARS]),
            (
                "the QA device is, in another spelling",
                |w| w.decide(Act::Event(Changed::QaDevice("arc-check".into()))),
                ["Event", "Event"],
            ),
            (
                "another QA device is",
                |w| w.decide(Act::Event(Changed::QaDevice("Delta4".into()))),
                [CLEARS, CLEARS],
            ),
            (
                "the planning system is upgraded",
                |w| w.decide(Act::Event(Changed::PlanningSystem("Eclipse".into()))),
                ["Event", "Event"],
            ),
            (
                "the other linac gives the plans",
                |w| {
                    w.repair(A);
                    w.measure_new(B, 20, 99.0);
                    w.check(Revalidation, A);
                    w.check(Revalidation, B);
                },
                ["Event", CLEARS],
            ),
            (
                "it gives them itself",
                |w| {
                    w.suspend();
                    w.repair(A);
                    w.measure_new(A, 20, 99.0);
                    w.check(Revalidation, A);
                },
                [CLEARS, "ByHand"],
            ),
            (
                "a monthly check is tried in its place",
                |w| {
                    w.repair(A);
                    w.measure_for_the_month(99.0);
                    w.check(Monthly, A);
                },
                ["Event", CLEARS],
            ),
            (
                "the clock is set back",
                |w| {
                    w.wait_days(2);
                    w.repair(A);
                    w.wait_days(-2)
                },
                ["Event", CLEARS],
            ),
        ],
    );
}

#[test]
fn going_live_takes_twenty_plans_that_were_predicted_first() {
    check_outcomes(
        World::in_shadow,
        EndToEnd,
        &[
            ("twenty", |w| _ = w.measure_new(A, 20, 99.0), Passed),
            ("nineteen", |w| _ = w.measure_new(A, 19, 99.0), Incomplete),
            (
                "one is dated before its prediction",
                |w| {
                    w.measure_new(A, 19, 99.0);
                    let plan = w.predict(A, false);
                    w.enter_as(plan, 99.0, |result| result.date -= TimeDelta::days(1));
                },
                Incomplete,
            ),
            (
                "one is measured on another device",
                |w| {
                    w.measure_new(A, 19, 99.0);
                    let plan = w.predict(A, false);
                    w.enter_as(plan, 99.0, |result| result.device = "EPID".into());
                },
                Incomplete,
            ),
            (
                "one lacks a beam",
                |w| {
                    w.card.level = Level::Beam;
                    w.measure_new(A, 19, 99.0);
                    let plan = w.predict(A, false);
                    w.enter_as(plan, 99.0, |result| result.subject = Subject::Beam(1));
                },
                Incomplete,
            ),
            (
                "they are predicted before a repair, and measured after it",
                |w| {
                    let plans: Vec<_> = (0..20).map(|_| w.predict(A, false)).collect();
                    w.repair(A);
                    for plan in plans {
                        w.enter(plan, 99.0);
                    }
                },
                Incomplete,
            ),
            (
                "they are two months old",
                |w| {
                    w.measure_new(A, 20, 99.0);
                    w.wait_days(60)
                },
                Incomplete,
            ),
            // The root of 100 - 97.5 is 1.58, and that of 100 - 97.4 is 1.61; the prediction's is 1.
            (
                "they are 0.58 standard deviations worse",
                |w| _ = w.measure_new(A, 20, 97.5),
                Passed,
            ),
            (
                "they are 0.61 worse",
                |w| _ = w.measure_new(A, 20, 97.4),
                Failed,
            ),
            (
                "two misses are followed by twenty good plans",
                |w| {
                    w.catch_failures(A, 5);
                    w.measure_new(A, 2, 85.0);
                    w.measure_new(A, 20, 99.0);
                },
                Failed,
            ),
            (
                "the sample is too small",
                |w| {
                    w.measure_new(A, 20, 99.0);
                    w.clinic.sample_share = 0.04
                },
                Incomplete,
            ),
        ],
    );
}

#[test]
fn the_monthly_check_looks_at_new_plans_and_whole_reference_plans() {
    check_outcomes(
        World::live,
        Monthly,
        &[
            (
                "three of each",
                |w| _ = w.measure_for_the_month(99.0),
                Passed,
            ),
            (
                "all three new plans fail",
                |w| _ = w.measure_for_the_month(88.0),
                Failed,
            ),
            (
                "the new plans are of the other linac",
                |w| {
                    for plan in 0..3 {
                        w.enter(plan, 99.0);
                    }
                    w.measure_new(B, 3, 99.0);
                },
                Incomplete,
            ),
            (
                "one reference plan is measured three times",
                |w| {
                    for _ in 0..3 {
                        w.enter(0, 99.0);
                    }
                    w.measure_new(A, 3, 99.0);
                },
                Incomplete,
            ),
            (
                "a reference plan is 2 points off",
                |w| {
                    w.measure_for_the_month(99.0);
                    w.enter(3, 97.0);
                },
                Passed,
            ),
            (
                "it is 2.1 points off",
                |w| {
                    w.measure_for_the_month(99.0);
                    w.enter(3, 96.9);
                },
                Failed,
            ),
            (
                "two misses among 19 failures",
                |w| {
                    w.catch_failures(A, 17);
                    w.measure_new(A, 2, 88.0);
                    w.measure_for_the_month(99.0);
                },
                Failed,
            ),
            (
                "two misses among 20",
                |w| {
                    w.catch_failures(A, 18);
                    w.measure_new(A, 2, 88.0);
                    w.measure_for_the_month(99.0);
                },
                Passed,
            ),
            (
                "the misses bear a New York time",
                |w| {
                    for _ in 0..2 {
                        let plan = w.predict(A, false);
                        w.enter_as(plan, 85.0, |result| result.date -= TimeDelta::hours(5));
                    }
                    w.measure_for_the_month(99.0);
                },
                Failed,
            ),
            (
                "the misses are under a misspelt device",
                |w| {
                    for _ in 0..2 {
                        let plan = w.predict(A, false);
                        w.enter_as(plan, 85.0, |result| result.device = "ArcChek".into());
                    }
                    w.measure_for_the_month(99.0);
                },
                Failed,
            ),
            (
                "each miss is repeated and passes, with an earlier date",
                |w| {
                    for _ in 0..2 {
                        let plan = w.predict(A, false);
                        w.enter(plan, 85.0);
                        w.enter_as(plan, 99.0, |result| result.date -= TimeDelta::minutes(5));
                    }
                    w.measure_for_the_month(99.0);
                },
                Failed,
            ),
            (
                "the limit is loosened after the misses",
                |w| {
                    w.measure_for_the_month(88.0);
                    w.clinic.criteria[0].action_limit = ActionLimit(80.0)
                },
                Failed,
            ),
            (
                "the misses are voided, with nothing in their place",
                |w| {
                    for id in w.measure_new(A, 2, 88.0) {
                        w.void(id, Typo)
                    }
                    w.measure_for_the_month(99.0);
                },
                Incomplete,
            ),
            (
                "they are voided for one check, and restored for the next",
                |w| {
                    for _ in 0..2 {
                        let plan = w.predict(A, false);
                        let id = w.enter(plan, 88.0);
                        w.void(id, Typo);
                        w.enter(plan, 99.0);
                    }
                    w.measure_for_the_month(99.0);
                    assert_eq!(w.check(Monthly, A), Passed);
                    for plan in [40, 41] {
                        w.restore(w.first_result(plan));
                    }
                    w.measure_for_the_month(99.0);
                },
                Failed,
            ),
        ],
    );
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
        assert_eq!(world.findings(kind, A, false).outcome(), Passed, "{kind}");
        world.measure_new(A, 1, 89.9);
        assert_eq!(
            [false, true].map(|has_reason| world.findings(kind, A, has_reason).outcome()),
            [Incomplete, Passed],
            "{kind}"
        );
    }
}

#[test]
fn revalidation_is_no_way_around_misses() {
    check_outcomes(
        World::live,
        Revalidation,
        &[
            (
                "twenty new plans",
                |w| _ = w.measure_new(A, 20, 99.0),
                Passed,
            ),
            ("nothing new since going live", |_| {}, Incomplete),
            (
                "two of the twenty are missed",
                |w| {
                    w.measure_new(A, 18, 99.0);
                    w.measure_new(A, 2, 85.0);
                },
                Failed,
            ),
            (
                "two misses lie before the twenty",
                |w| {
                    w.measure_new(A, 2, 85.0);
                    w.measure_new(A, 20, 99.0);
                },
                Failed,
            ),
            (
                "the monthly check is overdue as well",
                |w| {
                    w.measure_new(A, 2, 85.0);
                    w.wait_days(50);
                    w.measure_new(A, 20, 99.0);
                },
                Failed,
            ),
            (
                "the plans are from before the suspension",
                |w| {
                    w.measure_new(A, 20, 99.0);
                    w.suspend()
                },
                Incomplete,
            ),
            (
                "a second suspension comes half way",
                |w| {
                    w.suspend();
                    w.measure_new(A, 10, 99.0);
                    w.suspend();
                    w.measure_new(A, 10, 99.0);
                },
                Passed,
            ),
            (
                "a second repair comes half way",
                |w| {
                    w.repair(A);
                    w.measure_new(A, 10, 99.0);
                    w.repair(A);
                    w.measure_new(A, 10, 99.0);
                },
                Incomplete,
            ),
            (
                "they measure far better than predicted",
                |w| _ = w.measure_new(A, 20, 100.0),
                Failed,
            ),
        ],
    );
}

#[test]
fn results_suspend_their_own_machine_and_the_alarm_holds() {
    check_states(
        World::live,
        &[
            // A plan at 91% is 2 standard deviations worse, and adds 1.25. Six give 7.5, and seven 8.75, over the limit of 8.
            (
                "six plans measure worse",
                |w| _ = w.measure_new(A, 6, 91.0),
                [CLEARS, CLEARS],
            ),
            (
                "seven do",
                |w| _ = w.measure_new(A, 7, 91.0),
                ["Drift", CLEARS],
            ),
            (
                "good plans of the other linac lie between them",
                |w| {
                    for _ in 0..7 {
                        w.measure_new(A, 1, 91.0);
                        w.measure_new(B, 3, 99.0);
                    }
                },
                ["Drift", CLEARS],
            ),
            (
                "good plans follow, and a monthly check",
                |w| {
                    w.measure_new(A, 7, 91.0);
                    w.measure_new(A, 19, 99.0);
                    w.measure_for_the_month(99.0);
                    w.check(Monthly, A);
                },
                ["Drift", CLEARS],
            ),
            (
                "it is revalidated",
                |w| {
                    w.measure_new(A, 7, 91.0);
                    w.measure_new(A, 20, 99.0);
                    w.check(Revalidation, A);
                    w.measure_new(A, 6, 91.0);
                },
                [CLEARS, CLEARS],
            ),
            // In a sample of 10%, a miss adds ln((0.04 / 0.64) / (0.01 / 0.91)) = 1.74. Three are over the limit of 5.
            (
                "two sampled plans fail",
                |w| _ = w.measure_new(A, 2, 89.0),
                [CLEARS, CLEARS],
            ),
            (
                "three do",
                |w| _ = w.measure_new(A, 3, 89.0),
                ["Drift", CLEARS],
            ),
            (
                "three do, dated a year back",
                |w| {
                    for _ in 0..3 {
                        let plan = w.predict(A, false);
                        w.enter_as(plan, 89.0, |result| result.date -= TimeDelta::days(365));
                    }
                },
                ["Drift", CLEARS],
            ),
            (
                "the monthly check fails",
                |w| {
                    w.measure_new(A, 2, 89.0);
                    w.check(Monthly, A);
                },
                ["CheckFailed", CLEARS],
            ),
            (
                "a reference plan changes",
                |w| _ = w.enter(0, 96.0),
                ["ReferencePlanChanged", CLEARS],
            ),
            (
                "it falls short at a new commissioning",
                |w| w.commission(false, Vec::new()),
                ["NotCommissioned", "NotCommissioned"],
            ),
        ],
    );
}

#[test]
fn a_void_ends_its_suspension_and_washes_out_nothing_else() {
    check_states(
        World::live,
        &[
            (
                "a typo on a reference plan",
                |w| {
                    let id = w.enter(0, 9.9);
                    w.void(id, Typo)
                },
                [CLEARS, CLEARS],
            ),
            (
                "it is restored",
                |w| {
                    let id = w.enter(0, 9.9);
                    w.void(id, Typo);
                    w.restore(id)
                },
                ["ReferencePlanChanged", CLEARS],
            ),
            (
                "a second cause remains",
                |w| {
                    let id = w.enter(0, 9.9);
                    w.suspend();
                    w.void(id, Typo)
                },
                ["ByHand", "ByHand"],
            ),
            (
                "a typo tipped the chart",
                |w| {
                    let ids = w.measure_new(A, 3, 89.0);
                    w.void(ids[2], Typo)
                },
                [CLEARS, CLEARS],
            ),
            (
                "a typo failed the check",
                |w| {
                    let ids = w.measure_new(A, 2, 89.0);
                    w.check(Monthly, A);
                    w.void(ids[0], Typo)
                },
                [CLEARS, CLEARS],
            ),
            (
                "its right value fails too",
                |w| {
                    let ids = w.measure_new(A, 2, 8.9);
                    w.check(Monthly, A);
                    w.void(ids[0], Typo);
                    w.enter(40, 89.0);
                },
                ["CheckFailed", CLEARS],
            ),
            (
                "a set-up error has no repeat",
                |w| {
                    let id = w.enter(0, 92.0);
                    w.void(id, SetUp)
                },
                ["ReferencePlanChanged", CLEARS],
            ),
            (
                "it has a passing repeat",
                |w| {
                    let id = w.enter(0, 92.0);
                    w.void(id, SetUp);
                    w.enter(0, 99.0);
                },
                [CLEARS, CLEARS],
            ),
            (
                "it is the second on that machine",
                |w| {
                    for plan in 0..2 {
                        let id = w.enter(plan, 92.0);
                        w.void(id, SetUp);
                        w.enter(plan, 99.0);
                    }
                },
                ["ReferencePlanChanged", CLEARS],
            ),
            (
                "it is the first on each",
                |w| {
                    for plan in [0, 20] {
                        let id = w.enter(plan, 92.0);
                        w.void(id, SetUp);
                        w.enter(plan, 99.0);
                    }
                },
                [CLEARS, CLEARS],
            ),
            (
                "a result of the end-to-end test is voided",
                |w| w.void(w.first_result(5), Typo),
                ["TestReopened", CLEARS],
            ),
            (
                "it is corrected, and the test run again",
                |w| {
                    w.void(w.first_result(5), Typo);
                    w.enter(5, 98.9);
                    w.check(EndToEnd, A);
                },
                [CLEARS, CLEARS],
            ),
            (
                "a result of the revalidation is voided",
                |w| {
                    w.repair(A);
                    let ids = w.measure_new(A, 20, 99.0);
                    w.check(Revalidation, A);
                    w.void(ids[0], Typo)
                },
                ["Event", CLEARS],
            ),
            (
                "one of the monthly check is",
                |w| {
                    w.wait_days(30);
                    let ids = w.measure_for_the_month(99.0);
                    w.check(Monthly, A);
                    w.wait_days(16);
                    w.void(ids[0], Typo)
                },
                ["MonthlyOverdue", "MonthlyOverdue"],
            ),
        ],
    );
}

#[test]
fn set_up_errors_count_as_misses_from_the_second_on() {
    let mut world = World::live();
    for expected_misses in [0, 1, 2] {
        let plan = world.predict(A, false);
        let id = world.enter(plan, 80.0);
        world.void(id, SetUp);
        world.enter(plan, 99.0);
        assert_eq!(
            world.findings(Monthly, A, true).tally.missed,
            expected_misses
        );
    }
}

fn note_lapse(world: &mut World) {
    let after = world.standing(A).validation.unwrap().last_check.place;
    world.decide(Act::Lapsed {
        machine: MachineName::new(A),
        due: Monthly,
        after,
    });
}

#[test]
fn neither_the_clock_nor_the_settings_end_a_hold() {
    check_states(
        World::live,
        &[
            ("44 days pass", |w| w.wait_days(44), [CLEARS, CLEARS]),
            (
                "46 days pass",
                |w| w.wait_days(46),
                ["MonthlyOverdue", "MonthlyOverdue"],
            ),
            (
                "one linac is then checked",
                |w| {
                    w.wait_days(46);
                    note_lapse(w);
                    w.measure_for_the_month(99.0);
                    w.check(Monthly, A);
                },
                [CLEARS, "MonthlyOverdue"],
            ),
            (
                "the clock is set back after the node saw it on A",
                |w| {
                    w.wait_days(46);
                    note_lapse(w);
                    w.wait_days(-40)
                },
                ["MonthlyOverdue", CLEARS],
            ),
            (
                "the grace is lengthened after that",
                |w| {
                    w.wait_days(46);
                    note_lapse(w);
                    w.grace_days = 99
                },
                ["MonthlyOverdue", CLEARS],
            ),
            (
                "a year passes",
                |w| w.wait_days(366),
                ["YearlyOverdue", "YearlyOverdue"],
            ),
            (
                "the clock is a day behind",
                |w| w.wait_days(-1),
                [CLEARS, CLEARS],
            ),
            (
                "it is a year behind",
                |w| w.wait_days(-365),
                ["ClockBehind", "ClockBehind"],
            ),
            (
                "the sample is 5%",
                |w| w.clinic.sample_share = 0.05,
                [CLEARS, CLEARS],
            ),
            (
                "the sample is off",
                |w| w.clinic.sample_share = 0.0,
                ["Settings", "Settings"],
            ),
            (
                "the criterion is removed",
                |w| w.clinic.criteria.clear(),
                ["Settings", "Settings"],
            ),
            (
                "a repaired linac is renamed",
                |w| {
                    w.repair(A);
                    w.clinic.machines[0].name = "C".into();
                    w.clinic.machines[0].aliases.push(A.into())
                },
                ["Event", CLEARS],
            ),
        ],
    );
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
