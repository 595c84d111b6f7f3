//! `audit`.

use anyhow::Result;
use clap::Args;

use super::context::Context;
use super::days::DayOptions;
use super::exit::Exit;
use super::output::Listing;
use crate::app::admin::audit_log::ListAudit;
use crate::words;

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    days: DayOptions,
    #[command(flatten)]
    listing: Listing,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let header = ["at", "by", "action", "subject", "detail"];
        let days = self.days.days()?;
        self.listing
            .print(&context.call(ListAudit { days })?, header, words::audit_row)?;
        Ok(Exit::Done)
    }
}
