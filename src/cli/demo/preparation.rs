//! Takes the simulated clinic through the steps that a real one takes: history, training, shadow, commissioning, going live.

use anyhow::{Result, ensure};
use chrono::Days;
use rayon::prelude::*;

use crate::app::control::{self, call};
use crate::app::history::{FetchHistory, ImportPlans};
use crate::app::lifecycle::Activate;
use crate::app::measurements::{AddMeasurements, Source};
use crate::app::models::{AddModel, ListModels};
use crate::app::plans::ListPlans;
use crate::app::{Blob, Op};
use crate::cli::models;
use crate::cli::output::{self, say};
use crate::cli::simulate::measured;
use crate::formats::dicom::file::Envelope;
use crate::formats::report::{commissioning, text};
use crate::formats::sheets::Entry;
use crate::learn::model::{FrozenMachine, Goal, Kind, Level, Recipe};
use crate::learn::simulate::Site;
use crate::learn::train::{self, Order};
use crate::qa::clearance::checks::VALIDATION_PLANS;
use crate::system::clock;
use crate::system::settings::Settings;

const HISTORY_PLANS: usize = 500;
const IMPORT_BATCH: usize = 50;
const BY: &str = "psqa demo";

/// `settings` has no destination, so none of this reaches a PACS. Gives the number of stored plans.
pub fn make_a_model_live(settings: &Settings, site: &Site) -> Result<usize> {
    let stored = || Ok(call(settings, ListPlans::default())?.len());
    if call(settings, ListModels)?
        .iter()
        .any(|model| model.machines.iter().any(|machine| machine.may_clear))
    {
        say("Using the live model of the earlier demo in this folder.")?;
        return stored();
    }
    import_history(settings, site)?;
    let id = train_aclr(settings, site)?;
    let activate = |shadow, why: &str| {
        call(
            settings,
            Activate {
                id: id.clone(),
                machines: Vec::new(),
                shadow,
                by: BY.into(),
                why: why.into(),
            },
        )
    };
    activate(true, "")?;
    run_in_shadow(settings, site, stored()?)?;
    let report = settings.path.with_file_name("commissioning.html");
    let (evidence, card) = models::judge(settings, id.clone(), BY.into(), Some(report.clone()))?;
    say(format!(
        "\nACLR on simulated plans that it never saw:\n\n{}\n",
        text::blocks(&commissioning::outcome(&evidence, &card))
    ))?;
    ensure!(
        evidence.has_passed(),
        "the demo's model fell short, so it cannot go live"
    );
    let tested = activate(
        false,
        "A simulated clinic, whose complex plans scatter by more than 3 points",
    )?;
    output::say_lines(&tested.said)?;
    ensure!(tested.passed, "the demo's model failed its end-to-end test");
    say(format!(
        "Open the commissioning report: {}",
        report.display()
    ))?;
    stored()
}

fn results(entries: Vec<Vec<Entry>>) -> AddMeasurements {
    AddMeasurements {
        entries: entries.concat(),
        dry_run: false,
        by: BY.into(),
        source: Source::Simulated,
    }
}

fn import_history(settings: &Settings, site: &Site) -> Result<()> {
    let (ops, yesterday) = (
        control::take_store(settings)?,
        clock::now().date_naive() - Days::new(1),
    );
    let bar = output::progress("Simulating plans and their QA", HISTORY_PLANS);
    let batch = |indices: Vec<usize>| {
        let plan = |index| {
            measured(
                site,
                &site.plan(index, Site::history_date(index, HISTORY_PLANS, yesterday)),
                false,
            )
            .inspect(|_| bar.inc(1))
        };
        let (files, entries): (Vec<_>, Vec<_>) =
            indices.into_iter().map(plan).collect::<Result<_>>()?;
        ImportPlans {
            files: files.into_iter().map(Blob).collect(),
            by: BY.into(),
        }
        .run(&ops, clock::now())?;
        Ok(entries.concat())
    };
    let entries = (0..HISTORY_PLANS)
        .into_par_iter()
        .chunks(IMPORT_BATCH)
        .map(batch)
        .collect::<Result<_>>()?;
    results(entries).run(&ops, clock::now())?;
    bar.finish();
    Ok(())
}

fn train_aclr(settings: &Settings, site: &Site) -> Result<String> {
    let order = Order {
        recipe: Recipe {
            kind: Kind::Aclr,
            ..Recipe::default()
        },
        level: Level::Plan,
        device: site.device.clone(),
        machines: vec![FrozenMachine {
            name: site.machine.clone(),
            profile: site.profile.limits(),
        }],
        goals: settings
            .clinic
            .criteria
            .iter()
            .map(|own| Goal {
                criterion: own.criterion,
                action_limit: own.action_limit,
                limit: own.action_limit,
            })
            .collect(),
    };
    let bar = output::progress("Training ACLR", train::ticks(&order.recipe));
    let history = call(
        settings,
        FetchHistory {
            machines: vec![site.machine.clone()],
        },
    )?
    .history;
    let model = train::train(&history, &order, None, &|| bar.inc(1))?.model;
    bar.finish();
    Ok(call(
        settings,
        AddModel {
            file: Blob(model.to_bytes()?),
            imported: false,
            by: BY.into(),
        },
    )?
    .to_string())
}

/// The end-to-end test's plans: each is assessed first, and measured afterwards.
fn run_in_shadow(settings: &Settings, site: &Site, first_index: usize) -> Result<()> {
    let ops = control::take_store(settings)?;
    let bar = output::progress("Predicting new plans in shadow", VALIDATION_PLANS);
    let mut entries = Vec::new();
    for index in first_index..first_index + VALIDATION_PLANS {
        let (file, rates) = measured(site, &site.plan(index, clock::now().date_naive()), false)?;
        ops.receive(&Envelope::open(&file)?, super::SENDER, clock::now())?;
        while ops.assess_next(clock::now())? {}
        entries.push(rates);
        bar.inc(1);
    }
    results(entries).run(&ops, clock::now())?;
    bar.finish();
    Ok(())
}
