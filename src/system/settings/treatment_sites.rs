//! `[[treatment_sites]]`: the rules that tell a plan's treatment site from its label.

use serde::Deserialize;

use crate::domain::treatment_site::SiteRule;
pub use crate::domain::treatment_site::TreatmentSites;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenSite {
    name: String,
    label_contains: LabelParts,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a text in quotes, or a list of such texts")]
enum LabelParts {
    One(String),
    Several(Vec<String>),
}

/// Several rules may name the same site.
pub fn check(written: Vec<WrittenSite>) -> Result<TreatmentSites, String> {
    let rules = written.into_iter().map(WrittenSite::check);
    Ok(TreatmentSites(rules.collect::<Result<_, _>>()?))
}

impl WrittenSite {
    fn check(self) -> Result<SiteRule, String> {
        let name = self.name.trim();
        if !name.contains(char::is_alphanumeric) || name.contains(char::is_control) {
            return Err("the name of a treatment site must be one line, and not empty".into());
        }
        let parts = match self.label_contains {
            LabelParts::One(part) => vec![part],
            LabelParts::Several(parts) => parts,
        };
        if parts.is_empty() || parts.iter().any(|part| part.trim().is_empty()) {
            return Err(format!(
                "the treatment site {name:?}: label_contains needs texts that are not empty, \
                 such as [\"prost\"]"
            ));
        }
        Ok(SiteRule::new(name.into(), &parts))
    }
}
