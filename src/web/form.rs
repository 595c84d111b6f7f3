//! What was typed or chosen: the fields of a query or of a posted form, and an uploaded file.

use axum::RequestExt;
use axum::body::to_bytes;
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{Multipart, Query, Request};
use axum::http::{Uri, header};
use chrono::NaiveDate;
use serde::de::DeserializeOwned;
use serde::de::value::{self, StringDeserializer};
use tokio::task::block_in_place;

use super::headers::header_values;
use super::problem::Problem;
use crate::app::jobs::not_kept;
use crate::domain::time::{Days, parse_day};
use crate::system::spool::{Spool, SpooledFile};

pub const MAX_FORM_BYTES: usize = 256 << 10;
pub const MAX_UPLOAD_BYTES: usize = 32 << 20;
/// The hidden field that ties a posted form to the login that it was shown to.
pub const FORM_TOKEN: &str = "form_token";

#[derive(Default)]
pub struct Form {
    /// A name and a value each, in the order in which they came.
    pub fields: Vec<(String, String)>,
    /// Those of the field `file`.
    pub files: Vec<SpooledFile>,
}

impl Form {
    pub fn from_query(uri: &Uri) -> Result<Self, Problem> {
        match Query::try_from_uri(uri) {
            Ok(Query(fields)) => Ok(Self::without_file(fields)),
            Err(error) => Err(Problem::bad_request(error.body_text())),
        }
    }

    /// Without a spool, its files are passed over.
    pub async fn from_body(request: Request, spool: Option<Spool>) -> Result<Self, Problem> {
        if is_multipart(&request) {
            return Self::from_multipart(request, spool).await;
        }

        match request.extract::<axum::Form<_>, _>().await {
            Ok(axum::Form(fields)) => Ok(Self::without_file(fields)),
            Err(error) => Err(Problem::new(error.status(), error.body_text())),
        }
    }

    /// What someone who is not logged in has typed, as far as it is small and readable.
    pub async fn from_stranger(request: Request) -> Self {
        let (head, body) = request.into_parts();
        let Ok(body) = to_bytes(body, MAX_FORM_BYTES).await else {
            return Self::default();
        };
        let request = Request::from_parts(head, body.into());
        Self::from_body(request, None).await.unwrap_or_default()
    }

    async fn from_multipart(request: Request, mut spool: Option<Spool>) -> Result<Self, Problem> {
        let mut parts = request
            .extract::<Multipart, _>()
            .await
            .map_err(|error| Problem::bad_request(error.body_text()))?;

        let mut form = Self::default();
        while let Some(part) = parts.next_field().await.map_err(unreadable_upload)? {
            let name = part.name().unwrap_or_default().to_string();
            if name != "file" {
                let value = part.text().await.map_err(unreadable_upload)?;
                form.fields.push((name, value));
            } else if let Some(spool) = &mut spool {
                add_file(spool, part).await?;
            }
        }
        form.files = spool.map_or(Vec::new(), Spool::into_files);
        // A browser sends one empty part if no file was chosen.
        form.files
            .retain(|file| !file.name.is_empty() || file.size_bytes > 0);
        Ok(form)
    }

    pub fn without_file(fields: Vec<(String, String)>) -> Self {
        Self {
            fields,
            files: Vec::new(),
        }
    }

    /// With any spaces around it. Empty if there is no such field.
    pub fn as_typed(&self, name: &str) -> &str {
        for (field_name, value) in &self.fields {
            if field_name == name {
                return value;
            }
        }
        ""
    }

    /// Without spaces around it. Empty if there is no such field.
    pub fn text(&self, name: &str) -> String {
        self.as_typed(name).trim().into()
    }

    /// The field's text, unless that is empty.
    pub fn optional(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// Every value of a field that may come several times, such as a group of tick boxes.
    pub fn all(&self, name: &str) -> Vec<String> {
        let named = self.fields.iter().filter(|(field, _)| field == name);
        named.map(|(_, value)| value.trim().to_string()).collect()
    }

    /// None if the field is empty.
    pub fn day(&self, name: &str) -> Result<Option<NaiveDate>, Problem> {
        let day = self.optional(name).map(|text| parse_day(&text));
        day.transpose().map_err(Problem::bad_request)
    }

    /// From the fields `from` and `to`.
    pub fn days(&self) -> Result<Days, Problem> {
        Days::new(self.day("from")?, self.day("to")?).map_err(Problem::bad_request)
    }

    /// What may be shown to its sender again: all but files, passwords and the token.
    pub fn to_keep(&self) -> Self {
        let mut fields = self.fields.clone();
        fields.retain(|(name, _)| name != FORM_TOKEN && !name.contains("password"));
        Self::without_file(fields)
    }

    /// The variant of an enum that the field names, as serde spells it. None if the field is empty.
    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        let Some(text) = self.optional(name) else {
            return Ok(None);
        };
        match T::deserialize(StringDeserializer::<value::Error>::new(text)) {
            Ok(chosen) => Ok(Some(chosen)),
            Err(error) => Err(Problem::bad_request(format!("{name}: {error}"))),
        }
    }
}

/// Only such a form can have files.
pub fn is_multipart(request: &Request) -> bool {
    header_values(request.headers(), header::CONTENT_TYPE)
        .any(|kind| kind.starts_with("multipart/form-data"))
}

async fn add_file(spool: &mut Spool, mut part: Field<'_>) -> Result<(), Problem> {
    spool.start_file(part.file_name().unwrap_or_default());
    while let Some(chunk) = part.chunk().await.map_err(unreadable_upload)? {
        block_in_place(|| spool.append(&chunk)).map_err(not_kept)?;
    }
    Ok(())
}

fn unreadable_upload(error: MultipartError) -> Problem {
    let why = "the upload was cut off, or is larger than the form allows";
    Problem::new(error.status(), why)
}
