//! A report's or a QA record's bytes in each form, all from the one document.

use std::cell::OnceCell;

use serde_json::{Value, json};

use super::contents::{Contents, Subject};
use crate::app::base::{Result, failed};
use crate::domain::digest::Digest;
use crate::formats::dicom::filing::{Filing, Spelling};
use crate::formats::dicom::{encapsulated_pdf, record_sr, rtplan, secondary_capture, sr};
use crate::formats::report::article::{Article, Block};
use crate::formats::report::complexity::beam_pictures::BeamPictures;
use crate::formats::report::pages::{Fonts, Pages};
use crate::formats::report::record::{self, RecordDocument};
use crate::formats::report::{Document, plan_report};
use crate::store::format::{Form, Report};
use crate::store::{Records, StoreError};
use crate::system::settings::Settings;

/// Renders one report or QA record. The plan is read once, and the pages are laid out once, for
/// all its forms.
pub(super) struct Renderer<'a> {
    settings: &'a Settings,
    contents: &'a Contents,
    plan_file: Vec<u8>,
    filing: Filing<'a>,
    pages: OnceCell<Pages>,
}

impl<'a> Renderer<'a> {
    pub fn new(records: &Records, settings: &'a Settings, contents: &'a Contents) -> Result<Self> {
        let plan_file = plan_file(records, contents.plan_file)?;
        let filing = Filing {
            document: &contents.document,
            issue: &contents.issue,
            predecessors: &contents.predecessors,
            device: records.installation.device,
            spelling: Spelling::of_plan(&plan_file),
        };
        Ok(Self {
            settings,
            contents,
            plan_file,
            filing,
            pages: OnceCell::new(),
        })
    }

    pub fn render(&self, form: Form) -> Result<Vec<u8>> {
        let [enhanced_sr, comprehensive_sr] = sr::CLASSES;
        let pdf = || self.pages()?.pdf().map_err(failed);
        match form {
            Form::EnhancedSr => self.structured_report(enhanced_sr),
            Form::ComprehensiveSr => self.structured_report(comprehensive_sr),
            Form::EncapsulatedPdf => encapsulated_pdf::write(&self.filing, pdf()?).map_err(failed),
            Form::SecondaryCapture => {
                let image = self.pages()?.image_of_first().map_err(failed)?;
                secondary_capture::write(&self.filing, image).map_err(failed)
            }
            Form::Pdf => pdf(),
            Form::Json => as_json(self.contents).map_err(failed),
        }
    }

    fn structured_report(&self, class: &str) -> Result<Vec<u8>> {
        let written = match &self.contents.subject {
            Subject::Report(_) => sr::write(&self.filing, class),
            Subject::Record(record) => record_sr::write(&self.filing, record, class),
        };
        written.map_err(failed)
    }

    fn pages(&self) -> Result<&Pages> {
        if let Some(pages) = self.pages.get() {
            return Ok(pages);
        }
        let article = match &self.contents.subject {
            Subject::Report(_) => {
                let document = self.contents.document.clone();
                plan_report::article(&with_pictures_of(&self.plan_file, document))
            }
            Subject::Record(record) => record_article(record, &self.plan_file),
        };
        let pages = pages_of(article, self.settings)?;
        Ok(self.pages.get_or_init(|| pages))
    }
}

/// Empty if it is damaged. The report that says so must still go out, without pictures and with
/// the names as they were read.
pub fn plan_file(records: &Records, object: Digest) -> Result<Vec<u8>> {
    match records.objects.get(object) {
        Err(StoreError::Damaged(_)) => Ok(Vec::new()),
        file => Ok(file?),
    }
}

/// Draws the beams that were assessed.
pub fn with_pictures(records: &Records, report: &Report, document: Document) -> Result<Document> {
    Ok(with_pictures_of(
        &plan_file(records, report.object)?,
        document,
    ))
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
    article_pdf(plan_report::article(document), settings)
}

pub fn record_pdf(
    record: &RecordDocument,
    plan_file: &[u8],
    settings: &Settings,
) -> Result<Vec<u8>> {
    article_pdf(record_article(record, plan_file), settings)
}

fn record_article(record: &RecordDocument, plan_file: &[u8]) -> Article {
    let pictures = match record.report() {
        Some(report) => plan_report::pictures(&with_pictures_of(plan_file, report)),
        None => Vec::new(),
    };
    record::article(record, pictures)
}

pub fn article_pdf(article: Article, settings: &Settings) -> Result<Vec<u8>> {
    pages_of(article, settings)?.pdf().map_err(failed)
}

fn pages_of(article: Article, settings: &Settings) -> Result<Pages> {
    let fonts = fonts(settings)?;
    Pages::of(&with_font_note(article, &fonts), &fonts).map_err(failed)
}

fn with_font_note(mut article: Article, fonts: &Fonts) -> Article {
    if !fonts.can_draw(&article.running_head) {
        let note = "Letters shown as boxes need another font: name one as report.font in the \
                    settings.";
        article.blocks.insert(1, Block::SmallPrint(note.into()));
    }
    article
}

fn as_json(contents: &Contents) -> serde_json::Result<Vec<u8>> {
    let object = match &contents.subject {
        Subject::Report(assessment) => {
            let predecessors = contents.predecessors.iter().map(|issue| json!(issue.uuid));
            let mut object = serde_json::to_value(assessment)?;
            object["report_id"] = json!(contents.issue.uuid);
            object["supersedes"] = Value::from_iter(predecessors);
            object
        }
        Subject::Record(record) => record::json(record),
    };
    serde_json::to_vec_pretty(&object)
}
