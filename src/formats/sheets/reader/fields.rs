//! Reads a row's fields one by one, and checks its line for signs that they cannot be trusted.

use chrono::NaiveTime;
use clap::ValueEnum;

use super::analysis::read_criterion;
use super::reading::Reading;
use crate::domain::names::DeviceName;
use crate::formats::sheets::dates::{DateOrder, DateOrders, parse_time};
use crate::formats::sheets::devices::{KnownDevice, NameMatch};
use crate::formats::sheets::mapping::Field;
use crate::formats::sheets::notes::{Mention, hides_a_failure};
use crate::formats::sheets::row::{ProblemKind, Row};
use crate::formats::sheets::table::{is_blank, key, name_of};
use crate::formats::sheets::{attempts, numbers, problem_columns};

/// `slip` is the reason why the line's cells may have slipped, if there is one.
///
/// The order of the steps matters, since a row keeps only the first problem that is found.
pub fn read_row(mut reading: Reading, slip: Option<&str>) -> Row {
    check_whole_line(&mut reading, slip);

    reading.row.psqa_id = reading.cell(Field::PsqaId).into();
    reading.row.sop_instance_uid = reading.cell(Field::SopInstanceUid).into();
    reading.row.patient_id = reading.cell(Field::PatientId).into();
    reading.row.plan_label = reading.cell(Field::PlanLabel).into();

    read_beam(&mut reading);
    read_rate(&mut reading);
    check_for_hidden_failure(&mut reading);
    read_criterion(&mut reading);
    read_date(&mut reading);
    read_time(&mut reading);
    read_device(&mut reading);
    reading.row.attempt = reading.parse(Field::Attempt, attempts::parse_number);
    reading.row
}

fn check_whole_line(reading: &mut Reading, slip: Option<&str>) {
    let line = reading.line;
    let columns = reading.context.columns;
    let rate_column = reading.rates.column;

    // The line's other rates belong to other rows.
    let row_columns: Vec<usize> = columns
        .all_read()
        .filter(|column| *column == rate_column || !columns.of(Field::Gpr).contains(column))
        .collect();
    let is_struck_out = row_columns
        .iter()
        .any(|column| line.struck.contains(column));
    let is_garbled = row_columns
        .iter()
        .any(|&column| line.cell(column).contains(char::REPLACEMENT_CHARACTER));
    let has_unmerged_beam = reading
        .column(Field::Beam)
        .is_some_and(|beam| !line.merged_down.contains(&beam));

    let row = &mut reading.row;
    if is_struck_out {
        row.add_problem(ProblemKind::StruckOut, "it is struck out in the sheet");
    } else if let Some(slip) = slip {
        row.add_problem(ProblemKind::Suspect, slip);
    } else if is_garbled {
        let message = "it has letters in another encoding; name it, as in --encoding windows-1252";
        row.add_problem(ProblemKind::Unreadable, message);
    } else if line.merged_down.contains(&rate_column) && has_unmerged_beam {
        let message = "its rate is in a cell that is merged over several beams";
        row.add_problem(ProblemKind::Suspect, message);
    }
}

fn read_beam(reading: &mut Reading) {
    reading.row.beam = reading.cell(Field::Beam).into();

    if let Some(beam) = &reading.rates.heading.beam {
        if reading.row.beam.is_empty() {
            reading.row.beam = beam.clone();
        } else if key(beam) != key(&reading.row.beam) {
            let message = format!(
                "it is of {:?}, but the heading of its rate says {beam}",
                reading.row.beam
            );
            reading.row.add_problem(ProblemKind::Suspect, message);
        }
    }

    if reading.row.beam.is_empty()
        && let Some(Mention { value, place }) = &reading.notes.beam
    {
        let message = format!("it would be of the whole plan, but {place} says {value}");
        reading.refuse(Field::Beam, &format!("{value}?"), message);
    }
}

fn read_rate(reading: &mut Reading) {
    let cell = reading.line.cell(reading.rates.column);
    let text = if is_blank(cell) { "" } else { cell };
    reading.row.rates_are_fractions = reading.rates.are_fractions
        || reading.added_cell(problem_columns::RATES) == problem_columns::FRACTIONS;

    let analysis = reading.cell(Field::Analysis);
    if !analysis.is_empty() && !reading.row.check_is_gamma(analysis, text) {
        return;
    }

    match numbers::rate_in_table(text, reading.row.rates_are_fractions) {
        Ok(rate) => reading.row.gpr = Some(rate),
        Err(message) => reading.refuse(Field::Gpr, text, message),
    }
}

/// Looks through the cells that are left out for a failure that the row's rate does not show.
fn check_for_hidden_failure(reading: &mut Reading) {
    let Some(gpr) = reading.row.gpr else {
        return;
    };
    // With several rates on a line, a remark or a verdict may be about any of them.
    let columns = reading.context.columns;
    if columns.of(Field::Gpr).len() != 1 {
        return;
    }

    let header = &reading.context.section.header;
    for (column, (cell, heading)) in reading.line.cells.iter().zip(header).enumerate() {
        if columns.is_unclaimed(column)
            && !problem_columns::is_added(heading)
            && hides_a_failure(cell, gpr)
        {
            let name = name_of(header, column);
            let message = format!(
                "its rate is {gpr}, but its cell under {name:?} tells of a failure; \
                 give each attempt a row"
            );
            reading.row.add_problem(ProblemKind::Suspect, message);
        }
    }
}

fn read_date(reading: &mut Reading) {
    // A list of problems hands on the order of the sheet that the row came from.
    let ignore_case = true;
    let handed_on =
        DateOrder::from_str(reading.added_cell(problem_columns::DATE_ORDER), ignore_case);
    let orders = match handed_on {
        Ok(order) => &DateOrders::only(order),
        Err(_) => reading.context.date_orders,
    };
    reading.row.date_order = orders.the_only();

    let text = reading.cell(Field::Date);
    match orders.parse(text) {
        Ok(date) => reading.row.date = Some(date),
        Err(message) => reading.refuse(Field::Date, text, message),
    }
}

/// Adds a time from a separate cell to a date that has none.
fn read_time(reading: &mut Reading) {
    let Some(time) = reading.parse(Field::Time, parse_time) else {
        return;
    };
    let Some(date) = reading.row.date else {
        // The time is kept for when the date has been mended.
        reading.row.unread.insert(Field::Time, time.to_string());
        return;
    };
    if date.time() == NaiveTime::MIN {
        reading.row.date = Some(date.date().and_time(time));
    }
}

/// From the row's cell, or else the heading of its rate, an option or the layout, in that order.
fn read_device(reading: &mut Reading) {
    let cell = reading.cell(Field::Device);
    let option = reading
        .context
        .options
        .device
        .as_ref()
        .map(DeviceName::as_str);

    if !cell.is_empty() {
        take_device_from_cell(reading, cell);
    } else if let Some(device) = reading.rates.heading.device {
        take_device_from_heading(reading, device, option);
    } else if let Some(name) = option.or(reading.context.columns.layout.device) {
        take_supplied_device(reading, name);
    } else {
        reading
            .row
            .add_problem(ProblemKind::Unreadable, Row::NO_DEVICE);
    }
}

fn take_device_from_cell(reading: &mut Reading, name: &str) {
    let placeholders = ["", "ditto", "same", "tbd", "unknown"];
    if name.ends_with('?') || placeholders.contains(&DeviceName::new(name).key().as_str()) {
        let message = format!("{name:?} is not the name of a QA device");
        reading.refuse(Field::Device, name, message);
    } else if let Some(in_heading) = reading.rates.heading.device
        && in_heading.compare_with(name) == NameMatch::OtherDevice
    {
        let other = in_heading.name;
        let message = format!("its device is both {name} and {other}");
        reading.refuse(Field::Device, &format!("{name} or {other}?"), message);
    } else {
        reading.row.device = name.into();
    }
}

/// The option is preferred if it is the clinic's name for the device in the heading. A name that we
/// do not know is taken for that only if there is no other column of rates that it could be for.
fn take_device_from_heading(reading: &mut Reading, device: KnownDevice, option: Option<&str>) {
    let is_only_rate = reading.context.columns.of(Field::Gpr).len() == 1;
    let means_the_device = |name: &&str| match device.compare_with(name) {
        NameMatch::SameDevice => true,
        NameMatch::OtherDevice => false,
        NameMatch::Unknown => is_only_rate,
    };
    reading.row.device = option
        .filter(means_the_device)
        .unwrap_or(device.name)
        .into();
}

/// Takes the device from an option or the layout, unless a note names another.
fn take_supplied_device(reading: &mut Reading, name: &str) {
    if let Some(Mention { value, place }) = &reading.notes.device
        && value.compare_with(name) == NameMatch::OtherDevice
    {
        let other = value.name;
        let message = format!("its device would be {name}, but {place} says {other}");
        reading.refuse(Field::Device, &format!("{name} or {other}?"), message);
    } else {
        reading.row.device = name.into();
    }
}
