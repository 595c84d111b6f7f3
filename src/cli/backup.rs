//! `backup`, `restore` and `verify`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context as _, Result, bail};

use super::output::{say, say_lines};
use super::{Context, Exit};
use crate::app::backup::{NeededObjects, TakeSnapshot};
use crate::app::control;
use crate::store::backup;

pub fn backup(context: &Context, file: &Path) -> Result<Exit> {
    let (settings, file) = (context.settings()?, std::path::absolute(file)?);
    let inside = |folder: &Path| {
        folder.canonicalize().is_ok_and(|folder| {
            settings
                .data_dir
                .canonicalize()
                .is_ok_and(|data| folder.starts_with(data))
        })
    };
    if file.exists() {
        bail!(
            "{} exists, and is never replaced: it may be your last good backup",
            file.display()
        );
    } else if file.parent().is_some_and(inside) {
        bail!("write the backup outside the data directory");
    }
    control::call(&settings, TakeSnapshot)?
        .write_backup(&settings.data_dir, &file)
        .with_context(|| format!("cannot write {}", file.display()))?;
    say(format!(
        "Wrote {}. It holds patient data, unencrypted, and not the settings.",
        file.display()
    ))?;
    verify(context)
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
        "Restored into {}{state}. Record again any suspension, event or result from after the backup.",
        data_dir.display()
    ))?;
    Ok(Exit::failed_if(!damage.is_empty()))
}

pub fn verify(context: &Context) -> Result<Exit> {
    let settings = context.settings()?;
    let (needed, to_records) = control::call(&settings, NeededObjects)?;
    let damage = [
        Vec::from_iter(to_records),
        backup::damage(&settings.data_dir, &needed),
    ]
    .concat();
    say_lines(&damage)?;
    say(format!(
        "Checked the records and {} files: {} damaged or missing.",
        needed.len(),
        damage.len()
    ))?;
    Ok(Exit::failed_if(!damage.is_empty()))
}
