//! The warnings that every kind of report carries.

pub const SIMULATED: &str = "SIMULATED";
pub const PREDICTION_NOTICE: &str = "Prediction, not a measurement.";
pub const DEVICE_NOTICE: &str = "psqa is not a cleared medical device.";

/// The headline, with a warning before it if it rests on simulated data.
pub fn marked_headline(headline: &str, simulated: bool) -> String {
    if simulated {
        format!("{SIMULATED}: {headline}")
    } else {
        headline.into()
    }
}

/// The foot of a page, with a warning before it if the report rests on simulated data.
pub fn marked_foot(foot: String, simulated: bool) -> String {
    if simulated {
        format!("{SIMULATED}. {foot}")
    } else {
        foot
    }
}
