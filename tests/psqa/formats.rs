//! Data directories of earlier formats.

use std::collections::BTreeSet;
use std::fs;

use psqa::app::admin::audit_log::AuditPage;
use psqa::app::admin::keep_house;
use psqa::app::plans::{ListPlans, Worklist};
use psqa::app::{Op, control};
use psqa::domain::time::Days;
use psqa::formats::dicom::rtplan;
use psqa::store::format::View;
use psqa::system::settings::Settings;
use serde_json::{Value, json};

use crate::support::clinic::BY;
use crate::support::{Install, codes, id, in_project};

/// Never make these files anew: they stand for what users have stored.
pub fn stored_in_format(format: u32) -> Install {
    let (install, file) = (
        Install::empty(),
        fs::File::open(in_project(&format!("testdata/format-{format}.tar.gz"))),
    );
    tar::Archive::new(flate2::read::GzDecoder::new(file.unwrap()))
        .unpack(install.folder())
        .unwrap();
    install
}

#[test]
fn a_data_directory_of_each_format_opens_whole() {
    let installs: Vec<Install> = (1..=psqa::store::format::FORMAT)
        .map(stored_in_format)
        .collect();
    installs.iter().for_each(check_sample);
    assert_eq!(installs[2].list("measurements waiting")[0]["gpr"], 97.5);
    let ordered = installs[1].list("plans list").remove(36);
    installs[1]
        .run(&format!("plans reassess {}", id(&ordered)))
        .ok();
    assert!(
        ordered["signed_off"] == true
            && codes(&installs[1].list("plans list")[36]).contains(&"ordered")
    );
}

fn check_sample(install: &Install) {
    install.run("verify").ok();
    let [plans, measurements, models, users] = ["plans", "measurements", "models", "users"]
        .map(|kind| install.list(&format!("{kind} list")));
    assert_eq!(
        [plans.len(), measurements.len(), models.len(), users.len()],
        [37, 36, 1, 1]
    );
    assert_eq!(
        measurements
            .iter()
            .filter(|own| !own["voided"].is_null())
            .count(),
        1
    );
    let sent = install.json(&format!("plans show {}", id(&plans[36])));
    assert_eq!(
        json!([
            sent["patient_id"],
            sent["verdict"],
            sent["predictions"][0]["model"],
            sent["deliveries"][0]["state"]
        ]),
        json!(["F36", "measure", models[0]["id"], "pending"])
    );
    install
        .run(&format!(
            "models show {} --report report.pdf",
            id(&models[0])
        ))
        .ok();
    install
        .run(&format!("plans show {} --pdf plan.pdf", id(&sent)))
        .ok();
    assert!(install.run("audit").ok().contains("put in shadow"));
}

#[test]
fn plans_and_audit_entries_of_each_format_are_found_through_the_indexes() {
    for format in 1..=psqa::store::format::FORMAT {
        let install = stored_in_format(format);
        // So that some of the sample's results fail.
        let stricter = "\n[[criteria]]\nname = '3%/2mm'\naction_limit = 98.0\n";
        install.write("psqa.toml", install.read("psqa.toml") + stricter);
        let settings = Settings::load(&install.path("psqa.toml")).unwrap();
        let app = control::take_store(&settings).unwrap();
        let now = psqa::system::clock::now();
        keep_house(&app, now).unwrap();

        let all = ListPlans::default().run(&app, now).unwrap();
        let found = |view, search: &str, day| {
            let query = Worklist {
                view,
                search: search.into(),
                days: Days { from: day, to: day },
                ..Worklist::default()
            };
            let plans = query.run(&app, now).unwrap().plans;
            BTreeSet::from_iter(plans.iter().map(|plan| plan.id))
        };
        let sent = &all[36];
        let day = Some(sent.received_at.date_naive());
        assert_eq!(found(View::All, &sent.id.short(), day), [sent.id].into());
        assert_eq!(found(View::Received, "36", None), [sent.id].into());

        let failed = all.iter().filter(|plan| plan.measurement_failed);
        let failed = BTreeSet::from_iter(failed.map(|plan| plan.id));
        assert!(!failed.is_empty() && failed.len() < 36);
        assert_eq!(found(View::Failed, "", None), failed);

        let query = AuditPage {
            action: Some("put in shadow".into()),
            ..AuditPage::default()
        };
        assert_eq!(query.run(&app, now).unwrap().entries.len(), 1);
    }
}

#[test]
fn results_and_orders_of_format_1_still_bind_copies_of_their_plans() {
    let install = stored_in_format(1);
    let copy_of = |index: usize| {
        let stored = install.json(&format!(
            "plans show {}",
            id(&install.list("plans list")[index])
        ))["stored_file"]
            .clone();
        let (mut identity, plan) =
            rtplan::read_plan(&fs::read(stored.as_str().unwrap()).unwrap()).unwrap();
        identity.sop_instance_uid = "2.25.7".into();
        install.write("copy.dcm", rtplan::write(&identity, &plan).unwrap());
        install.json("assess copy.dcm")["basis"].clone()
    };
    // The sample has no order, so one is added as format 1 kept it: in the audit log alone, once
    // signed off.
    let index = sled::open(install.path("data/index")).unwrap();
    let sent = index
        .scan_prefix("current/")
        .values()
        .next()
        .unwrap()
        .unwrap();
    let subject: String = serde_json::from_slice(&sent).unwrap();
    let order = json!({
        "at": "2026-01-05T09:00:00+01:00",
        "by": BY,
        "action": "ordered a measurement",
        "subject": subject,
        "detail": "New site",
    });
    index
        .insert("audit/ffffffffffffffff", order.to_string().as_bytes())
        .and(index.flush())
        .unwrap();
    drop(index);
    assert_eq!(copy_of(36)["ordered"], "New site");
    assert_eq!(copy_of(5)["related_measured"].as_array().unwrap().len(), 1);
}

/// The sample's model, as if it had gone live today after predicting so many plans that were then
/// measured.
fn with_a_live_model(predicted: usize, suspension: Value) -> Install {
    let install = stored_in_format(1);
    let index = sled::open(install.path("data/index")).unwrap();
    let records = |table: &str| -> Vec<Value> {
        index
            .scan_prefix(table)
            .values()
            .map(|bytes| serde_json::from_slice(&bytes.unwrap()).unwrap())
            .collect()
    };
    let put =
        |key: String, record: &Value| index.insert(key, record.to_string().as_bytes()).unwrap();
    let (mut model, mut frozen) = (records("models/").remove(0), records("frozen/").remove(0));
    let mut result = records("measurements/")
        .into_iter()
        .find(|own| own["voided"].is_null())
        .unwrap();
    let mut plan = records("plans/")
        .into_iter()
        .find(|own| own["id"] == result["plan"])
        .unwrap();
    // The model was trained on the sample's own plans, so these are copies under new ids.
    let plans: Vec<String> = (0..predicted)
        .map(|number| format!("{number:064x}"))
        .collect();
    for new_id in &plans {
        (plan["id"], result["plan"], result["id"]) = (json!(new_id), json!(new_id), json!(new_id));
        (frozen["plan"], frozen["at"]) = (json!(new_id), json!("2025-12-01T09:00:00Z"));
        put(format!("plans/{new_id}"), &plan);
        put(format!("measurements/{new_id}/{new_id}"), &result);
        put(format!("frozen/{}/{new_id}", id(&model)), &frozen);
    }
    let now = psqa::system::clock::now();
    model["stage"] = json!("live");
    model["commissioning"]["deciding"] =
        json!([{"criterion": "3%/2mm", "normalisation": "global", "dose_threshold": 10.0}]);
    model["validation"] =
        json!({"at": now, "reference_set": plans, "last_daily": now, "last_monthly": now});
    model["suspension"] = suspension;
    put(format!("models/{}", id(&model)), &model);
    index.flush().unwrap();
    install
}

#[test]
fn a_live_model_keeps_a_machine_only_with_twenty_plans_of_it_and_a_suspension_stays() {
    let by_hand = json!({
        "cause": "by_hand",
        "at": psqa::system::clock::now(),
        "by": BY,
        "why": "Doubts",
        "machines": [],
    });
    for (predicted, suspension, state) in [
        (20, Value::Null, "live"),
        (19, Value::Null, "shadow"),
        (20, by_hand, "suspended"),
    ] {
        let install = with_a_live_model(predicted, suspension);
        assert_eq!(install.list("models list")[0]["state"], state);
        let status = install.run("qa status --format json").out;
        assert_eq!(
            status.contains("machine_in_shadow"),
            state == "shadow",
            "{status}"
        );
    }
}
