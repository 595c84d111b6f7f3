//! Sharing tables between clinics, and learning from them.

use std::sync::LazyLock;

use serde_json::json;

use crate::support::clinic::Clinic;
use crate::support::{Install, csv_rows};

/// A simulated clinic with a history of 60 plans, whose linac has this leaf gap.
fn clinic(seed: u64, leaf_gap_mm: f64) -> Install {
    let mut clinic = Clinic::empty();
    (clinic.site.seed, clinic.site.errors.leaf_gap_mm) = (seed, leaf_gap_mm);
    clinic.send_and_measure(60);
    clinic.install
}

static TABLES: LazyLock<[String; 2]> = LazyLock::new(|| {
    [(11, -0.3), (12, -0.5)].map(|(seed, gap)| {
        let install = clinic(seed, gap);
        install.run("sites export table.csv").ok();
        install.read("table.csv")
    })
});

fn with_tables(install: Install) -> Install {
    install.write("a.csv", &TABLES[0]);
    // As a German spreadsheet saves it.
    install.write(
        "b.csv",
        format!(
            "\u{feff}Shared table\r\n{}",
            TABLES[1]
                .replace(',', ";")
                .replace('.', ",")
                .replace('\n', "\r\n")
        ),
    );
    install
}

#[test]
fn an_export_holds_rates_and_metrics_and_nothing_that_identifies() {
    let install = clinic(13, -0.35);
    install.run("sites export own.csv").ok();
    let (table, plans) = (install.read("own.csv"), install.list("plans list"));
    for field in [
        "id",
        "patient_id",
        "patient_name",
        "plan_label",
        "sop_instance_uid",
        "machine",
    ] {
        assert!(
            plans
                .iter()
                .all(|plan| !table.contains(plan[field].as_str().unwrap())),
            "{field}"
        );
    }
    let (rows, measured) = (csv_rows(&table), install.list("measurements list"));
    let mut exported: Vec<f64> = rows
        .iter()
        .map(|row| row["gpr 3%/2mm global 10"].parse().unwrap())
        .collect();
    let mut stored: Vec<f64> = measured
        .iter()
        .filter(|own| own["criterion"] == "3%/2mm")
        .map(|own| own["gpr"].as_f64().unwrap())
        .collect();
    exported.sort_by(f64::total_cmp);
    stored.sort_by(f64::total_cmp);
    assert!(
        exported == stored
            && rows.len() == 60
            && !table.contains("2024-")
            && rows[0].contains_key("mcs@1")
    );
}

#[test]
fn each_method_gives_an_ordinary_model_that_never_sees_its_own_test_plans() {
    let install = with_tables(clinic(14, -0.4));
    install.run("sites export own.csv").ok();
    for (method, algorithm) in [
        ("fine-tuned", "fine-tuned ACLR"),
        ("pooled", "pooled ACLR"),
        ("msvcgan", "MSVCGAN-ACLR"),
    ] {
        let said = install
            .run(&format!(
                "sites train --method {method} --machine TrueBeam1 a.csv b.csv own.csv"
            ))
            .ok();
        assert!(
            said.contains("own.csv gives 0 measurements") && said.contains("b.csv gives 60"),
            "{said}"
        );
        let id = said.lines().last().unwrap();
        let model = install.json(&format!("models show {id}"));
        assert_eq!(
            json!([model["algorithm"], model["state"], model["simulated"]]),
            json!([algorithm, "trained", true])
        );
        let results = &model["card"]["targets"][2]["cross_validation"];
        assert!(
            results["plans"] == 48
                && results["errors"]["mae"].as_f64() < results["median_errors"]["mae"].as_f64(),
            "{method}: {results}"
        );
        if method == "fine-tuned" {
            install
                .run(&format!("models activate {id} --by Physicist"))
                .fails(1, "has not passed commissioning");
            install
                .run(&format!("models commission {id} --by Physicist"))
                .fails(1, "commissioning-");
        }
    }
    install.write("old.csv", TABLES[0].replace("mcs@1", "mcs@0"));
    install
        .run("sites train a.csv old.csv")
        .fails(1, "revision 0 of the metric mcs");
    install
        .run("sites train a.csv a.csv")
        .fails(1, "the same table");
}

#[test]
fn the_comparison_skips_sizes_that_leave_too_few_test_rows() {
    let lines = with_tables(Install::empty())
        .list("sites compare a.csv b.csv --seeds 1 --target 2%/2mm:80");
    let cases: Vec<String> = lines
        .iter()
        .map(|line| {
            format!(
                "{} {}",
                line["local_measurements"],
                line["method"].as_str().unwrap()
            )
        })
        .collect();
    assert_eq!(
        cases.join(", "),
        "0 pooled, 0 fine_tuned, 0 msvcgan, 20 local, 20 pooled, 20 fine_tuned, 20 msvcgan"
    );
    assert!(lines.iter().all(|line| line["sites"] == 2));
}

/// Every plan measures 99 at one site and 90 at the other, and nothing else tells them apart.
#[test]
fn a_held_out_site_is_predicted_from_the_others_alone() {
    let install = Install::empty();
    let rows = (0..120).map(|row| {
        format!(
            "{},{},{}\n",
            ["A", "B"][row % 2],
            row / 2,
            [99, 90][row % 2]
        )
    });
    install.write(
        "table.csv",
        format!("linac,mu,gpr\n{}", rows.collect::<String>()),
    );
    let lines =
        install.list("sites compare table.csv --site-column linac --target gpr:95 --seeds 1");
    for (line, mae) in [(0, 9.0), (1, 9.0), (2, 9.0), (3, 0.0)] {
        assert!(
            (lines[line]["mae"]["mean"].as_f64().unwrap() - mae).abs() < 0.5,
            "{}",
            lines[line]
        );
    }
}

#[test]
fn retyped_headings_are_read_and_lost_ones_are_named() {
    let install = Install::empty();
    for (name, headings) in [
        ("a.csv", "mean_area_mm2@1,mcs@1"),
        ("b.csv", "Mean area mm2@1,MCS"),
    ] {
        let header =
            "order,group,level,machine_type,device,planning_system,weight,gpr 3%/2mm global 10";
        let row = |row: usize| {
            format!(
                "{row},g{row},plan,truebeam,A,Eclipse,1,{},{},0.{row}\n",
                85 + row % 15,
                500 + row
            )
        };
        install.write(
            name,
            format!(
                "{header},{headings}\n{}",
                (0..32).map(row).collect::<String>()
            ),
        );
    }
    let said = install
        .run("sites compare a.csv b.csv --sizes 0 --seeds 1 --target 3%/2mm:90")
        .err;
    for line in [
        "Features: mean_area_mm2\n",
        "with its revision): MCS\n",
        "of its rows): mcs\n",
    ] {
        assert!(said.contains(line), "{line} is not in {said}");
    }
}
