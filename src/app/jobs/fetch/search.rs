//! Finds the plans, level by level: studies, their plan series, and the instances in those.
//!
//! No study is left out for its date. A patient's new plan is often made on an old study, so only
//! the plan's own date can say whether it lies in the period.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::NaiveDate;

use super::connection::{MOST_TRIES, Unanswered};
use super::moving::{Candidate, Mover};
use super::outcome::{Cause, Halt, Interruption, Subject};
use super::patients::Patient;
use crate::app::jobs::progress::Progress;
use crate::formats::dicom::file::{STANDARD_ROOT, is_plan_class};
use crate::formats::dicom::identifier::{Answer, PLAN_MODALITY, Query, Series, Uid};
use crate::store::format::Period;

const PAUSE_IF_BUSY: Duration = Duration::from_secs(1);

struct Study {
    uid: Uid,
    patient_id: String,
    date: Option<NaiveDate>,
}

/// Each patient is one step.
pub fn for_patients(
    mover: &mut Mover,
    patients: &[Patient],
    progress: &dyn Progress,
) -> Result<(), Interruption> {
    progress.start(patients.len());
    for patient in patients {
        for_patient(mover, patient)?;
        progress.step()?;
    }
    Ok(())
}

/// Each study is one step.
pub fn for_everyone(mover: &mut Mover, progress: &dyn Progress) -> Result<(), Interruption> {
    let studies = find(mover, &Query::StudiesWithPlans, "", Subject::AllStudies)?.matches;
    progress.start(studies.len());
    for (uid, answer) in studies {
        in_study(mover, &Study::new(uid, answer))?;
        progress.step()?;
    }
    Ok(())
}

fn for_patient(mover: &mut Mover, patient: &Patient) -> Result<(), Interruption> {
    let keys = patient.keys();
    if keys.is_empty() {
        mover
            .fetched
            .miss(&patient.id, Subject::Patient, Cause::UnusableId);
        return Ok(());
    }

    let mut studies = BTreeMap::new();
    let mut surely_has_no_plan = true;
    for key in &keys {
        let found = find(mover, &Query::StudiesOf(key), &patient.id, Subject::Patient)?;
        studies.extend(found.matches);
        if !found.is_whole {
            surely_has_no_plan = false;
            break;
        }
    }
    let had_answers = !studies.is_empty();
    studies.retain(|_, answer| patient.is(&answer.patient_id));
    let cause = if had_answers && studies.is_empty() {
        Cause::OnlyOtherIds
    } else {
        Cause::NoPlans
    };

    for (uid, answer) in studies {
        if in_study(mover, &Study::new(uid, answer))? == Holds::Plans {
            surely_has_no_plan = false;
        }
    }
    if surely_has_no_plan {
        mover.fetched.miss(&patient.id, Subject::Patient, cause);
    }
    Ok(())
}

#[derive(PartialEq)]
enum Holds {
    NoPlan,
    /// Or the archive's answer was not whole.
    Plans,
}

fn in_study(mover: &mut Mover, study: &Study) -> Result<Holds, Interruption> {
    let subject = Subject::Study(study.uid.clone());
    let found = find(
        mover,
        &Query::PlanSeriesIn(&study.uid),
        &study.patient_id,
        subject,
    )?;
    let mut holds = if found.is_whole {
        Holds::NoPlan
    } else {
        Holds::Plans
    };
    for (uid, answer) in found.matches {
        let series = Series {
            study: study.uid.clone(),
            uid,
        };
        // An archive may ignore the modality that we asked for, or leave it out.
        if (answer.modality == PLAN_MODALITY || answer.modality.is_empty())
            && in_series(mover, study, &series, &answer.modality)? == Holds::Plans
        {
            holds = Holds::Plans;
        }
    }
    Ok(holds)
}

fn in_series(
    mover: &mut Mover,
    study: &Study,
    series: &Series,
    modality: &str,
) -> Result<Holds, Interruption> {
    let in_detail = modality.is_empty() || may_lie_outside(mover.period, study);
    let query = Query::InstancesIn { series, in_detail };
    let found = find(
        mover,
        &query,
        &study.patient_id,
        Subject::Series(series.uid.clone()),
    )?;

    let mut holds = if found.is_whole {
        Holds::NoPlan
    } else {
        Holds::Plans
    };
    for (uid, answer) in found.matches {
        if !is_plan(modality, &answer.sop_class_uid) {
            continue;
        }
        holds = Holds::Plans;
        if answer
            .plan_date
            .is_some_and(|date| !mover.period.contains(date))
        {
            mover.fetched.outside_period += 1;
        } else {
            mover.add(Candidate::new(&study.patient_id, series, uid))?;
        }
    }
    Ok(holds)
}

/// Whether to ask for the plans' dates. That only saves moves: each plan's date is checked again
/// when it comes.
fn may_lie_outside(period: Period, study: &Study) -> bool {
    let is_recent = |since| study.date.is_some_and(|date| date >= since);
    period.until.is_some() || !period.since.is_none_or(is_recent)
}

/// In a series of plans, a class that is private or not stated is taken for a plan's.
fn is_plan(modality: &str, sop_class_uid: &str) -> bool {
    is_plan_class(sop_class_uid)
        || (modality == PLAN_MODALITY && !sop_class_uid.starts_with(STANDARD_ROOT))
}

impl Study {
    fn new(uid: Uid, answer: Answer) -> Self {
        Self {
            uid,
            patient_id: answer.patient_id,
            date: answer.study_date,
        }
    }
}

struct Matches {
    /// By the unique key of the query's level.
    matches: BTreeMap<Uid, Answer>,
    /// Otherwise a miss has been noted.
    is_whole: bool,
}

fn find(
    mover: &mut Mover,
    query: &Query,
    patient_id: &str,
    subject: Subject,
) -> Result<Matches, Halt> {
    let (answers, mut problem) = ask_patiently(mover, query)?;
    let mut matches = BTreeMap::new();
    for answer in answers {
        match query.unique_key_in(&answer) {
            Some(_) if !query.is_answered_by(&answer) => {}
            Some(uid) => _ = matches.insert(uid.clone(), answer),
            None => _ = problem.get_or_insert(Cause::AnswerWithoutUid),
        }
    }
    let is_whole = problem.is_none();
    if let Some(cause) = problem {
        mover.fetched.miss(patient_id, subject, cause);
    }
    Ok(Matches { matches, is_whole })
}

/// Asks again if the connection breaks, or the archive is busy. Gives the answers, and why there
/// may be more.
fn ask_patiently(mover: &mut Mover, query: &Query) -> Result<(Vec<Answer>, Option<Cause>), Halt> {
    let connection = &mut mover.connection;
    let mut problem = None;
    for _ in 0..MOST_TRIES {
        match connection.request(async |session| session.find(query).await)? {
            Ok(found) if found.ending.is_success() => return Ok((found.answers, None)),
            Ok(found) if found.ending.status.is_out_of_resources() && found.answers.is_empty() => {
                problem = Some(Cause::QueryRefused(found.ending));
                connection.wait(PAUSE_IF_BUSY)?;
            }
            Ok(found) => return Ok((found.answers, Some(Cause::QueryRefused(found.ending)))),
            Err(Unanswered::Broken(how)) => problem = Some(Cause::Broken(how)),
            Err(Unanswered::Cancelled) => return Err(Halt::Cancelled),
        }
    }
    connection.check_still_of_use()?;
    Ok((Vec::new(), problem))
}
