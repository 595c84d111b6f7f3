//! Reads a table of results, with an account of every column and every line.

use std::collections::BTreeMap;

use chrono::NaiveDateTime;

use super::account::{Header, account_for_columns};
use super::columns::Columns;
use super::dates::{DateOrder, DateOrders};
use super::mapping::Field;
use super::notes::Note;
use super::options::Options;
use super::reader::{self, Context};
use super::remedies::HOW_TO_NAME_COLUMNS;
use super::report_dates::DateProofs;
use super::row::{self, ProblemKind, Row};
use super::table::{Heading, Line, Section, Source, Table};
use super::{attempts, problem_file, report_rows, stops};
use crate::domain::digest::Digest;
use crate::formats::qa_reports::Report;

/// A table of results or a QA report, as it was read.
#[derive(Default)]
pub struct Sheet {
    /// The QA program that exported it, or "plain".
    pub layout: &'static str,
    /// The order of the dates, if it came from the file and not from the user.
    pub inferred_order: Option<DateOrder>,
    /// Each different one, from the top.
    pub headers: Vec<Header>,
    /// Why nothing of the sheet may be stored yet. If there is any reason, every row has a problem.
    pub stops: Vec<String>,
    /// In the order in which they are to be entered.
    pub rows: Vec<Row>,
    /// The titles, notes and totals, which hold no result.
    pub note_lines: Vec<usize>,
    /// The names of the workbook's sheets that were not read.
    pub other_tabs: Vec<String>,
    /// None for a table.
    pub pdf: Option<Pdf>,
}

/// The file of a QA report.
pub struct Pdf {
    pub bytes: Vec<u8>,
    pub created: Option<NaiveDateTime>,
    /// What it proves of dates such as its own, for [`Options::date_proofs`].
    pub date_proofs: DateProofs,
}

impl Sheet {
    /// Fails only if the file has no table of results at all. For any other fault, see
    /// [`Self::stops`].
    pub fn read(source: &Source, options: &Options) -> Result<Self, String> {
        let wanted = describe_wanted_header(options);
        let is_header =
            |header: &[Heading]| Columns::by_headings(header, options).are_of_results(header);
        let table = Table::read(source, &wanted, is_header)?;

        let mut all_columns = Vec::new();
        for section in &table.sections {
            all_columns.push(decide_columns(section, options, &wanted)?);
        }
        let date_orders = match options.date_order {
            Some(order) => DateOrders::only(order),
            None => DateOrders::fitting(date_cells(&table, &all_columns), options.today),
        };

        let mut sheet = Self::without_rows(&table, &all_columns, options);
        if options.date_order.is_none() {
            sheet.inferred_order = date_orders.the_only();
        }
        let mut notes = Note::of(&table.sheet_name, "the sheet's name");
        for (section, columns) in table.sections.iter().zip(&all_columns) {
            let context = Context {
                section,
                columns,
                options,
                date_orders: &date_orders,
                separator: table.separator,
                title: title(section),
            };
            sheet.add_section(&context, &mut notes)?;
        }
        drop(table);
        sheet.finish_rows();
        Ok(sheet)
    }

    /// `bytes` are those of the report's file.
    pub fn of_report(report: &Report, bytes: &[u8], options: &Options) -> Self {
        Self {
            layout: report.program,
            rows: report_rows::rows(report, Digest::of(bytes), options),
            pdf: Some(Pdf {
                bytes: bytes.into(),
                created: report.created,
                date_proofs: DateProofs::of(report),
            }),
            ..Self::default()
        }
    }

    /// What is known before any line is read. `all_columns` has one for each section.
    fn without_rows(table: &Table, all_columns: &[Columns], options: &Options) -> Self {
        let mut stops = stops::missing_columns(table, all_columns, options);
        stops.extend(
            table
                .other_tabs
                .iter()
                .filter_map(stops::results_on_another_tab),
        );
        Self {
            layout: all_columns[0].layout.name,
            stops,
            other_tabs: table
                .other_tabs
                .iter()
                .map(|tab| tab.name.clone())
                .collect(),
            ..Self::default()
        }
    }

    fn add_section(&mut self, context: &Context, notes: &mut Note) -> Result<(), String> {
        let titles = &context.section.titles;
        self.note_lines
            .extend(titles.iter().map(|line| line.number));
        let first_row = self.rows.len();
        reader::read_section(context, notes, &mut self.rows, &mut self.note_lines)?;

        let account = account_for_columns(context, &self.rows[first_row..]);
        let mut stops = account.stops;
        stops.extend(stops::missing_fields(context).into_iter().map(String::from));
        stops.extend(stops::third_header_row(context));

        // A repeated header is listed once. Its stops would mostly be repeats too, so they are kept
        // only if nothing else stops the sheet.
        let is_new_header = self
            .headers
            .iter()
            .all(|earlier| !earlier.is_read_like(&account.header));
        if is_new_header {
            self.headers.push(account.header);
            self.stops.extend(stops);
        } else if self.stops.is_empty() {
            self.stops = stops;
        }
        Ok(())
    }

    /// The steps that need all of the sheet's rows.
    fn finish_rows(&mut self) {
        row::note_neighbours(&mut self.rows);
        attempts::put_in_order(&mut self.rows);
        if let Some(stop) = self.stops.first() {
            for row in &mut self.rows {
                row.add_problem(ProblemKind::SheetStopped, stop);
            }
        }
    }

    /// A CSV file of the rows at these indices, each with its problem, to be mended and imported.
    pub fn problem_file(&self, problems: &BTreeMap<usize, String>) -> Result<Vec<u8>, String> {
        problem_file::problem_file(&self.rows, problems)
    }
}

/// What a header must have, in the words of an error.
fn describe_wanted_header(options: &Options) -> String {
    let named_by_user: String = options
        .columns
        .iter()
        .map(|(_, name)| format!("{name:?}, "))
        .collect();
    format!("{named_by_user}a passing rate and a patient id{HOW_TO_NAME_COLUMNS}")
}

fn decide_columns(section: &Section, options: &Options, wanted: &str) -> Result<Columns, String> {
    let mut columns = Columns::by_headings(&section.header, options);
    columns.correct_by_cells(section);
    columns.check_distinct(&section.header)?;
    if !columns.has(Field::Gpr) {
        return Err(format!(
            "line {} is another header, but not one with {wanted}",
            section.header_line
        ));
    }
    Ok(columns)
}

/// What the lines above the section's header say.
fn title(section: &Section) -> Note {
    let lines: Vec<String> = section.titles.iter().map(Line::text).collect();
    let place = format!("the title above line {}", section.header_line);
    Note::of(&lines.join(" "), &place)
}

fn date_cells<'a>(table: &'a Table, all_columns: &[Columns]) -> Vec<&'a str> {
    let mut cells = Vec::new();
    for (section, columns) in table.sections.iter().zip(all_columns) {
        for &column in columns.of(Field::Date) {
            cells.extend(section.rows.iter().map(|line| line.cell(column)));
        }
    }
    cells
}
