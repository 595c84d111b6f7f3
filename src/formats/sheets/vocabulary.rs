//! The words that give away what a column is about, in English and a few other languages.
//!
//! In these lists, a `*` at the end stands for any letters.

use super::table::{Heading, words};

/// These head free text, and the names of who did or checked the work.
const REMARKS: &[&str] = &[
    "comment*",
    "remark*",
    "note*",
    "init",
    "inits",
    "initials",
    "initialen",
    "phys",
    "physics",
    "physicist*",
    "physiker*",
    "operator",
    "by",
    "user",
    "staff",
    "who",
    "sign",
    "signed",
    "signature",
    "review*",
    "approv*",
    "checked",
    "therapist",
    "tester",
    "observation*",
    "bemerkung*",
    "kommentar*",
    "kürzel",
    "remarque*",
    "opmerking*",
];
/// What a measurement gave besides its rate, which differs from one attempt to the next.
pub const OUTCOMES: &[&str] = &[
    "mean", "max*", "min", "minimum", "median", "avg", "average", "points", "temp*", "pressure",
];
pub const VERDICTS: &[&str] = &[
    "pass", "passed", "fail", "failed", "ok", "nok", "p", "f", "warning",
];
pub const BEAMS: &[&str] = &[
    "beam", "beamn*", "field", "fieldn*", "fld", "arc", "feld", "feldn*", "bogen", "faisceau",
    "champ", "campo", "veld",
];
/// These make a word for a beam mean something else, as in "Field size".
pub const NOT_BEAMS: &[&str] = &["count", "energy", "size", "total", "of"];
pub const DEVICES: &[&str] = &[
    "device*",
    "detector*",
    "phantom*",
    "array",
    "instrument",
    "equipment",
    "dosimeter",
    "tool",
    "with",
    "gerät",
    "messgerät",
    "detektor",
    "détecteur",
];
/// Short for ArcCHECK, Portal Dosimetry, Delta4, MapCHECK 2 and Octavius.
pub const DEVICE_INITIALS: &[&str] = &["ac", "pd", "d4", "mc2", "oct"];
pub const CRITERIA: &[&str] = &["crit*", "kriteri*"];
pub const TOLERANCES: &[&str] = &[
    "dd", "dta", "dist*", "diff*", "dose*", "dosis*", "mm", "cm", "tol*", "abstand",
];
pub const THRESHOLDS: &[&str] = &[
    "thresh*",
    "thr",
    "th",
    "ldt",
    "cutoff",
    "cut",
    "schwell*",
    "seuil",
    "suppress*",
];
pub const NORMALISATIONS: &[&str] = &[
    "norm", "normali*", "normier*", "local", "lokal", "global", "vandyk", "dyk",
];
pub const ANALYSES: &[&str] = &[
    "analys*",
    "method*",
    "mode",
    "comparison",
    "evaluation",
    "auswertung",
];
/// These make a word for an analysis mean something else, as in "Analysis date".
pub const NOT_ANALYSES: &[&str] = &[
    "date",
    "time",
    "delivery",
    "treatment",
    "software",
    "version",
    "fluence",
];
/// These say whether a result counts.
pub const VALIDITY: &[&str] = &[
    "valid",
    "invalid",
    "void*",
    "exclu*",
    "discard*",
    "cancel*",
    "superseded",
    "ungültig",
];
pub const RATES: &[&str] = &[
    "gpr", "rate", "pass*", "gamma", "γ", "repeat*", "remeas*", "retest",
];
pub const LATER_ATTEMPTS: &[&str] = &[
    "repeat*",
    "remeas*",
    "retest",
    "redo",
    "second",
    "third",
    "wiederhol*",
];
/// These head what a rate is compared with.
pub const LIMITS: &[&str] = &[
    "limit",
    "level",
    "action",
    "tolerance",
    "predicted",
    "expected",
    "required",
];

/// Whether any word of the text fits any of the patterns.
pub fn has_any(text: &str, patterns: &[&str]) -> bool {
    words(text)
        .iter()
        .any(|word| patterns.iter().any(|pattern| fits(word, pattern)))
}

fn fits(word: &str, pattern: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => word.starts_with(start),
        None => word == pattern,
    }
}

/// Whether the column holds remarks or initials, and nothing about how a row was measured.
pub fn is_remark(heading: &Heading) -> bool {
    let may_say_more = [BEAMS, DEVICES, CRITERIA, THRESHOLDS]
        .iter()
        .any(|patterns| has_any(&heading.text, patterns));
    has_any(&heading.text, REMARKS) && !may_say_more
}

pub fn speaks_of_a_repeat(heading: &str) -> bool {
    has_any(heading, LATER_ATTEMPTS) || has_any(heading, &["attempt", "try"])
}
