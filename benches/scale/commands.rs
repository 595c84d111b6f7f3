//! The everyday commands, each from the start of the program to its end.

use std::time::Instant;

use chrono::TimeDelta;
use psqa::system::clock;

use crate::filling::{Filled, patient_id};
use crate::table::{ms_since, print_row, time_row};

const RESULT: &str = "--device SimArray --criterion 3%/2mm";
const SIGNED: &str = "--by Physicist --why Reviewed";

/// Exit code 1 says that something needs a person, which is an answer too.
fn time_command(name: &str, clinics: &[Filled; 2], line: impl Fn(&Filled, usize) -> String) {
    time_row(name, clinics, |clinic, round| {
        let line = line(clinic, round);
        let ran = clinic.install.run(&line);
        let is_status = line == "qa status" && ran.code == 1 && !ran.out.is_empty();
        assert!(ran.code == 0 || is_status, "{line}: {ran:#?}");
    });
}

/// Each round takes another plan, from the `first` on.
fn entering(first: usize, gpr: f64) -> impl Fn(&Filled, usize) -> String {
    move |clinic, round| {
        let plan = clinic.cleared[first + round].id;
        format!("measurements add {plan} {RESULT} --gpr {gpr}")
    }
}

/// Each command then opens the store itself.
pub fn compare_without_a_node(clinics: &[Filled; 2]) {
    time_command(
        "`measurements add`, with no node running",
        clinics,
        entering(0, 98.0),
    );
    time_command("`qa status`, with no node running", clinics, |_, _| {
        "qa status".into()
    });
}

pub fn compare_daily_checks(clinics: &[Filled; 2]) {
    time_command("`qa daily`", clinics, |_, _| "qa daily".into());
}

/// These go through the whole store, so each is run only once.
pub fn compare_whole_store_commands(clinics: &[Filled; 2]) {
    let erase = format!("plans erase --patient {} {SIGNED}", patient_id(1));
    for (name, line) in [
        ("`plans list`", "plans list"),
        ("`measurements list`", "measurements list"),
        ("`audit`", "audit"),
        ("`verify`", "verify"),
        ("`backup`", "backup backup.tar"),
        ("`plans erase`", &erase),
    ] {
        let times_ms = clinics.each_ref().map(|clinic| {
            let start = Instant::now();
            clinic.install.run(line).ok();
            ms_since(start)
        });
        print_row(name, "ms", times_ms);
    }
}

pub fn compare(clinics: &[Filled; 2]) {
    let month_ago = clock::now().date_naive() - TimeDelta::days(30);
    let today = clock::now().date_naive();
    for line in [
        "qa status",
        "plans list --limit 50",
        "plans show PLAN",
        "plans compare PLAN OTHER",
        "measurements list --plan PLAN",
        "measurements waiting",
        "models list",
        "models show MODEL",
        "deliveries list",
        "history",
        &format!("qa report month.html --from {month_ago} --to {today}"),
    ] {
        time_command(&format!("`{line}`"), clinics, |clinic, round| {
            let [plan, other] = clinic.real_plans;
            line.replace("PLAN", &plan.to_string())
                .replace("OTHER", &other.to_string())
                .replace("MODEL", &clinic.model.to_string())
                .replace("month.html", &format!("month-{round}.html"))
        });
    }

    time_command("`measurements add`", clinics, entering(25, 98.0));
    time_command(
        "The same, by patient and label",
        clinics,
        |clinic, round| {
            let plan = &clinic.cleared[50 + round];
            let names = format!(
                "--patient-id {} --plan-label {}",
                plan.patient_id, plan.plan_label
            );
            format!("measurements add {names} {RESULT} --gpr 98")
        },
    );
    time_command("`plans sign-off`", clinics, |clinic, round| {
        format!("plans sign-off {} {SIGNED}", clinic.cleared[round].id)
    });
    time_command("`plans order`", clinics, |clinic, round| {
        format!("plans order {} {SIGNED}", clinic.cleared[75 + round].id)
    });
    time_row(
        "A failing result, finding it, and its void",
        clinics,
        |clinic, round| {
            let install = &clinic.install;
            install.run(&entering(100, 9.8)(clinic, round)).ok();
            let plan = clinic.cleared[100 + round].id;
            let results = install.list(&format!("measurements list --plan {plan}"));
            let result = crate::support::id(&results[0]);
            install
                .run(&format!("measurements void {result} {SIGNED}"))
                .ok();
        },
    );
}
