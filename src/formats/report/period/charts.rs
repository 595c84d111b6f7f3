//! A machine's control charts, with the clinic's limits and those that TG-218 derives.

use crate::domain::stats;
use crate::formats::report::article::Block;
use crate::formats::report::plot::{Mark, Plot};
use crate::qa::period::ControlChart;

const LEGEND: &str = "First attempts, in the order of their dates; a cross fails. Dashed: the \
    clinic's tolerance and action limits. Solid: TG-218's lower control limit, which is the mean \
    less 2.66 mean moving ranges. TG-218's limits are worked out from the period's own results, \
    and take 20 of them. They describe the process, and judge no plan.";

/// Empty if there are no charts.
pub fn blocks(charts: &[ControlChart]) -> Vec<Block> {
    if charts.is_empty() {
        return Vec::new();
    }
    let header = [
        "Measured with",
        "Results",
        "Mean",
        "Under tolerance",
        "Failing",
        "Clinic's tolerance / action limit",
        "TG-218's tolerance / action limit",
        "Under TG-218's tolerance",
    ];
    let worth_drawing = charts.iter().filter(|chart| chart.rates.len() > 1);
    vec![
        Block::table(header, charts.iter().map(row)),
        Block::SmallPrint(LEGEND.into()),
        Block::Plots(worth_drawing.map(plot).collect()),
    ]
}

fn title(chart: &ControlChart) -> String {
    let key = &chart.key;
    let level = if key.is_of_beams { ", by beam" } else { "" };
    format!("{}, {}{level}", key.device, key.criterion)
}

fn clinic_limits(chart: &ControlChart) -> [Option<f64>; 2] {
    [
        chart.tolerance_limit.map(|limit| limit.0),
        chart.action_limit.map(|limit| limit.0),
    ]
}

fn row(chart: &ControlChart) -> [String; 8] {
    let count = |holds: &dyn Fn(f64) -> bool| {
        let rates = chart.rates.iter();
        rates.filter(|&&rate| holds(rate)).count().to_string()
    };
    let limits =
        clinic_limits(chart).map(|limit| limit.map_or("-".into(), |own| format!("{own}%")));
    let (process_limits, out_of_control) = match chart.process_limits() {
        Some(limits) => (
            format!("{:.1}% / {:.1}%", limits.tolerance, limits.action),
            count(&|rate| rate < limits.tolerance),
        ),
        None => ("too few results".into(), "-".into()),
    };
    [
        title(chart),
        chart.rates.len().to_string(),
        format!("{:.1}%", stats::mean(&chart.rates)),
        count(&|rate| chart.is_under_tolerance(rate)),
        count(&|rate| chart.fails(rate)),
        limits.join(" / "),
        process_limits,
        out_of_control,
    ]
}

fn plot(chart: &ControlChart) -> Plot {
    let numbered = chart.rates.iter().zip(1..);
    let points = numbered.map(|(&rate, number)| (f64::from(number), rate));
    let (failing, passing): (Vec<_>, Vec<_>) = points.partition(|&(_, rate)| chart.fails(rate));
    // A short axis would be marked in halves of a result.
    let last = chart.rates.len().max(6) as f64;
    let across = |rate: f64| [(0.0, rate), (last, rate)];

    let mut plot = Plot::new(title(chart), "Result, in order of date", "Passing rate (%)");
    plot = plot.with(Mark::Unseen, across(100.0));
    for limit in clinic_limits(chart).into_iter().flatten() {
        plot = plot.with(Mark::Guide, across(limit));
    }
    if let Some(limits) = chart.process_limits() {
        plot = plot.with(Mark::Line, across(limits.tolerance));
    }
    plot.with(Mark::Dots, passing).with(Mark::Crosses, failing)
}
