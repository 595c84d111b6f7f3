//! What the buttons of an upload do.

use std::sync::Arc;

use axum::http::StatusCode;

use super::choices::Choices;
use super::preview::{Counts, Preview};
use super::reading::{ReadUpload, Reading};
use super::start::{held_upload, path_of};
use crate::app::jobs::{not_kept, queue_results};
use crate::app::results::SeveralFiles;
use crate::domain::digest::Digest;
use crate::system::large_inputs;
use crate::web::pages::results::consequences::announce;
use crate::web::pages::results::section_tabs::{UPLOAD_PATH, WAITING_PATH};
use crate::web::parts::check_seen;
use crate::web::problem::{Answer, Problem};
use crate::web::uploads::{HeldFile, MAX_BYTES, Upload};
use crate::web::visit::Visit;
use crate::words::count;
use crate::words::results::what_it_undoes;

const MAX_FILES: usize = 1000;
const MAX_NAME_CHARS: usize = 255;
/// An import with more rows or files than these runs as a job.
const MOST_ROWS_AT_ONCE: usize = 1000;
const MOST_FILES_AT_ONCE: usize = 50;

pub fn begin(visit: &Visit) -> Answer {
    let files = match with_new_files(visit, &[]) {
        Ok(files) if files.is_empty() => Err(Problem::bad_request("choose at least one file")),
        other => other,
    };
    match files {
        Ok(files) => {
            let id = Digest::of(&rand::random::<[u8; 32]>());
            visit.then_show(&path_of(&hold(visit, id, files)), Ok(Vec::new()))
        }
        Err(refusal) => visit.then_show(UPLOAD_PATH, Err(refusal)),
    }
}

/// Whatever comes of it, the files and the choices are kept.
pub fn go_on(visit: &Visit) -> Answer {
    let earlier = match held_upload(visit) {
        Ok(upload) => upload,
        Err(gone) => return visit.then_show(UPLOAD_PATH, Err(gone)),
    };
    let path = path_of(&earlier);
    let upload = match with_new_files(visit, &earlier.files) {
        Ok(files) => hold(visit, earlier.id, files),
        Err(refusal) => {
            hold(visit, earlier.id, earlier.files.clone());
            return visit.then_show(&path, Err(refusal));
        }
    };

    match visit.form.as_typed("do") {
        "import" => import(visit, &upload).or_else(|refusal| visit.then_show(&path, Err(refusal))),
        "cancel" => {
            visit.console.uploads.let_go(upload.id, visit.now);
            visit.then_show(UPLOAD_PATH, Ok(vec!["Nothing was imported.".into()]))
        }
        _ => visit.then_show(&path, Ok(Vec::new())),
    }
}

fn hold(visit: &Visit, id: Digest, files: Vec<HeldFile>) -> Arc<Upload> {
    visit.console.uploads.hold(Upload {
        id,
        user: visit.by(),
        changed_at: visit.now,
        files,
        choices: visit.form.to_keep(),
    })
}

/// The `held` files and then the form's. One that comes twice is taken once.
fn with_new_files(visit: &Visit, held: &[HeldFile]) -> Result<Vec<HeldFile>, Problem> {
    let mut files = held.to_vec();
    for file in &visit.form.files {
        let bytes = file.read().map_err(not_kept)?;
        let hash = Digest::of(&bytes);
        if files.iter().all(|other| other.hash != hash) {
            files.push(HeldFile {
                name: file.name.chars().take(MAX_NAME_CHARS).collect(),
                hash,
                bytes: bytes.into(),
            });
        }
        let size: usize = files.iter().map(|file| file.bytes.len()).sum();
        if files.len() > MAX_FILES || size > MAX_BYTES {
            return Err(Problem::bad_request(format!(
                "one upload takes up to {MAX_FILES} files and {} MiB. Import them in several",
                MAX_BYTES >> 20
            )));
        }
    }
    Ok(files)
}

fn import(visit: &Visit, upload: &Upload) -> Answer {
    let _turn = large_inputs::take_turn();
    let choices = Choices::read(visit, &upload.choices)?;
    let read = ReadUpload::of(upload, &choices);
    if read.has_open_parts() || !choices.mistakes.0.is_empty() {
        return Err(Problem::bad_request("there is something to settle first"));
    }
    let files = read.to_import();
    let preview = Preview::of(visit, &files)?;
    if check_seen(visit, &preview.seen()).is_err() {
        let why = "the import would no longer do what the page showed. Look at it as it is now, \
                   and then import";
        return Err(Problem::new(StatusCode::CONFLICT, why));
    }

    let app = &visit.console.app;
    if is_large(&files) {
        let requests = files.requests(app, &visit.by())?;
        let job = queue_results(app, requests, &visit.by(), visit.now)?;
        visit.console.uploads.let_go(upload.id, visit.now);
        let undone = what_it_undoes(&preview.consequences, ["withdraws", "suspends"]);
        let mut lines = Vec::from_iter(undone.map(|undone| format!("This import {undone}.")));
        lines.extend(unusable_files(&read));
        return visit.then_warn(&format!("/jobs/{job}"), lines);
    }

    let added = files.import(app, &visit.by(), visit.now)?;
    visit.console.uploads.let_go(upload.id, visit.now);
    let counts = Counts::of(&added.outcomes);
    let next = if counts.waiting > 0 {
        WAITING_PATH
    } else {
        UPLOAD_PATH
    };
    let mut sentences = what_was_imported(&counts);
    sentences.extend(unusable_files(&read));
    let done = sentences.join(" ");
    announce(visit, next, done, &preview.consequences, &added.news)
}

fn is_large(files: &SeveralFiles) -> bool {
    let files = files.in_order();
    let rows: usize = files.iter().map(|file| file.sheet.rows.len()).sum();
    rows > MOST_ROWS_AT_ONCE || files.len() > MOST_FILES_AT_ONCE
}

fn what_was_imported(counts: &Counts) -> Vec<String> {
    let mut sentences = vec![match counts.new {
        0 => "No new result was stored.".into(),
        new => format!("Imported {}.", count(new, "result", "results")),
    }];
    match counts.waiting {
        0 => {}
        1 => sentences.push("1 is waiting.".into()),
        waiting => sentences.push(format!("{waiting} are waiting.")),
    }
    match counts.known {
        0 => {}
        1 => sentences.push("1 was known already.".into()),
        known => sentences.push(format!("{known} were known already.")),
    }
    sentences
}

fn unusable_files(read: &ReadUpload) -> Option<String> {
    let readings = read.parts().map(|part| &part.reading);
    let unusable = readings
        .filter(|it| matches!(it, Reading::Unusable(_)))
        .count();
    (unusable > 0).then(|| format!("{} could not be used.", count(unusable, "file", "files")))
}
