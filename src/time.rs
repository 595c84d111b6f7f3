//! Time is an argument everywhere but at the program's edge.

/// An instant, with the clinic's offset so that its calendar day is known.
pub type Moment = chrono::DateTime<chrono::FixedOffset>;

pub fn to_the_minute(moment: Moment) -> String {
    moment.format("%Y-%m-%d %H:%M").to_string()
}
