//! The part of the body that a plan treats. (Elsewhere, a "site" is a clinic.)

pub use super::names::TreatmentSite;

/// The clinic's rules for telling a plan's treatment site from its label.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TreatmentSites(pub Vec<SiteRule>);

#[derive(Debug, Clone, PartialEq)]
pub struct SiteRule {
    site: TreatmentSite,
    /// In lower case.
    label_parts: Vec<String>,
}

impl SiteRule {
    /// It fits a label that contains any of the parts, in any letter case.
    pub fn new(site: TreatmentSite, label_parts: &[String]) -> Self {
        Self {
            site,
            label_parts: label_parts.iter().map(|part| part.to_lowercase()).collect(),
        }
    }

    fn fits(&self, lower_case_label: &str) -> bool {
        let mut parts = self.label_parts.iter();
        parts.any(|part| lower_case_label.contains(part))
    }
}

impl TreatmentSites {
    /// The site of the first rule that fits the label, or else the one that the plan states.
    ///
    /// The rules come first so that a clinic can gather what its planners type in many ways.
    pub fn of<'a>(
        &'a self,
        label: &str,
        stated: Option<&'a TreatmentSite>,
    ) -> Option<&'a TreatmentSite> {
        let label = label.to_lowercase();
        if let Some(rule) = self.0.iter().find(|rule| rule.fits(&label)) {
            return Some(&rule.site);
        }
        let stated = stated?;
        let mut clinics_names = self.0.iter().map(|rule| &rule.site);
        Some(clinics_names.find(|name| *name == stated).unwrap_or(stated))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_fitting_rule_names_the_site_and_else_the_plan_does() {
        let sites = TreatmentSites(vec![
            SiteRule::new("Head & neck".into(), &["HN_".into(), "larynx".into()]),
            SiteRule::new("Prostate".into(), &["prost".into(), "hn".into()]),
        ]);
        for (label, stated, expected) in [
            ("hn_2arc", None, Some("Head & neck")),
            ("1 PROSTATE", Some("Pelvis"), Some("Prostate")),
            ("Plan1", Some("Pancreas"), Some("Pancreas")),
            ("Plan1", Some("HEAD-NECK"), Some("Head & neck")),
            ("Plan1", None, None),
        ] {
            let stated = stated.map(TreatmentSite::new);
            let site = sites.of(label, stated.as_ref());
            assert_eq!(site.map(TreatmentSite::as_str), expected, "{label}");
        }
    }
}
