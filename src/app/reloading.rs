//! Taking a changed settings file, once it is whole, and drawing the consequences.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use tracing::{error, info};

use super::{NODE, Ops, Result, alerts, audit, rendering, sign};
use crate::domain::clinic::{Clinic, ClinicCriterion};
use crate::domain::time::Moment;
use crate::qa::clearance::{Cause, Stage};
use crate::qa::verdict::{self, Verdict};
use crate::store::terms::facet;
use crate::store::{PLANS, TAKEN_SETTINGS, TERMS, TakenSettings};
use crate::system::settings::{Settings, looks_cut_off};

const NEEDS_RESTART: &str = "Restart the node: data_dir, its address and TLS, and [web] change only at a restart. The other settings are in force.";
const REFUSED: &str =
    "The changed settings file is wrong, so the node keeps the old settings. Run `psqa check`.";
/// A changed file is taken when it has stayed the same for this long.
const SETTLING_TIME: Duration = Duration::from_millis(200);
const SETTLING_TIME_IF_CUT_OFF: Duration = Duration::from_secs(3);
/// Tighter settings reach the plans that were cleared within this time, and so may not have been treated yet.
const JUST_CLEARED: TimeDelta = TimeDelta::days(14);
/// More plans than a clinic clears in that time.
const MOST_JUST_CLEARED: usize = 2000;

/// The file's text, or why it cannot be read.
type Content = std::result::Result<String, String>;

pub(super) struct FileWatch {
    tried: Content,
    /// What the file has held since when, if that is not yet tried.
    seen: Option<(Content, Instant)>,
}

#[derive(PartialEq)]
enum FileState {
    Settled,
    Settling,
    LooksCutOff,
}

impl FileWatch {
    pub fn of(settings: &Settings) -> Self {
        Self {
            tried: Ok(settings.text.clone()),
            seen: None,
        }
    }
}

impl Ops {
    pub fn use_settings(&self, settings: Settings) {
        *self
            .settings
            .write()
            .unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
    }

    /// Takes the file if it has changed and settled, or keeps the old settings if it is wrong.
    pub fn follow_settings(&self, now: Moment) -> Result<()> {
        self.look_at_settings_file(now).map(drop)
    }

    /// A command's user has just saved the file, and expects that to count. One that looks cut off is not waited for.
    pub fn follow_settings_for_a_command(&self, now: Moment) -> Result<()> {
        const MOST_LOOKS: usize = 10;
        for _ in 0..MOST_LOOKS {
            if self.look_at_settings_file(now)? != FileState::Settling {
                break;
            }
            std::thread::sleep(SETTLING_TIME);
        }
        Ok(())
    }

    /// For a process that has just read the file and opened the store: the file may have been half saved.
    pub fn wait_for_whole_settings(&self, now: Moment) -> Result<()> {
        let settings = self.settings();
        let taken = self.store.get(TAKEN_SETTINGS, "")?;
        if !taken.is_some_and(|taken| looks_cut_off(&taken.text, &settings.text)) {
            return Ok(());
        }
        let modified = std::fs::metadata(&settings.path).and_then(|file| file.modified());
        let age = modified
            .ok()
            .and_then(|time| time.elapsed().ok())
            .unwrap_or_default();
        std::thread::sleep(SETTLING_TIME_IF_CUT_OFF.saturating_sub(age));
        self.follow_settings_for_a_command(now)
    }

    fn look_at_settings_file(&self, now: Moment) -> Result<FileState> {
        let mut watch = self
            .settings_file
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let old = self.settings();
        let content = Settings::read(&old.path).map_err(|error| error.to_string());
        if content == watch.tried {
            watch.seen = None;
            return Ok(FileState::Settled);
        }
        let seen_since = match &watch.seen {
            Some((seen, since)) if *seen == content => *since,
            _ => watch.seen.insert((content.clone(), Instant::now())).1,
        };
        // Some editors move the file away while they save it.
        let is_cut_off = content
            .as_ref()
            .map_or(true, |text| looks_cut_off(&old.text, text));
        if is_cut_off && seen_since.elapsed() < SETTLING_TIME_IF_CUT_OFF {
            return Ok(FileState::LooksCutOff);
        } else if seen_since.elapsed() < SETTLING_TIME {
            return Ok(FileState::Settling);
        }
        watch.tried = content.clone();
        self.take_settings(content, &old, now)?;
        Ok(FileState::Settled)
    }

    fn take_settings(&self, content: Content, old: &Settings, now: Moment) -> Result<()> {
        let loaded = content.and_then(|text| {
            Settings::of_text(&text, &old.path).map_err(|error| error.to_string())
        });
        let loaded = loaded.and_then(|new| {
            rendering::fonts(&new)
                .map(|_| new)
                .map_err(|error| error.to_string())
        });
        let mut change = self.store.change();
        let problem = match loaded {
            Ok(new) => {
                let (new, needs_restart) = new.with_fixed_parts_of(old);
                let only_its_text_differs = Settings {
                    text: old.text.clone(),
                    ..new.clone()
                } == *old;
                if !only_its_text_differs {
                    audit(
                        &mut change,
                        &sign(NODE, "", now)?,
                        "reloaded settings",
                        "",
                        "",
                    )?;
                    info!("reloaded the settings");
                }
                self.use_settings(new);
                if needs_restart {
                    alerts::raise(
                        &mut change,
                        "restart_needed",
                        now,
                        NEEDS_RESTART.into(),
                        now,
                    )?;
                }
                needs_restart.then(|| NEEDS_RESTART.into())
            }
            Err(problem) => {
                error!("keeping the old settings: {problem}");
                alerts::raise(&mut change, "settings_refused", now, REFUSED.into(), now)?;
                Some(format!("The old settings stay in force, because {problem}"))
            }
        };
        self.recent().settings_problem = problem;
        self.commit(change)?;
        self.heed_settings(now)
    }

    /// Draws the consequences if the settings are not those that were last in force, even before a restart.
    pub(super) fn heed_settings(&self, now: Moment) -> Result<()> {
        let settings = self.settings();
        let new = TakenSettings {
            text: settings.text.clone(),
            clinic: settings.clinic.clone(),
        };
        let old = self.store.get(TAKEN_SETTINGS, "")?;
        if old.as_ref() == Some(&new) {
            return Ok(());
        }
        let differences = old
            .map(|old| differences(&old.clinic, &new.clinic))
            .unwrap_or_default();
        let mut stopped = Vec::new();
        if !differences.is_empty() {
            self.recall_plans_just_cleared(&new.clinic, now)?;
            stopped = self.machines_stopped_by_settings(now)?;
        }
        // Last, so that a crash leaves all of this to be done again.
        let mut change = self.store.change();
        if !differences.is_empty() {
            audit(
                &mut change,
                &sign(NODE, "", now)?,
                "settings changed",
                "",
                differences.join("; "),
            )?;
        }
        for text in stopped {
            alerts::raise(
                &mut change,
                "settings_stop_clearing",
                format!("{now} {text}"),
                text,
                now,
            )?;
        }
        change.put(TAKEN_SETTINGS, "", &new)?;
        self.commit(change)
    }

    fn recall_plans_just_cleared(&self, clinic: &Clinic, now: Moment) -> Result<()> {
        let newest = self
            .store
            .entries(TERMS, facet("verdict", Verdict::LowRisk.as_str()))
            .rev()
            .take(MOST_JUST_CLEARED);
        for (_, id) in newest.collect::<Result<Vec<_>, _>>()? {
            let Some(record) = self
                .store
                .get(PLANS, id)?
                .filter(|record| !record.measured && !record.superseded)
            else {
                continue;
            };
            let Some(report) = record
                .reports
                .last()
                .filter(|report| now - report.issue.at <= JUST_CLEARED)
            else {
                continue;
            };
            let is_reached = match (self.assessment_in(report), self.stored_plan(&record)) {
                (Ok(assessment), Ok(Some(plan))) => {
                    verdict::is_reached_by(&assessment, &plan, clinic)
                }
                _ => true,
            };
            if is_reached {
                self.or_alert(id, self.correct_report(id, now), now)?;
            }
        }
        Ok(())
    }

    fn machines_stopped_by_settings(&self, now: Moment) -> Result<Vec<String>> {
        let (outlook, mut texts) = (self.outlook()?, Vec::new());
        for (record, summary) in &outlook.models {
            for standing in outlook
                .standings(summary, now)
                .iter()
                .filter(|standing| standing.stage == Stage::Live)
            {
                if let Some(hold) = standing
                    .holds
                    .iter()
                    .find(|hold| matches!(hold.cause, Cause::Settings(_)))
                {
                    texts.push(format!(
                        "Model {} clears no plan on {}: {}.",
                        record.id.short(),
                        standing.machine,
                        hold.cause
                    ));
                }
            }
        }
        Ok(texts)
    }
}

/// For the audit log: what has changed among the settings that a verdict depends on.
fn differences(old: &Clinic, new: &Clinic) -> Vec<String> {
    let mut differences = Vec::new();
    if old.sample_share != new.sample_share {
        differences.push(format!(
            "sample share from {} to {}",
            old.sample_share, new.sample_share
        ));
    }
    let mut compare = |part: &str, differs: bool, list: fn(&Clinic) -> Vec<String>| {
        if differs {
            differences.push(format!(
                "{part} from [{}] to [{}]",
                list(old).join(", "),
                list(new).join(", ")
            ));
        }
    };
    compare("machines", old.machines != new.machines, |clinic| {
        clinic
            .machines
            .iter()
            .flat_map(|machine| machine.names().cloned())
            .collect()
    });
    compare("criteria", old.criteria != new.criteria, |clinic| {
        let limits = |listed: &ClinicCriterion| {
            format!(
                "{} {}/{}",
                listed.criterion,
                listed.action_limit.0,
                listed.tolerance_limit().0
            )
        };
        clinic.criteria.iter().map(limits).collect()
    });
    compare(
        "rules",
        old.always_measure != new.always_measure,
        |clinic| {
            clinic
                .always_measure
                .iter()
                .map(|rule| rule.name.clone())
                .collect()
        },
    );
    differences
}
