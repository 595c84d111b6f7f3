//! What the project says of itself stays true.

use std::fs;

use psqa::formats::dicom::file::PLAN_CLASSES;
use psqa::metrics::reference;

use crate::support::{Install, in_project, peers};

/// Set PSQA_WRITE_DOCS to write the part anew.
fn check_generated(page: &str, name: &str, expected: &str) {
    let (path, start, end) = (
        in_project(page),
        format!("<!-- generated: {name} -->\n"),
        "<!-- end -->",
    );
    let text = fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once(&start).unwrap();
    let (found, after) = rest.split_once(end).unwrap();
    if std::env::var_os("PSQA_WRITE_DOCS").is_some() {
        return fs::write(path, [before, &start, expected, end, after].concat()).unwrap();
    }
    assert!(
        found == expected,
        "{page} is stale; run PSQA_WRITE_DOCS=1 cargo test generated"
    );
}

#[test]
fn generated_parts_of_the_docs_are_current() {
    check_generated("docs/metrics.md", "metrics", &reference::metric_tables());
    check_generated("docs/metrics.md", "profiles", &reference::profile_table());
    let classes = PLAN_CLASSES
        .map(|(uid, name)| format!("| {name} | {uid} |\n"))
        .concat();
    check_generated(
        "docs/dicom.md",
        "plan classes",
        &format!("| Kept as a plan | SOP class UID |\n|---|---|\n{classes}"),
    );
}

#[test]
fn the_example_plans_are_the_simulators_and_valid_dicom() {
    let folder = Install::empty();
    folder.run("simulate . --examples").ok();
    for name in ["simple.dcm", "complex.dcm"] {
        assert!(
            fs::read(folder.path(name)).unwrap()
                == fs::read(in_project("testdata").join(name)).unwrap(),
            "run psqa simulate testdata --examples"
        );
        crate::need!(peers::check_with_dciodvfy(&folder.path(name)));
    }
}
