//! The worklist and searches with 500 and with 50,000 received plans, in one run.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use psqa::{
    clock,
    dicom::{file::Envelope, rtplan},
    ops::{
        Op, Ops,
        worklist::{View, Worklist},
    },
    settings::Settings,
    simulate::Site,
    stats,
};

const LABELS: [&str; 5] = ["Prostate", "Lung", "Brain", "Breast", "Neck"];

fn clinic(plans: usize) -> Result<(Ops, tempfile::TempDir)> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("psqa.toml");
    fs::write(&path, "data_dir = 'data'\n[node]\n[[machines]]\nname = 'TrueBeam1'\nprofile = 'truebeam'")?;
    let ops = Ops::open(Settings::load(&path)?)?;
    // The worklist never reads a plan's bytes, so short arcs do.
    let mut plan = Site { control_points: 4, ..Site::new(1) }.plan(0, clock::now().date_naive());
    for index in 0..plans {
        let identity = &mut plan.identity;
        (identity.patient_id, identity.plan_label) =
            (format!("{:07}", 1_000_003 + 7 * index), LABELS[index % LABELS.len()].into());
        ops.receive(&Envelope::open(&rtplan::write(identity, &plan.plan)?)?, "ECLIPSE", clock::now())?;
        ops.assess_next(clock::now())?;
    }
    Ok((ops, folder))
}

fn main() -> Result<()> {
    let clinics = [clinic(500)?, clinic(50_000)?];
    let search = |words: &str| Worklist { search: words.into(), ..Worklist::default() };
    for (name, query) in [
        ("worklist", search("")),
        ("to measure", Worklist { view: View::ToMeasure, ..search("") }),
        ("one patient", search("1000010")),
        ("a common label", search("prost")),
        ("patient and label", search("lung 1000010")),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..51 {
            for ((ops, _), times) in clinics.iter().zip(&mut times) {
                let start = Instant::now();
                ensure!(!query.clone().run(ops, clock::now())?.plans.is_empty());
                times.push(1e3 * start.elapsed().as_secs_f64());
            }
        }
        let [few, many] = times.map(stats::median);
        println!("{name}: {few:.2} ms with 500 plans, {many:.2} ms with 50,000; ratio {:.2}", many / few);
    }
    Ok(())
}
