//! Taking a changed settings file, once it is whole.

use std::time::{Duration, Instant};

use tracing::{error, info};

use crate::app::alerts::{catalogue, raise};
use crate::app::base::{App, FileContent, Result};
use crate::app::consequences::heed_settings;
use crate::app::outbox::rendering;
use crate::domain::time::Moment;
use crate::store::Change;
use crate::store::format::TAKEN_SETTINGS;
use crate::system::settings::{Settings, looks_cut_off};

/// A changed file is taken when it has stayed the same for this long.
const SETTLING_TIME: Duration = Duration::from_millis(200);
const SETTLING_TIME_IF_CUT_OFF: Duration = Duration::from_secs(3);
/// A command does not wait for ever for a file that keeps changing.
const MOST_LOOKS: usize = 10;

#[derive(PartialEq)]
enum FileState {
    Settled,
    Settling,
    LooksCutOff,
}

/// Takes the file if it has changed and settled. If it is wrong, the old settings stay.
pub fn follow_settings(app: &App, now: Moment) -> Result<()> {
    look_at_file(app, now)?;
    Ok(())
}

/// A command's user may have just saved the file, and expects that to count, so this waits for it
/// to settle. It does not wait for one that looks cut off.
pub fn follow_settings_for_a_command(app: &App, now: Moment) -> Result<()> {
    for _ in 0..MOST_LOOKS {
        if look_at_file(app, now)? != FileState::Settling {
            break;
        }
        std::thread::sleep(SETTLING_TIME);
    }
    Ok(())
}

/// For a process that has just read the file and opened the store: the file may have been only half
/// saved.
pub fn wait_for_whole_settings(app: &App, now: Moment) -> Result<()> {
    let settings = app.settings();
    let Some(taken) = app.store.get(TAKEN_SETTINGS, ())? else {
        return Ok(());
    };
    if !looks_cut_off(&taken.text, &settings.text) {
        return Ok(());
    }
    let age = match std::fs::metadata(&settings.path).and_then(|file| file.modified()) {
        Ok(modified) => modified.elapsed().unwrap_or_default(),
        Err(_) => Duration::ZERO,
    };
    std::thread::sleep(SETTLING_TIME_IF_CUT_OFF.saturating_sub(age));
    follow_settings_for_a_command(app, now)
}

fn look_at_file(app: &App, now: Moment) -> Result<FileState> {
    let mut file = app.settings_file();
    let old = app.settings();
    let content = Settings::read(&old.path).map_err(|error| error.to_string());
    if content == file.tried {
        file.seen = None;
        return Ok(FileState::Settled);
    }

    let unchanged_for = match &file.seen {
        Some((seen, since)) if *seen == content => since.elapsed(),
        _ => {
            file.seen = Some((content.clone(), Instant::now()));
            Duration::ZERO
        }
    };
    let is_cut_off = match &content {
        Ok(text) => looks_cut_off(&old.text, text),
        // Some editors move the file away while they save it.
        Err(_) => true,
    };
    if is_cut_off && unchanged_for < SETTLING_TIME_IF_CUT_OFF {
        return Ok(FileState::LooksCutOff);
    }
    if unchanged_for < SETTLING_TIME {
        return Ok(FileState::Settling);
    }

    file.tried = content.clone();
    let loaded = load(content, &old);
    let mut change = app.store.change();
    let problem = match loaded {
        Ok(new) => take(app, &mut change, new, &old, now)?,
        Err(problem) => {
            error!("keeping the old settings: {problem}");
            raise(&mut change, catalogue::settings_refused(now))?;
            let problem = without_secrets(&problem);
            Some(format!("The old settings stay in force, because {problem}"))
        }
    };
    app.recent().settings_problem = problem;
    app.commit(change)?;
    heed_settings(app, now)?;
    Ok(FileState::Settled)
}

/// For the console. An error may quote a value, or a whole line as in `12 | command = [...`, and
/// the alert command may hold a password.
fn without_secrets(problem: &str) -> String {
    if problem.contains("`alerts.command") {
        return "alerts.command is not a list of texts".into();
    }
    let is_quoted = |line: &&str| {
        let is_margin = |letter: char| letter == ' ' || letter.is_ascii_digit();
        line.trim_start_matches(is_margin).starts_with('|')
    };
    let lines: Vec<&str> = problem.lines().filter(|line| !is_quoted(line)).collect();
    lines.join("\n")
}

/// The settings in this text, or what is wrong with them.
fn load(content: FileContent, old: &Settings) -> Result<Settings, String> {
    let new = Settings::of_text(&content?, &old.path).map_err(|error| error.to_string())?;
    // A font that cannot be read would fail every PDF.
    rendering::fonts(&new).map_err(|error| error.to_string())?;
    Ok(new)
}

/// Puts the new settings in force. Gives what is left to do, if some need a restart.
fn take(
    app: &App,
    change: &mut Change,
    new: Settings,
    old: &Settings,
    now: Moment,
) -> Result<Option<String>> {
    let (new, needs_restart) = new.with_fixed_parts_of(old);
    info!("reloaded the settings");
    app.recent().note_senders(&new.senders);
    app.use_settings(new);
    if !needs_restart {
        return Ok(None);
    }
    raise(change, catalogue::restart_needed(now))?;
    Ok(Some(catalogue::NEEDS_RESTART.into()))
}
