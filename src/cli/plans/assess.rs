//! `assess`: what the node would answer for a plan. Nothing is stored or sent.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::show::predictions_csv;
use crate::app::outbox::rendering;
use crate::app::plans::AssessFile;
use crate::app::{Blob, control};
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::files;
use crate::cli::output::{self, Format, Listing, say, say_json};
use crate::formats::dicom::file::MAX_OBJECT_BYTES;
use crate::formats::report::{Document, text};
use crate::qa::verdict::{Assessment, ReasonCode};
use crate::words;

#[derive(Args)]
pub struct Assess {
    file: PathBuf,
    /// Also write the report as a PDF
    #[arg(long, value_name = "FILE")]
    pdf: Option<PathBuf>,
    #[command(flatten)]
    listing: Listing,
}

impl Assess {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let settings = context.settings()?;
        let file = files::read(&self.file, MAX_OBJECT_BYTES)?;
        let assessment = control::call(&settings, AssessFile(Blob(file.clone())))?;

        if let Some(path) = &self.pdf {
            let document = rendering::with_pictures_of(&file, Document::new(&assessment, None));
            let pdf = rendering::pdf(&document, &settings)?;
            files::write(path, &pdf)?;
        }
        print(self.listing.format, &assessment)?;

        let is_no_plan = assessment
            .reasons
            .iter()
            .any(|reason| reason.code == ReasonCode::NotAPlan);
        Ok(Exit::failed_if(is_no_plan))
    }
}

fn print(format: Format, assessment: &Assessment) -> Result<()> {
    match format {
        // With the fields that `plans show` adds, so that one script can read both.
        Format::Json => say_json(&words::merged([
            serde_json::to_value(assessment)?,
            json!({"superseded": false, "deliveries": []}),
        ])),
        Format::Csv => output::write(&predictions_csv(assessment)?),
        Format::Table => {
            say(text::full(&Document::new(assessment, None)))?;
            if let Some(table) = words::shadow_predictions(assessment) {
                say(format!("\n{}", text::blocks(&[table])))?;
            }
            Ok(())
        }
    }
}
