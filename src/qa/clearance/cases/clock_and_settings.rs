//! The holds that follow from the time and from the settings.

use super::case::{CLEARS, Case};
use super::world::{A, World};
use crate::domain::names::MachineName;
use crate::qa::clearance::Act;
use crate::qa::clearance::CheckKind::Monthly;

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
    Case::live("44 days pass")
        .when(|world| world.wait_days(44))
        .expect_states([CLEARS, CLEARS]);

    Case::live("46 days pass")
        .when(|world| world.wait_days(46))
        .expect_states(["MonthlyOverdue", "MonthlyOverdue"]);

    Case::live("one linac is then checked")
        .when(|world| {
            world.wait_days(46);
            note_lapse(world);
            world.measure_for_the_month(99.0);
            world.check(Monthly, A);
        })
        .expect_states([CLEARS, "MonthlyOverdue"]);

    Case::live("the clock is set back after the node saw it on A")
        .when(|world| {
            world.wait_days(46);
            note_lapse(world);
            world.wait_days(-40);
        })
        .expect_states(["MonthlyOverdue", CLEARS]);

    Case::live("the grace is lengthened after that")
        .when(|world| {
            world.wait_days(46);
            note_lapse(world);
            world.grace_days = 99;
        })
        .expect_states(["MonthlyOverdue", CLEARS]);

    Case::live("a year passes")
        .when(|world| world.wait_days(366))
        .expect_states(["YearlyOverdue", "YearlyOverdue"]);

    Case::live("the clock is a day behind")
        .when(|world| world.wait_days(-1))
        .expect_states([CLEARS, CLEARS]);

    Case::live("it is a year behind")
        .when(|world| world.wait_days(-365))
        .expect_states(["ClockBehind", "ClockBehind"]);

    Case::live("the sample is 5%")
        .when(|world| world.clinic.sample_share = 0.05)
        .expect_states([CLEARS, CLEARS]);

    Case::live("the sample is off")
        .when(|world| world.clinic.sample_share = 0.0)
        .expect_states(["Settings", "Settings"]);

    Case::live("the criterion is removed")
        .when(|world| world.clinic.criteria.clear())
        .expect_states(["Settings", "Settings"]);

    Case::live("a repaired linac is renamed")
        .when(|world| {
            world.repair(A);
            world.clinic.machines[0].name = "C".into();
            world.clinic.machines[0].aliases.push(A.into());
        })
        .expect_states(["Event", CLEARS]);
}
