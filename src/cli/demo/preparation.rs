//! Takes the simulated clinic through the steps that a real one takes: history, training, shadow,
//! commissioning and going live.

use anyhow::{Result, ensure};
use chrono::Days;
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use super::settings::SENDER_TITLE;
use crate::app::control::{self, Client, call};
use crate::app::jobs::{self, Commissioned, TrainingChoice};
use crate::app::models::{Activate, ListModels};
use crate::app::plans::{ImportPlans, ListPlans, assess_next, receive};
use crate::app::results::{AddMeasurements, Source};
use crate::app::{App, Blob, Op};
use crate::cli::models::commission_and_write_report;
use crate::cli::output::{say, say_news};
use crate::cli::progress::{self, Afterwards, JobBar};
use crate::cli::simulate::measure;
use crate::cli::train::training_error;
use crate::formats::dicom::file::Envelope;
use crate::formats::report::{commissioning, text};
use crate::formats::sheets::Entry;
use crate::learn::model::{Kind, Level, Recipe};
use crate::learn::simulate::Site;
use crate::qa::clearance::checks::VALIDATION_PLANS;
use crate::system::clock;
use crate::system::settings::Settings;

const HISTORY_PLANS: usize = 500;
const IMPORT_BATCH: usize = 50;
const BY: &str = "psqa demo";

/// Gives the number of stored plans. The settings must have no destination yet, so that none of
/// this reaches a PACS.
pub fn make_a_model_live(settings: &Settings, site: &Site) -> Result<usize> {
    if has_live_model(settings)? {
        say("Using the live model of the earlier demo in this folder.")?;
        return count_plans(settings);
    }

    import_history(settings, site)?;
    let model = train_aclr(settings, site)?;
    put_in_shadow(settings, &model)?;
    run_in_shadow(settings, site, count_plans(settings)?)?;

    let report = settings.path.with_file_name("commissioning.html");
    let Commissioned { evidence, card } =
        commission_and_write_report(settings, &model, BY, Some(report.clone()))?;
    say(format!(
        "\nACLR on simulated plans that it never saw:\n\n{}\n",
        text::blocks(&commissioning::outcome(&evidence, &card))
    ))?;
    ensure!(
        evidence.has_passed(),
        "the demo's model fell short, so it cannot go live"
    );

    go_live(settings, &model)?;
    say(format!(
        "Open the commissioning report: {}",
        report.display()
    ))?;
    count_plans(settings)
}

fn has_live_model(settings: &Settings) -> Result<bool> {
    let models = call(settings, ListModels)?;
    let mut machines = models.iter().flat_map(|model| &model.machines);
    Ok(machines.any(|machine| machine.may_clear))
}

fn count_plans(settings: &Settings) -> Result<usize> {
    Ok(call(settings, ListPlans::default())?.len())
}

fn import_history(settings: &Settings, site: &Site) -> Result<()> {
    let app = control::take_store(settings)?;
    let yesterday = clock::now().date_naive() - Days::new(1);
    let bar = progress::bar("Simulating plans and their QA", HISTORY_PLANS);

    let import_batch = |indices: Vec<usize>| {
        let mut files = Vec::new();
        let mut results = Vec::new();
        for index in indices {
            let date = Site::history_date(index, HISTORY_PLANS, yesterday);
            let measured = measure(site, &site.plan(index, date), Level::Plan)?;
            files.push(Blob(measured.file));
            results.extend(measured.results);
            bar.inc(1);
        }
        let by = BY.into();
        ImportPlans { files, by }.run(&app, clock::now())?;
        Ok(results)
    };
    let results_by_batch: Vec<Vec<Entry>> = (0..HISTORY_PLANS)
        .into_par_iter()
        .chunks(IMPORT_BATCH)
        .map(import_batch)
        .collect::<Result<_>>()?;

    add_results(&app, results_by_batch.concat())?;
    bar.finish();
    Ok(())
}

fn add_results(app: &App, entries: Vec<Entry>) -> Result<()> {
    let request = AddMeasurements {
        entries,
        dry_run: false,
        by: BY.into(),
        source: Source::Simulated,
    };
    request.run(app, clock::now())?;
    Ok(())
}

/// Gives the model's id.
fn train_aclr(settings: &Settings, site: &Site) -> Result<String> {
    // Naming the action limits keeps training from choosing stricter ones.
    let limits = settings
        .clinic
        .criteria
        .iter()
        .map(|listed| (listed.criterion.tolerance, listed.action_limit))
        .collect();
    let choice = TrainingChoice {
        machines: vec![site.machine.clone()],
        device: Some(site.device.clone()),
        level: Some(Level::Plan),
        limits,
        recipe: Recipe {
            kind: Kind::Aclr,
            ..Recipe::default()
        },
        ..TrainingChoice::default()
    };

    let bar = JobBar::new("Training ACLR", Afterwards::Stays);
    let client = Client::Command(settings);
    let trained =
        jobs::train(client, &settings.clinic, &choice, None, BY, &bar).map_err(training_error)?;
    Ok(trained.id.to_string())
}

fn put_in_shadow(settings: &Settings, model: &str) -> Result<()> {
    let request = Activate {
        id: model.into(),
        machines: Vec::new(),
        shadow: true,
        by: BY.into(),
        why: String::new(),
    };
    call(settings, request)?;
    Ok(())
}

/// Makes the plans of the end-to-end test: each is assessed first, and measured afterwards.
fn run_in_shadow(settings: &Settings, site: &Site, first_index: usize) -> Result<()> {
    let app = control::take_store(settings)?;
    let bar = progress::bar("Predicting new plans in shadow", VALIDATION_PLANS);

    let mut results = Vec::new();
    for index in first_index..first_index + VALIDATION_PLANS {
        let plan = site.plan(index, clock::now().date_naive());
        let measured = measure(site, &plan, Level::Plan)?;
        let envelope = Envelope::open(&measured.file)?;
        receive(&app, &envelope, SENDER_TITLE, clock::now())?;
        while assess_next(&app, clock::now())? {}
        results.extend(measured.results);
        bar.inc(1);
    }

    add_results(&app, results)?;
    bar.finish();
    Ok(())
}

fn go_live(settings: &Settings, model: &str) -> Result<()> {
    let request = Activate {
        id: model.into(),
        machines: Vec::new(),
        shadow: false,
        by: BY.into(),
        why: "A simulated clinic, whose complex plans scatter by more than 3 points".into(),
    };
    let tested = call(settings, request)?;
    say_news(&tested.news)?;
    ensure!(tested.passed, "the demo's model failed its end-to-end test");
    Ok(())
}
