//! Finding plans by their names, ids, days and machines.

use chrono::{NaiveDate, TimeDelta};
use psqa::app::Blob;
use psqa::app::plans::{ImportPlans, ListPlans, ListUnknownMachines, Worklist};
use psqa::domain::time::Days;
use psqa::store::format::View;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::clinic::{BY, Clinic, file};
use crate::support::id;

fn import(clinic: &mut Clinic, patient_id: &str, name: &str, label: &str) {
    let mut plan = clinic.new_plan(None);
    plan.identity.patient_id = patient_id.into();
    plan.identity.patient_name = name.into();
    plan.identity.plan_label = label.into();
    let files = vec![Blob(file(&plan))];
    let by = BY.into();
    clinic.run(ImportPlans { files, by }).unwrap();
}

/// The patient ids on all pages, newest first.
fn found(clinic: &Clinic, mut query: Worklist) -> Vec<String> {
    let mut patients = Vec::new();
    loop {
        let page = clinic.run(query.clone()).unwrap();
        patients.extend(page.plans.into_iter().map(|plan| plan.patient_id));
        if page.older.is_none() {
            return patients;
        }
        query.before = page.older;
    }
}

fn search(words: &str) -> Worklist {
    Worklist {
        view: View::All,
        search: words.into(),
        ..Worklist::default()
    }
}

#[test]
fn the_worklist_and_the_command_find_a_plan_as_people_type_it() {
    let mut clinic = Clinic::empty();
    import(&mut clinic, "A1", "Müller^Jörg", "Lunge");
    import(&mut clinic, "A2", "GARCÍA^ANA", "Mama");
    import(&mut clinic, "A3", "O'Brien^Seán", "H&N");
    import(&mut clinic, "RT-000778", "Miller^Ann", "Brain");
    let plan = clinic.run(search("Mama")).unwrap().plans[0].id;

    for (words, patient) in [
        ("Muller", "A1"),
        ("mueller, jorg", "A1"),
        ("garcia", "A2"),
        (&plan.short(), "A2"),
        (&plan.to_string().to_uppercase(), "A2"),
        ("OBrien", "A3"),
        ("h&n", "A3"),
        ("778", "RT-000778"),
        ("0778", "RT-000778"),
    ] {
        assert_eq!(found(&clinic, search(words)), [patient], "{words}");
        let list = ListPlans {
            search: Some(words.into()),
            ..ListPlans::default()
        };
        let listed = clinic.run(list).unwrap();
        assert_eq!(
            Vec::from_iter(listed.iter().map(|plan| &plan.patient_id)),
            [patient]
        );
    }
    assert!(found(&clinic, search("Muller Ann")).is_empty());
}

#[test]
fn a_machine_that_the_settings_lack_is_offered_and_finds_its_plans() {
    let mut clinic = Clinic::empty();
    import(&mut clinic, "A1", "", "");
    clinic.site.machine = "Halcyon 2".into();
    import(&mut clinic, "A2", "", "");

    let unknown = clinic.run(ListUnknownMachines).unwrap();
    assert_eq!(
        Vec::from_iter(unknown.iter().map(|name| name.as_str())),
        ["Halcyon 2"]
    );
    let on_halcyon = Worklist {
        machine: Some("HALCYON 2".into()),
        ..search("")
    };
    assert_eq!(found(&clinic, on_halcyon), ["A2"]);
}

#[test]
fn a_period_gives_each_of_its_plans_once_although_the_clock_was_set_back() {
    let mut clinic = Clinic::empty();
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut stored = Vec::new();
    for number in 0..130 {
        clinic.wait(TimeDelta::days(random.random_range(-6..12)));
        let label = ["Lung", "Brain"][number % 2];
        import(&mut clinic, &format!("P{number}"), "", label);
        stored.push((format!("P{number}"), label, clinic.now.date_naive()));
    }
    stored.reverse();

    for round in 0..40 {
        let mut ends = [(); 2].map(|()| stored[random.random_range(0..130)].2);
        ends.sort();
        let [from, to] = ends.map(|day| random.random_bool(0.8).then_some(day));
        let words = ["", "lung"][round % 2];

        let is_inside = |day| from.unwrap_or(day) <= day && day <= to.unwrap_or(day);
        let expected: Vec<&str> = stored
            .iter()
            .filter(|(_, label, day)| is_inside(*day) && (words.is_empty() || *label == "Lung"))
            .map(|(patient, ..)| patient.as_str())
            .collect();
        let query = Worklist {
            days: Days { from, to },
            ..search(words)
        };
        assert_eq!(found(&clinic, query), expected, "{from:?} to {to:?}");
    }
}

#[test]
fn the_commands_take_a_range_of_dates() {
    let mut clinic = Clinic::empty();
    assert_eq!(
        clinic.now.date_naive(),
        NaiveDate::from_ymd_opt(2024, 1, 8).unwrap()
    );
    for patient in ["A8", "A9", "A10"] {
        import(&mut clinic, patient, "", "");
        clinic.wait(TimeDelta::days(1));
    }
    let Clinic { app, install, .. } = clinic;
    drop(app);

    let all = install.list("plans list");
    for (range, expected) in [
        ("--from 2024-01-09", &all[1..]),
        ("--to 9.1.2024", &all[..2]),
        ("--from 2024-01-09 --to 2024-01-09", &all[1..2]),
        ("--to 2024-01-07", &[]),
    ] {
        let plans = install.list(&format!("plans list {range}"));
        assert_eq!(
            Vec::from_iter(plans.iter().map(id)),
            Vec::from_iter(expected.iter().map(id))
        );
        let mut entries = install.list(&format!("audit {range}"));
        entries.retain(|entry| entry["action"] == "imported plans");
        assert_eq!(entries.len(), expected.len(), "{range}");
    }
    install
        .run("audit --from 2024-01-09 --to 2024-01-08")
        .fails(2, "before the first");
}
