//! Requests over an owner-only socket in the data directory, because sled admits only one process.

mod requests;

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::{error, warn};

use crate::app::{IfNoStore, Op, OpError, Ops};
use crate::store::{self, Installation, StoreError};
use crate::system::clock;
use crate::system::platform::{LocalListener, LocalStream, with_socket_path};
use crate::system::settings::Settings;

pub use requests::Request;

const SOCKET: &str = "control.sock";
const REPLY_TIMEOUT: Duration = Duration::from_secs(600);
/// How long to wait for another command to let go of the store.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    #[error(transparent)]
    Op(#[from] OpError),
    /// Never a reason to open the store directly: the node may yet carry the request out.
    #[error(
        "the node did not answer ({0}); see its log, and check whether the request took effect"
    )]
    NoAnswer(io::Error),
    #[error("a node is already running on this data directory")]
    AlreadyRunning,
}

fn write_line(stream: &LocalStream, value: &impl Serialize) -> io::Result<()> {
    let mut writer = BufWriter::new(stream);
    serde_json::to_writer(&mut writer, value)?;
    writer.write_all(b"\n")?;
    writer.flush()
}

fn read_line<T: DeserializeOwned>(stream: &LocalStream) -> io::Result<T> {
    stream.set_read_timeout(Some(REPLY_TIMEOUT))?;
    let mut line = Vec::new();
    if BufReader::new(stream).read_until(b'\n', &mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // serde's message could quote patient data.
    serde_json::from_slice(&line).map_err(|_| {
        io::Error::other("the node and this command are different versions; restart the node")
    })
}

fn connect(data_dir: &Path) -> io::Result<LocalStream> {
    with_socket_path(&data_dir.join(store::RUN), SOCKET, |path| {
        LocalStream::connect(path)
    })
}

enum Access {
    Node(LocalStream),
    Store(Box<Ops>),
}

fn reach(settings: &Settings) -> Result<Access, OpError> {
    let started = Instant::now();
    loop {
        if let Ok(stream) = connect(&settings.data_dir) {
            return Ok(Access::Node(stream));
        }
        match Ops::open(settings.clone()) {
            Err(StoreError::Busy) if started.elapsed() < BUSY_TIMEOUT => {
                std::thread::sleep(Duration::from_millis(25))
            }
            opened => {
                let ops = opened?;
                ops.wait_for_whole_settings(clock::now())?;
                return Ok(Access::Store(Box::new(ops)));
            }
        }
    }
}

/// Through the node if one is running; otherwise on the store, which is held only for this call.
pub fn call<O: Op + Into<Request>>(settings: &Settings, op: O) -> Result<O::Reply, ControlError> {
    if op.if_no_store() != IfNoStore::Make
        && Installation::read(&settings.data_dir)
            .map_err(OpError::from)?
            .is_none()
    {
        let absent = StoreError::Absent(settings.data_dir.clone());
        let Some(folder) = (op.if_no_store() == IfNoStore::AsIfEmpty)
            .then(tempfile::tempdir)
            .and_then(Result::ok)
        else {
            return Err(OpError::from(absent).into());
        };
        error!("{absent}");
        let ops = Ops::open(Settings {
            data_dir: folder.path().into(),
            ..settings.clone()
        })
        .map_err(OpError::from)?;
        return Ok(op.run(&ops, clock::now())?);
    }
    match reach(settings)? {
        Access::Node(stream) => {
            let reply: Result<O::Reply, String> = write_line(&stream, &op.into())
                .and_then(|()| read_line(&stream))
                .map_err(ControlError::NoAnswer)?;
            Ok(reply.map_err(OpError::Refused)?)
        }
        Access::Store(ops) => {
            let reply = op.run(&ops, clock::now());
            ops.announce_alerts()?;
            Ok(reply?)
        }
    }
}

pub fn check_no_node_runs(settings: &Settings) -> Result<(), ControlError> {
    connect(&settings.data_dir).map_or(Ok(()), |_| Err(ControlError::AlreadyRunning))
}

/// The store, for a node that is about to start.
pub fn take_store(settings: &Settings) -> Result<Ops, ControlError> {
    match reach(settings)? {
        Access::Node(_) => Err(ControlError::AlreadyRunning),
        Access::Store(ops) => Ok(*ops),
    }
}

/// Answers requests until it is dropped.
pub struct Server {
    data_dir: PathBuf,
    stopping: Arc<AtomicBool>,
}

impl Server {
    pub fn start(ops: Arc<Ops>) -> io::Result<Self> {
        let server = Self {
            data_dir: ops.settings().data_dir.clone(),
            stopping: Arc::default(),
        };
        // We hold the store, so a socket that is still there belongs to a node that died.
        server.remove_socket();
        let listener = with_socket_path(&server.data_dir.join(store::RUN), SOCKET, |path| {
            LocalListener::bind(path)
        })?;
        let stopping = server.stopping.clone();
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .take_while(|_| !stopping.load(Ordering::SeqCst))
            {
                let ops = ops.clone();
                match stream {
                    Ok(stream) => drop(std::thread::spawn(move || answer(&ops, &stream))),
                    Err(_) => std::thread::sleep(Duration::from_millis(100)),
                }
            }
        });
        Ok(server)
    }

    fn remove_socket(&self) {
        let _ = std::fs::remove_file(self.data_dir.join(store::RUN).join(SOCKET));
    }
}

fn answer(ops: &Ops, stream: &LocalStream) {
    let outcome = match read_line::<Request>(stream) {
        Ok(request) => match ops.follow_settings_for_a_command(clock::now()) {
            Ok(()) => request.answer(ops, stream),
            Err(error) => write_line(stream, &Err::<(), _>(error.to_string())),
        },
        // Another node looked whether this one is alive.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
        Err(error) => write_line(stream, &Err::<(), _>(error.to_string())),
    };
    if let Err(error) = outcome {
        warn!("could not answer a command: {error}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        let _ = connect(&self.data_dir);
        self.remove_socket();
    }
}
