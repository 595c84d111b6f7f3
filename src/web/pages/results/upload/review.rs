//! The page of one upload: what is still to be answered, and what the import will do.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::choices::{self, Choices};
use super::columns;
use super::preview::{Counts, Preview};
use super::reading::{LEAVE_OUT, Part, ReadFile, ReadUpload, Reading, tabs_field};
use super::start::{TITLE, file_input, held_upload, path_of};
use crate::formats::sheets::{Header, Remedy};
use crate::qa::verdict::sentence;
use crate::system::large_inputs;
use crate::web::frame;
use crate::web::pages::results::section_tabs::{UPLOAD_PATH, section_tabs};
use crate::web::parts::{Fields, Tone, badge, status, table};
use crate::web::problem::Answer;
use crate::web::uploads::Upload;
use crate::web::visit::Visit;
use crate::words::ImportSummary;
use crate::words::count;
use crate::words::results::{MendedIn, cause, label, what_it_undoes};

/// All that the user is asked, each thing once however many files lack it.
#[derive(Default)]
struct Questions<'a> {
    /// Each with the names of the files that it is about.
    texts: Vec<(String, Vec<&'a str>)>,
    wanted: BTreeSet<Remedy>,
}

pub fn page(visit: &Visit) -> Answer {
    let _turn = large_inputs::take_turn();
    let upload = match held_upload(visit) {
        Ok(upload) => upload,
        Err(gone) => return visit.then_show(UPLOAD_PATH, Err(gone)),
    };
    let choices = Choices::read(visit, &upload.choices)?;
    let read = ReadUpload::of(&upload, &choices);
    let questions = Questions::of(&read, &choices);
    let files = read.to_import();
    let is_held_up = read.has_open_parts() || !choices.mistakes.0.is_empty();
    let preview = if is_held_up {
        None
    } else {
        Some(Preview::of(visit, &files)?)
    };

    let fields = Fields::new(visit, &path_of(&upload));
    let form = fields.form_with_files(html! {
        div.full {
            @if let Some(preview) = &preview { (preview.section(visit)?) }
            (choices::section(visit, &fields, &upload.choices, &questions.wanted))
            (columns_section(&read))
            (files_section(&fields, &upload, &read))
        }
        (buttons(&fields, preview.as_ref()))
    });
    let content = html! {
        h1 { (TITLE) }
        (section_tabs(visit, UPLOAD_PATH))
        (headline(&read, &questions, preview.as_ref()))
        div.results.upload { (form) }
    };
    frame::page(visit, UPLOAD_PATH, TITLE, content)
}

impl<'a> Questions<'a> {
    fn of(read: &'a ReadUpload, choices: &Choices) -> Self {
        let mut questions = Self::default();
        for mistake in &choices.mistakes.0 {
            questions.texts.push((sentence(mistake), Vec::new()));
        }
        for part in read.parts() {
            for question in part.questions(&choices.options) {
                let is_first = question.remedy.is_none_or(|it| questions.wanted.insert(it));
                let is_for_all_files = !matches!(
                    question.remedy,
                    None | Some(Remedy::Column(_) | Remedy::Sheet)
                );
                let text = cause(&question, MendedIn::Upload);
                if let Some((_, files)) = questions.texts.iter_mut().find(|it| it.0 == text) {
                    files.push(&part.name);
                } else if is_first || !is_for_all_files {
                    questions.texts.push((text, vec![&part.name]));
                }
            }
        }
        questions
    }

    fn list(&self) -> Markup {
        html! {
            @for of_same_files in self.texts.chunk_by(|one, next| one.1 == next.1) {
                @let (_, files) = &of_same_files[0];
                @if !files.is_empty() { p { (first_and_others(files)) ":" } }
                ul { @for (text, _) in of_same_files { li { (text) } } }
            }
        }
    }
}

fn first_and_others(files: &[&str]) -> Markup {
    html! {
        span.file-name { (files[0]) }
        @if files.len() > 1 { " and " (count(files.len() - 1, "other", "others")) }
    }
}

fn headline(read: &ReadUpload, questions: &Questions, preview: Option<&Preview>) -> Markup {
    let is_unusable = |part: &&Part| matches!(part.reading, Reading::Unusable(_));
    let unusable = read.parts().filter(is_unusable).count();
    let detail = html! {
        (questions.list())
        @if unusable > 0 {
            p { a href="#files" { (count(unusable, "file", "files")) " cannot be used" } "." }
        }
    };
    let Some(preview) = preview else {
        let things = count(questions.texts.len(), "thing", "things");
        let headline = format!("{things} to settle before the import");
        return status(Tone::Attention, &headline, detail);
    };

    let Counts {
        new,
        waiting,
        known,
    } = preview.counts();
    let stored = count(new, "result", "results");
    let mut headline = match (new, waiting) {
        (0, 0) if known > 0 => "Nothing is new: all of this is known already".into(),
        (0, 0) => "There is nothing to import".into(),
        (0, _) => format!("No result can be stored yet, and {waiting} will wait"),
        (_, 0) => format!("{stored} will be stored"),
        (_, _) => format!("{stored} will be stored, and {waiting} will wait"),
    };
    let undone = what_it_undoes(&preview.consequences, ["withdraw", "suspend"]);
    let tone = if let Some(undone) = undone {
        headline += &format!(". That will {undone}");
        Tone::Alarm
    } else if waiting > 0 || unusable > 0 {
        Tone::Attention
    } else {
        Tone::Neutral
    };
    status(tone, &headline, detail)
}

/// Files with the same header share one table.
fn columns_section(read: &ReadUpload) -> Markup {
    let mut headers: Vec<(&Header, Vec<&str>)> = Vec::new();
    for part in read.parts() {
        for header in part.headers().iter().filter(|it| !it.is_of_problem_list()) {
            let key = header.mapping.header_key;
            match headers.iter_mut().find(|it| it.0.mapping.header_key == key) {
                Some((_, files)) if files.contains(&part.name.as_str()) => {}
                Some((_, files)) => files.push(&part.name),
                None => headers.push((header, vec![&part.name])),
            }
        }
    }
    html! {
        @if !headers.is_empty() {
            h2 #columns { "Columns" }
            p.small { "Your choices are remembered for files with the same headings." }
        }
        @for (header, files) in headers {
            h3 { (first_and_others(&files)) span.quiet { ", line " (header.line) } }
            div.stacked { (columns::choice_table(header)) }
        }
    }
}

fn files_section(fields: &Fields, upload: &Upload, read: &ReadUpload) -> Markup {
    let rows = html! {
        @for (index, file) in read.files.iter().enumerate() {
            tr {
                td.file-name { (file.file.name) }
                td {
                    @for part in &file.parts { (how_it_was_read(part)) }
                    (tab_boxes(fields, upload, index, file))
                }
                td {
                    @let is_left_out = file.parts.is_empty();
                    (fields.tick_box("Leave out", LEAVE_OUT, &index.to_string(), is_left_out))
                }
            }
        }
    };
    html! {
        h2 #files { "Files" }
        div.stacked { (table(&["File", "How it was read", "Choice"], rows)) }
        (file_input("Add files", false))
    }
}

fn how_it_was_read(part: &Part) -> Markup {
    html! {
        div {
            @match &part.reading {
                Reading::Ready(sheet) => {
                    (count(sheet.rows.len(), "result", "results")) " in "
                    @if sheet.pdf.is_some() {
                        "a report of " (sheet.layout) "."
                    } @else if sheet.layout == "plain" {
                        "a table."
                    } @else {
                        "an export of " (sheet.layout) "."
                    }
                    @for line in ImportSummary::reading(sheet) { div.small { (line) } }
                }
                Reading::Open { .. } => (badge(Tone::Attention, "Needs your answers")),
                Reading::Unusable(why) => {
                    (badge(Tone::Alarm, "Cannot be used")) " " (sentence(why))
                }
            }
        }
    }
}

fn tab_boxes(fields: &Fields, upload: &Upload, index: usize, file: &ReadFile) -> Markup {
    let name = tabs_field(index);
    let ticked = upload.choices.all(&name);
    html! {
        @if !file.tabs.is_empty() {
            fieldset {
                legend { (label(Remedy::Sheet)) }
                @for tab in file.tabs.iter().map(|tab| tab.trim()) {
                    (fields.tick_box(tab, &name, tab, ticked.iter().any(|it| it == tab)))
                }
            }
        }
    }
}

/// The first is the one that Enter presses, so it stores nothing.
fn buttons(fields: &Fields, preview: Option<&Preview>) -> Markup {
    let import = preview.and_then(|preview| import_button(fields, preview));
    html! {
        div.buttons.full.sticky {
            button.primary[import.is_none()] #check name="do" value="check" { "Check again" }
            @if let Some(import) = import { (import) }
            button #cancel name="do" value="cancel" { "Cancel" }
        }
    }
}

fn import_button(fields: &Fields, preview: &Preview) -> Option<Markup> {
    let Counts {
        new,
        waiting,
        known,
    } = preview.counts();
    let mut words = match (new, waiting, known) {
        (0, 0, 0) => return None,
        // A report is still attached to its result, and a mended row ends its waiting.
        (0, 0, _) => "Import all the same".into(),
        (0, _, _) => format!("Keep {} waiting", count(waiting, "result", "results")),
        (_, _, _) => format!("Import {}", count(new, "result", "results")),
    };
    let undone = what_it_undoes(&preview.consequences, ["withdraw", "suspend"]);
    if let Some(undone) = &undone {
        words += &format!(", {undone}");
    }
    let class = if undone.is_some() {
        "danger"
    } else {
        "primary"
    };
    Some(html! {
        (fields.seen(&preview.seen()))
        button #import class=(class) name="do" value="import" { (words) }
    })
}
