//! Downloading a backup. It is sent as it is made, so it takes neither memory nor room on the disk
//! for the plans' files.

use std::io::{self, BufWriter, Write};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use futures_core::Stream;
use maud::{Markup, html};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tracing::warn;

use super::frame::STATUS;
use crate::app::OpError;
use crate::app::admin::BeginDownload;
use crate::store::FilesInUse;
use crate::web::parts::Fields;
use crate::web::problem::Answer;
use crate::web::visit::Visit;

pub const PATH: &str = "/admin/backup";
const CHUNK_BYTES: usize = 64 << 10;
/// So many chunks are made before the browser has taken them.
const CHUNKS_AHEAD: usize = 16;

/// An error breaks the download off, so that half a backup never passes for a whole one.
type Chunk = io::Result<Vec<u8>>;

pub fn form(visit: &Visit) -> Markup {
    html! {
        p {
            "A backup holds all plans, results, models and accounts, and not the settings. It is \
             not encrypted, so keep it where patient data may lie."
        }
        (Fields::new(visit, PATH).form(html! { button { "Download a backup" } }))
    }
}

pub fn download(visit: &Visit) -> Answer {
    let data_dir = visit.settings().data_dir.clone();
    let files = FilesInUse::take(&data_dir).map_err(OpError::from)?;
    let snapshot = match visit.run(BeginDownload { by: visit.by() }) {
        Ok(snapshot) => snapshot,
        Err(problem) => return visit.then_show(STATUS, Err(problem)),
    };
    let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
    thread::spawn(move || {
        let _files = files;
        let writer = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter(sender.clone()));
        if let Err(error) = snapshot.write_archive(&data_dir, writer) {
            warn!("the download of a backup was broken off: {error}");
            // If this fails, the browser has gone already.
            let _ = sender.blocking_send(Err(error));
        }
    });

    let name = visit.now.format("psqa-backup-%Y-%m-%d-%H%M.tar");
    let disposition = format!("attachment; filename=\"{name}\"");
    let headers = [
        (header::CONTENT_TYPE, "application/x-tar"),
        (header::CONTENT_DISPOSITION, &disposition),
    ];
    Ok((headers, Body::from_stream(Chunks(receiver))).into_response())
}

struct ChunkWriter(Sender<Chunk>);

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.blocking_send(Ok(bytes.to_vec())) {
            Ok(()) => Ok(bytes.len()),
            Err(_) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Chunks(Receiver<Chunk>);

impl Stream for Chunks {
    type Item = Chunk;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Chunk>> {
        self.0.poll_recv(context)
    }
}
