//! Dates in the spellings of spreadsheets and QA programs. Day and month are never guessed.

use chrono::{Days, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Weekday};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
    /// Year, month, day
    Ymd,
}

/// The order that a file's dates prove: some fit only that one, and none fits only the other.
pub fn evident_order<'a>(dates: impl Iterator<Item = &'a str> + Clone) -> Option<DateOrder> {
    let fits_only = |own, other| {
        dates.clone().any(|text| parse_date(text, Some(own)).is_ok() && parse_date(text, Some(other)).is_err())
    };
    match (fits_only(DateOrder::Dmy, DateOrder::Mdy), fits_only(DateOrder::Mdy, DateOrder::Dmy)) {
        (true, false) => Some(DateOrder::Dmy),
        (false, true) => Some(DateOrder::Mdy),
        _ => None,
    }
}

pub fn parse_date(text: &str, order: Option<DateOrder>) -> Result<NaiveDateTime, String> {
    if text.is_empty() {
        return Err("it has no date".into());
    }
    let unreadable = || {
        format!(
            "{text:?} is not a date{}; write it as 2024-12-31",
            if order.is_some() { " in the file's order of day and month" } else { "" }
        )
    };
    if let Some(moment) = spreadsheet_serial(text) {
        return Ok(moment);
    }
    let (date, time) = split_time(text).ok_or_else(unreadable)?;
    let in_order = |order| day(date, order).map(|day| day.and_time(time));
    match order.map_or_else(|| [DateOrder::Dmy, DateOrder::Mdy].map(in_order), |order| [in_order(order), None]) {
        [Some(one), Some(other)] if one != other => {
            Err(format!("the date {text:?} could be day or month first; say which with --date-order dmy or mdy"))
        }
        [one, other] => one.or(other).ok_or_else(unreadable),
    }
}

/// Days since the end of 1899, as a date cell shows when it loses its format.
fn spreadsheet_serial(text: &str) -> Option<NaiveDateTime> {
    let serial = text.replace(',', ".").parse::<f64>().ok().filter(|serial| (30_000.0..80_000.0).contains(serial))?;
    let day = NaiveDate::from_ymd_opt(1899, 12, 30)? + Days::new(serial as u64);
    Some(day.and_time(NaiveTime::MIN) + TimeDelta::seconds((serial.fract() * 86_400.0).round() as i64))
}

/// A time zone is dropped: the clock on the clinic's wall is what counts.
fn split_time(text: &str) -> Option<(&str, NaiveTime)> {
    let Some(colon) = text.find(':') else { return Some((text, NaiveTime::MIN)) };
    let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    let clock = text[date.len()..].to_uppercase().replace(".M.", "M").split_whitespace().collect::<String>();
    let time = ["%I:%M:%S%.f%p", "%I:%M%p", "%H:%M:%S%.f", "%H:%M"]
        .into_iter()
        .find_map(|format| NaiveTime::parse_and_remainder(&clock, format).ok());
    time.filter(|(_, zone)| !zone.starts_with([':', 'A', 'P']))
        .map(|(time, _)| (date.trim_end_matches('T'), chrono::Timelike::with_nanosecond(&time, 0).unwrap_or(time)))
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
        } else if named_month.replace(if lower == "sept" { Month::September } else { word.parse().ok()? }).is_some() {
            return None;
        }
    }
    let named = named_month.map(|month| month.number_from_month().to_string());
    let [year, month, day] = match (&numbers[..], &named) {
        ([all], None) if all.len() == 8 => [&all[..4], &all[4..6], &all[6..]],
        ([a, b], Some(month)) if a.len() == 4 || (order == DateOrder::Ymd && b.len() != 4) => [a.as_str(), month, b],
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
    use super::*;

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
            assert_eq!(parse_date(text, None).unwrap().to_string(), "2020-11-26 00:00:00", "{text}");
        }
        for text in [
            "2020-11-26T16:30:00.25+01:00",
            "11/26/2020 4:30 PM",
            "26 Nov 2020 16:30:00",
            "11/26/2020 4:30:00 p.m.",
            "44161.6875",
        ] {
            assert_eq!(parse_date(text, None).unwrap().to_string(), "2020-11-26 16:30:00", "{text}");
        }
    }

    #[test]
    fn day_and_month_come_from_evidence_or_from_the_user() {
        assert!(parse_date("7/8/2016", None).unwrap_err().contains("--date-order"));
        assert_eq!(
            parse_date("7/8/2016", evident_order(["7/8/2016", "7/13/2016"].into_iter())).unwrap().date().to_string(),
            "2016-07-08"
        );
        assert_eq!(evident_order(["13/7/2016", "7/13/2016"].into_iter()), None);
        assert!(parse_date("13/7/2016", Some(DateOrder::Mdy)).is_err());
    }

    #[test]
    fn what_is_no_date_is_refused() {
        for text in ["", "yesterday", "2020-02-30", "11/2020", "26 Nov", "2020-11-26 25:00", "1/2/3", "N/A"] {
            assert!(parse_date(text, None).is_err(), "{text}");
        }
    }
}
