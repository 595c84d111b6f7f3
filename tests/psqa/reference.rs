//! Public plans, held to values from an independent implementation and from other people's tools.

mod delivery;
mod editing;
mod enhanced;
mod scope;

use std::collections::HashMap;

use psqa::domain::plan::ProfileName;
use psqa::learn::simulate::Site;
use psqa::metrics;
use psqa::metrics::catalogue;
use psqa::qa::clearance::ProcessLimits;

use crate::need;
use crate::support::{Ran, csv_rows, data, psqa, run};

fn computed() -> Result<(Vec<HashMap<String, String>>, Ran), String> {
    let ran =
        run(psqa(["metrics", "--format", "csv"]).args([data("plans")?, data("other-objects")?]));
    Ok((csv_rows(&ran.out), ran))
}

fn table(path: &str) -> Result<Vec<HashMap<String, String>>, String> {
    Ok(csv_rows(&std::fs::read_to_string(data(path)?).unwrap()))
}

fn agree(ours: &str, theirs: &str, relative: f64) -> bool {
    match (ours.parse::<f64>(), theirs.parse::<f64>()) {
        (Ok(ours), Ok(theirs)) => (ours - theirs).abs() <= 1e-9 + relative * theirs.abs(),
        _ => ours.is_empty() && theirs.is_empty(),
    }
}

#[test]
fn every_metric_of_every_beam_matches_the_reference() {
    let ((ours, _), expected) = (need!(computed()), need!(table("reference/expected.csv")));
    assert_eq!(ours.len(), expected.len());
    let mut differences = Vec::new();
    for row in &expected {
        let same_beam = |own: &&HashMap<_, String>| {
            own["file"].ends_with(&row["file"])
                && ["fraction_group", "beam_number"]
                    .iter()
                    .all(|&key| own[key] == row[key])
        };
        let own = ours.iter().find(same_beam).unwrap();
        // The reference takes this Agility plan's X jaws, which do not exist, for a field 400 mm
        // wide.
        let rests_on_virtual_jaws = |id: &str| {
            row["file"].contains("ee4f") && (id.ends_with("field_x_mm") || id == "field_area_mm2")
        };
        let compared = catalogue::all()
            .iter()
            .map(|metric| metric.id)
            .filter(|id| !rests_on_virtual_jaws(id));
        let differing = compared.filter(|&id| !agree(&own[id], &row[id], 1e-6));
        differences.extend(differing.map(|id| {
            format!(
                "{} beam {} {id}: {} against {}",
                row["file"], row["beam_number"], own[id], row[id]
            )
        }));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn values_that_other_tools_confirm_still_hold() {
    let ((ours, _), peers) = (need!(computed()), need!(table("reference/peer_values.csv")));
    assert!(peers.len() > 500);
    for row in &peers {
        let mut own = ours.iter().filter(|own| {
            own["file"].ends_with(&row["plan"]) && own["beam_number"] == row["beam_number"]
        });
        assert!(
            own.any(|own| agree(
                &own[&row["metric_id"]],
                &row["value"],
                row["rel_tol"].parse().unwrap()
            )),
            "{row:?}"
        );
    }
}

#[test]
fn the_other_plans_are_declined_for_the_right_reason() {
    let (_, ran) = need!(computed());
    for (ids, reason) in [
        ("65e9 e776 9484 eb78 2c88 db80 1858", "has no MLC"),
        ("7d9e", "electron"),
        ("550f 04d8", "no treatment beam with MU"),
        ("008e a56b", "no beams"),
        ("9d73", "brachytherapy"),
        ("07d1", "ion plan"),
        ("1500", "cut off"),
        ("8285", "both called MLCX"),
    ] {
        for id in ids.split(' ') {
            assert!(
                ran.err.lines().any(|line| line
                    .split_once(&format!("{id}.dcm: "))
                    .is_some_and(|(_, why)| why.contains(reason))),
                "{id}: {}",
                ran.err
            );
        }
    }
    ran.fails(
        1,
        "26 plans computed, 16 declined, 6 other files passed over",
    );
}

#[test]
fn simulated_plans_span_the_real_vmat_plans() {
    let real = need!(table("reference/expected.csv"));
    let simulate = |index| {
        metrics::of_plan(&Site::new(1).plan(index, Default::default()).plan, |_| {
            ProfileName::TrueBeam.limits()
        })
        .unwrap()
        .remove(0)
        .plan
    };
    let simulated: Vec<_> = (0..300).map(simulate).collect();
    for row in real
        .iter()
        .filter(|row| row["file"].contains("120_vmat") && row["beam_number"].is_empty())
    {
        for id in [
            "mcs",
            "aav",
            "sas_5mm",
            "sas_10mm",
            "gap_mean_mm",
            "mean_area_mm2",
            "edge_metric_per_mm",
            "beam_irregularity",
            "leaf_travel_mm",
            "mi_total_0p5",
        ] {
            let side = |lower: bool| {
                simulated
                    .iter()
                    .any(|values| (values.get(id).unwrap() < row[id].parse().unwrap()) == lower)
            };
            assert!(side(true) && side(false), "{id} of {}", row["file"]);
        }
    }
}

#[test]
fn process_limits_match_those_worked_out_in_numpy() {
    let rates: Vec<f64> = need!(table("gpr/upenn.csv"))
        .iter()
        .map(|row| row["gpr_3_3"].parse().unwrap())
        .collect();
    let limits = ProcessLimits::of(&rates).unwrap();
    assert_eq!(
        format!("{:.3} {:.3}", limits.tolerance, limits.action),
        "93.583 92.145"
    );
}
