//! The options that say how the gamma analysis was done, for typed results and for sheets.

use clap::Args;

use crate::domain::gamma::Normalisation;
use crate::formats::sheets::typed_dose_threshold;

#[derive(Args)]
pub struct Analysis {
    /// global or local [default: the criterion's in the settings]
    #[arg(long)]
    pub normalisation: Option<Normalisation>,
    /// In percent [default: the criterion's in the settings]
    #[arg(long, value_name = "PERCENT", value_parser = typed_dose_threshold)]
    pub dose_threshold: Option<f64>,
}
