//! What importing an upload will do. It is found by rehearsing that very import.

use maud::{Markup, html};
use serde::Serialize;

use crate::app::results::{Added, Consequences, Entered, SeveralFiles, rehearse};
use crate::app::{News, OpError, StruckOut};
use crate::domain::digest::Digest;
use crate::formats::sheets::Row;
use crate::store::format::{MeasurementRecord, PLANS};
use crate::web::pages::results::consequences;
use crate::web::pages::results::rates::JudgedRate;
use crate::web::pages::results::shown::{measured, subject_name};
use crate::web::parts::{Tone, badge, linked_text, record_link, table};
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words::console;
use crate::words::count;
use crate::words::results::{MendedIn, in_a_line, problem};

const ROWS_SHOWN: usize = 10;

pub struct Preview<'a> {
    /// Each with the name of its file. There is one for each of the outcomes.
    rows: Vec<(&'a str, &'a Row)>,
    added: Added,
    pub consequences: Consequences,
}

/// How many rows end in which way.
#[derive(Default)]
pub struct Counts {
    pub new: usize,
    pub waiting: usize,
    /// Stored already, or voided or discarded before.
    pub known: usize,
}

impl Counts {
    pub fn of(outcomes: &[Entered]) -> Self {
        let mut counts = Self::default();
        for outcome in outcomes {
            match outcome {
                Entered::New(_) => counts.new += 1,
                Entered::Problem(_) => counts.waiting += 1,
                Entered::AlreadyStored | Entered::Void(_) => counts.known += 1,
            }
        }
        counts
    }
}

impl<'a> Preview<'a> {
    pub fn of(visit: &Visit, files: &SeveralFiles<'a>) -> Result<Self, Problem> {
        let (added, consequences) = rehearse(&visit.console.app, visit.now, |app| {
            files.import(app, &visit.by(), visit.now)
        })?;
        let mut rows = Vec::new();
        for file in files.in_order() {
            rows.extend(file.sheet.rows.iter().map(|row| (file.name, row)));
        }
        Ok(Self {
            rows,
            added,
            consequences,
        })
    }

    pub fn counts(&self) -> Counts {
        Counts::of(&self.added.outcomes)
    }

    /// What the user relies on in pressing the button: every row's fate, and what follows.
    pub fn seen(&self) -> impl Serialize {
        let fates = self.outcomes().map(|((_, row), outcome)| match outcome {
            Entered::New(record) => format!("new {}", record.id),
            Entered::Problem(_) => format!("waiting {}", row.content_id()),
            Entered::AlreadyStored | Entered::Void(_) => "known".into(),
        });
        let followed = &self.consequences;
        let models = followed.suspended.iter().chain(&followed.resumed);
        let models: Vec<_> = models.map(|it| (it.model, it.machine.clone())).collect();
        let plans = [followed.withdrawn.clone(), followed.cleared.clone()];
        (Digest::of_parts(fates), plans, models)
    }

    fn outcomes(&self) -> impl Iterator<Item = (&(&'a str, &'a Row), &Entered)> {
        self.rows.iter().zip(&self.added.outcomes)
    }

    pub fn section(&self, visit: &Visit) -> Result<Markup, Problem> {
        Ok(html! {
            (shares(&self.counts()))
            @if !self.consequences.is_empty() {
                div.foreseen { (consequences::list(visit, &self.consequences)) }
            }
            (self.remarks(visit))
            (self.new_results(visit)?)
            (self.waiting_rows(visit))
            (self.struck_out_rows())
        })
    }

    /// The news that is as true before the import as after it, and the alerts that it will raise.
    fn remarks(&self, visit: &Visit) -> Markup {
        let mut lines = Vec::new();
        for news in &self.added.news {
            match news {
                News::UnderActionLimit { .. }
                | News::UnderToleranceLimit { .. }
                | News::TestsNoModel { .. }
                | News::RepeatOfTheSameDay { .. }
                | News::MoreRepeats(_)
                | News::WaitingRateChanged { .. } => {
                    lines.extend(console::news(std::slice::from_ref(news)));
                }
                _ => {}
            }
        }
        let is_alert = |news: &&News| matches!(news, News::AlertRaised(_));
        let alerts = self.added.news.iter().filter(is_alert).count();
        if alerts > 0 {
            lines.push(format!(
                "{} will be raised.",
                count(alerts, "alert", "alerts")
            ));
        }
        html! {
            @if !lines.is_empty() {
                ul { @for line in lines { li { (linked_text(visit, &line)) } } }
            }
        }
    }

    /// Failures first, and then the lowest rates, since those matter most.
    fn new_results(&self, visit: &Visit) -> Result<Markup, Problem> {
        let mut records: Vec<&MeasurementRecord> = Vec::new();
        for outcome in &self.added.outcomes {
            if let Entered::New(record) = outcome {
                records.push(record);
            }
        }
        let passes = |record: &MeasurementRecord| !record.attempt().fails_action_limit();
        records.sort_by(|a, b| {
            let by_rate = a.measurement.gpr.total_cmp(&b.measurement.gpr);
            passes(a).cmp(&passes(b)).then(by_rate)
        });

        let clinic = &visit.settings().clinic;
        let mut rows = Vec::new();
        for record in records.iter().take(ROWS_SHOWN) {
            let result = &record.measurement;
            let plan = visit.store().get(PLANS, result.plan);
            let Some(plan) = plan.map_err(OpError::from)? else {
                continue;
            };
            rows.push(html! {
                tr {
                    td { (record_link(&plan)) div.small { (subject_name(&plan, result.subject)) } }
                    td { (JudgedRate::of(record, clinic, &plan.name_in_plan()).show()) }
                    td { (result.criterion.in_full()) }
                    td { (result.device) }
                    td.nowrap { (measured(result)) }
                }
            });
        }
        let header = ["Plan", "Passing rate", "Criterion", "Device", "Measured"];
        Ok(listing(
            "Will be stored",
            &header,
            rows,
            records.len(),
            "lowest",
        ))
    }

    /// Possible failures first.
    fn waiting_rows(&self, visit: &Visit) -> Markup {
        let clinic = &visit.settings().clinic;
        let mut waiting = Vec::new();
        for (&(file, row), outcome) in self.outcomes() {
            if let Entered::Problem(why) = outcome {
                waiting.push((row.might_fail(&clinic.criteria), file, row, why));
            }
        }
        waiting.sort_by_key(|(might_fail, ..)| !might_fail);

        let mut rows = Vec::new();
        for &(might_fail, file, row, why) in waiting.iter().take(ROWS_SHOWN) {
            rows.push(html! {
                tr {
                    td {
                        (in_a_line(row))
                        @if might_fail { " " (badge(Tone::Alarm, "May be a failure")) }
                        (origin(file, row))
                    }
                    td { (linked_text(visit, &problem(why, MendedIn::Upload))) }
                }
            });
        }
        let header = ["Row", "Why"];
        listing("Will wait", &header, rows, waiting.len(), "first")
    }

    fn struck_out_rows(&self) -> Markup {
        let mut rows = Vec::new();
        for (&(file, row), outcome) in self.outcomes() {
            let why = match outcome {
                Entered::Void(StruckOut::Voided { by, on, .. }) => {
                    format!("{by} voided it on {on}. It can be restored on its plan's page.")
                }
                Entered::Void(StruckOut::Discarded { by, on }) => {
                    format!("{by} discarded it on {on}. It can be typed in on its plan's page.")
                }
                _ => continue,
            };
            rows.push(html! {
                tr { td { (in_a_line(row)) (origin(file, row)) } td { (why) } }
            });
        }
        let count = rows.len();
        rows.truncate(ROWS_SHOWN);
        listing(
            "Will still not count",
            &["Row", "Why"],
            rows,
            count,
            "first",
        )
    }
}

fn origin(file: &str, row: &Row) -> Markup {
    html! { div.small.file-name { (file) ", " (row.place()) } }
}

/// `rows` are the `which` few of so many in `all`.
fn listing(title: &str, header: &[&str], rows: Vec<Markup>, all: usize, which: &str) -> Markup {
    html! {
        @if all > 0 {
            h2 {
                (title)
                @if all > rows.len() {
                    span.quiet { ": the " (which) " " (rows.len()) " of " (all) }
                }
            }
            div.stacked[header.len() == 2] {
                (table(header, html! { @for row in &rows { (row) } }))
            }
        }
    }
}

/// One bar for all rows, with a legend.
fn shares(counts: &Counts) -> Markup {
    let shares = [
        ("new", "to be stored", counts.new),
        ("waiting", "to wait", counts.waiting),
        ("known", "known already", counts.known),
    ];
    let mut start = 0;
    let mut bars = Vec::new();
    for (class, _, count) in shares {
        bars.push(html! { rect class=(class) x=(start) width=(count) height="1" {} });
        start += count;
    }
    html! {
        @if start > 0 {
            div.shares {
                svg aria-hidden="true" viewBox={"0 0 " (start) " 1"} preserveAspectRatio="none" {
                    @for bar in bars { (bar) }
                }
                @for (class, words, count) in shares {
                    @if count > 0 { span class=(class) { (count) " " (words) } }
                }
            }
        }
    }
}
