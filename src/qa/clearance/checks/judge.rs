//! The steps of a check, in order.

use super::findings::{Findings, Shortfall};
use super::period::Period;
use super::request::Request;
use super::{failures, new_plans, reference_plans};
use crate::qa::clearance::decisions::CheckKind;
use crate::qa::clearance::dossier::Dossier;
use crate::qa::clearance::holds::{Cause, WayBack};
use crate::qa::clearance::standing::Standing;

/// Does the requested check on the dossier's machine. It stores nothing.
pub fn judge(dossier: &Dossier, standing: &Standing, request: &Request) -> Findings {
    let period = Period::of(dossier, standing, request.kind);
    let mut findings = Findings::empty(request.kind, dossier.name.clone());

    for hold in &standing.holds {
        if blocks_check(&hold.cause, request.kind) {
            findings
                .shortfalls
                .push(Shortfall::Held(hold.cause.clone()));
        }
    }

    new_plans::weigh(&mut findings, dossier, &period, request);
    if request.kind == CheckKind::Monthly {
        reference_plans::weigh(&mut findings, dossier, standing);
        failures::count_misses_of_other_models(&mut findings, dossier, standing);
    }
    failures::weigh(&mut findings, dossier, &period, request);
    findings
}

/// Whether a hold with this cause keeps this kind of check from passing.
fn blocks_check(cause: &Cause, kind: CheckKind) -> bool {
    match cause.way_back() {
        // Only a validation lifts these.
        WayBack::Revalidate | WayBack::EndToEndTest => kind == CheckKind::Monthly,
        WayBack::MonthlyCheck | WayBack::SetClock => false,
        // The machine can be checked meanwhile, but it cannot go live.
        WayBack::Commission | WayBack::MendSettings => kind == CheckKind::EndToEnd,
        WayBack::MendOrRetrain | WayBack::RestoreModel => true,
    }
}
