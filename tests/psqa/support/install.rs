//! An installation of psqa in a temporary folder, and its node.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::process::{Process, Ran, eventually, psqa, run};

pub const SENDER: &str = "[[senders]]\nae_title = 'ECLIPSE'\nfrom = ['127.0.0.1']\n";
pub const MACHINE: &str = "[[machines]]\nname = 'TrueBeam1'\nprofile = 'truebeam'\n";

/// A folder with settings, in which commands run. It is deleted when this is dropped.
pub struct Install {
    folder: TempDir,
}

/// A running `psqa serve`. It is killed when this is dropped.
pub struct Node {
    pub port: u16,
    pub process: Process,
}

impl Node {
    /// Waits for the node to end by itself.
    pub fn exit_code(&mut self) -> i32 {
        let status = eventually("the node to end", || self.process.child.try_wait().unwrap());
        status.code().unwrap_or(-1)
    }
}

impl Install {
    /// Without a settings file.
    pub fn empty() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// Without a settings file, in cargo's folder for the temporary files of tests.
    pub fn empty_in_target() -> Self {
        Self {
            folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(),
        }
    }

    pub fn new(more_settings: &str) -> Self {
        let install = Self::empty();
        install.configure(more_settings);
        install
    }

    /// Replaces the settings file by one with a data directory, a sender and `more_settings`.
    pub fn configure(&self, more_settings: &str) {
        let settings = format!("data_dir = 'data'\n[node]\n{SENDER}{more_settings}");
        self.write("psqa.toml", settings);
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run_with(&self, arguments: &[&str]) -> Ran {
        run(psqa(arguments).current_dir(self.folder()))
    }

    /// The words of `line` are the arguments.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// The command's answer with `--format json`, whatever its exit code.
    pub fn json(&self, line: &str) -> Value {
        let ran = self.run(&format!("{line} --format json"));
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:#?}"))
    }

    /// The items of an answer that is a JSON array.
    pub fn list(&self, line: &str) -> Vec<Value> {
        self.json(line).as_array().unwrap().clone()
    }

    /// Starts the node on a free port, and waits until it listens. It logs to `node.log`.
    pub fn serve(&self) -> Node {
        self.serve_after(":")
    }

    /// Starts the node in a shell that has run `script`.
    pub fn serve_after(&self, script: &str) -> Node {
        self.serve_by(Command::new("sh").args(["-c", &format!("{script}; exec \"$0\" serve")]))
    }

    /// Has `starter` start the node. It gets the program as its last argument.
    pub fn serve_by(&self, starter: &mut Command) -> Node {
        starter
            .arg(env!("CARGO_BIN_EXE_psqa"))
            .current_dir(self.folder())
            .env_remove("PSQA_CONFIG")
            .env("PSQA__NODE__LISTEN", "127.0.0.1:0");
        let log = self.path("node.log");
        let mut process = Process::start(starter, &log);
        let port = process.wait_for(&log, "listening on 127.0.0.1:");
        Node {
            port: port.parse().unwrap(),
            process,
        }
    }

    /// The plans, once none is queued and no delivery is pending.
    pub fn settled(&self) -> Vec<Value> {
        eventually("the queues to empty", || {
            let plans = self.list("plans list");
            // A listing takes no lock. If a report is replaced just then, it can show the old one,
            // with its deliveries withdrawn, and none of the new one's.
            let is_steady = || self.list("plans list") == plans;
            (plans.iter().all(is_settled) && is_steady()).then_some(plans)
        })
    }
}

fn is_settled(plan: &Value) -> bool {
    if plan["status"] == "queued" {
        return false;
    }
    let deliveries = plan["deliveries"].as_array().unwrap();
    deliveries
        .iter()
        .all(|delivery| delivery["state"] != "pending")
}
