//! Choosing the period.

use chrono::{Datelike, Months, NaiveDate};
use maud::{Markup, html};

use crate::app::period::ReportPeriod;
use crate::domain::time::Days;
use crate::web::parts::Fields;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// Without a last day it runs until today, and without a first day it starts with that month.
pub fn chosen(visit: &Visit) -> Result<ReportPeriod, Problem> {
    let days = visit.form.days()?;
    let last_day = days.to.unwrap_or(visit.now.date_naive());
    let first_day = days.from.unwrap_or(start_of_span(last_day, 1));
    Days::new(Some(first_day), Some(last_day)).map_err(Problem::bad_request)?;
    Ok(ReportPeriod {
        first_day,
        last_day,
    })
}

pub fn address(path: &str, first_day: NaiveDate, last_day: NaiveDate) -> String {
    format!("{path}?from={first_day}&to={last_day}")
}

/// `from` and `to` are what the boxes hold.
pub fn form(visit: &Visit, from: &str, to: &str) -> Markup {
    let fields = Fields::new(visit, "");
    html! {
        form method="get" action="/period" {
            (fields.date("From", "from", from))
            (fields.date("To", "to", to))
            button { "Show" }
        }
        p.links {
            @for (name, [first_day, last_day]) in usual_periods(visit.now.date_naive()) {
                a href=(address("/period", first_day, last_day)) { (name) }
            }
        }
    }
}

fn usual_periods(today: NaiveDate) -> [(&'static str, [NaiveDate; 2]); 5] {
    let so_far = |months| [start_of_span(today, months), today];
    let previous = |months| {
        let last_day = start_of_span(today, months) - chrono::Days::new(1);
        [start_of_span(last_day, months), last_day]
    };
    [
        ("This month", so_far(1)),
        ("Last month", previous(1)),
        ("Last quarter", previous(3)),
        ("This year", so_far(12)),
        ("Last year", previous(12)),
    ]
}

/// The first day of the month, quarter or year that holds `day`, for 1, 3 or 12 `months`.
fn start_of_span(day: NaiveDate, months: u32) -> NaiveDate {
    let start_of_month = day - chrono::Days::new(day.day0().into());
    start_of_month - Months::new(day.month0() % months)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_periods_follow_the_calendar() {
        let periods = usual_periods("2024-03-15".parse().unwrap());
        assert_eq!(
            periods.map(|(_, [first, last])| format!("{first} {last}")),
            [
                "2024-03-01 2024-03-15",
                "2024-02-01 2024-02-29",
                "2023-10-01 2023-12-31",
                "2024-01-01 2024-03-15",
                "2023-01-01 2023-12-31",
            ]
        );
    }
}
