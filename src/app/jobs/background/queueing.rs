//! Queueing a job, and cancelling it. What can be refused at once is refused here, while the person
//! is still at the form.

use super::input::Input;
use super::listing::open_jobs;
use super::turns::close;
use crate::app::base::refusals::jobs::JobRefusal;
use crate::app::base::{App, Result, audit, find_model, sign};
use crate::app::jobs::fetch::{FetchChoice, Whose, find_archive};
use crate::app::jobs::plan_files::check_holds_plans;
use crate::app::jobs::training::check_choice;
use crate::app::plans::check_room_for;
use crate::app::results::ImportSheet;
use crate::domain::time::Moment;
use crate::learn::train::TrainingChoice;
use crate::qa::clearance::Signature;
use crate::store::format::background::{
    BACKGROUND_JOBS, BackgroundJob, Ending, JobId, JobOutcome, OPEN_BACKGROUND_JOBS, Steps, Task,
    WhichPatients,
};
use crate::system::spool::SpooledFile;

const MAX_NAMED_PATIENTS: usize = 10_000;
const MAX_OPEN_JOBS: usize = 100;

pub fn queue_fetch(app: &App, choice: &FetchChoice, now: Moment) -> Result<JobId> {
    let signature = sign(&choice.by, "", now)?;
    let archive = find_archive(&app.settings(), &choice.archive)?.name.clone();
    let task = |patients| Task::Fetch {
        archive,
        patients,
        period: choice.period,
    };
    match &choice.whose {
        Whose::Waiting => queue_once(app, task(WhichPatients::Waiting), &signature),
        Whose::Everyone => queue_once(app, task(WhichPatients::Everyone), &signature),
        Whose::Patients(ids) if ids.len() > MAX_NAMED_PATIENTS => {
            let most = MAX_NAMED_PATIENTS;
            Err(JobRefusal::TooManyPatients { most }.into())
        }
        Whose::Patients(ids) => {
            let task = task(WhichPatients::Named(ids.len()));
            queue_with_input(app, task, &signature, |input| input.write_list(ids))
        }
    }
}

/// Each file is a plan, a ZIP archive of files, or something else that is passed over.
pub fn queue_plan_files(app: &App, files: &[SpooledFile], by: &str, now: Moment) -> Result<JobId> {
    let signature = sign(by, "", now)?;
    check_holds_plans(files)?;
    check_room_for(&app.store, files.iter().map(|file| file.size_bytes).sum())?;

    let task = Task::ImportPlans { files: files.len() };
    queue_with_input(app, task, &signature, |input| {
        for (number, file) in files.iter().enumerate() {
            input.write_file(number, file)?;
        }
        let names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();
        input.write_list(&names)
    })
}

/// The requests are carried out in turn, and a cancellation takes effect between two.
pub fn queue_results(
    app: &App,
    requests: Vec<ImportSheet>,
    by: &str,
    now: Moment,
) -> Result<JobId> {
    let signature = sign(by, "", now)?;
    check_room_for(&app.store, 0)?;
    let files = requests.iter().map(ImportSheet::file_count).sum();
    queue_with_input(app, Task::ImportResults { files }, &signature, |input| {
        input.write_list(&requests)
    })
}

pub fn queue_training(app: &App, choice: TrainingChoice, by: &str, now: Moment) -> Result<JobId> {
    let signature = sign(by, "", now)?;
    check_choice(&choice, &app.settings().clinic)
        .map_err(|error| JobRefusal::CannotTrain(error.to_string()))?;
    queue_once(app, Task::Train(choice), &signature)
}

/// `model` is the start of its id.
pub fn queue_commissioning(app: &App, model: &str, by: &str, now: Moment) -> Result<JobId> {
    let signature = sign(by, "", now)?;
    let model = find_model(&app.store, model)?.id;
    queue_once(app, Task::Commission(model), &signature)
}

/// A task that is waiting or running already is not queued again, as after a double click.
fn queue_once(app: &App, task: Task, signature: &Signature) -> Result<JobId> {
    for job in open_jobs(&app.store)? {
        if job.task == task && job.cancelled_by.is_none() {
            return Ok(job.id);
        }
    }
    queue_with_input(app, task, signature, |_| Ok(()))
}

fn queue_with_input(
    app: &App,
    task: Task,
    signature: &Signature,
    write_input: impl FnOnce(&Input) -> Result<()>,
) -> Result<JobId> {
    if app.store.count(OPEN_BACKGROUND_JOBS) >= MAX_OPEN_JOBS {
        let most = MAX_OPEN_JOBS;
        return Err(JobRefusal::TooManyJobs { most }.into());
    }
    let job = BackgroundJob {
        id: JobId(app.store.next_place()?),
        task,
        by: signature.by.clone(),
        queued_at: signature.at,
        started_at: None,
        steps: Steps::default(),
        cancelled_by: None,
        end: None,
    };
    // Before the change is opened, so that no plan has to wait while it reaches the disk.
    let _adding = app.store.adding_files();
    let input = Input::of(app, job.id);
    let queued = write_input(&input).and_then(|()| store_new(app, &job));
    if queued.is_err() {
        input.remove();
    }
    queued.map(|()| job.id)
}

fn store_new(app: &App, job: &BackgroundJob) -> Result<()> {
    let mut change = app.store.change();
    change.put(BACKGROUND_JOBS, job.id, job)?;
    change.put(OPEN_BACKGROUND_JOBS, job.id, &job.id)?;
    app.commit(change)
}

/// A job that waits ends at once. One that runs ends at its next step.
pub fn cancel_job(app: &App, id: JobId, by: &str, now: Moment) -> Result<()> {
    let signature = sign(by, "", now)?;
    let mut change = app.store.change();
    let Some(mut job) = change.get(BACKGROUND_JOBS, id)?.filter(|job| job.is_open()) else {
        return Err(JobRefusal::EndedAlready.into());
    };
    if job.cancelled_by.is_some() {
        return Ok(());
    }
    audit(&mut change, &signature, "cancelled job", "", id)?;
    job.cancelled_by = Some(signature.by);
    if job.is_running() {
        change.put(BACKGROUND_JOBS, id, &job)?;
        return app.commit(change);
    }
    let outcome = JobOutcome::new(Ending::Cancelled, Vec::new());
    close(app, change, job, outcome, now)
}
