//! All access to a watched folder. Any call here can hang, so each is timed by a [`Pulse`].

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use walkdir::WalkDir;

use crate::domain::digest::Digest;
use crate::formats::{results_file, trajectory};
use crate::store::format::{OutageCause, UnusableFile};
use crate::system::platform;
use crate::system::settings::{Inbox, InboxKind};

/// A link to a far larger tree must not keep a round from ending.
const MAX_ENTRIES: usize = 1_000_000;
/// Where file servers keep deleted files, snapshots and their own data.
const SYSTEM_FOLDERS: [&str; 7] = [
    "$RECYCLE.BIN",
    "System Volume Information",
    "#recycle",
    "#snapshot",
    "~snapshot",
    "@eaDir",
    "lost+found",
];

/// Shows another thread how long the share has kept us waiting.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    pub fn waiting_for(&self) -> Duration {
        self.asked_at().map_or(Duration::ZERO, |at| at.elapsed())
    }

    fn during<T>(&self, call: impl FnOnce() -> T) -> T {
        *self.asked_at() = Some(Instant::now());
        let answer = call();
        *self.asked_at() = None;
        answer
    }

    fn asked_at(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file that is named like those of its inbox, or something that might hide such files.
#[derive(Clone)]
pub struct Listed {
    pub path: PathBuf,
    /// It changes with the file. Times are only compared with each other, never with our clock,
    /// since the share's may be wrong.
    pub version: Digest,
    pub modified: Option<SystemTime>,
    /// Why it is not to be opened.
    pub problem: Option<String>,
}

impl Listed {
    fn of_file(path: PathBuf, metadata: &Metadata, kind: InboxKind) -> Self {
        let limit_bytes = match kind {
            InboxKind::Results => results_file::MAX_BYTES,
            InboxKind::Logs => trajectory::MAX_BYTES,
        };
        let is_too_large = metadata.len() > limit_bytes as u64;
        let limit_mib = limit_bytes >> 20;
        Self {
            path,
            version: version_of(metadata),
            modified: metadata.modified().ok(),
            problem: is_too_large.then(|| format!("it is over the limit of {limit_mib} MiB")),
        }
    }

    fn of_error(error: &walkdir::Error) -> Self {
        let problem = match error.io_error() {
            Some(cause) if error.loop_ancestor().is_none() => cannot_open(cause),
            _ => "it is a link to a folder above it, and is not followed".into(),
        };
        Self::of_problem(error.path().map(PathBuf::from).unwrap_or_default(), problem)
    }

    fn of_problem(path: PathBuf, problem: String) -> Self {
        Self {
            path,
            version: Digest::of(problem.as_bytes()),
            modified: None,
            problem: Some(problem),
        }
    }

    pub fn key(&self) -> Digest {
        key_of(&self.path)
    }

    pub fn as_unusable(&self, inbox: &Inbox, problem: String) -> UnusableFile {
        let path = self.path.strip_prefix(&inbox.path).unwrap_or(&self.path);
        UnusableFile {
            path: path.display().to_string(),
            problem,
        }
    }
}

pub fn cannot_open(error: &io::Error) -> String {
    format!("cannot open it: {error}")
}

/// How the store knows an inbox or a file.
pub fn key_of(path: &Path) -> Digest {
    Digest::of(path.as_os_str().as_encoded_bytes())
}

fn version_of(metadata: &Metadata) -> Digest {
    let modified = metadata.modified().ok();
    let changed = platform::time_of_last_change(metadata);
    Digest::of(format!("{} {modified:?} {changed:?}", metadata.len()).as_bytes())
}

/// Hands each entry to `visit`, and opens no file. Gives the number of files of other kinds.
pub fn list(
    inbox: &Inbox,
    pulse: &Pulse,
    mut visit: impl FnMut(Listed),
) -> Result<usize, OutageCause> {
    let folder = &inbox.path;
    pulse
        .during(|| fs::read_dir(folder))
        .map_err(|error| OutageCause::Unreadable(error.to_string()))?;

    let mut entries = WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !has_hidden_name(entry.path()));
    let mut passed_over = 0;
    for _ in 0..=MAX_ENTRIES {
        match pulse.during(|| entries.next()) {
            None => return Ok(passed_over),
            Some(Err(error)) if error.path().is_some_and(has_hidden_name) => {}
            Some(Err(error)) => visit(Listed::of_error(&error)),
            // Opening a pipe would wait for ever.
            Some(Ok(entry)) if !entry.file_type().is_file() => {}
            Some(Ok(entry)) if !is_taken(inbox.kind, entry.path()) => passed_over += 1,
            Some(Ok(entry)) => visit(match pulse.during(|| fs::metadata(entry.path())) {
                Ok(metadata) => Listed::of_file(entry.into_path(), &metadata, inbox.kind),
                Err(error) => Listed::of_problem(entry.into_path(), cannot_open(&error)),
            }),
        }
    }
    Err(OutageCause::TooManyFiles { limit: MAX_ENTRIES })
}

fn is_taken(kind: InboxKind, path: &Path) -> bool {
    match kind {
        InboxKind::Results => results_file::is_named_like_one(path),
        InboxKind::Logs => {
            trajectory::is_named_like_a_log(path) || trajectory::is_named_like_notes(path)
        }
    }
}

/// The file as a listing would give it. None if there is no such file.
pub fn look_up(path: PathBuf, kind: InboxKind, pulse: &Pulse) -> Option<Listed> {
    let metadata = pulse.during(|| fs::metadata(&path)).ok()?;
    metadata
        .is_file()
        .then(|| Listed::of_file(path, &metadata, kind))
}

/// Copying programs give a file a name that starts with a dot until it is whole.
fn has_hidden_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with('.')
        || SYSTEM_FOLDERS
            .iter()
            .any(|folder| name.eq_ignore_ascii_case(folder))
}

/// None if the file has changed since it was listed.
pub fn read(file: &Listed, pulse: &Pulse) -> io::Result<Option<Vec<u8>>> {
    pulse.during(|| {
        let opened = File::open(&file.path)?;
        let most_bytes = results_file::MAX_BYTES.max(trajectory::MAX_BYTES) as u64;
        // Growing by doubling would take twice the memory.
        let mut bytes = Vec::with_capacity(opened.metadata()?.len().min(most_bytes) as usize);
        opened.take(most_bytes).read_to_end(&mut bytes)?;
        let is_unchanged = version_of(&fs::metadata(&file.path)?) == file.version;
        Ok(is_unchanged.then_some(bytes))
    })
}

/// What `psqa check` finds in an inbox.
pub struct Contents {
    pub kind: InboxKind,
    pub files: usize,
    pub passed_over: usize,
    pub unusable: Vec<UnusableFile>,
}

/// Lists the inbox and tries to open its first file, but reads none.
pub fn look_into(inbox: &Inbox, pulse: &Pulse) -> Result<Contents, OutageCause> {
    let mut contents = Contents {
        kind: inbox.kind,
        files: 0,
        passed_over: 0,
        unusable: Vec::new(),
    };
    contents.passed_over = list(inbox, pulse, |file| {
        let mut problem = file.problem.clone();
        if problem.is_none() && contents.files == 0 {
            let error = pulse.during(|| File::open(&file.path)).err();
            problem = error.as_ref().map(cannot_open);
        }
        match problem {
            Some(problem) => contents.unusable.push(file.as_unusable(inbox, problem)),
            None => contents.files += 1,
        }
    })?;
    Ok(contents)
}
