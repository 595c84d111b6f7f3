//! Decides which column is read as which field: first as the user says, then by its heading, then
//! by what it holds.

use std::collections::{BTreeMap, BTreeSet};

use super::dates::parse_time;
use super::layouts::{COMMON_NAMES, Layout, OUR_NAMES};
use super::mapping::{Field, Mapping};
use super::options::Options;
use super::rate_headings::{about_rates, heads_rates, is_in_group_of_rates};
use super::statement::Statement;
use super::table::{
    Heading, Section, by_letter, columns_called, is_called, is_one_of, key, name_of,
};
use super::vocabulary::speaks_of_a_repeat;
use super::{numbers, problem_columns};

/// Limited because each such column can make a further result of every line.
const MAX_RATE_COLUMNS: usize = 32;

type ColumnsByField = BTreeMap<Field, Vec<usize>>;

/// How the columns under one header are read.
pub struct Columns {
    pub layout: &'static Layout,
    /// What the user has said of this header, now or earlier.
    pub mapping: Mapping,
    pub ignored: BTreeSet<usize>,
    /// Each column of rates gives a result. Of another field's columns, the first that is filled
    /// counts.
    fields: ColumnsByField,
}

impl Columns {
    /// Decides by the user's options and the headings. See also [`Self::correct_by_cells`].
    pub fn by_headings(header: &[Heading], options: &Options) -> Self {
        let mut columns = Self {
            layout: Layout::of(header),
            mapping: Mapping::empty(header),
            ignored: BTreeSet::new(),
            fields: BTreeMap::new(),
        };

        // A list of problems is in our own columns, whatever options its source needed.
        if !problem_columns::is_problem_list(header) {
            columns.follow_user(header, &options.columns, &options.ignored);
            let header_key = columns.mapping.header_key;
            let mut remembered = options.remembered.iter();
            if let Some(earlier) = remembered.find(|mapping| mapping.header_key == header_key) {
                columns.follow_user(header, &earlier.columns, &earlier.ignored);
            }
        }

        let full_keys: Vec<String> = header.iter().map(|heading| key(&heading.full())).collect();
        columns.follow_known_names(&full_keys);
        let has_two_rows = header.iter().any(|heading| !heading.group.is_empty());
        if has_two_rows {
            let main_keys: Vec<String> = header.iter().map(key_of_main_part).collect();
            columns.follow_known_names(&main_keys);
        }

        if !columns.has(Field::Gpr) {
            columns.find_rates(header);
        }
        // The first attempt must be read first, wherever its column stands, so repeats go last.
        if let Some(rates) = columns.fields.get_mut(&Field::Gpr) {
            rates.sort_by_key(|&column| speaks_of_a_repeat(&header[column].full()));
        }
        columns
    }

    /// Takes the user's choices, except for the fields and columns that are settled already.
    fn follow_user(&mut self, header: &[Heading], named: &[(Field, String)], ignored: &[String]) {
        let settled: Vec<Field> = self.fields.keys().copied().collect();
        for (field, name) in named {
            if settled.contains(field) {
                continue;
            }
            let found = self.unclaimed_called(header, name);
            if !found.is_empty() {
                self.fields.entry(*field).or_default().extend(found);
                self.mapping.columns.push((*field, name.clone()));
            }
        }

        for name in ignored {
            let found = self.unclaimed_called(header, name);
            if !found.is_empty() {
                self.ignored.extend(found);
                self.mapping.ignored.push(name.clone());
            }
        }
    }

    /// Looks up the fields that have no column yet. `keys` has one for each column.
    fn follow_known_names(&mut self, keys: &[String]) {
        let mut found = ColumnsByField::new();
        for &(field, names) in OUR_NAMES.iter().chain(self.layout.columns) {
            self.look_up(field, names, keys, &mut found);
        }
        for &(field, names) in COMMON_NAMES {
            if !found.contains_key(&field) {
                self.look_up(field, names, keys, &mut found);
            }
        }
        self.fields.extend(found);
    }

    /// Adds the columns that have one of the field's names to `found`.
    fn look_up(&self, field: Field, names: &[&str], keys: &[String], found: &mut ColumnsByField) {
        if self.has(field) {
            return;
        }
        for name in names {
            let called = self.unclaimed_where(keys, |key| is_called(key, name));
            let has_room = !found.contains_key(&field) || self.may_have_several(field);
            if has_room && !called.is_empty() {
                found.entry(field).or_default().extend(called);
            }
        }
    }

    /// A plan or a beam may go by several names. A second column for anything else is left out,
    /// and then checked like any other column that is left out.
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
        let mut found = self.unclaimed_where(header, heads_rates);
        if found.is_empty() {
            found = self.unclaimed_where(header, is_in_group_of_rates);
        }
        if !found.is_empty() {
            self.fields.insert(Field::Gpr, found);
        }
    }

    /// Whether the column is neither read as a field nor ignored by the user.
    pub fn is_unclaimed(&self, column: usize) -> bool {
        self.field_of(column).is_none() && !self.ignored.contains(&column)
    }

    fn unclaimed_called(&self, header: &[Heading], name: &str) -> Vec<usize> {
        let mut called = columns_called(header, name);
        called.retain(|&column| self.is_unclaimed(column));
        called
    }

    /// The unclaimed columns whose item in `by_column` fits.
    fn unclaimed_where<T>(&self, by_column: &[T], fits: impl Fn(&T) -> bool) -> Vec<usize> {
        (0..by_column.len())
            .filter(|&column| fits(&by_column[column]) && self.is_unclaimed(column))
            .collect()
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields.contains_key(&field)
    }

    /// The columns that are read as the field.
    pub fn of(&self, field: Field) -> &[usize] {
        self.fields.get(&field).map_or(&[], Vec::as_slice)
    }

    /// The columns that are read as any field.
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
        self.count_named_by_user(field) > 0
    }

    fn count_named_by_user(&self, field: Field) -> usize {
        let choices = self.mapping.columns.iter();
        choices.filter(|(named, _)| *named == field).count()
    }

    /// Whether these are the columns of a table of results: rates, and what they are of.
    pub fn are_of_results(&self, header: &[Heading]) -> bool {
        if !self.has(Field::Gpr) {
            return false;
        }
        let identifying = [
            Field::PatientId,
            Field::SopInstanceUid,
            Field::PsqaId,
            Field::PlanLabel,
            Field::Date,
        ];
        let identifying_count = identifying
            .into_iter()
            .filter(|&field| self.has(field))
            .count();

        // A title such as "Date, today, Criterion, 3%/2mm" also has a cell that could head a column
        // of rates, so a bare criterion needs more evidence.
        let is_bare_criterion =
            |&column: &usize| Statement::of_criterion(&header[column].full()).is_ok();
        if self.of(Field::Gpr).iter().all(is_bare_criterion) {
            identifying_count > 1
        } else {
            identifying_count > 0
        }
    }

    /// Drops the columns whose cells do not fit their heading, and adds a column of "local" and
    /// "global", which needs no heading.
    pub fn correct_by_cells(&mut self, section: &Section) {
        let values = section.values_by_column();

        self.keep(Field::Analysis, |column| holds_analyses(&values[column]));
        if !self.has(Field::Normalisation) {
            let found = self.unclaimed_where(&values, |cells| holds_normalisations(cells));
            if let Some(&first) = found.first() {
                self.fields.insert(Field::Normalisation, vec![first]);
            }
        }
        self.drop_notes_beside(section, &values);
        self.keep(Field::Time, |column| may_be_times_of_day(&values[column]));
        self.keep(Field::DoseThreshold, |column| {
            may_be_dose_thresholds(&section.header[column], &values[column])
        });

        if self.layout.is_plain() {
            // The same headings are used for a point dose's deviation and for the share of points
            // within a distance.
            for field in [Field::DoseDifference, Field::Distance] {
                self.keep(field, |column| {
                    values[column].is_empty() || numbers::are_tolerances(&values[column])
                });
            }
        }
        // Half of a criterion is of no use.
        if !(self.has(Field::DoseDifference) && self.has(Field::Distance)) {
            self.keep(Field::DoseDifference, |_| false);
            self.keep(Field::Distance, |_| false);
        }
    }

    /// To the right of the rates and past an empty column, a column that most rows leave empty is
    /// a note or a legend, whatever its top cell says.
    fn drop_notes_beside(&mut self, section: &Section, values: &[Vec<&str>]) {
        let Some(&first_rate) = self.of(Field::Gpr).first() else {
            return;
        };
        let is_gap =
            |&column: &usize| section.header[column].text.is_empty() && values[column].is_empty();
        let Some(gap) = (first_rate..values.len()).find(is_gap) else {
            return;
        };

        let is_mostly_filled = |column: usize| 2 * values[column].len() > section.rows.len();
        let fields: Vec<Field> = self.fields.keys().copied().collect();
        for field in fields {
            self.keep(field, |column| column < gap || is_mostly_filled(column));
        }
    }

    /// Stops reading the field's other columns. A field that the user has named is left as it is.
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
            let meanings: BTreeSet<String> = columns
                .iter()
                .map(|&column| meaning(field, &header[column]))
                .collect();
            let some_are_alike = meanings.len() < columns.len();
            let user_named_each = self.count_named_by_user(field) >= columns.len();
            if some_are_alike && !user_named_each {
                let names: Vec<String> = columns
                    .iter()
                    .map(|&column| name_of(header, column))
                    .collect();
                let first = by_letter(columns[0]);
                return Err(format!(
                    "the columns {names:?} could each be meant; \
                     rename one, or choose as in --column {field}={first:?}"
                ));
            }
        }
        self.check_repeats_are_meant(header)
    }

    /// Columns of rates whose headings say the same of the analysis are stored as attempts of one
    /// measurement. So each but the first must say that it is a repeat.
    fn check_repeats_are_meant(&self, header: &[Heading]) -> Result<(), String> {
        let mut first_by_analysis = BTreeMap::new();
        for &column in self.of(Field::Gpr) {
            let analysis = about_rates(&header[column]);
            let first = *first_by_analysis.entry(analysis).or_insert(column);
            if first != column && !speaks_of_a_repeat(&header[column].full()) {
                return Err(format!(
                    "the column {:?} would be stored as a repeat of {:?}; \
                     write what it is into its heading, as in \
                     \"Arc 2\", \"2%/2mm\" or \"Repeat\", or take only one of them",
                    name_of(header, column),
                    name_of(header, first)
                ));
            }
        }
        Ok(())
    }
}

/// For a heading in two rows: the key of the lower, unless that is only a unit or a hint in
/// brackets.
fn key_of_main_part(heading: &Heading) -> String {
    let is_hint =
        is_one_of(&heading.text, &["", "%", "mm", "cm"]) || heading.text.starts_with(['(', '[']);
    if is_hint {
        key(&heading.group)
    } else {
        key(&heading.text)
    }
}

/// What tells a column from the others of its field. Nothing tells two dates apart.
fn meaning(field: Field, heading: &Heading) -> String {
    match field {
        Field::Gpr => about_rates(heading),
        Field::Date => String::new(),
        _ => key(&heading.full()),
    }
}

fn holds_normalisations(cells: &[&str]) -> bool {
    let says_local_or_global =
        |cell: &&str| ["local", "global"].contains(&key(cell).replace("gamma", "").as_str());
    !cells.is_empty() && cells.iter().all(says_local_or_global)
}

fn holds_analyses(cells: &[&str]) -> bool {
    let kinds = ["gamma", "γ", "dta", "gc"];
    let names_a_kind = |cell: &&str| kinds.iter().any(|kind| key(cell).contains(kind));
    !holds_normalisations(cells) && cells.iter().any(names_a_kind)
}

/// "Time" may also be how long the delivery took.
fn may_be_times_of_day(cells: &[&str]) -> bool {
    cells.is_empty() || cells.iter().any(|cell| parse_time(cell).is_ok())
}

/// "Threshold" may also be the limit for the passing rate.
fn may_be_dose_thresholds(heading: &Heading, cells: &[&str]) -> bool {
    let says_dose = key(&heading.text).contains("dose");
    says_dose || cells.is_empty() || !cells.iter().all(|cell| numbers::is_rate_limit(cell))
}
