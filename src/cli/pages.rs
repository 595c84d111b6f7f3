//! Writing a page to sign to an HTML or PDF file: a commissioning report, a check's page, or a
//! period's report.
//!
//! Of the first two, the HTML is stored as it is, and the PDF is laid out anew from the stored evidence.

use std::path::Path;

use anyhow::{Result, bail};
use chrono::NaiveDate;

use super::context::Context;
use super::exit::{Exit, UsageError};
use super::files;
use super::output::{remark, say};
use crate::app::models::ModelDetails;
use crate::app::outbox::rendering;
use crate::app::period::ReportPeriod;
use crate::app::plans::FetchObject;
use crate::app::{Blob, control};
use crate::domain::digest::Digest;
use crate::domain::time::Days;
use crate::formats::report::{check, commissioning, html, pages, period};
use crate::qa::clearance::Page;
use crate::system::settings::Settings;

/// Writes the model's latest one.
pub fn write_commissioning_report(
    settings: &Settings,
    details: &ModelDetails,
    path: &Path,
) -> Result<()> {
    let Some(approval) = &details.model.commissioning else {
        bail!(
            "this model has no commissioning report; run `psqa models commission {} --by NAME`",
            details.model.record.id.short()
        );
    };

    let bytes = if is_pdf(path) {
        let evidence = serde_json::from_slice(&fetch(settings, approval.page.evidence)?)?;
        let article = commissioning::article(&commissioning::Signed {
            commissioning: &evidence,
            card: &details.card,
            by: &approval.by,
            at: approval.at,
        });
        pages::pdf(&article, &rendering::fonts(settings)?)?
    } else {
        fetch(settings, approval.page.report)?
    };
    files::write(path, &bytes)?;
    remark(format!("The commissioning report is in {}", path.display()));
    Ok(())
}

pub fn write_check_page(settings: &Settings, page: Page, path: &Path) -> Result<()> {
    let bytes = if is_pdf(path) {
        let record = serde_json::from_slice(&fetch(settings, page.evidence)?)?;
        pages::pdf(&check::article(&record), &rendering::fonts(settings)?)?
    } else {
        fetch(settings, page.report)?
    };
    files::write(path, &bytes)?;
    remark(format!("The page to sign is in {}", path.display()));
    Ok(())
}

pub fn write_period_report(
    context: &Context,
    path: &Path,
    first_day: NaiveDate,
    last_day: NaiveDate,
) -> Result<Exit> {
    Days::new(Some(first_day), Some(last_day)).map_err(UsageError)?;
    if !["pdf", "html", "htm"]
        .iter()
        .any(|ending| ends_in(path, ending))
    {
        let problem = format!("{} must end in .pdf or .html", path.display());
        return Err(UsageError(problem).into());
    }

    let found = context.call(ReportPeriod {
        first_day,
        last_day,
    })?;
    let article = period::article(&found);
    let bytes = if is_pdf(path) {
        rendering::article_pdf(article, &context.settings()?)?
    } else {
        html::page(&article)?.into_bytes()
    };
    files::write(path, &bytes)?;

    let figures = &found.figures;
    say(format!(
        "{}. {}",
        period::headline(figures),
        period::summary(figures)
    ))?;
    remark(format!("The period's report is in {}", path.display()));
    Ok(Exit::Done)
}

fn fetch(settings: &Settings, object: Digest) -> Result<Vec<u8>> {
    let Blob(bytes) = control::call(settings, FetchObject(object))?;
    Ok(bytes)
}

fn is_pdf(path: &Path) -> bool {
    ends_in(path, "pdf")
}

fn ends_in(path: &Path, ending: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(ending))
}
