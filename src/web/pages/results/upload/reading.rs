//! Reading an upload's files as its choices say, and finding all that is still to be asked.

use std::collections::BTreeSet;

use super::choices::Choices;
use crate::app::results::{NamedSheet, SeveralFiles};
use crate::formats::sheets::{
    Cause, DateProofs, Field, Header, Options, Remedy, Row, Sheet, Source, likely_headers,
    parse_date, tab_names, too_many_results,
};
use crate::formats::{qa_reports, results_file};
use crate::web::uploads::{HeldFile, Upload};

/// The tick boxes of the files to leave out, each with the file's index as its value.
pub const LEAVE_OUT: &str = "leave_out";
/// All rows are in memory while the preview is made.
const MAX_ROWS: usize = 50_000;

pub struct ReadUpload<'a> {
    pub files: Vec<ReadFile<'a>>,
}

pub struct ReadFile<'a> {
    pub file: &'a HeldFile,
    /// A workbook's sheets, if it has several.
    pub tabs: Vec<String>,
    /// One, or one for each sheet that was ticked. None if the user has left the file out.
    pub parts: Vec<Part>,
}

/// A report, or one table.
pub struct Part {
    /// The file's name, and the sheet's if one was chosen.
    pub name: String,
    pub reading: Reading,
}

pub enum Reading {
    Ready(Box<Sheet>),
    /// Choices on the page may mend it, so it holds up the import.
    Open {
        causes: Vec<Cause>,
        headers: Vec<Header>,
        /// As far as they could be read.
        rows: Vec<Row>,
    },
    /// No choice would help, so the others go on without it.
    Unusable(String),
}

/// The name of the tick boxes for the sheets of the file with this index.
pub fn tabs_field(index: usize) -> String {
    format!("sheet_{index}")
}

impl<'a> ReadUpload<'a> {
    pub fn of(upload: &'a Upload, choices: &Choices) -> Self {
        let left_out = upload.choices.all(LEAVE_OUT);
        let is_taken = |index: usize| !left_out.contains(&index.to_string());
        let taken = upload
            .files
            .iter()
            .enumerate()
            .filter(|(index, _)| is_taken(*index));
        let options = Options {
            date_proofs: date_proofs(taken.map(|(_, file)| file)),
            most_results: Some(MAX_ROWS),
            ..choices.options.clone()
        };

        let mut files = Vec::new();
        let mut room = MAX_ROWS;
        for (index, file) in upload.files.iter().enumerate() {
            let mut tabs = tab_names(&file.bytes);
            if tabs.len() == 1 {
                tabs.clear();
            }
            let mut read = ReadFile {
                file,
                tabs,
                parts: Vec::new(),
            };
            if is_taken(index) {
                for tab in read.tabs_to_read(&upload.choices.all(&tabs_field(index))) {
                    let part = read.read_part(tab.as_deref(), choices, &options);
                    read.parts.push(part.within(&mut room));
                }
            }
            files.push(read);
        }
        Self { files }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.files.iter().flat_map(|file| &file.parts)
    }

    pub fn has_open_parts(&self) -> bool {
        let mut readings = self.parts().map(|part| &part.reading);
        readings.any(|reading| matches!(reading, Reading::Open { .. }))
    }

    /// Those that are ready.
    pub fn to_import(&self) -> SeveralFiles<'_> {
        let mut sheets = Vec::new();
        for file in &self.files {
            for part in &file.parts {
                if let Reading::Ready(sheet) = &part.reading {
                    sheets.push(NamedSheet {
                        name: &part.name,
                        hash: file.file.hash,
                        sheet,
                    });
                }
            }
        }
        SeveralFiles::new(sheets)
    }
}

/// What the QA reports among the files prove of each other's dates.
fn date_proofs<'a>(files: impl Iterator<Item = &'a HeldFile>) -> DateProofs {
    let mut proofs = DateProofs::default();
    for file in files.filter(|file| qa_reports::is_pdf(&file.bytes)) {
        if let Ok(report) = qa_reports::read(&file.bytes) {
            proofs.add(DateProofs::of(&report));
        }
    }
    proofs
}

impl ReadFile<'_> {
    /// None stands for the whole file, or for the one sheet that has results.
    fn tabs_to_read(&self, ticked: &[String]) -> Vec<Option<String>> {
        let is_ticked = |tab: &&String| ticked.iter().any(|name| name == tab.trim());
        let chosen: Vec<_> = self
            .tabs
            .iter()
            .filter(is_ticked)
            .cloned()
            .map(Some)
            .collect();
        if chosen.is_empty() {
            vec![None]
        } else {
            chosen
        }
    }

    fn read_part(&self, tab: Option<&str>, choices: &Choices, options: &Options) -> Part {
        let bytes = &self.file.bytes;
        // One choice of encoding serves all files, so it must not garble those that are in order.
        let is_utf8 = std::str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0'));
        let source = Source {
            bytes,
            encoding: choices.encoding.filter(|_| !is_utf8),
            sheet: tab,
        };
        let reading = match results_file::read(&source, options) {
            Ok(sheet) if sheet.stops.is_empty() => Reading::Ready(Box::new(sheet)),
            Ok(sheet) => Reading::Open {
                causes: sheet
                    .stops
                    .iter()
                    .flat_map(|it| Cause::all_in(it))
                    .collect(),
                headers: sheet.headers,
                rows: sheet.rows,
            },
            Err(problem) if problem == too_many_results(MAX_ROWS) => Reading::Unusable(problem),
            Err(problem) => self.after_refusal(problem, &source, options),
        };
        let name = match tab {
            Some(tab) => format!("{}, sheet {tab}", self.file.name),
            None => self.file.name.clone(),
        };
        let reading = reading.with_the_encoding_first();
        Part { name, reading }
    }

    fn after_refusal(&self, problem: String, source: &Source, options: &Options) -> Reading {
        let mut causes = Cause::all_in(&problem);
        let headers = likely_headers(source, options);
        if headers.is_empty() && !self.tabs.is_empty() {
            // Which columns to offer depends on the sheet.
            for cause in &mut causes {
                cause.remedy = Some(Remedy::Sheet);
            }
        }
        for cause in &mut causes {
            // The page shows the headings, so the line that the message quotes is not needed.
            if cause.remedy == Some(Remedy::Column(Some(Field::Gpr))) && !headers.is_empty() {
                cause.text = "its headings are not known".into();
            }
        }
        let may_be_text = results_file::is_named_like_one(self.file.name.as_ref());
        let can_be_mended = |cause: &Cause| match cause.remedy {
            Some(Remedy::Sheet) => true,
            Some(Remedy::Encoding) => may_be_text,
            _ => !headers.is_empty(),
        };
        if causes.iter().any(can_be_mended) {
            let rows = Vec::new();
            return Reading::Open {
                causes,
                headers,
                rows,
            };
        }
        let texts: Vec<String> = causes.into_iter().map(|cause| cause.text).collect();
        Reading::Unusable(texts.join("; "))
    }
}

impl Reading {
    /// Columns are chosen by their headings, so choices for garbled ones would be lost with the
    /// next encoding.
    fn with_the_encoding_first(mut self) -> Self {
        if let Self::Open {
            causes, headers, ..
        } = &mut self
            && headers.iter().any(Header::is_garbled)
        {
            headers.clear();
            causes.retain(|cause| !matches!(cause.remedy, Some(Remedy::Column(_))));
            causes.push(Cause {
                text: "its headings have letters in another encoding".into(),
                remedy: Some(Remedy::Encoding),
            });
        }
        self
    }
}

impl Part {
    /// `room` is the number of rows that the upload may still have.
    fn within(mut self, room: &mut usize) -> Self {
        match room.checked_sub(self.rows().len()) {
            Some(rest) => *room = rest,
            None => {
                let why = format!("with it, the upload would have over {MAX_ROWS} results");
                self.reading = Reading::Unusable(why);
            }
        }
        self
    }

    pub fn rows(&self) -> &[Row] {
        match &self.reading {
            Reading::Ready(sheet) => &sheet.rows,
            Reading::Open { rows, .. } => rows,
            Reading::Unusable(_) => &[],
        }
    }

    pub fn headers(&self) -> &[Header] {
        match &self.reading {
            Reading::Ready(sheet) => &sheet.headers,
            Reading::Open { headers, .. } => headers,
            Reading::Unusable(_) => &[],
        }
    }

    /// What stops it, and one example of each thing that its rows lack and a field can supply.
    pub fn questions(&self, options: &Options) -> Vec<Cause> {
        let mut questions = match &self.reading {
            Reading::Open { causes, .. } => causes.clone(),
            _ => Vec::new(),
        };
        let mut asked: BTreeSet<Remedy> = questions.iter().filter_map(|it| it.remedy).collect();
        for row in self.rows() {
            for cause in problems_of(row, options).flat_map(|problem| Cause::all_in(&problem)) {
                if cause.remedy.is_some_and(|remedy| asked.insert(remedy)) {
                    let text = format!("on {}, {}", row.place(), cause.text);
                    questions.push(Cause { text, ..cause });
                }
            }
        }
        questions
    }
}

/// A row keeps only its first problem. These are the others that a field would mend, too.
fn problems_of(row: &Row, options: &Options) -> impl Iterator<Item = String> {
    let mut problems = Vec::from_iter(row.problem.as_ref().map(|it| it.message.clone()));
    if let Some(date) = row.unread.get(&Field::Date) {
        problems.extend(parse_date(date, options.date_order.or(row.date_order)).err());
    }
    if row.device.is_empty() && !row.unread.contains_key(&Field::Device) {
        problems.push(Row::NO_DEVICE.into());
    }
    problems.into_iter()
}
