//! What the project says of itself stays true.

use std::fs;

use psqa::{dicom::file::PLAN_CLASSES, metrics::reference};

use crate::support::*;

/// Each source file's module, and its code without comments and unit tests.
fn sources() -> Vec<(String, String)> {
    let root = in_project("src");
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| text(path).ends_with(".rs"));
    let source = |path: std::path::PathBuf| {
        let module = text(path.strip_prefix(&root).unwrap()).split(['/', '\\', '.']).next().unwrap().to_string();
        let whole = fs::read_to_string(&path).unwrap();
        (
            module,
            whole
                .split("#[cfg(test)]\nmod tests")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect(),
        )
    };
    files.map(source).filter(|(module, _): &(String, String)| module != "lib" && module != "main").collect()
}

/// The first word of each path that follows `crate::`, through any braces.
fn imports(code: &str) -> Vec<String> {
    let mut modules = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let word =
            |text: &str| text.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>();
        modules.push(word(rest));
        let mut depth = 0;
        for (index, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => modules.push(word(&rest[index + 1..])),
                _ => {}
            }
        }
    }
    modules.retain(|module| !module.is_empty());
    modules
}

#[test]
fn a_module_uses_only_those_above_it_and_the_core_does_no_io() {
    let lib = fs::read_to_string(in_project("src/lib.rs")).unwrap();
    let order: Vec<&str> = lib.lines().filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';')).collect();
    let place = |module: &str| order.iter().position(|own| *own == module).unwrap_or_else(|| panic!("{module}"));
    assert_eq!(imports("use crate::{a::{x, y}, b}; crate::c::z"), ["a", "b", "c"]);
    for (module, code) in sources() {
        imports(&code).iter().for_each(|used| assert!(place(used) <= place(&module), "{module} uses {used}"));
        for sign in ["std::fs", "fs::", "std::net", "tokio", "async ", "::now()", "new_v4", "std::env", "rand::random"]
        {
            assert!(place(&module) > place("import") || !code.contains(sign), "{module} has {sign}");
        }
        for (library, owner) in [
            ("burn::", "model"),
            ("sled::", "store"),
            ("dicom_ul::", "net"),
            ("dicom_object::", "dicom"),
            ("cfg(unix)", "platform"),
        ] {
            assert!(module == owner || !code.contains(library), "{module} uses {library}");
        }
    }
}

/// Set PSQA_WRITE_DOCS to write the part anew.
fn check_generated(page: &str, name: &str, expected: &str) {
    let (path, start, end) = (in_project(page), format!("<!-- generated: {name} -->\n"), "<!-- end -->");
    let text = fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once(&start).unwrap();
    let (found, after) = rest.split_once(end).unwrap();
    if std::env::var_os("PSQA_WRITE_DOCS").is_some() {
        return fs::write(path, [before, &start, expected, end, after].concat()).unwrap();
    }
    assert!(found == expected, "{page} is stale; run PSQA_WRITE_DOCS=1 cargo test generated");
}

#[test]
fn generated_parts_of_the_docs_are_current() {
    check_generated("docs/metrics.md", "metrics", &reference::metric_tables());
    check_generated("docs/metrics.md", "profiles", &reference::profile_table());
    let classes = PLAN_CLASSES.map(|(uid, name)| format!("| {name} | {uid} |\n")).concat();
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
            fs::read(folder.path(name)).unwrap() == fs::read(in_project("testdata").join(name)).unwrap(),
            "run psqa simulate testdata --examples"
        );
        crate::need!(peers::check_with_dciodvfy(&folder.path(name)));
    }
}
