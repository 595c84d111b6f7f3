//! What shows the order of day and month in a QA report: its own dates, the day on which its file
//! was made, or the other reports from the same program and clinic.

use std::collections::HashMap;

use chrono::NaiveDate;

use super::dates::{DateOrder, DateOrders};
use super::remedies::DATE_ORDER_SAYS;
use crate::formats::qa_reports::{Analysis, Report};

/// One or two reports may come from another computer, which writes its dates another way.
const MIN_PROOFS: usize = 3;

/// The same for reports whose dates are likely to be written by one rule.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct DateStyle {
    program: &'static str,
    clinic: String,
    /// Such as the dot in 22.11.2017.
    separator: Option<char>,
    has_am_or_pm: bool,
}

/// What reports have proved of their dates.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct DateProofs(HashMap<DateStyle, Vec<DateOrder>>);

impl DateProofs {
    pub fn of(report: &Report) -> Self {
        let mut proofs = HashMap::new();
        for analysis in &report.analyses {
            if let Some(order) = own_orders(report, analysis).the_only() {
                proofs.insert(style(report, analysis), vec![order]);
            }
        }
        Self(proofs)
    }

    pub fn add(&mut self, other: Self) {
        for (style, orders) in other.0 {
            self.0.entry(style).or_default().extend(orders);
        }
    }

    /// Only if enough reports prove it, and none proves another.
    fn order_of(&self, style: &DateStyle) -> Option<DateOrder> {
        let orders = self.0.get(style)?;
        let agree = orders.iter().all(|order| *order == orders[0]);
        (agree && orders.len() >= MIN_PROOFS).then_some(orders[0])
    }
}

/// The orders in which the analysis's date is read. What the report proves comes first, since one
/// option may have to serve a folder with reports from several computers.
pub(super) fn orders(
    report: &Report,
    analysis: &Analysis,
    option: Option<DateOrder>,
    others: &DateProofs,
) -> Result<DateOrders, String> {
    let own = own_orders(report, analysis);
    if own.parse(&analysis.date).is_ok() {
        return Ok(own);
    }
    match (option, others.order_of(&style(report, analysis))) {
        (Some(given), Some(proved)) if given != proved => Err(format!(
            "{DATE_ORDER_SAYS} {} first, but other reports like it have the {} first; \
             leave the option out, or import this report by itself",
            given.first_part(),
            proved.first_part()
        )),
        (given, proved) => Ok(given.or(proved).map_or(own, DateOrders::only)),
    }
}

fn own_orders(report: &Report, analysis: &Analysis) -> DateOrders {
    let others = analysis.other_dates.iter();
    let dates: Vec<&str> = others.chain([&analysis.date]).map(String::as_str).collect();
    let fitting = DateOrders::fitting(dates.iter().copied(), None);
    if fitting.the_only().is_none()
        && let Some(created) = report.created
        && let Some(order) = order_that_gives(created.date(), &dates)
    {
        return DateOrders::only(order);
    }
    fitting
}

/// A report bears the day on which it was printed, and its file has that day in a fixed form.
fn order_that_gives(day: NaiveDate, dates: &[&str]) -> Option<DateOrder> {
    let gives_the_day = |order: &DateOrder| {
        let orders = DateOrders::only(*order);
        let mut readings = dates.iter().filter_map(|text| orders.parse(text).ok());
        readings.any(|moment| moment.date() == day)
    };
    let mut orders = DateOrder::ALL.into_iter().filter(gives_the_day);
    orders.next().filter(|_| orders.next().is_none())
}

fn style(report: &Report, analysis: &Analysis) -> DateStyle {
    DateStyle {
        program: report.program,
        clinic: analysis.clinic.clone(),
        separator: analysis.date.chars().find(|it| !it.is_alphanumeric()),
        has_am_or_pm: analysis.date.ends_with(['M', 'm']),
    }
}
