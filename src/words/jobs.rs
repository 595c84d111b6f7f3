//! A background job's title, and the outcome that is stored of it.

use super::console;
use super::fetch::Summary;
use super::plural::count;
use crate::app::control::ControlError;
use crate::app::jobs::fetch::{Fetched, Halt};
use crate::app::jobs::{
    Commissioned, Finished, ImportHalt, JobError, PlansImported, Remark, TrainedModel,
};
use crate::app::results::{Added, Entered};
use crate::domain::names::MachineName;
use crate::formats::report::article::Block;
use crate::formats::report::commissioning;
use crate::formats::report::numbers::percent;
use crate::qa::verdict::sentence;
use crate::store::format::background::{Ending, JobOutcome, Task, WhichPatients};
use crate::system::settings::Archive;

/// An outcome is one record, so it lists no more than this many of a kind.
const MOST_LISTED: usize = 500;

/// It names no patient.
pub fn title(task: &Task) -> String {
    match task {
        Task::Fetch {
            archive,
            patients,
            period,
        } => {
            let mut title = match patients {
                WhichPatients::Named(patients) => {
                    format!(
                        "Fetch the plans of {}",
                        count(*patients, "patient", "patients")
                    )
                }
                WhichPatients::Waiting => "Fetch the plans that results wait for".into(),
                WhichPatients::Everyone => "Fetch all plans".into(),
            };
            title += &format!(" from {archive}");
            if let Some(since) = period.since {
                title += &format!(", since {since}");
            }
            if let Some(until) = period.until {
                title += &format!(", until {until}");
            }
            title
        }
        Task::ImportPlans { files } => {
            format!("Import plans from {}", count(*files, "file", "files"))
        }
        Task::ImportResults { files } => {
            format!("Import results from {}", count(*files, "file", "files"))
        }
        Task::Train(choice) => {
            let mut title = String::from("Train a model");
            if !choice.machines.is_empty() {
                title += &format!(" for {}", MachineName::join(&choice.machines));
            }
            if let Some(device) = &choice.device {
                title += &format!(" on {device}");
            }
            title
        }
        Task::Commission(model) => format!("Commission model {}", model.short()),
    }
}

/// What a job leaves behind if it is cancelled or cut off after its start.
pub fn what_stays(task: &Task) -> &'static str {
    match task {
        Task::Fetch { .. } => {
            "The plans that came until then stay. Another fetch brings only the rest."
        }
        Task::ImportPlans { .. } | Task::ImportResults { .. } => {
            "What was imported until then stays. Upload the same files again for the rest: \
             nothing is stored twice."
        }
        Task::Train(_) => "No half-trained model is kept.",
        Task::Commission(_) => "No half-done commissioning is kept.",
    }
}

pub fn outcome(finished: Result<Finished, JobError>) -> JobOutcome {
    let mut outcome = match finished {
        Ok(Finished::Fetched(fetched, archive)) => of_fetch(&fetched, &archive),
        Ok(Finished::Plans(imported)) => of_plans(imported),
        Ok(Finished::Results { added, halt }) => of_results(&added, halt),
        Ok(Finished::Trained(trained)) => of_training(&trained),
        Ok(Finished::Commissioned(commissioned)) => of_commissioning(&commissioned),
        Err(error) => halted(JobOutcome::new(Ending::Failed, Vec::new()), error),
    };
    shorten(&mut outcome.lines);
    for line in &mut outcome.lines {
        *line = console::plain(line);
    }
    shorten(&mut outcome.problems);
    outcome
}

fn shorten(lines: &mut Vec<String>) {
    if lines.len() > MOST_LISTED {
        let more = lines.split_off(MOST_LISTED).len();
        lines.push(format!("And {more} more."));
    }
}

/// The cause comes first, and then what was done until then.
fn halted(mut outcome: JobOutcome, error: JobError) -> JobOutcome {
    let why = match error {
        JobError::Cancelled => {
            outcome.ending = Ending::Cancelled;
            return outcome;
        }
        JobError::Control(ControlError::Op(error)) => console::op_error(&error),
        JobError::Control(error) => error.to_string(),
        JobError::Training(error) => error.to_string(),
    };
    outcome.ending = Ending::Failed;
    outcome.lines.insert(0, sentence(why.trim_end_matches('.')));
    outcome
}

fn done_unless(needs_a_person: bool) -> Ending {
    if needs_a_person {
        Ending::NeedsAPerson
    } else {
        Ending::Done
    }
}

fn of_fetch(fetched: &Fetched, archive: &Archive) -> JobOutcome {
    let summary = Summary::of(fetched, archive);
    let ending = match fetched.halt {
        None => done_unless(!fetched.misses.is_empty()),
        Some(Halt::Cancelled) => Ending::Cancelled,
        Some(_) => Ending::Failed,
    };
    let mut lines = vec![summary.counts()];
    match (ending, summary.next_step) {
        (Ending::Cancelled, _) | (_, None) => {}
        (Ending::Failed, Some(cause)) => lines.insert(0, cause),
        (_, Some(advice)) => lines.push(advice),
    }
    lines.extend(summary.remarks);
    let problems: Vec<String> = summary.not_fetched.iter().map(|it| it.line()).collect();
    if !problems.is_empty() {
        lines.push(format!("Not fetched: {}.", problems.len()));
    }
    JobOutcome {
        problems,
        ..JobOutcome::new(ending, lines)
    }
}

fn of_plans(imported: PlansImported) -> JobOutcome {
    let tally = &imported.tally;
    let mut lines = vec![format!(
        "{} imported, {} stored already. No report is sent for them.",
        count(tally.new, "plan", "plans"),
        tally.known
    )];
    for (reason, plans) in &tally.unusable {
        lines.push(format!("{plans} of them cannot be trained on: {reason}."));
    }
    if !imported.refused.is_empty() {
        let files = count(imported.refused.len(), "file", "files");
        lines.push(format!("{files} could not be imported."));
    }
    if imported.passed_over > 0 {
        let files = count(imported.passed_over, "file", "files");
        lines.push(format!("{files} held no plan."));
    }
    lines.extend(console::news(&imported.news));

    let ending = if tally.new + tally.known == 0 {
        Ending::Failed
    } else {
        let is_grave = imported.news.iter().any(console::is_grave);
        done_unless(is_grave || !imported.refused.is_empty())
    };
    let mut outcome = JobOutcome::new(ending, lines);
    for file in &imported.refused {
        let problem = format!("{}: {}", file.name, file.problem);
        outcome.problems.push(problem);
    }
    match imported.halt {
        None => outcome,
        Some(ImportHalt::Cancelled) => halted(outcome, JobError::Cancelled),
        Some(ImportHalt::Failed(error)) => halted(outcome, error.into()),
    }
}

fn of_results(added: &Added, halt: Option<JobError>) -> JobOutcome {
    let (mut new, mut known, mut void, mut waiting) = (0, 0, 0, 0);
    for entered in &added.outcomes {
        match entered {
            Entered::New(_) => new += 1,
            Entered::AlreadyStored => known += 1,
            Entered::Void(_) => void += 1,
            Entered::Problem(_) => waiting += 1,
        }
    }
    let mut lines = vec![format!(
        "{} stored, {known} stored already, {waiting} waiting for a plan or to be mended.",
        count(new, "new result", "new results")
    )];
    if void > 0 {
        let results = count(void, "result", "results");
        lines.push(format!("{results} had been struck out, which stands."));
    }
    lines.extend(console::news(&added.news));

    let ending = done_unless(waiting > 0 || added.news.iter().any(console::is_grave));
    let outcome = JobOutcome::new(ending, lines);
    match halt {
        None => outcome,
        Some(error) => halted(outcome, error),
    }
}

fn of_training(trained: &TrainedModel) -> JobOutcome {
    let card = &trained.card;
    let mut lines = vec![format!(
        "Model {} ({}) is trained on {}, and the {} newest are held out.",
        trained.id.short(),
        card.algorithm(),
        count(card.training.plans.len(), "plan", "plans"),
        card.test.plans.len()
    )];
    lines.extend(trained.remarks.iter().map(remark));
    JobOutcome {
        model: Some(trained.id),
        ..JobOutcome::new(Ending::Done, lines)
    }
}

/// What a physicist should know about how a model came about.
pub fn remark(remark: &Remark) -> String {
    match remark {
        Remark::LevelChosen {
            level,
            measured_whole,
            measured_by_beam,
        } => format!(
            "{measured_whole} plans were measured whole and {measured_by_beam} by beam. Learning \
             from each {level}."
        ),
        Remark::StricterLimit(tightening) => tightening.note(),
        Remark::OfTraining(note) => note.clone(),
        Remark::LeftOut { plans, reason } => {
            let plans = count(*plans, "measured plan is", "measured plans are");
            format!("{plans} left out: {reason}.")
        }
        Remark::Simulated => "It was trained on simulated plans, so it cannot be put in use in a \
                              clinic's installation."
            .into(),
    }
}

fn of_commissioning(Commissioned { evidence, card }: &Commissioned) -> JobOutcome {
    let mut lines = Vec::new();
    for block in commissioning::outcome(evidence, card) {
        match block {
            Block::Banner {
                headline, detail, ..
            } => lines.push(format!("{headline}. {detail}")),
            Block::Notice(warning) => lines.push(warning),
            _ => {}
        }
    }
    for machine in evidence.machines() {
        lines.push(format!(
            "{}: it caught {} of {}, and would save {} of the measurements.",
            machine.name,
            machine.tally.caught,
            count(machine.tally.failures(), "failure", "failures"),
            percent(machine.saving)
        ));
    }
    for judgement in &evidence.judgements {
        let criterion = judgement.criterion.name();
        lines.push(format!("{criterion}: {}", judgement.account));
    }
    let ending = if evidence.has_passed() {
        Ending::Done
    } else {
        Ending::NotPassed
    };
    JobOutcome {
        model: Some(evidence.model),
        ..JobOutcome::new(ending, lines)
    }
}
