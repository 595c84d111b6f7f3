//! Dates in the spellings of spreadsheets and QA programs. The order of day, month and year is never guessed.

use chrono::{Days, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Weekday};
use serde::{Deserialize, Serialize};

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
pub struct Orders(Vec<DateOrder>);

impl Orders {
    fn any() -> Self {
        Self(vec![DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd])
    }

    pub fn only(order: DateOrder) -> Self {
        Self(vec![order])
    }

    /// Those that fit all of the dates. If the dates contradict each other, each must speak for itself.
    pub fn fitting<'a>(dates: impl IntoIterator<Item = &'a str>, today: Option<NaiveDate>) -> Self {
        let any = Self::any();
        let mut fitting = any.clone();
        for text in dates {
            let mut readings = any.readings(text);
            // A mistyped year is no evidence, so the future rules out only where the year itself is in question.
            if readings.iter().any(|(order, _)| *order == DateOrder::Ymd) {
                readings.retain(|(_, moment)| {
                    today.is_none_or(|today| moment.date() <= today + Days::new(1))
                });
            }
            if !readings.is_empty() && !names_month(text) {
                fitting
                    .0
                    .retain(|order| readings.iter().any(|(read_as, _)| read_as == order));
            }
        }
        if fitting.0.is_empty() { any } else { fitting }
    }

    pub fn the_only(&self) -> Option<DateOrder> {
        if let [only] = self.0[..] {
            Some(only)
        } else {
            None
        }
    }

    fn readings(&self, text: &str) -> Vec<(DateOrder, NaiveDateTime)> {
        let Some((date, time)) = split_time(text) else {
            return Vec::new();
        };
        // 26-Nov-20 is how spreadsheets write it, and has the year last unless the user says otherwise.
        let is_tried = |order: &&DateOrder| {
            **order != DateOrder::Ymd || self.0.len() == 1 || !names_month(date)
        };
        self.0
            .iter()
            .filter(is_tried)
            .filter_map(|&order| Some((order, day(date, order)?.and_time(time))))
            .collect()
    }

    pub fn parse(&self, text: &str) -> Result<NaiveDateTime, String> {
        if text.is_empty() {
            return Err("it has no date".into());
        } else if let Some(moment) = spreadsheet_serial(text) {
            return Ok(moment);
        }
        let readings = self.readings(text);
        let Some(&(_, first)) = readings.first() else {
            let in_order = if self.0.len() == 1 {
                " in the file's order of day and month"
            } else {
                ""
            };
            return Err(format!(
                "{text:?} is not a date{in_order}; write it as 2024-12-31"
            ));
        };
        if readings.iter().all(|(_, other)| *other == first) {
            return Ok(first);
        }
        let parts: Vec<&str> = readings
            .iter()
            .map(|(order, _)| order.first_part())
            .collect();
        let orders: Vec<String> = readings
            .iter()
            .map(|(order, _)| order.to_string())
            .collect();
        Err(format!(
            "the date {text:?} could be {} first; say which with --date-order {}",
            parts.join(" or "),
            orders.join(" or ")
        ))
    }
}

/// The days that a text could mean, in any order of day, month and year.
pub fn possible_days(text: &str) -> Vec<NaiveDate> {
    Orders::any()
        .readings(text)
        .into_iter()
        .map(|(_, moment)| moment.date())
        .collect()
}

fn names_month(text: &str) -> bool {
    text.split(|c: char| !c.is_alphabetic())
        .any(|word| word.parse::<Month>().is_ok() || word.eq_ignore_ascii_case("sept"))
}

pub fn parse_date(text: &str, order: Option<DateOrder>) -> Result<NaiveDateTime, String> {
    order.map_or_else(Orders::any, Orders::only).parse(text)
}

/// A time of day in a cell of its own.
pub fn parse_time(text: &str) -> Result<NaiveTime, String> {
    match split_time(text) {
        Some((_, time)) if text.contains(':') => Ok(time),
        _ => Err(format!("{text:?} is not a time of day; write it as 17:30")),
    }
}

/// Days since the end of 1899, as a date cell shows when it loses its format.
fn spreadsheet_serial(text: &str) -> Option<NaiveDateTime> {
    let serial = text
        .replace(',', ".")
        .parse::<f64>()
        .ok()
        .filter(|serial| (30_000.0..80_000.0).contains(serial))?;
    let day = NaiveDate::from_ymd_opt(1899, 12, 30)? + Days::new(serial as u64);
    Some(
        day.and_time(NaiveTime::MIN)
            + TimeDelta::seconds((serial.fract() * 86_400.0).round() as i64),
    )
}

/// A time zone is dropped: the clock on the clinic's wall is what counts.
fn split_time(text: &str) -> Option<(&str, NaiveTime)> {
    let Some(colon) = text.find(':') else {
        return Some((text, NaiveTime::MIN));
    };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let clock = text[date.len()..]
        .to_uppercase()
        .replace(".M.", "M")
        .split_whitespace()
        .collect::<String>();
    let time = ["%I:%M:%S%.f%p", "%I:%M%p", "%H:%M:%S%.f", "%H:%M"]
        .into_iter()
        .find_map(|format| NaiveTime::parse_and_remainder(&clock, format).ok());
    time.filter(|(_, zone)| !zone.starts_with([':', 'A', 'P']))
        .map(|(time, _)| {
            (
                date.trim_end_matches('T'),
                chrono::Timelike::with_nanosecond(&time, 0).unwrap_or(time),
            )
        })
}

fn day(text: &str, order: DateOrder) -> Option<NaiveDate> {
    let (mut numbers, mut named_month) = (Vec::new(), None);
    for word in text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && word.parse::<Weekday>().is_err())
    {
        let lower = word.to_lowercase();
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            numbers.push(
                ["st", "nd", "rd", "th"]
                    .iter()
                    .find_map(|ending| lower.strip_suffix(ending))
                    .unwrap_or(&lower)
                    .to_string(),
            );
        } else if named_month
            .replace(if lower == "sept" {
                Month::September
            } else {
                word.parse().ok()?
            })
            .is_some()
        {
            return None;
        }
    }
    let named = named_month.map(|month| month.number_from_month().to_string());
    let [year, month, day] = match (&numbers[..], &named) {
        ([all], None) if all.len() == 8 => [&all[..4], &all[4..6], &all[6..]],
        ([a, b], Some(month)) if a.len() == 4 || (order == DateOrder::Ymd && b.len() != 4) => {
            [a.as_str(), month, b]
        }
        ([a, b], Some(month)) => [b.as_str(), month, a],
        ([a, b, c], None) if a.len() == 4 || order == DateOrder::Ymd => [a.as_str(), b, c],
        ([a, b, c], None) if order == DateOrder::Dmy => [c.as_str(), b, a],
        ([a, b, c], None) => [c.as_str(), a, b],
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i32>().ok()?) {
        (4, year) => year,
        (2, year) => 2000 + year,
        _ => return None,
    };
    NaiveDate::from_ymd_opt(year, month.parse().ok()?, day.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::{DateOrder, Orders, parse_date};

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
        assert!(
            parse_date("7/8/2016", None)
                .unwrap_err()
                .contains("--date-order")
        );
        assert_eq!(
            parse_date(
                "7/8/2016",
                Orders::fitting(["7/8/2016", "7/13/2016"], None).the_only()
            )
            .unwrap()
            .date()
            .to_string(),
            "2016-07-08"
        );
        assert_eq!(
            Orders::fitting(["13/7/2016", "7/13/2016"], None).the_only(),
            None
        );
        assert!(parse_date("13/7/2016", Some(DateOrder::Mdy)).is_err());
    }

    #[test]
    fn a_two_digit_year_may_come_first() {
        let order = |dates: [&str; 2]| Orders::fitting(dates, "2025-12-01".parse().ok()).the_only();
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
