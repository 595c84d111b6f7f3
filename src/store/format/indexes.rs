//! What is kept only to find and list other records, and can be made anew from them.

use super::declaring::tables;
use super::terms::Term;
use crate::domain::digest::Digest;

tables! {
    /// The index for finding the audit log's entries, by term and place.
    AUDIT_TERMS: (Term, String) => () = "audit_terms";
    /// The [`Term::REVISION`] under which the plans' and the audit log's terms were indexed.
    TERMS_REVISION: () => u32 = "terms_revision";
    /// By view: a hash of the limits, or the doubts, under which its plans were last looked for.
    LISTED_UNDER: String => Digest = "listed_under";
}
