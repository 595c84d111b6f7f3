//! Decides which column is read as which field: first as the user says, then by its heading, then by what it holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::dates::parse_time;
use super::layouts::{self, COMMON, Layout, OWN};
use super::mapping::{Field, Mapping};
use super::sheet::Options;
use super::statement::{LOWEST_RATE_LIMIT, Statement};
use super::table::{Heading, Section, by_letter, columns_called, key, name_of};
use super::{doubts, numbers, problem_file};

/// Each of them can make a result of every row.
const MAX_RATE_COLUMNS: usize = 32;

/// What became of a column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Read(Field),
    /// Passing rates, with what the heading says of them, such as `3%/2mm local`.
    Rates(String),
    /// Left out, because the user said so.
    Ignored,
    /// Left out, and nothing suggests that it matters.
    LeftOut,
    /// Left out, though it might change what a row means, for this reason. It stops the import.
    Doubtful(String),
}

pub struct Columns {
    pub layout: &'static Layout,
    /// What the user has said of this header, now or earlier.
    pub mapping: Mapping,
    pub ignored: BTreeSet<usize>,
    /// Each column of rates gives a result. Of another field's columns, the first that is filled counts.
    fields: BTreeMap<Field, Vec<usize>>,
}

impl Columns {
    pub fn by_headings(header: &[Heading], options: &Options) -> Self {
        let mut columns = Self {
            layout: Layout::of(header),
            mapping: Mapping::empty(header),
            ignored: BTreeSet::new(),
            fields: BTreeMap::new(),
        };
        // A list of problems is in our own columns, whatever options its source needed.
        if !problem_file::is_header(header) {
            columns.follow_user(header, &options.columns, &options.ignored);
            let header_key = columns.mapping.header_key;
            if let Some(earlier) = options
                .remembered
                .iter()
                .find(|mapping| mapping.header_key == header_key)
            {
                columns.follow_user(header, &earlier.columns, &earlier.ignored);
            }
        }
        let full: Vec<String> = header.iter().map(|heading| key(&heading.full())).collect();
        columns.follow_names(&full);
        if header.iter().any(|heading| !heading.group.is_empty()) {
            columns.follow_names(&header.iter().map(telling_part).collect::<Vec<_>>());
        }
        if !columns.has(Field::Gpr) {
            columns.find_rates(header);
        }
        // The first attempt must be read first, wherever its column stands.
        if let Some(rates) = columns.fields.get_mut(&Field::Gpr) {
            rates.sort_by_key(|&column| doubts::speaks_of_a_repeat(&header[column].full()));
        }
        columns
    }

    /// Leaves alone the fields and columns that are settled already.
    fn follow_user(&mut self, header: &[Heading], named: &[(Field, String)], ignored: &[String]) {
        let settled: Vec<Field> = self.fields.keys().copied().collect();
        for (field, name) in named.iter().filter(|(field, _)| !settled.contains(field)) {
            let found = self.free(columns_called(header, name));
            if !found.is_empty() {
                self.fields.entry(*field).or_default().extend(found);
                self.mapping.columns.push((*field, name.clone()));
            }
        }
        for name in ignored {
            let found = self.free(columns_called(header, name));
            if !found.is_empty() {
                self.ignored.extend(found);
                self.mapping.ignored.push(name.clone());
            }
        }
    }

    fn follow_names(&mut self, keys: &[String]) {
        let mut found = BTreeMap::<Field, Vec<usize>>::new();
        for (list, is_fallback) in [(OWN, false), (self.layout.columns, false), (COMMON, true)] {
            for (field, names) in list {
                if self.has(*field) || (is_fallback && found.contains_key(field)) {
                    continue;
                }
                for name in *names {
                    let called = self.free(
                        (0..keys.len()).filter(|&column| layouts::is_called(&keys[column], name)),
                    );
                    if !called.is_empty()
                        && (!found.contains_key(field) || self.may_have_several(*field))
                    {
                        found.entry(*field).or_default().extend(called);
                    }
                }
            }
        }
        self.fields.extend(found);
    }

    /// A plan or a beam may go by several names. A second column for anything else is left out, and so looked into.
    fn may_have_several(&self, field: Field) -> bool {
        match field {
            Field::PatientId
            | Field::PlanLabel
            | Field::SopInstanceUid
            | Field::Beam
            | Field::Date => true,
            Field::Normalisation => !self.layout.is_plain(),
            _ => false,
        }
    }

    fn find_rates(&mut self, header: &[Heading]) {
        let other_kinds = [
            "mean",
            "max",
            "average",
            "dose",
            "dd",
            "dta",
            "distance",
            "limit",
            "tolerance",
            "predicted",
            "expected",
        ];
        let is_rate = |heading: &Heading| {
            // A bare criterion heads rates only if the heading above it does not make it something else.
            let is_rate_alone = layouts::is_rate_heading(&heading.own)
                && Statement::of_label(&heading.own).tolerance.is_none()
                && !Statement::of_label(&heading.group).has_word(&other_kinds);
            is_rate_alone || layouts::is_rate_heading(&heading.full())
        };
        let is_under_rate = |heading: &Heading| {
            layouts::is_rate_heading(&heading.group)
                && !Statement::of_label(&heading.own).has_word(&other_kinds)
        };
        let mut found = self.free((0..header.len()).filter(|&column| is_rate(&header[column])));
        if found.is_empty() {
            found = self.free((0..header.len()).filter(|&column| is_under_rate(&header[column])));
        }
        if !found.is_empty() {
            self.fields.insert(Field::Gpr, found);
        }
    }

    fn free(&self, columns: impl IntoIterator<Item = usize>) -> Vec<usize> {
        columns
            .into_iter()
            .filter(|column| self.field_of(*column).is_none() && !self.ignored.contains(column))
            .collect()
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields.contains_key(&field)
    }

    pub fn of(&self, field: Field) -> &[usize] {
        self.fields.get(&field).map_or(&[], Vec::as_slice)
    }

    pub fn all_read(&self) -> impl Iterator<Item = usize> {
        self.fields.values().flatten().copied()
    }

    pub fn field_of(&self, column: usize) -> Option<Field> {
        self.fields
            .iter()
            .find(|(_, columns)| columns.contains(&column))
            .map(|(field, _)| *field)
    }

    pub fn is_named_by_user(&self, field: Field) -> bool {
        self.mapping
            .columns
            .iter()
            .any(|(named, _)| *named == field)
    }

    /// Whether these are the columns of a table of results.
    pub fn make_a_header(&self, header: &[Heading]) -> bool {
        let naming = [
            Field::PatientId,
            Field::SopInstanceUid,
            Field::PsqaId,
            Field::PlanLabel,
            Field::Date,
        ];
        let naming_count = naming.into_iter().filter(|&field| self.has(field)).count();
        // A title such as "Date, today, Criterion, 3%/2mm" also has a cell that could head a column of rates.
        let is_bare_criterion =
            |&column: &usize| Statement::of_criterion(&header[column].full()).is_ok();
        self.has(Field::Gpr)
            && naming_count > usize::from(self.of(Field::Gpr).iter().all(is_bare_criterion))
    }

    /// Drops the columns whose cells belie their heading, and adds one that needs no heading.
    pub fn check_against(&mut self, section: &Section, values: &[Vec<&str>]) {
        let says_local_or_global =
            |cell: &&str| ["local", "global"].contains(&key(cell).replace("gamma", "").as_str());
        let is_normalisation = |column: usize| {
            !values[column].is_empty() && values[column].iter().all(says_local_or_global)
        };
        self.keep(Field::Analysis, |column| {
            let is_kind = |cell: &&str| {
                ["gamma", "γ", "dta", "gc"]
                    .iter()
                    .any(|kind| key(cell).contains(kind))
            };
            !is_normalisation(column) && values[column].iter().any(is_kind)
        });
        if !self.has(Field::Normalisation)
            && let Some(&column) = self
                .free((0..values.len()).filter(|&column| is_normalisation(column)))
                .first()
        {
            self.fields.insert(Field::Normalisation, vec![column]);
        }
        self.drop_notes_beside(section, values);
        // "Time" may also be how long the delivery took.
        self.keep(Field::Time, |column| {
            values[column].is_empty() || values[column].iter().any(|cell| parse_time(cell).is_ok())
        });
        self.keep(Field::DoseThreshold, |column| {
            let is_limit = |cell: &&str| {
                numbers::percentage(cell, 1.0).is_some_and(|value| value >= LOWEST_RATE_LIMIT)
            };
            let says_dose = key(&section.header[column].own).contains("dose");
            says_dose || values[column].is_empty() || !values[column].iter().all(is_limit)
        });
        if self.layout.is_plain() {
            // These headings are also those of a point dose's deviation and of the share of points within a distance.
            let holds_tolerances = |column: usize| {
                values[column].is_empty() || numbers::are_tolerances(&values[column])
            };
            self.keep(Field::DoseDifference, holds_tolerances);
            self.keep(Field::Distance, holds_tolerances);
        }
        if !(self.has(Field::DoseDifference) && self.has(Field::Distance)) {
            self.keep(Field::DoseDifference, |_| false);
            self.keep(Field::Distance, |_| false);
        }
    }

    /// Past an empty column, one that most rows leave empty is a note or a legend, whatever its top cell says.
    fn drop_notes_beside(&mut self, section: &Section, values: &[Vec<&str>]) {
        let Some(&first_rate) = self.of(Field::Gpr).first() else {
            return;
        };
        let is_gap =
            |&column: &usize| section.header[column].own.is_empty() && values[column].is_empty();
        let Some(gap) = (first_rate..values.len()).find(is_gap) else {
            return;
        };
        for field in self.fields.keys().copied().collect::<Vec<_>>() {
            self.keep(field, |column| {
                column < gap || 2 * values[column].len() > section.rows.len()
            });
        }
    }

    /// What the user has named always stays.
    fn keep(&mut self, field: Field, is_kept: impl Fn(usize) -> bool) {
        if !self.is_named_by_user(field)
            && let Some(columns) = self.fields.get_mut(&field)
        {
            columns.retain(|&column| is_kept(column));
            if columns.is_empty() {
                self.fields.remove(&field);
            }
        }
    }

    /// Fails if it is unclear which of several columns is meant.
    pub fn check_distinct(&self, header: &[Heading]) -> Result<(), String> {
        if self.of(Field::Gpr).len() > MAX_RATE_COLUMNS {
            return Err(format!(
                "it has over {MAX_RATE_COLUMNS} columns of passing rates; choose some with --column"
            ));
        }
        for (&field, columns) in &self.fields {
            let named_count = self
                .mapping
                .columns
                .iter()
                .filter(|(named, _)| *named == field)
                .count();
            let meaning = |&column: &usize| match field {
                Field::Gpr => about_rates(&header[column]),
                Field::Date => String::new(),
                _ => key(&header[column].full()),
            };
            let meanings: BTreeSet<String> = columns.iter().map(meaning).collect();
            if meanings.len() < columns.len() && named_count < columns.len() {
                let names: Vec<String> = columns
                    .iter()
                    .map(|&column| name_of(header, column))
                    .collect();
                let first = by_letter(columns[0]);
                return Err(format!(
                    "the columns {names:?} could each be meant; rename one, or choose as in --column {field}={first:?}"
                ));
            }
        }
        self.check_repeats_are_meant(header)
    }

    /// Columns of rates whose headings say the same of the analysis are stored as attempts.
    fn check_repeats_are_meant(&self, header: &[Heading]) -> Result<(), String> {
        let mut first_of = BTreeMap::new();
        for &column in self.of(Field::Gpr) {
            let first = *first_of
                .entry(about_rates(&header[column]))
                .or_insert(column);
            if first != column && !doubts::speaks_of_a_repeat(&header[column].full()) {
                return Err(format!(
                    "the column {:?} would be stored as a repeat of {:?}; write what it is into its heading, as in \
                     \"Arc 2\", \"2%/2mm\" or \"Repeat\", or take only one of them",
                    name_of(header, column),
                    name_of(header, first)
                ));
            }
        }
        Ok(())
    }
}

/// Of a heading in two rows: the lower, unless that is only a unit or a hint in brackets.
fn telling_part(heading: &Heading) -> String {
    let own = key(&heading.own);
    let is_hint =
        ["", "%", "mm", "cm"].contains(&own.as_str()) || heading.own.starts_with(['(', '[']);
    if is_hint { key(&heading.group) } else { own }
}

/// What the heading of a column of rates says of them.
pub fn about_rates(heading: &Heading) -> String {
    let statement = Statement::of_label(&heading.full());
    let parts = [
        statement.beam,
        statement.device.map(|device| device.name.to_string()),
        statement.tolerance.map(|tolerance| tolerance.to_string()),
        statement
            .normalisation
            .map(|normalisation| normalisation.to_string()),
        statement
            .dose_threshold
            .map(|percent| format!("{percent}% threshold")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
