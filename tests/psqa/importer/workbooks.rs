//! A workbook's merges, formats and notes. `tests/python/workbook.py` has the workbooks.

use super::reading::{GIVEN, expect};
use crate::need;
use crate::support::{Install, Ran, peers, run};

fn read(workbook: &str) -> Result<Ran, String> {
    let folder = Install::empty();
    run(peers::script("workbook")?
        .arg(workbook)
        .arg(folder.path("qa.xlsx")))
    .ok();
    Ok(folder.run(&format!("measurements read qa.xlsx --format csv {GIVEN}")))
}

#[test]
fn a_header_of_two_rows_names_each_rate() {
    let expected = [
        "3%/3mm|global|99.5",
        "3%/2mm|global|96.1",
        "3%/2mm|local|88.1",
        "2%/2mm||91",
    ];
    expect(
        &need!(read("two_row_header")),
        "criterion normalisation gpr",
        &expected,
    );
}

#[test]
fn a_merged_cell_counts_for_each_of_its_rows_unless_it_is_the_rate() {
    let expected = [
        "7|EPID|1|99.1",
        "7|EPID|2|84.2",
        "line 4: merged",
        "line 5: merged",
    ];
    expect(
        &need!(read("merged_rows")),
        "patient_id device beam gpr",
        &expected,
    );
}

#[test]
fn cells_are_read_as_they_are_shown() {
    let expected = [
        "000123|1.10|2024-02-13 17:30:00|89.96",
        "8|Lung|2024-02-13|96.5",
        "line 4: struck out",
    ];
    let ran = need!(read("formats"));
    expect(&ran, "patient_id plan_label date gpr", &expected);
    assert!(ran.err.contains("notes or totals: 5."), "{}", ran.err);
}

#[test]
fn notes_beside_the_table_are_not_rows() {
    expect(&need!(read("notes_beside")), "gpr", &["99.1", "84.2", "97"]);
}

#[test]
fn results_on_a_sheet_with_unknown_headings_stop_the_import() {
    need!(read("two_tabs")).fails(1, "the sheet \"Dec\" looks like a result");
}
