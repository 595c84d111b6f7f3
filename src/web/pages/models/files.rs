//! A model's reports to sign, and its own file.

use axum::http::header;
use axum::response::{Html, IntoResponse};

use super::paths;
use crate::app::Blob;
use crate::app::jobs::not_kept;
use crate::app::models::{AddModel, ModelDetails, ShowModel};
use crate::app::outbox::rendering;
use crate::app::plans::FetchObject;
use crate::formats::report::article::Article;
use crate::formats::report::commissioning::{self as report, Signed};
use crate::formats::report::{check as check_report, pages};
use crate::qa::clearance::{Approval, Page};
use crate::qa::commissioning::Commissioning;
use crate::web::problem::{Answer, Problem};
use crate::web::visit::Visit;

/// The file is read into memory.
pub const MAX_UPLOAD_BYTES: usize = 128 << 20;
/// A stored report has its styles inside it, and no script.
const REPORT_CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";

/// Of the model that the path names.
fn details(visit: &Visit) -> Result<ModelDetails, Problem> {
    visit.run(ShowModel(visit.id.clone()))
}

fn approval(details: &ModelDetails) -> Result<&Approval, Problem> {
    let latest = details.model.commissioning.as_ref();
    latest.ok_or_else(|| Problem::bad_request("this model has not been commissioned"))
}

pub fn commissioning_evidence(
    visit: &Visit,
    approval: &Approval,
) -> Result<Commissioning, Problem> {
    let Blob(evidence) = visit.run(FetchObject(approval.page.evidence))?;
    Ok(serde_json::from_slice(&evidence)?)
}

/// The report of the latest commissioning.
pub fn commissioning(visit: &Visit) -> Answer {
    stored_report(visit, approval(&details(visit)?)?.page)
}

pub fn commissioning_pdf(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let approval = approval(&details)?;
    let article = report::article(&Signed {
        commissioning: &commissioning_evidence(visit, approval)?,
        card: &details.card,
        by: &approval.by,
        at: approval.at,
    });
    let name = format!("commissioning-{}", details.model.record.id.short());
    pdf(visit, &article, &name)
}

/// The page to sign of the check whose number is in the query.
pub fn check(visit: &Visit) -> Answer {
    stored_report(visit, check_page(visit, &details(visit)?)?)
}

pub fn check_pdf(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let Blob(evidence) = visit.run(FetchObject(check_page(visit, &details)?.evidence))?;
    let article = check_report::article(&serde_json::from_slice(&evidence)?);
    let name = format!("check-{}", details.model.record.id.short());
    pdf(visit, &article, &name)
}

/// Checks are numbered from 1.
fn check_page(visit: &Visit, details: &ModelDetails) -> Result<Page, Problem> {
    let number = visit.form.as_typed("number").parse::<usize>().ok();
    number
        .and_then(|number| details.checks.get(number.checked_sub(1)?)?.page)
        .ok_or_else(|| Problem::bad_request("this model has no such check"))
}

/// A report exactly as it was signed.
fn stored_report(visit: &Visit, page: Page) -> Answer {
    let Blob(report) = visit.run(FetchObject(page.report))?;
    let headers = [(header::CONTENT_SECURITY_POLICY, REPORT_CONTENT_POLICY)];
    Ok((headers, Html(report)).into_response())
}

fn pdf(visit: &Visit, article: &Article, name: &str) -> Answer {
    let pdf = pages::pdf(article, &rendering::fonts(&visit.settings())?)?;
    let disposition = format!("inline; filename=\"{name}.pdf\"");
    let headers = [
        (header::CONTENT_TYPE, "application/pdf"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, pdf).into_response())
}

pub fn export(visit: &Visit) -> Answer {
    let id = details(visit)?.model.record.id;
    let Blob(file) = visit.run(FetchObject(id.0))?;
    let disposition = format!("attachment; filename=\"{}.model\"", id.short());
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, file).into_response())
}

pub fn import(visit: &Visit) -> Answer {
    let added = match &visit.form.files[..] {
        [file] => visit.run(AddModel {
            file: Blob(file.read().map_err(not_kept)?),
            imported: true,
            by: visit.by(),
        }),
        _ => Err(Problem::bad_request("choose one model file")),
    };
    match added {
        Ok(id) => visit.then_show(&paths::model(id), Ok(vec!["The model is imported.".into()])),
        Err(refusal) => visit.then_show("/models", Err(refusal)),
    }
}
