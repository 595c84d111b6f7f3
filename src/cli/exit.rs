//! How a command ends: its exit code, and the words for its error.

use std::error::Error;
use std::process::ExitCode;

use anyhow::Result;

use super::output::{ReaderLeft, remark};
use crate::app::OpError;
use crate::app::control::ControlError;
use crate::node::NodeError;
use crate::system::settings::SettingsError;
use crate::words;

const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// The end of a command that has printed all it has to say, failures included.
pub enum Exit {
    Done,
    SomeFailed,
}

impl Exit {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::SomeFailed } else { Self::Done }
    }
}

/// The arguments or the settings are wrong in a way that clap cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// Prints the error, if there is one, and gives the exit code.
pub fn conclude(outcome: Result<Exit>) -> ExitCode {
    match outcome {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::SomeFailed) => ExitCode::from(FAILED),
        // The reader, such as `head`, has seen enough.
        Err(error) if error.is::<ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            remark(format!("error: {}", describe(&error)));
            let is_usage = error.is::<SettingsError>() || error.is::<UsageError>();
            ExitCode::from(if is_usage { WRONG_USAGE } else { FAILED })
        }
    }
}

/// The error and its causes. Unlike `{error:#}`, it adds to a refusal the command or option that
/// mends it.
pub fn describe(error: &anyhow::Error) -> String {
    let causes: Vec<String> = error.chain().map(describe_cause).collect();
    causes.join(": ")
}

fn describe_cause(cause: &(dyn Error + 'static)) -> String {
    if let Some(error) = cause.downcast_ref::<OpError>() {
        words::op_error(error)
    } else if let Some(error) = cause.downcast_ref::<ControlError>() {
        words::control_error(error)
    } else if let Some(NodeError::Control(error)) = cause.downcast_ref() {
        words::control_error(error)
    } else {
        cause.to_string()
    }
}
