//! The node's end of the socket.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{fs, io, thread};

use tracing::warn;

use super::requests::Request;
use super::wire::{SOCKET, SentError, connect, read_request, write_line};
use crate::app::admin::follow_settings_for_a_command;
use crate::app::base::App;
use crate::store;
use crate::system::clock;
use crate::system::open_files::ConnectionLimits;
use crate::system::platform::{LocalListener, LocalStream, with_socket_path};

const AFTER_ERROR: Duration = Duration::from_millis(100);
const WHILE_BUSY: Duration = Duration::from_millis(5);

/// Answers requests until it is dropped.
pub struct Server {
    data_dir: PathBuf,
    stopping: Arc<AtomicBool>,
}

impl Server {
    pub fn start(app: Arc<App>) -> io::Result<Self> {
        let server = Self {
            data_dir: app.settings().data_dir.clone(),
            stopping: Arc::default(),
        };
        // We hold the store, so a socket that is still there belongs to a node that died.
        server.remove_socket();
        let folder = server.data_dir.join(store::RUN);
        let listener = with_socket_path(&folder, SOCKET, |path| LocalListener::bind(path))?;
        let stopping = server.stopping.clone();
        thread::spawn(move || accept(&listener, &app, &stopping));
        Ok(server)
    }

    fn remove_socket(&self) {
        let _ = fs::remove_file(self.data_dir.join(store::RUN).join(SOCKET));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        // One last connection wakes the thread that accepts them.
        let _ = connect(&self.data_dir);
        self.remove_socket();
    }
}

fn accept(listener: &LocalListener, app: &Arc<App>, stopping: &AtomicBool) {
    let most_at_once = ConnectionLimits::of_this_process().commands;
    let mut answering: Vec<JoinHandle<()>> = Vec::new();
    for stream in listener.incoming() {
        if stopping.load(Ordering::SeqCst) {
            return;
        }
        let Ok(stream) = stream else {
            thread::sleep(AFTER_ERROR);
            continue;
        };
        let app = app.clone();
        answering.push(thread::spawn(move || {
            if let Err(error) = answer(&app, &stream) {
                warn!("could not answer a command: {error}");
            }
        }));

        // Further commands wait in the socket's queue, where they take none of our open files.
        answering.retain(|thread| !thread.is_finished());
        while answering.len() >= most_at_once {
            thread::sleep(WHILE_BUSY);
            answering.retain(|thread| !thread.is_finished());
        }
    }
}

fn answer(app: &App, stream: &LocalStream) -> io::Result<()> {
    let fail = |error: SentError| write_line(stream, &Err::<(), _>(error));
    let (request, _turn) = match read_request::<Request>(stream) {
        Ok(read) => read,
        // Another node only looked whether this one is alive.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
        Err(error) => return fail(SentError::Failed(error.to_string())),
    };
    if let Err(error) = follow_settings_for_a_command(app, clock::now()) {
        return fail(error.into());
    }
    request.answer(app, stream)
}
