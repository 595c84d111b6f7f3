//! Doing a job's work.

use std::time::{Duration, Instant};

use super::input::Input;
use crate::app::base::{App, Op, OpError};
use crate::app::control::{Client, ControlError};
use crate::app::jobs::commissioning::{Commissioned, CommissioningError, commission};
use crate::app::jobs::fetch::{FetchChoice, Fetched, Whose, fetch, find_archive};
use crate::app::jobs::pacing::rest_after;
use crate::app::jobs::plan_files::{KeptFile, PlansImported, import_plan_files};
use crate::app::jobs::progress::Progress;
use crate::app::jobs::training::{TrainedModel, TrainingError, train};
use crate::app::results::{Added, Entered, ImportSheet, JointNews};
use crate::learn::train::{Cancelled, TrainError};
use crate::store::format::Period;
use crate::store::format::background::{BackgroundJob, Task, WhichPatients};
use crate::system::clock;
use crate::system::settings::Archive;

/// What a job has done. A fetch or an import says so even if it has stopped early.
pub enum Finished {
    Fetched(Fetched, Box<Archive>),
    Plans(PlansImported),
    Results {
        added: Added,
        /// Why the rest was not imported.
        halt: Option<JobError>,
    },
    Trained(Box<TrainedModel>),
    Commissioned(Box<Commissioned>),
}

#[derive(Debug)]
pub enum JobError {
    Cancelled,
    Control(ControlError),
    Training(TrainingError),
}

/// It blocks until the work has ended.
pub fn run_job(
    app: &App,
    job: &BackgroundJob,
    progress: &dyn Progress,
) -> Result<Finished, JobError> {
    let input = Input::of(app, job.id);
    let client = Client::Node(app);
    match &job.task {
        Task::Fetch {
            archive,
            patients,
            period,
        } => {
            let whose = match patients {
                WhichPatients::Named(_) => Whose::Patients(input.read_list()?),
                WhichPatients::Waiting => Whose::Waiting,
                WhichPatients::Everyone => Whose::Everyone,
            };
            fetch_plans(app, archive, whose, *period, &job.by, progress)
        }
        Task::ImportPlans { .. } => {
            let names: Vec<String> = input.read_list()?;
            let mut files = Vec::new();
            for (number, name) in names.into_iter().enumerate() {
                let path = input.path_of_file(number);
                files.push(KeptFile { name, path });
            }
            let imported = import_plan_files(app, &files, &job.by, progress);
            Ok(Finished::Plans(imported))
        }
        Task::ImportResults { .. } => {
            let requests = input.read_list()?;
            let mut outcomes = Vec::new();
            let mut news = JointNews::default();
            let halt = import_results(app, requests, &mut outcomes, &mut news, progress).err();
            let news = news.finish();
            let added = Added { outcomes, news };
            Ok(Finished::Results { added, halt })
        }
        Task::Train(choice) => {
            let clinic = &app.settings().clinic;
            let trained = train(client, clinic, choice, None, &job.by, progress)?;
            Ok(Finished::Trained(Box::new(trained)))
        }
        Task::Commission(model) => {
            let commissioned = commission(client, &model.to_string(), &job.by, progress)?;
            Ok(Finished::Commissioned(Box::new(commissioned)))
        }
    }
}

fn fetch_plans(
    app: &App,
    archive: &str,
    whose: Whose,
    period: Period,
    by: &str,
    progress: &dyn Progress,
) -> Result<Finished, JobError> {
    let settings = app.settings();
    let archive = find_archive(&settings, archive)?;
    let choice = FetchChoice {
        archive: archive.name.clone(),
        whose,
        period,
        by: by.into(),
    };
    let fetched = fetch(Client::Node(app), &settings, &choice, progress)?;
    Ok(Finished::Fetched(fetched, Box::new(archive.clone())))
}

fn import_results(
    app: &App,
    requests: Vec<ImportSheet>,
    outcomes: &mut Vec<Entered>,
    news: &mut JointNews,
    progress: &dyn Progress,
) -> Result<(), JobError> {
    progress.start(requests.len());
    let mut storing = Duration::ZERO;
    for request in requests {
        rest_after(storing);
        progress.go_on()?;
        let started = Instant::now();
        let reply = request.run(app, clock::now())?;
        storing = started.elapsed();
        outcomes.extend(news.take_from(reply));
        // After the last request, there is nothing left to cancel.
        let _ = progress.step();
    }
    Ok(())
}

impl From<Cancelled> for JobError {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<ControlError> for JobError {
    fn from(error: ControlError) -> Self {
        Self::Control(error)
    }
}

impl From<OpError> for JobError {
    fn from(error: OpError) -> Self {
        Self::Control(error.into())
    }
}

impl From<TrainingError> for JobError {
    fn from(error: TrainingError) -> Self {
        match error {
            TrainingError::Training(TrainError::Cancelled(_)) => Self::Cancelled,
            TrainingError::Control(error) => Self::Control(error),
            other => Self::Training(other),
        }
    }
}

impl From<CommissioningError> for JobError {
    fn from(error: CommissioningError) -> Self {
        match error {
            CommissioningError::Cancelled(_) => Self::Cancelled,
            CommissioningError::Control(error) => Self::Control(error),
        }
    }
}
