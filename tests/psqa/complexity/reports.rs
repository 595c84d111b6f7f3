//! The rank, the help and the comparison of two plans, in every format.

use std::fs;
use std::path::Path;

use psqa::app::outbox::rendering;
use psqa::domain::plan::Beam;
use psqa::learn::simulate::Design;
use serde_json::{Value, json};

use super::{arc, arcs, edited_arc, id_of};
use crate::need;
use crate::support::clinic::{Clinic, file};
use crate::support::peers::{Pacs, destination, free_port, read_report, tool};
use crate::support::web::Http;
use crate::support::{Install, MACHINE, csv_rows, data, files_in, run, text, wire};

const FOLDER: &str = "[[destinations]]\nname = 'folder'\nkind = 'folder'\npath = 'reports'\n\
                      formats = ['pdf']\n";
const WEB: &str = "[web]\nlisten = '127.0.0.1:0'\n";

fn page_one(pdf: &Path) -> Result<String, String> {
    let page = run(tool("pdftotext")?.args(["-layout", "-l", "1", text(pdf), "-"])).ok();
    Ok(page.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// With twenty imported arcs, whose gaps are 20 to 39 mm.
fn with_history(settings: &str) -> Install {
    let install = Install::new(&format!("{MACHINE}{settings}"));
    fs::create_dir(install.path("history")).unwrap();
    for (index, plan) in arcs(20..40, "Plan").into_iter().enumerate() {
        install.write(&format!("history/{index}.dcm"), plan);
    }
    install.run("plans import history").ok();
    install
}

/// Two arcs with gaps of 12 mm. The second narrows to 4 mm from control point 8 to 14.
fn hard_plan() -> Vec<u8> {
    edited_arc(12.0, |identity, plan| {
        identity.plan_label = "Hard".into();
        let mut second = Beam {
            number: 2,
            name: "Back".into(),
            ..plan.groups[0].beams[0].clone()
        };
        let pairs = second.layers[0].pairs();
        for point in &mut second.control_points[8..=14] {
            point.leaves_mm = vec![[vec![0.0; pairs], vec![4.0; pairs]].concat().into()];
        }
        plan.groups[0].beams.push(second);
    })
}

/// For the same patient, under the same label.
fn replan() -> Vec<u8> {
    edited_arc(60.0, |identity, _| {
        identity.patient_id = "P12".into();
        identity.plan_label = "Hard".into();
    })
}

fn log_in(install: &Install) -> Http {
    let log = install.read("node.log");
    let (_, rest) = log.split_once("console is at ").unwrap();
    let mut http = Http::new(rest.lines().next().unwrap(), None);
    let password = install.run("users add viewer --role viewer").ok();
    http.log_in("viewer", password.trim());
    http
}

#[test]
fn every_format_gives_the_rank_the_usual_ranges_and_the_help() {
    let port = free_port();
    let pacs = need!(Pacs::start(port, &[]));
    let install = with_history(&[&destination("pacs", port), FOLDER, WEB].concat());
    let node = install.serve();
    wire::send(node.port, &hard_plan());
    install.settled();

    let id = id_of(&hard_plan());
    let shown = install.json(&format!("plans show {id}"));
    let complexity = &shown["complexity"];
    assert_eq!(
        json!([complexity["rank"], complexity["among"]]),
        json!([1.0, 20])
    );
    let points = &shown["hard_spot"]["stretch"]["control_points"];
    assert!(
        points[0].as_u64() >= Some(8) && points[1].as_u64() <= Some(14),
        "{points}"
    );

    let sr = need!(read_report(&pacs.files()[0]));
    let numbers = &sr["groups"][0]["numbers"];
    assert_eq!([&numbers["RANK"], &numbers["RANK_AMONG"]], [1.0, 20.0]);

    let pdf = need!(page_one(&files_in(&install.path("reports"))[0]));
    let html = log_in(&install).get(&format!("/plans/{id}")).body;
    let terminal = install.run(&format!("plans show {id}")).ok();
    for report in [&terminal, sr["text"].as_str().unwrap(), &pdf, &html] {
        for part in [
            "More complex than all 20 comparable plans",
            "Look at this one.",
            // The usual gaps: 20.95 to 38.05 mm.
            "21 to 38",
            "Beam 2 (Back) delivers the most through narrow gaps",
            "An MU objective",
            "has not been computed",
        ] {
            assert!(report.contains(part), "{part:?} is not in {report}");
        }
    }
    for report in [&pdf, &html] {
        assert!(report.contains("Narrow gaps along the arc"), "{report}");
    }
}

#[test]
fn a_replan_shows_what_changed_and_any_two_plans_can_be_compared() {
    let install = with_history(WEB);
    let node = install.serve();
    for plan in [hard_plan(), replan()] {
        wire::send(node.port, &plan);
        install.settled();
    }
    let [old, new, imported] = [hard_plan(), replan(), arc(30.0, "Plan")].map(|plan| id_of(&plan));

    // 2,000 MU became 200, for 2 Gy.
    let report = install.run(&format!("plans show {new}")).ok();
    assert!(
        report.contains("MU per gray from 1000 MU/Gy to 100 MU/Gy."),
        "{report}"
    );
    assert!(report.contains("from 100% to 0%") && !report.contains("re-optimise"));

    let compare = format!(
        "plans compare {} {}",
        &new[..12],
        imported[..12].to_uppercase()
    );
    let table = install.run(&compare).ok();
    let row = table
        .lines()
        .find(|line| line.starts_with("Median leaf gap"));
    let cells = Vec::from_iter(row.unwrap().split_whitespace().skip(3));
    assert_eq!(cells, ["60.0", "mm", "30.0", "mm", "-50%"]);
    let rows = csv_rows(&install.run(&format!("{compare} --format csv")).ok());
    let mu = rows.iter().find(|row| row["figure"] == "mu").unwrap();
    assert_eq!([&mu["first"], &mu["second"]], ["200", "400"]);
    assert_eq!(install.json(&compare)[1]["verdict"], Value::Null);
    install
        .run(&format!("plans compare {new} zzz"))
        .fails(1, "zzz");

    let http = log_in(&install);
    let link = format!("/plans/{old}/compare?with={new}");
    assert!(http.get(&format!("/plans/{new}")).body.contains(&link));
    assert!(
        http.get(&format!("/plans/{old}/compare"))
            .body
            .contains(&link)
    );
    assert!(http.get(&link).body.contains("-90%"));
    let found = http.get(&format!("/plans/{old}/compare?search=p30")).body;
    assert!(found.contains(&format!("?with={imported}")));
}

#[test]
fn the_beams_of_public_plans_are_drawn_small_and_on_page_one() {
    let install = Install::new("");
    // One layer, two layers, an arc that turns back, and fixed fields.
    for ending in ["947b.dcm", "3e81.dcm", "e18f.dcm", "38d1.dcm"] {
        let mut plans = files_in(&need!(data("plans"))).into_iter();
        let plan = plans.find(|path| text(path).ends_with(ending)).unwrap();
        let assessed = install.json(&format!("assess {} --pdf report.pdf", text(&plan)));

        let beams = assessed["metrics"][0]["beams"].as_array().unwrap().len();
        let page = need!(page_one(&install.path("report.pdf")));
        assert_eq!(page.matches("cm across").count(), beams, "{page}");
        let bytes = fs::metadata(install.path("report.pdf")).unwrap().len();
        assert!(bytes < 150_000, "{ending}: {bytes} bytes");
    }
}

#[test]
fn a_flagged_replan_has_its_changes_help_and_pictures_on_page_one() {
    let mut clinic = Clinic::live("");
    let first = clinic.new_plan(Some(Design::COMPLEX));
    let mut second = clinic.new_plan(Some(Design::COMPLEX));
    second.identity.patient_id = first.identity.patient_id.clone();
    second.identity.patient_name = "Featherstonehaugh-Cholmondeley^Maximiliana".into();
    clinic.send(&first);
    clinic.send(&second);

    let document = clinic.show(&second).document().unwrap();
    let document = rendering::with_pictures_of(&file(&second), document);
    let pdf = rendering::pdf(&document, &clinic.app.settings()).unwrap();
    let page = need!(page_one(&clinic.install.write("replan.pdf", pdf)));
    for part in [
        "Measure this plan",
        "Changed: Predicted",
        "If you re-optimise",
    ] {
        assert!(page.contains(part), "{part:?} is not in {page}");
    }
    assert_eq!(page.matches("cm across").count(), 2, "{page}");
}
