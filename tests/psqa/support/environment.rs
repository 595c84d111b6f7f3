//! What the tests take from the machine that they run on, and skipping a test when it is missing.
//!
//! A function that needs a tool or data gives `Err` with its name, which `need!` turns into a skip.

use std::io::Write;
use std::path::PathBuf;
use std::{env, io, thread};

use super::files::{files_in, in_project, text};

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
    assert!(env::var_os("CI").is_none(), "{what} is missing");
    let thread = thread::current();
    let test = thread.name().unwrap_or("");
    let line = format!("SKIPPED {test}: {what} is missing\n");
    // Straight to the stream, which the test harness does not capture.
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// A file or folder of the public test data.
pub fn data(path: &str) -> Result<PathBuf, String> {
    let folder = env::var_os("PSQA_TEST_DATA").map_or(in_project("../shared/data"), PathBuf::from);
    folder
        .join(path)
        .canonicalize()
        .map_err(|_| "the public test data (PSQA_TEST_DATA)".into())
}

/// One of the public plans, by the four characters that end its name.
pub fn real_plan(id: &str) -> Result<PathBuf, String> {
    let ending = format!("{id}.dcm");
    let mut plans = files_in(&data("plans")?).into_iter();
    Ok(plans.find(|path| text(path).ends_with(&ending)).unwrap())
}

/// How much of a long test to run: the count in this variable, or else `quick`.
pub fn from_environment(name: &str, quick: usize) -> usize {
    env::var(name).map_or(quick, |count| count.parse().unwrap())
}
