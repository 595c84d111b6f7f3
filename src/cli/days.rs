//! `--from` and `--to`, for every listing that takes a range of dates.

use anyhow::Result;
use chrono::NaiveDate;
use clap::Args;

use super::exit::UsageError;
use crate::domain::time::{Days, parse_day};

#[derive(Args, Clone, Copy)]
pub struct DayOptions {
    /// The first day, as in 2026-01-31
    #[arg(long, value_name = "DATE", value_parser = parse_day)]
    from: Option<NaiveDate>,
    /// The last day, which is included
    #[arg(long, value_name = "DATE", value_parser = parse_day)]
    to: Option<NaiveDate>,
}

impl DayOptions {
    pub fn days(self) -> Result<Days> {
        Ok(Days::new(self.from, self.to).map_err(UsageError)?)
    }
}
