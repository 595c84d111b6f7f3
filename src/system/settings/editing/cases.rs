//! Edits of files as people write them, each with the text that must result.

use super::difference::differences;
use super::document::Document;
use super::entry::{Entry, Value};

const ANNOTATED: &str = include_str!("../../../../conf/psqa.toml");

fn sender(title: &str, from: &[&str]) -> Entry {
    let from = from.iter().map(ToString::to_string).collect();
    Entry::default()
        .with("ae_title", Value::text(title))
        .with("from", Value::List(from))
}

/// Also as Notepad would have saved the file.
fn check(before: &str, edit: impl Fn(&mut Document), after: &str) {
    let from_notepad = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (before, after) in [
        (before.to_string(), after.to_string()),
        (from_notepad(before), from_notepad(after)),
    ] {
        let mut document = Document::new(&before);
        edit(&mut document);
        assert_eq!(document.to_string(), after);
        document.entries("senders").unwrap();
    }
}

#[test]
fn a_new_entry_follows_its_kind_in_the_style_of_the_file() {
    let new = "\n[[senders]]\nae_title = \"B\"\nfrom = [\"b\"]\n";
    let inline = "{ ae_title = \"B\", from = [\"b\"] }";
    for (before, after) in [
        ("a = 1\nb = 2", format!("a = 1\nb = 2\n{new}")),
        (
            "[[senders]]\nae_title = 'A'\n#from = []\n\n# Next\n[qa]\n",
            format!("[[senders]]\nae_title = 'A'\n#from = []\n{new}\n# Next\n[qa]\n"),
        ),
        (
            "[[senders]]\n# Next\n[qa]\n",
            format!("[[senders]]\n{new}# Next\n[qa]\n"),
        ),
        (
            "[node]\n#[[senders]]\n#from = []\n\n[qa]\n",
            format!("[node]\n#[[senders]]\n#from = []\n{new}\n[qa]\n"),
        ),
        (
            "[node]\n#[[senders]]\n\nlisten = 1\n",
            format!("[node]\n#[[senders]]\n\nlisten = 1\n{new}"),
        ),
        ("senders = []\n", format!("senders = [{inline}]\n")),
        (
            "senders = [{a = 1}] # Ours\n",
            format!("senders = [{{a = 1}}, {inline}] # Ours\n"),
        ),
        (
            "senders = [\n  {a = 1} # Ours\n]\n",
            format!("senders = [\n  {{a = 1}}, # Ours\n  {inline},\n]\n"),
        ),
    ] {
        let add = |file: &mut Document| file.add("senders", &sender("B", &["b"])).unwrap();
        check(before, add, &after);
    }
}

#[test]
fn a_changed_entry_keeps_its_comments_and_the_spelling_of_the_rest() {
    for (before, after) in [
        (
            "[[senders]]\nae_title='Ä' # Old\nport = 1 # Why\nfrom = ['a', 'b']\n",
            "[[senders]]\nae_title=\"A\" # Old\n# Why\nfrom = ['b', \"c\"]\n",
        ),
        (
            "[[senders]]\nae_title = 'A'\nfrom = [\n  'a', # Room 1\n  'b', # Room 2\n]\n",
            "[[senders]]\nae_title = 'A'\nfrom = [\n  # Room 1\n  'b', # Room 2\n  \"c\",\n]\n",
        ),
        (
            "senders = [{ ae_title = 'A', port = 1 }]\n",
            "senders = [{ ae_title = 'A', from = [\"b\", \"c\"] }]\n",
        ),
    ] {
        let new = sender("A", &["b", "c"]);
        let replace = |file: &mut Document| file.replace("senders", 0, &new).unwrap();
        check(before, replace, after);
    }
}

#[test]
fn a_removed_entry_leaves_every_comment() {
    for (before, after) in [
        (
            "# Who\n[[senders]] # First\n# Why\nfrom = [\n 'a#1', # Room\n]\n#port = 1\n[qa]\n",
            "# Who\n# First\n# Why\n# Room\n#port = 1\n[qa]\n",
        ),
        (
            "senders = [\n  { a = 1, b = 2 }, # One\n  { a = 2 },\n]\n",
            "senders = [\n  # One\n  { a = 2 },\n]\n",
        ),
        ("senders = [{a = 1}]\n", "senders = []\n"),
    ] {
        check(before, |file| file.remove("senders", 0).unwrap(), after);
    }
}

#[test]
fn a_single_table_is_changed_however_it_is_written() {
    for (before, after) in [
        ("a = 1\n", "a = 1\n\n[qa]\nshare = 0.2\n"),
        ("[qa]\n#share = 0.1\n", "[qa]\nshare = 0.2\n#share = 0.1\n"),
        ("qa.days = 3\n[node]\n", "qa.share = 0.2\n[node]\n"),
        ("qa = { share = 0.1 }\n", "qa = { share = 0.2 }\n"),
    ] {
        let new = Entry::default().with("share", Value::Number(0.2));
        check(
            before,
            |file| file.replace_table("qa", &new).unwrap(),
            after,
        );
    }
}

#[test]
fn adding_and_removing_gives_back_the_annotated_file_and_text_stays_text() {
    let entry = sender("\"]\n[alerts]\ncommand = ['x'] # \\", &["'''"]);
    for section in [
        "senders",
        "destinations",
        "machines",
        "always_measure",
        "new",
    ] {
        let mut file = Document::new(ANNOTATED);
        file.add(section, &entry).unwrap();
        let entries = file.entries(section).unwrap();
        assert_eq!(entries.last(), Some(&entry));
        assert_eq!(file.entries("alerts").unwrap(), []);
        file.remove(section, entries.len() - 1).unwrap();
        assert_eq!(file.to_string(), ANNOTATED);
    }
}

#[test]
fn the_difference_names_values_but_no_comment_or_command() {
    let old = "data_dir = 'a'\n[alerts]\ncommand = ['mail', 'hunter2']\n\
               [[senders]]\nae_title = 'A'\n[[senders]]\nae_title = 'B'\n\
               [[machines]]\nname = 'TB1'\nprofile = 'clinac'\n";
    let new = "\u{feff}data_dir = 'b' # hunter4\nsenders = [{ae_title = \"B\"}]\n\
               [alerts]\ncommand = ['mail', 'hunter3']\n[qa]\nsample_share = 0.2\n\
               [[machines]]\nname = 'TB1'\nprofile = 'truebeam'\naliases = ['TB']\n";
    let expected = [
        r#"data_dir from "a" to "b""#,
        "alerts: command from (not shown) to (not shown)",
        r#"machines TB1: profile from "clinac" to "truebeam", aliases from unset to ["TB"]"#,
        "qa: added sample_share = 0.2",
        r#"senders: removed ae_title = "A""#,
    ];
    assert_eq!(differences(old, new), expected);
    assert!(differences(old, &format!("# Note\n{old}")).is_empty());
}
