//! Reads dates in the spellings of spreadsheets and QA programs. The order of day, month and year
//! is never guessed.

use chrono::{Days, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike, Weekday};
use serde::{Deserialize, Serialize};

use super::table::starts_with_digit;

const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
    /// Year, month, day
    Ymd,
}

impl DateOrder {
    pub(super) const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    /// What comes first in this order, as a word.
    pub fn first_part(self) -> &'static str {
        match self {
            Self::Dmy => "day",
            Self::Mdy => "month",
            Self::Ymd => "year",
        }
    }
}

impl std::fmt::Display for DateOrder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The orders that a file's dates may be in.
#[derive(Debug, Clone, PartialEq)]
pub struct DateOrders(Vec<DateOrder>);

/// What a text means if it is read in one order.
struct DateReading {
    order: DateOrder,
    moment: NaiveDateTime,
}

impl DateOrders {
    fn any() -> Self {
        Self(DateOrder::ALL.into())
    }

    pub fn only(order: DateOrder) -> Self {
        Self(vec![order])
    }

    /// The orders that fit all of the dates. If the dates contradict each other, every order stays
    /// possible, so that a date is read only if it is clear by itself.
    pub fn fitting<'a>(dates: impl IntoIterator<Item = &'a str>, today: Option<NaiveDate>) -> Self {
        let any = Self::any();
        let mut fitting = any.0.clone();
        for text in dates {
            let mut readings = any.readings(text);
            // A date in the future may just have a mistyped year. So it counts against an order
            // only if the place of the year is in question.
            if let Some(today) = today
                && has_order(&readings, DateOrder::Ymd)
            {
                readings.retain(|reading| reading.moment.date() <= today + Days::new(1));
            }
            if !readings.is_empty() && !names_month(text) {
                fitting.retain(|&order| has_order(&readings, order));
            }
        }
        if fitting.is_empty() {
            any
        } else {
            Self(fitting)
        }
    }

    /// The order, if just one is possible.
    pub fn the_only(&self) -> Option<DateOrder> {
        match self.0[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// One for each of the orders in which the text is a date.
    fn readings(&self, text: &str) -> Vec<DateReading> {
        let Some((date, time)) = split_time(text) else {
            return Vec::new();
        };

        let mut readings = Vec::new();
        for &order in &self.0 {
            // 26-Nov-20 is how spreadsheets write it. It has the year last, unless the year is
            // known to come first.
            if order == DateOrder::Ymd && self.the_only().is_none() && names_month(date) {
                continue;
            }
            if let Some(day) = parse_day(date, order) {
                let moment = day.and_time(time);
                readings.push(DateReading { order, moment });
            }
        }
        readings
    }

    /// Fails unless all of the orders that fit the text give the same date.
    pub fn parse(&self, text: &str) -> Result<NaiveDateTime, String> {
        if text.is_empty() {
            return Err("it has no date".into());
        }
        if let Some(moment) = spreadsheet_serial(text) {
            return Ok(moment);
        }

        let readings = self.readings(text);
        let Some(first) = readings.first() else {
            let in_order = match self.the_only() {
                Some(_) => " in the file's order of day and month",
                None => "",
            };
            return Err(format!(
                "{text:?} is not a date{in_order}; write it as 2024-12-31"
            ));
        };
        if readings.iter().all(|other| other.moment == first.moment) {
            return Ok(first.moment);
        }

        let parts: Vec<&str> = readings
            .iter()
            .map(|reading| reading.order.first_part())
            .collect();
        let orders: Vec<String> = readings
            .iter()
            .map(|reading| reading.order.to_string())
            .collect();
        Err(format!(
            "the date {text:?} could be {} first; say which with --date-order {}",
            parts.join(" or "),
            orders.join(" or ")
        ))
    }
}

fn has_order(readings: &[DateReading], order: DateOrder) -> bool {
    readings.iter().any(|reading| reading.order == order)
}

/// The days that a text could mean, in any order of day, month and year.
pub fn possible_days(text: &str) -> Vec<NaiveDate> {
    let readings = DateOrders::any().readings(text);
    readings
        .iter()
        .map(|reading| reading.moment.date())
        .collect()
}

/// Reads a date, with or without a time. Without an `order`, it must be clear by itself.
pub fn parse_date(text: &str, order: Option<DateOrder>) -> Result<NaiveDateTime, String> {
    match order {
        Some(order) => DateOrders::only(order).parse(text),
        None => DateOrders::any().parse(text),
    }
}

/// Reads a time of day that has a cell to itself.
pub fn parse_time(text: &str) -> Result<NaiveTime, String> {
    match split_time(text) {
        Some((_, time)) if text.contains(':') => Ok(time),
        _ => Err(format!("{text:?} is not a time of day; write it as 17:30")),
    }
}

/// Reads days since the end of 1899, as a date cell shows when it loses its format.
fn spreadsheet_serial(text: &str) -> Option<NaiveDateTime> {
    let days: f64 = text.replace(',', ".").parse().ok()?;
    // From 1982 to 2119.
    if !(30_000.0..80_000.0).contains(&days) {
        return None;
    }
    let day = NaiveDate::from_ymd_opt(1899, 12, 30)? + Days::new(days as u64);
    let seconds = (days.fract() * SECONDS_PER_DAY).round() as i64;
    Some(day.and_time(NaiveTime::MIN) + TimeDelta::seconds(seconds))
}

/// The date's text, and the time after it or else midnight. None if the time cannot be read.
fn split_time(text: &str) -> Option<(&str, NaiveTime)> {
    let Some(colon) = text.find(':') else {
        return Some((text, NaiveTime::MIN));
    };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let time = parse_clock(&text[date.len()..])?;
    Some((date.trim_end_matches('T'), time))
}

/// Reads a time to the second. A time zone is dropped: the clock on the clinic's wall is what
/// counts.
fn parse_clock(text: &str) -> Option<NaiveTime> {
    let upper = text.to_uppercase().replace(".M.", "M");
    let clock: String = upper.split_whitespace().collect();
    let (time, zone) = ["%I:%M:%S%.f%p", "%I:%M%p", "%H:%M:%S%.f", "%H:%M"]
        .into_iter()
        .find_map(|format| NaiveTime::parse_and_remainder(&clock, format).ok())?;

    // What is left over may be no zone, but seconds, AM or PM that could not be read.
    if zone.starts_with([':', 'A', 'P']) {
        return None;
    }
    Some(time.with_nanosecond(0).unwrap_or(time))
}

fn parse_month(word: &str) -> Option<Month> {
    if word.eq_ignore_ascii_case("sept") {
        Some(Month::September)
    } else {
        word.parse().ok()
    }
}

fn names_month(text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic())
        .any(|word| parse_month(word).is_some())
}

/// Reads a date without a time. A year of four digits at the start overrides `order`.
fn parse_day(text: &str, order: DateOrder) -> Option<NaiveDate> {
    let mut numbers = Vec::new();
    let mut named_month = None;
    for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
        if word.is_empty() || word.parse::<Weekday>().is_ok() {
            continue;
        }
        if starts_with_digit(word) {
            numbers.push(without_ordinal_ending(word));
        } else if named_month.is_none() {
            named_month = Some(parse_month(word)?);
        } else {
            return None;
        }
    }

    match named_month {
        Some(month) => day_in_named_month(&numbers, month, order),
        None => day_from_numbers(&numbers, order),
    }
}

/// "26th" gives "26".
fn without_ordinal_ending(word: &str) -> String {
    let lower = word.to_lowercase();
    for ending in ["st", "nd", "rd", "th"] {
        if let Some(number) = lower.strip_suffix(ending) {
            return number.into();
        }
    }
    lower
}

fn day_in_named_month(numbers: &[String], month: Month, order: DateOrder) -> Option<NaiveDate> {
    let [first, last] = numbers else {
        return None;
    };
    let month = month.number_from_month().to_string();
    let year_is_first = first.len() == 4 || (order == DateOrder::Ymd && last.len() != 4);
    if year_is_first {
        from_year_month_day(first, &month, last)
    } else {
        from_year_month_day(last, &month, first)
    }
}

fn day_from_numbers(numbers: &[String], order: DateOrder) -> Option<NaiveDate> {
    match numbers {
        [digits] if digits.len() == 8 => {
            from_year_month_day(&digits[..4], &digits[4..6], &digits[6..])
        }
        [year, month, day] if year.len() == 4 || order == DateOrder::Ymd => {
            from_year_month_day(year, month, day)
        }
        [day, month, year] if order == DateOrder::Dmy => from_year_month_day(year, month, day),
        [month, day, year] => from_year_month_day(year, month, day),
        _ => None,
    }
}

fn from_year_month_day(year: &str, month: &str, day: &str) -> Option<NaiveDate> {
    let written_year: i32 = year.parse().ok()?;
    let year = match year.len() {
        4 => written_year,
        2 => 2000 + written_year,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year, month.parse().ok()?, day.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::{DateOrder, DateOrders, parse_date};

    #[test]
    fn each_spelling_gives_the_same_day() {
        for text in [
            "2020-11-26",
            "2020/11/26",
            "20201126",
            "26.11.2020",
            "11/26/20",
            "26 Nov 2020",
            "26-NOV-20",
            "Thursday, November 26th, 2020",
            "44161",
        ] {
            assert_eq!(
                parse_date(text, None).unwrap().to_string(),
                "2020-11-26 00:00:00",
                "{text}"
            );
        }
        for text in [
            "2020-11-26T16:30:00.25+01:00",
            "11/26/2020 4:30 PM",
            "26 Nov 2020 16:30:00",
            "11/26/2020 4:30:00 p.m.",
            "44161.6875",
        ] {
            assert_eq!(
                parse_date(text, None).unwrap().to_string(),
                "2020-11-26 16:30:00",
                "{text}"
            );
        }
    }

    #[test]
    fn day_and_month_come_from_evidence_or_from_the_user() {
        let error = parse_date("7/8/2016", None).unwrap_err();
        assert!(error.contains("--date-order"));

        let order = DateOrders::fitting(["7/8/2016", "7/13/2016"], None).the_only();
        let date = parse_date("7/8/2016", order).unwrap().date();
        assert_eq!(date.to_string(), "2016-07-08");

        assert_eq!(
            DateOrders::fitting(["13/7/2016", "7/13/2016"], None).the_only(),
            None
        );
        assert!(parse_date("13/7/2016", Some(DateOrder::Mdy)).is_err());
    }

    #[test]
    fn a_two_digit_year_may_come_first() {
        let order =
            |dates: [&str; 2]| DateOrders::fitting(dates, "2025-12-01".parse().ok()).the_only();
        assert!(
            parse_date("23-11-25", None)
                .unwrap_err()
                .contains("day or year first")
        );
        assert_eq!(order(["23-11-25", "24-01-25"]), None);
        assert_eq!(order(["23-11-25", "24-01-30"]), Some(DateOrder::Ymd));
        assert_eq!(order(["23.11.25", "30.01.24"]), Some(DateOrder::Dmy));
        assert_eq!(order(["2024-01-30", "26 Nov 2020"]), None);
    }

    #[test]
    fn what_is_no_date_is_refused() {
        for text in [
            "",
            "yesterday",
            "2020-02-30",
            "11/2020",
            "26 Nov",
            "2020-11-26 25:00",
            "1/2/3",
            "N/A",
        ] {
            assert!(parse_date(text, None).is_err(), "{text}");
        }
    }
}
