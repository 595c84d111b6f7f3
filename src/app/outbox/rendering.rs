//! A report's bytes in each form, all from the one document.

use serde_json::json;

use crate::app::base::{Result, failed};
use crate::formats::dicom::filing::{Filing, Spelling};
use crate::formats::dicom::{encapsulated_pdf, rtplan, secondary_capture, sr};
use crate::formats::report::article::{Article, Block};
use crate::formats::report::complexity::beam_pictures::BeamPictures;
use crate::formats::report::pages::{self, Fonts};
use crate::formats::report::{Document, plan_report};
use crate::qa::verdict::Assessment;
use crate::store::format::{Form, Report};
use crate::store::{Records, StoreError};
use crate::system::settings::Settings;

/// What a report is rendered from.
pub(super) struct Source<'a> {
    pub assessment: &'a Assessment,
    pub document: &'a Document,
    pub report: &'a Report,
}

pub(super) fn render(
    records: &Records,
    settings: &Settings,
    source: &Source,
    form: Form,
) -> Result<Vec<u8>> {
    let illustrated = || with_pictures(records, source.report, source.document.clone());
    let filing = || filing(records, source);
    let [enhanced_sr, comprehensive_sr] = sr::CLASSES;
    match form {
        Form::EnhancedSr => sr::write(&filing()?, enhanced_sr).map_err(failed),
        Form::ComprehensiveSr => sr::write(&filing()?, comprehensive_sr).map_err(failed),
        Form::EncapsulatedPdf => {
            encapsulated_pdf::write(&filing()?, pdf(&illustrated()?, settings)?).map_err(failed)
        }
        Form::SecondaryCapture => {
            let fonts = fonts(settings)?;
            let image =
                pages::first_page(&article(&illustrated()?, &fonts), &fonts).map_err(failed)?;
            secondary_capture::write(&filing()?, image).map_err(failed)
        }
        Form::Pdf => pdf(&illustrated()?, settings),
        Form::Json => as_json(source).map_err(failed),
    }
}

/// Draws the beams that were assessed. If their file is damaged, the report goes without pictures.
pub fn with_pictures(records: &Records, report: &Report, document: Document) -> Result<Document> {
    match records.objects.get(report.object) {
        Ok(plan) => Ok(with_pictures_of(&plan, document)),
        Err(StoreError::Damaged(_)) => Ok(document),
        Err(error) => Err(error.into()),
    }
}

/// The same, for a caller that has the plan's file at hand.
pub fn with_pictures_of(plan_file: &[u8], mut document: Document) -> Document {
    if let Ok((_, plan)) = rtplan::read_plan(plan_file) {
        document.pictures = BeamPictures::of(&plan);
    }
    document
}

/// The built-in fonts, and the one that the settings name.
pub fn fonts(settings: &Settings) -> Result<Fonts> {
    let mut extra_font = None;
    if let Some(path) = &settings.report_font {
        let unreadable = |error| {
            failed(format!(
                "cannot read report.font, {}: {error}",
                path.display()
            ))
        };
        extra_font = Some(std::fs::read(path).map_err(unreadable)?);
    }
    Fonts::new(extra_font).map_err(failed)
}

pub fn pdf(document: &Document, settings: &Settings) -> Result<Vec<u8>> {
    let fonts = fonts(settings)?;
    pages::pdf(&article(document, &fonts), &fonts).map_err(failed)
}

fn article(document: &Document, fonts: &Fonts) -> Article {
    let mut article = plan_report::article(document);
    if !fonts.can_draw(&article.running_head) {
        let note = "Letters shown as boxes need another font: name one as report.font in the \
                    settings.";
        article.blocks.insert(1, Block::SmallPrint(note.into()));
    }
    article
}

fn as_json(source: &Source) -> serde_json::Result<Vec<u8>> {
    let report = source.report;
    let predecessors: Vec<_> = report.predecessors.iter().map(|issue| issue.uuid).collect();
    let mut object = serde_json::to_value(source.assessment)?;
    object["report_id"] = json!(report.issue.uuid);
    object["supersedes"] = json!(predecessors);
    serde_json::to_vec_pretty(&object)
}

fn filing<'a>(records: &Records, source: &Source<'a>) -> Result<Filing<'a>> {
    let spelling = match records.objects.get(source.report.object) {
        Ok(plan) => Spelling::of_plan(&plan),
        // The report that says so must still go out, with the names as they were read.
        Err(StoreError::Damaged(_)) => Spelling::default(),
        Err(error) => return Err(error.into()),
    };
    Ok(Filing {
        document: source.document,
        issue: &source.report.issue,
        predecessors: &source.report.predecessors,
        device: records.installation.device,
        spelling,
    })
}
