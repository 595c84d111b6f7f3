//! `psqa history`.

use psqa::app::models::FetchHistory;
use psqa::app::survey::{MachineHistory, Step, SurveyHistory};
use serde_json::json;

use crate::importer::with_plans;
use crate::support::clinic::{Clinic, TRAINED};
use crate::support::{Install, MACHINE, csv_rows};

#[test]
fn an_empty_installation_is_told_where_to_start() {
    let install = Install::new("");
    assert!(install.run("history").ok().contains("[[machines]]"));
    install.configure(MACHINE);
    let text = install.run("history").ok();
    assert!(
        text.contains("at least 75 more measured plans, or 35 more that fail"),
        "{text}"
    );
    assert!(
        text.contains("Next: psqa measurements import PATH"),
        "{text}"
    );
    assert!(!install.path("data").exists());
}

#[test]
fn it_counts_first_attempts_and_groups_what_waits() {
    let install = with_plans("");
    install.write(
        "qa.csv",
        "patient_id,plan_label,date,device,criterion,gpr\n\
         000123,Prostate,2024-02-01,ArcCHECK,3%/2mm,85.0\n\
         000123,Prostate,2024-02-02,Arc Check,3%/2mm,99.0\n\
         77,Lung,2024-02-01,ArcCHECK,3%/2mm,97.0\n\
         77,Lung,2024-03-05,ArcCHECK,3%/2mm,96.0\n\
         77,Brain,2024-02-01,ArcCHECK,3%/2mm,97.0\n\
         88,Lung,2024-02-01,ArcCHECK,3%/2mm,70.0\n\
         99,Lung,2024-02-01,ArcCHECK,3%/2mm,98.0\n\
         99,Neck,2024-02-01,ArcCHECK,3%/2mm,pending\n",
    );
    install
        .run("measurements import qa.csv")
        .fails(1, "5 with problems");
    let survey = install.json("history");
    let machine = &survey["machines"][0];
    assert_eq!(machine["step"], "add_machine");
    assert_eq!(survey["verification_plans"], 1);

    let groups = survey["waiting"].as_array().unwrap().iter();
    let groups: Vec<_> = groups
        .map(|it| json!([it["cause"], it["results"], it["possible_failures"]]))
        .collect();
    let expected = json!([
        ["no_plan", 2, 1],
        ["no_plan_fits", 1, 0],
        ["several_plans", 1, 0],
        ["unreadable", 1, 0]
    ]);
    assert_eq!(json!(groups), expected);

    let alias = &machine["machine"];
    install.configure(&format!(
        "[[machines]]\nname = 'A'\nprofile = 'truebeam'\naliases = [{alias}]"
    ));
    let rows = csv_rows(&install.run("history --format csv").ok());
    assert_eq!(rows.len(), 1);
    for (column, value) in [
        ("machine", "A"),
        ("plans", "3"),
        ("results", "3"),
        ("measured_plans", "2"),
        ("failures", "1"),
        ("more_plans_to_train", "28"),
        ("more_plans_to_commission", "73"),
        ("more_failures_to_commission", "34"),
        ("next_step", "psqa plans fetch --archive NAME --waiting"),
    ] {
        assert_eq!(rows[0][column], value, "{column}");
    }
}

fn only_machine(clinic: &Clinic) -> MachineHistory {
    clinic.run(SurveyHistory).unwrap().machines.remove(0)
}

#[test]
fn it_counts_as_training_does_and_follows_a_model_until_it_is_live() {
    let mut clinic = Clinic::trained("");
    let machines = Vec::new();
    let history = clinic.run(FetchHistory { machines }).unwrap().history;
    let surveyed = only_machine(&clinic);
    assert!(surveyed.needs.has_enough && surveyed.criteria.len() == 3);
    for count in &surveyed.criteria {
        let limit = count.action_limit.unwrap().0;
        let rates = history.rates().filter(|it| it.criterion == count.criterion);
        assert_eq!(
            count.failures,
            Some(rates.filter(|it| it.gpr < limit).count())
        );
    }
    assert_eq!(surveyed.step, Step::Commission);

    let model = TRAINED.models[0];
    assert!(clinic.commission(model));
    assert_eq!(only_machine(&clinic).step, Step::StartShadow);
    clinic.put_in_shadow(model).unwrap();
    assert_eq!(only_machine(&clinic).step, Step::GoLive);
    clinic.send_and_measure(20);
    clinic.activate(model, "Reviewed").unwrap();
    assert_eq!(only_machine(&clinic).step, Step::KeepChecking);
    clinic.wait(chrono::TimeDelta::days(90));
    assert_eq!(only_machine(&clinic).step, Step::LiftHolds);
}
