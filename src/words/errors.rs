//! Why a request was refused, with the command or option that mends it.

use super::advice::DOUBT_ABOUT_THE_MACHINE;
use crate::app::alerts::advice::way_back;
use crate::app::control::ControlError;
use crate::app::{Missing, OpError, Refusal, StruckOut};
use crate::qa::clearance::WayBack;

pub fn op_error(error: &OpError) -> String {
    match error {
        OpError::Refused(refused) => refusal(refused),
        other => other.to_string(),
    }
}

pub fn control_error(error: &ControlError) -> String {
    match error {
        ControlError::Op(error) => op_error(error),
        other => other.to_string(),
    }
}

pub fn refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::NeverQueued(_) | Refusal::NothingWaiting(_) => {
            format!("{refusal}; look at the queues (`psqa deliveries list`)")
        }
        Refusal::VoidedUnderThisPlan => {
            format!("{refusal}; restore it to take that back (`psqa measurements restore`)")
        }
        Refusal::StoredAndVoid(void) => format!("{refusal}: {}", struck_out(void)),
        Refusal::RowLacks { missing, .. } => {
            format!("{refusal}. Give the right value{}", option_for(*missing))
        }
        Refusal::SimulatedModel => format!(
            "{refusal}, so it works only in a simulated clinic, with the settings that came with \
             that (`psqa demo` or `psqa simulate`)"
        ),
        Refusal::NotCommissioned(model) => format!(
            "{refusal}. Commission it first (`psqa models commission {} --by NAME`); running in \
             shadow needs none",
            model.short()
        ),
        Refusal::FailsDailyCheck {
            model, standing, ..
        } => format!(
            "{refusal}. {}",
            way_back(WayBack::Revalidate, *model, standing)
        ),
        Refusal::OtherModelSuspended { .. } => format!(
            "{refusal}. {DOUBT_ABOUT_THE_MACHINE}. If it is only about that model, give that as \
             your reason (`--why`)"
        ),
        _ => refusal.to_string(),
    }
}

/// Who struck a result out, and how to make it count again.
pub fn struck_out(void: &StruckOut) -> String {
    match void {
        StruckOut::Voided { result, by, on } => format!(
            "{by} voided it on {on}; restoring it (`psqa measurements restore {}`) makes it \
             count again",
            result.short()
        ),
        StruckOut::Discarded { by, on } => {
            format!("{by} discarded it on {on}; enter it anew (`psqa measurements add`)")
        }
    }
}

fn option_for(missing: Missing) -> &'static str {
    match missing {
        Missing::Analysis => " (`--normalisation`, `--dose-threshold`)",
        Missing::Beam => " (`--beam`)",
        Missing::Date => " (`--date`)",
        Missing::Device => " (`--device`)",
        Missing::Criterion => " (`--criterion`)",
        Missing::Rate => " (`--gpr`)",
    }
}
