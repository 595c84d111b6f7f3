//! `plans erase`.

use anyhow::Result;
use clap::Args;

use crate::app::erasure::{ErasePatient, Erased, PreviewErasure};
use crate::cli::context::Context;
use crate::cli::output::{say, say_lines, say_printable};
use crate::words::erasure as words;

#[derive(Args)]
pub struct Erase {
    /// The patient's id, exactly as their plans have it
    #[arg(long, value_name = "ID")]
    patient: String,
    #[arg(long, value_name = "NAME")]
    by: String,
    /// For the audit log, such as the number of the request
    #[arg(long, value_name = "TEXT")]
    why: String,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
}

impl Erase {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self {
            patient,
            by,
            why,
            dry_run,
        } = self;
        let (erased, verb) = match dry_run {
            true => (context.call(PreviewErasure { patient })?, "Would erase"),
            false => (context.call(ErasePatient { patient, by, why })?, "Erased"),
        };
        let erasure = match erased {
            Erased::Now(erasure) => erasure,
            Erased::AlreadyOn(day) => return say(words::already_erased(day)),
        };
        let indented =
            |lines: Vec<String>| Vec::from_iter(lines.iter().map(|it| format!("  {it}")));
        say_printable(&format!("{verb} {}:", words::patient(&erasure)))?;
        say_lines(&indented(words::what_goes(&erasure)))?;
        say("What stays:")?;
        say_lines(&indented(words::what_stays(&erasure)))?;
        say_lines(&words::warnings(&erasure))
    }
}
