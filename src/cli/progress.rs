//! Progress bars, on standard error.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::remark;
use crate::app::jobs::Progress;
use crate::learn::train::Cancelled;

/// Where no terminal shows the bar, one line says what is going on.
pub fn bar(doing: &str, steps: usize) -> ProgressBar {
    if !io::stderr().is_terminal() {
        remark(format!("{doing}..."));
    }
    quiet_bar(doing, steps)
}

/// Prints nothing unless a terminal shows the bar.
pub fn quiet_bar(doing: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:32} [{bar:30}] {pos}/{len} {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(steps as u64)
        .with_style(style.progress_chars("=> "))
        .with_message(doing.to_string());
    bar.enable_steady_tick(Duration::from_millis(250));
    bar
}

/// The bar of a job. It appears once the job knows how many steps it will take.
pub struct JobBar {
    doing: &'static str,
    afterwards: Afterwards,
    bar: OnceLock<ProgressBar>,
}

/// What becomes of a bar when its job has ended.
pub enum Afterwards {
    Stays,
    Vanishes,
}

impl JobBar {
    pub fn new(doing: &'static str, afterwards: Afterwards) -> Self {
        Self {
            doing,
            afterwards,
            bar: OnceLock::new(),
        }
    }
}

impl Progress for JobBar {
    fn start(&self, steps: usize) {
        self.bar.get_or_init(|| bar(self.doing, steps));
    }

    fn step(&self) -> Result<(), Cancelled> {
        if let Some(bar) = self.bar.get() {
            bar.inc(1);
        }
        Ok(())
    }

    fn finish(&self) {
        let Some(bar) = self.bar.get() else { return };
        match self.afterwards {
            Afterwards::Stays => bar.finish(),
            Afterwards::Vanishes => bar.finish_and_clear(),
        }
    }
}
