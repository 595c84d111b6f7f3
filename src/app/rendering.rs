//! A report's bytes in each form, all from the one document.

use serde_json::json;

use super::{Ops, Result, refused};
use crate::formats::dicom::filing::{Filing, Spelling};
use crate::formats::dicom::{encapsulated_pdf, secondary_capture, sr};
use crate::formats::report::article::{Article, Block};
use crate::formats::report::pages::{self, Fonts};
use crate::formats::report::{Document, plan_report};
use crate::qa::verdict::Assessment;
use crate::store::{Form, Report, StoreError};
use crate::system::settings::Settings;

pub fn fonts(settings: &Settings) -> Result<Fonts> {
    let read = |path: &std::path::PathBuf| {
        std::fs::read(path).map_err(|error| {
            refused(format!(
                "cannot read report.font, {}: {error}",
                path.display()
            ))
        })
    };
    Fonts::new(settings.report_font.as_ref().map(read).transpose()?).map_err(refused)
}

fn article(document: &Document, fonts: &Fonts) -> Article {
    let mut article = plan_report::article(document);
    if !fonts.can_draw(&article.running_head) {
        article.blocks.insert(
            1,
            Block::SmallPrint(
                "Letters shown as boxes need another font: name one as report.font in the settings.".into(),
            ),
        );
    }
    article
}

pub fn pdf(document: &Document, settings: &Settings) -> Result<Vec<u8>> {
    let fonts = fonts(settings)?;
    pages::pdf(&article(document, &fonts), &fonts).map_err(refused)
}

impl Ops {
    fn filing<'a>(&self, document: &'a Document, report: &'a Report) -> Result<Filing<'a>> {
        let spelling = match self.store.objects.get(report.object) {
            Ok(plan) => Spelling::of_plan(&plan),
            // The report that says so must still go out, with the names as they were read.
            Err(StoreError::Damaged(_)) => Spelling::default(),
            Err(error) => return Err(error.into()),
        };
        Ok(Filing {
            document,
            issue: &report.issue,
            predecessors: &report.predecessors,
            device: self.store.installation.device,
            spelling,
        })
    }

    pub(super) fn render(
        &self,
        assessment: &Assessment,
        document: &Document,
        report: &Report,
        form: Form,
    ) -> Result<Vec<u8>> {
        let filing = || self.filing(document, report);
        let settings = self.settings();
        match form {
            Form::EnhancedSr => sr::write(&filing()?, sr::CLASSES[0]).map_err(refused),
            Form::ComprehensiveSr => sr::write(&filing()?, sr::CLASSES[1]).map_err(refused),
            Form::EncapsulatedPdf => {
                encapsulated_pdf::write(&filing()?, pdf(document, &settings)?).map_err(refused)
            }
            Form::SecondaryCapture => {
                let fonts = fonts(&settings)?;
                secondary_capture::write(
                    &filing()?,
                    pages::first_page(&article(document, &fonts), &fonts).map_err(refused)?,
                )
                .map_err(refused)
            }
            Form::Pdf => pdf(document, &settings),
            Form::Json => {
                let mut object = serde_json::to_value(assessment).map_err(refused)?;
                object["report_id"] = json!(report.issue.uuid);
                object["supersedes"] = json!(
                    report
                        .predecessors
                        .iter()
                        .map(|issue| issue.uuid)
                        .collect::<Vec<_>>()
                );
                serde_json::to_vec_pretty(&object).map_err(refused)
            }
        }
    }
}
