//! Sheets that are imported in parts, and those that are too large.

use super::{HEADER, with_plans};
use crate::support::Install;

/// Results of patients who have no plan: ten a day, from March on.
fn others(count: usize) -> String {
    let first_day = chrono::NaiveDate::from_ymd_opt(2024, 3, 1).unwrap();
    let row = |number: usize| {
        let day = first_day + chrono::Days::new(number as u64 / 10);
        format!("X{number},Lung,,{day},ArcCHECK,3%/2mm,99\n")
    };
    (0..count).map(row).collect()
}

#[test]
fn a_sheet_in_parts_keeps_the_order_of_attempts_and_is_summed_up_as_one() {
    let install = with_plans("[[criteria]]\nname = '3%/2mm'\naction_limit = 90.0\n");
    let own = |day: &str, rate: u32| format!("123,Prostate,,2024-{day},ArcCHECK,3%/2mm,{rate}\n");
    let (failure, repeat) = (own("04-02", 81), own("04-02", 97));
    let late_failure = own("06-20", 70);
    let sheet = format!("{HEADER}{failure}{late_failure}{}{repeat}", others(1200));
    install.write("t.csv", &sheet);

    let ran = install.run("measurements import t.csv");
    assert!(
        ran.out
            .contains("3 imported, 0 already stored, 1200 with problems"),
        "{ran:?}"
    );
    assert_eq!(ran.out.matches("2 of 3").count(), 1, "{ran:?}");
    assert!(ran.out.contains("line 4: ") && !ran.out.contains("line 3: "));
    let results = install.list("measurements list");
    let mut first_attempts = results.iter().filter(|it| it["first_attempt"] == true);
    assert_eq!(first_attempts.next().unwrap()["gpr"], 81.0);

    // One waiting row, in the last part, is mended in the sheet. All others stay as they are.
    install.write("t.csv", sheet.replace("X1100,Lung", "77,Lung"));
    install
        .run("measurements import t.csv")
        .fails(1, "3 already stored");
    let waiting = install.list("measurements waiting");
    let has = |patient: &str| waiting.iter().any(|it| it["patient_id"] == patient);
    assert!(!has("X1100") && has("X1099") && has("X1101"));
}

#[test]
fn a_table_past_its_limits_is_refused_with_the_limit() {
    let install = Install::empty();
    let wide_line = format!("{}\n", ["1"; 2000].join(","));
    for (table, saying) in [
        ("1\n".repeat(200_000), "200000 rows"),
        (wide_line.repeat(2000), "4000000 cells"),
        (",".repeat(17_000_000), "2000 columns"),
        (" ".repeat(64 << 20), "64 MiB"),
    ] {
        install.write("t.csv", format!("{HEADER}{table}"));
        install.run("measurements read t.csv").fails(1, saying);
    }
}
