//! Runs the program as a clinic would: the binary, loopback ports and a temporary store.

pub mod aria;
pub mod clinic;
pub mod disk;
pub mod peers;
pub mod web;
pub mod wire;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Gives the value, or ends the test as skipped. In CI a missing tool is a failure.
#[macro_export]
macro_rules! need {
    ($found:expr) => {
        match $found {
            Ok(found) => found,
            Err(what) => return $crate::support::skip(&what),
        }
    };
}

pub fn skip(what: &str) {
    assert!(std::env::var_os("CI").is_none(), "{what} is missing");
    // Straight to the stream, which the test harness does not capture.
    let line = format!(
        "SKIPPED {}: {what} is missing\n",
        std::thread::current().name().unwrap_or("")
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn data(path: &str) -> Result<PathBuf, String> {
    let folder =
        std::env::var_os("PSQA_TEST_DATA").map_or(in_project("../shared/data"), PathBuf::from);
    folder
        .join(path)
        .canonicalize()
        .map_err(|_| "the public test data (PSQA_TEST_DATA)".into())
}

/// By the four characters that end its name.
pub fn real_plan(id: &str) -> Result<PathBuf, String> {
    Ok(files_in(&data("plans")?)
        .into_iter()
        .find(|path| text(path).ends_with(&format!("{id}.dcm")))
        .unwrap())
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

pub fn csv_rows(csv: &str) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(
                started.elapsed() < Duration::from_secs(240),
                "gave up waiting for {what}"
            ),
        }
        std::thread::sleep(Duration::from_millis(40));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}\n{}", self.out, self.err);
        self.out
    }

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
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran {
        code: output.status.code().unwrap_or(-1),
        out,
        err,
    }
}

pub fn psqa<A: AsRef<OsStr>>(arguments: impl IntoIterator<Item = A>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_psqa"));
    command.args(arguments).env_remove("PSQA_CONFIG");
    command
}

/// Killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let log = fs::File::create(log).unwrap();
        Self(
            command
                .stdin(Stdio::null())
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    /// The text that follows `marker` in the log, up to the end of its line.
    pub fn wait_for(&mut self, log: &Path, marker: &str) -> String {
        eventually(marker, || {
            let said = fs::read_to_string(log).unwrap();
            assert!(self.0.try_wait().unwrap().is_none(), "it ended: {said}");
            Some(said.split_once(marker)?.1.split_once('\n')?.0.to_string())
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub const SENDER: &str = "[[senders]]\nae_title = 'ECLIPSE'\nfrom = ['127.0.0.1']\n";
pub const MACHINE: &str = "[[machines]]\nname = 'TrueBeam1'\nprofile = 'truebeam'\n";

/// A folder with settings, in which commands run.
pub struct Install(pub TempDir);

pub struct Node {
    pub port: u16,
    pub process: Process,
}

impl Node {
    pub fn exit_code(&mut self) -> i32 {
        eventually("the node to end", || self.process.0.try_wait().unwrap())
            .code()
            .unwrap_or(-1)
    }
}

/// Half a gigabyte of memory, and a minute of the processor.
pub const CAPS: &str = "ulimit -d 524288; ulimit -t 60";

impl Install {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn new(more_settings: &str) -> Self {
        let install = Self::empty();
        install.configure(more_settings);
        install
    }

    pub fn configure(&self, more_settings: &str) {
        self.write(
            "psqa.toml",
            format!("data_dir = 'data'\n[node]\n{SENDER}{more_settings}"),
        );
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run_with(&self, arguments: &[&str]) -> Ran {
        run(psqa(arguments).current_dir(self.0.path()))
    }

    /// The words of `line` are the arguments.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --format json"));
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:#?}"))
    }

    pub fn list(&self, line: &str) -> Vec<Value> {
        self.json(line).as_array().unwrap().clone()
    }

    pub fn serve(&self) -> Node {
        self.serve_after(":")
    }

    /// In a shell that has run `script`.
    pub fn serve_after(&self, script: &str) -> Node {
        self.serve_by(Command::new("sh").args(["-c", &format!("{script}; exec \"$0\" serve")]))
    }

    /// `starter` gets the program as its last argument.
    pub fn serve_by(&self, starter: &mut Command) -> Node {
        let log = self.path("node.log");
        starter
            .arg(env!("CARGO_BIN_EXE_psqa"))
            .current_dir(self.0.path());
        let mut process = Process::start(
            starter
                .env_remove("PSQA_CONFIG")
                .env("PSQA__NODE__LISTEN", "127.0.0.1:0"),
            &log,
        );
        Node {
            port: process
                .wait_for(&log, "listening on 127.0.0.1:")
                .parse()
                .unwrap(),
            process,
        }
    }

    /// The plans, once none is queued and no delivery is pending.
    pub fn settled(&self) -> Vec<Value> {
        let busy = |plan: &Value| {
            plan["status"] == "queued"
                || plan["deliveries"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|delivery| delivery["state"] == "pending")
        };
        eventually("the queues to empty", || {
            Some(self.list("plans list")).filter(|plans| !plans.iter().any(busy))
        })
    }
}

pub fn codes(assessment: &Value) -> Vec<&str> {
    assessment["reasons"]
        .as_array()
        .unwrap()
        .iter()
        .map(|reason| reason["code"].as_str().unwrap())
        .collect()
}

pub fn id(item: &Value) -> &str {
    item["id"].as_str().unwrap()
}

/// One of the small plans in testdata/, changed by `edit`.
pub fn example(
    name: &str,
    edit: impl FnOnce(&mut psqa::domain::plan::Identity, &mut psqa::domain::plan::Plan),
) -> Vec<u8> {
    let (mut identity, mut plan) = psqa::formats::dicom::rtplan::read_plan(
        &fs::read(in_project(&format!("testdata/{name}.dcm"))).unwrap(),
    )
    .unwrap();
    edit(&mut identity, &mut plan);
    psqa::formats::dicom::rtplan::write(&identity, &plan).unwrap()
}

/// The file with the first `from` replaced by `to`, which is as long.
pub fn patched(file: &[u8], from: &str, to: &str) -> Vec<u8> {
    let start = file
        .windows(from.len())
        .position(|window| window == from.as_bytes())
        .unwrap();
    [&file[..start], to.as_bytes(), &file[start + to.len()..]].concat()
}

/// How much of a long test to run.
pub fn from_environment(name: &str, quick: usize) -> usize {
    std::env::var(name).map_or(quick, |count| count.parse().unwrap())
}
