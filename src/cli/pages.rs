//! Writing a stored page to an HTML or PDF file: a commissioning report, or a check's page to sign.
//!
//! The HTML is stored as it is. The PDF is laid out anew from the stored evidence.

use std::path::Path;

use anyhow::{Result, bail};

use super::files;
use super::output::remark;
use crate::app::models::ModelDetails;
use crate::app::outbox::rendering;
use crate::app::plans::FetchObject;
use crate::app::{Blob, control};
use crate::domain::digest::Digest;
use crate::formats::report::{check, commissioning, pages};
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

fn fetch(settings: &Settings, object: Digest) -> Result<Vec<u8>> {
    let Blob(bytes) = control::call(settings, FetchObject(object))?;
    Ok(bytes)
}

fn is_pdf(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"))
}
