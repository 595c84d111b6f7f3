//! Running programs, to their end or in the background, and waiting for what they do.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// Shell commands that allow half a gigabyte of memory, and a minute of the processor.
pub const CAPS: &str = "ulimit -d 524288; ulimit -t 60";

/// Looks again and again until `look` finds something. Fails the test after four minutes.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(
            started.elapsed() < Duration::from_secs(240),
            "gave up waiting for {what}"
        );
        thread::sleep(Duration::from_millis(40));
    }
}

/// The exit code and the output of a program that has ended.
#[derive(Debug)]
pub struct Ran {
    /// -1 if a signal ended it.
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    /// Asserts that it succeeded, and gives its standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}\n{}", self.out, self.err);
        self.out
    }

    /// Asserts the exit code, and that either stream holds these words.
    #[track_caller]
    pub fn fails(self, code: i32, saying: &str) {
        assert!(
            self.code == code && (self.out.contains(saying) || self.err.contains(saying)),
            "expected {code} and {saying:?}: {self:#?}"
        );
    }
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.stdin(Stdio::null()).output().unwrap();
    Ran {
        code: output.status.code().unwrap_or(-1),
        out: String::from_utf8_lossy(&output.stdout).into_owned(),
        err: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

/// Our binary, kept from the settings of whoever runs the tests.
pub fn psqa<A: AsRef<OsStr>>(arguments: impl IntoIterator<Item = A>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_psqa"));
    command.args(arguments).env_remove("PSQA_CONFIG");
    command
}

/// A program in the background. It is killed when this is dropped.
pub struct Process {
    pub child: Child,
}

impl Process {
    /// Both of its streams go to the file `log`.
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let log = fs::File::create(log).unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        Self { child }
    }

    /// The text that follows `marker` in the log, up to the end of its line.
    pub fn wait_for(&mut self, log: &Path, marker: &str) -> String {
        eventually(marker, || {
            let logged = fs::read_to_string(log).unwrap();
            let is_running = self.child.try_wait().unwrap().is_none();
            assert!(is_running, "it ended: {logged}");
            let (_, after_marker) = logged.split_once(marker)?;
            let (rest_of_line, _) = after_marker.split_once('\n')?;
            Some(rest_of_line.to_string())
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
