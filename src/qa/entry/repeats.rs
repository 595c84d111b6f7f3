//! Tells a result that is entered a second time from a repeated measurement.

use chrono::{NaiveDateTime, NaiveTime, TimeDelta};

use crate::domain::gamma::Measurement;
use crate::domain::time::Moment;

/// A result that is typed without a date gets the time of its typing, which lies this close to its
/// entry.
const TYPING_TIME: TimeDelta = TimeDelta::seconds(10);
/// Programs round the time of one measurement differently.
const SAME_TIME: TimeDelta = TimeDelta::minutes(1);

/// For two results of one plan: whether they measure the same thing, in the same way, on one day.
pub fn is_same_day_and_kind(a: &Measurement, b: &Measurement) -> bool {
    a.subject == b.subject
        && a.criterion == b.criterion
        && a.date.date() == b.date.date()
        && a.device == b.device
}

/// Whether the result's date is merely when it was typed.
pub fn is_time_of_typing(date: NaiveDateTime, entered: Moment) -> bool {
    (entered.naive_local() - date).abs() <= TYPING_TIME
}

/// A result of which only the day is known is dated at midnight.
fn has_time_of_day(date: NaiveDateTime) -> bool {
    date.time() != NaiveTime::MIN
}

/// Whether a new result could have been measured at the same time as a stored one of that day. Only
/// times that a QA program or a person stated tell the two apart.
pub fn may_be_same_time(stored: NaiveDateTime, stored_entered: Moment, new: NaiveDateTime) -> bool {
    if !has_time_of_day(new) {
        return true;
    }
    if !has_time_of_day(stored) || is_time_of_typing(stored, stored_entered) {
        // What was measured after the stored one had been entered cannot be that one.
        return new <= stored_entered.naive_local();
    }
    (new - stored).abs() < SAME_TIME
}

/// For two results of one day: whether their times say which came first. If not, the order of entry
/// does.
pub fn times_decide(a: NaiveDateTime, b: NaiveDateTime) -> bool {
    a != b && has_time_of_day(a) && has_time_of_day(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> NaiveDateTime {
        format!("2024-03-04T{time}").parse().unwrap()
    }

    #[test]
    fn only_stated_times_tell_two_results_of_a_day_apart() {
        let entered_at_noon: Moment = "2024-03-04T12:00:00+01:00".parse().unwrap();
        for (stored, new, may_be_same) in [
            ("09:00:00", "00:00:00", true),
            ("09:00:00", "09:00:59", true),
            ("09:00:00", "09:01:00", false),
            // The stored one has only its day.
            ("00:00:00", "11:00:00", true),
            ("00:00:00", "13:00:00", false),
            // The stored one has only the time of its typing.
            ("11:59:55", "09:00:00", true),
            ("11:59:55", "12:00:30", false),
        ] {
            assert_eq!(
                may_be_same_time(at(stored), entered_at_noon, at(new)),
                may_be_same,
                "{stored} {new}"
            );
        }
    }

    #[test]
    fn times_order_two_results_only_if_both_have_one() {
        assert!(times_decide(at("09:00:00"), at("10:00:00")));
        assert!(!times_decide(at("09:00:00"), at("09:00:00")));
        assert!(!times_decide(at("00:00:00"), at("10:00:00")));
    }
}
