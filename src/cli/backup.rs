//! `backup`, `restore` and `verify`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::context::Context;
use super::exit::Exit;
use super::output::{say, say_lines};
use crate::app::admin::{TakeInventory, TakeSnapshot};
use crate::app::control;
use crate::app::erasure::FinishErasure;
use crate::store::{FilesInUse, backup};
use crate::system::settings::Settings;

pub fn backup(context: &Context, file: &Path) -> Result<Exit> {
    let settings = context.settings()?;
    let file = std::path::absolute(file)?;
    if file.exists() {
        bail!(
            "{} exists, and is never replaced: it may be your last good backup",
            file.display()
        );
    }
    if would_lie_in(&file, &settings.data_dir) {
        bail!("write the backup outside the data directory");
    }

    let _files = hold_files(&settings)?;
    control::call(&settings, TakeSnapshot)?
        .write_backup(&settings.data_dir, &file)
        .with_context(|| format!("cannot write {}", file.display()))?;
    say(format!(
        "Wrote {}. It holds patient data, unencrypted, and not the settings.",
        file.display()
    ))?;
    check_all(&settings)
}

/// Keeps an erasure or a sweep from removing a file that is about to be read.
fn hold_files(settings: &Settings) -> Result<FilesInUse> {
    control::call(settings, FinishErasure)?;
    Ok(FilesInUse::take(&settings.data_dir)?)
}

/// Follows links. The file need not exist yet.
fn would_lie_in(file: &Path, folder: &Path) -> bool {
    let Some(parent) = file.parent() else {
        return false;
    };
    match (parent.canonicalize(), folder.canonicalize()) {
        (Ok(parent), Ok(folder)) => parent.starts_with(folder),
        _ => false,
    }
}

pub fn restore(context: &Context, file: &Path) -> Result<Exit> {
    let data_dir = context.settings()?.data_dir;
    let archive = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    let damage = backup::restore(BufReader::new(archive), &data_dir)
        .with_context(|| format!("cannot restore {}", file.display()))?;

    say_lines(&damage)?;
    let state = if damage.is_empty() {
        String::new()
    } else {
        format!(", with {} damaged or missing", damage.len())
    };
    say(format!(
        "Restored into {}{state}. Record again any suspension, event or result from after the \
         backup.",
        data_dir.display()
    ))?;
    Ok(Exit::failed_if(!damage.is_empty()))
}

pub fn verify(context: &Context) -> Result<Exit> {
    let settings = context.settings()?;
    let _files = hold_files(&settings)?;
    check_all(&settings)
}

fn check_all(settings: &Settings) -> Result<Exit> {
    let inventory = control::call(settings, TakeInventory)?;
    let mut damage = Vec::from_iter(inventory.damage_to_records);
    damage.extend(backup::damage(&settings.data_dir, &inventory.objects));

    say_lines(&damage)?;
    say(format!(
        "Checked the records and {} files: {} damaged or missing.",
        inventory.objects.len(),
        damage.len()
    ))?;
    Ok(Exit::failed_if(!damage.is_empty()))
}
