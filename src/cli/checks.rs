//! What going live, the monthly check and revalidation share: their options, and their pages.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::exit::describe;
use super::output::{remark, say_news};
use super::pages::write_check_page;
use crate::app::models::{CheckPage, Checked};
use crate::domain::names::MachineName;
use crate::system::clock;
use crate::system::settings::Settings;
use crate::words;

#[derive(Args)]
pub struct CheckOptions {
    /// Only this machine; may be repeated
    #[arg(long = "machine", value_name = "NAME")]
    pub machines: Vec<MachineName>,
    /// Your reason to accept a missed failure, or deviations in the end-to-end test. It is printed on the page
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
    /// The .html or .pdf file for the page to sign [default: an .html file beside the settings]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl CheckOptions {
    pub fn why(&self) -> String {
        self.why.clone().unwrap_or_default()
    }
}

/// For going live and revalidating, where a check that has not passed is an error.
pub fn conclude_or_refuse(
    settings: &Settings,
    checked: &Checked,
    options: &CheckOptions,
) -> Result<()> {
    write_pages(settings, checked, options);
    if !checked.passed {
        bail!("{}", words::news(&checked.news).join("\n"));
    }
    say_news(&checked.news)
}

/// The check is recorded by now, so a page that cannot be written does not change its outcome.
pub fn write_pages(settings: &Settings, checked: &Checked, options: &CheckOptions) {
    for (index, check) in checked.pages.iter().enumerate() {
        // `--report` names one file, so only the first page goes there.
        let path = match &options.report {
            Some(named) if index == 0 => named.clone(),
            _ => settings.path.with_file_name(file_name(check)),
        };
        if let Err(problem) = write_check_page(settings, check.page, &path) {
            remark(format!(
                "{}. The page is stored: `psqa models show {} --check N --report FILE` writes it.",
                describe(&problem),
                check.model.short()
            ));
        }
    }
}

fn file_name(check: &CheckPage) -> String {
    format!(
        "{}-{}-{}.html",
        check.kind.to_string().replace(' ', "-"),
        check.model.short(),
        clock::now().format("%Y%m%d-%H%M%S")
    )
}
