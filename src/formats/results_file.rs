//! The one way from a file's bytes to results, whether the file is a table or a QA report.

use std::path::Path;

use super::qa_reports;
use super::sheets::{MAX_TABLE_BYTES, Options, Sheet, Source};

/// A larger file is refused, and need not be read. Reports have a lower limit of their own.
pub const MAX_BYTES: usize = MAX_TABLE_BYTES;

const TABLE_EXTENSIONS: [&str; 5] = ["csv", "tsv", "txt", "xlsx", "xlsm"];

/// The content decides how the file is read, not its name. An error says why the file is refused,
/// and may quote a table's headings.
pub fn read(source: &Source, options: &Options) -> Result<Sheet, String> {
    if qa_reports::is_pdf(source.bytes) {
        let report = qa_reports::read(source.bytes).map_err(|error| error.to_string())?;
        Ok(Sheet::of_report(&report, source.bytes, options))
    } else {
        Sheet::read(source, options)
    }
}

/// Whether a search of a folder takes this file. A list of problems may be half mended, and `~$`
/// marks Excel's lock files, so it takes neither.
pub fn is_named_like_one(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let is_table = TABLE_EXTENSIONS.iter().any(|it| has_extension(path, it));
    (is_table || is_named_like_a_report(path))
        && !name.contains(".problems")
        && !name.starts_with("~$")
}

pub fn is_named_like_a_report(path: &Path) -> bool {
    has_extension(path, "pdf")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
