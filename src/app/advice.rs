//! The way back from a hold, and from a check that did not pass, in words.

use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{Findings, MONTHLY_PLANS, Shortfall, VALIDATION_PLANS};
use crate::qa::clearance::terms::Breach;
use crate::qa::clearance::{Cause, CheckKind, Stage, Standing, WayBack};

/// One sentence for each thing to do.
pub(super) fn ways_back(model: ModelId, standing: &Standing) -> String {
    let ways: Vec<String> = standing
        .ways_back()
        .into_iter()
        .map(|way| way_back(way, model, standing))
        .collect();
    ways.join(" ")
}

pub(super) fn way_back(way: WayBack, model: ModelId, standing: &Standing) -> String {
    let (id, machine) = (model.short(), &standing.machine);
    match way {
        WayBack::RestoreModel => "Import its file again, or restore a backup.".into(),
        WayBack::MendSettings => {
            let is_sample = |cause: &Cause| *cause == Cause::Settings(Breach::SampleTooSmall);
            if standing.holds.iter().any(|hold| is_sample(&hold.cause)) {
                "Set qa.sample_share to 0.05 or more.".into()
            } else if standing
                .holds
                .iter()
                .any(|hold| hold.cause == Cause::Settings(Breach::OtherQaDevice))
            {
                "Mend the machine's qa_device, or put the model in shadow there.".into()
            } else {
                "Restore the settings, or train again.".into()
            }
        }
        WayBack::SetClock => {
            "Set the clock. If it is right now and was wrong then, do that check again.".into()
        }
        WayBack::Commission => format!("Run `psqa models commission {id} --by NAME`."),
        WayBack::MendOrRetrain => format!(
            "If {machine} had a fault, mend it and record that with `psqa qa event`. Otherwise train a model on more of its plans."
        ),
        WayBack::EndToEndTest => {
            format!("Enter the right result, then run `psqa models activate {id} --by NAME`.")
        }
        WayBack::Revalidate => format!(
            "{}Send and measure {VALIDATION_PLANS} new plans on {machine}, then run `psqa models revalidate {id} --by NAME`.",
            start_shadow(model, standing)
        ),
        WayBack::MonthlyCheck => format!(
            "{}Measure {MONTHLY_PLANS} reference plans again and {MONTHLY_PLANS} new plans on {machine}, then run `psqa qa monthly --model {id}`.",
            start_shadow(model, standing)
        ),
    }
}

/// Empty if the model predicts on the machine already.
fn start_shadow(model: ModelId, standing: &Standing) -> String {
    match standing.stage {
        Stage::Shadow | Stage::Live => String::new(),
        Stage::Trained => format!(
            "Run `psqa models activate {} --shadow --by NAME`. ",
            model.short()
        ),
        Stage::Retired => {
            format!(
                "Run `psqa models activate {} --shadow --machine {:?} --by NAME`. ",
                model.short(),
                standing.machine.as_str()
            )
        }
    }
}

/// `results` says which results count, as in "plan results on ArcCHECK".
pub(super) fn after_check(
    model: ModelId,
    standing: &Standing,
    findings: &Findings,
    results: &str,
) -> Vec<String> {
    let mut advice = Vec::new();
    for shortfall in &findings.shortfalls {
        let next = match shortfall {
            Shortfall::TooFewPlans { .. } | Shortfall::NothingRecent => {
                format!(
                    "{}Send new plans to the node, then enter their {results}.",
                    start_shadow(model, standing)
                )
            }
            Shortfall::TooFewReferencePlans => {
                let plans = standing
                    .validation
                    .iter()
                    .flat_map(|validation| &validation.reference_set);
                format!(
                    "The reference plans are {}.",
                    plans.map(|plan| plan.short()).collect::<Vec<_>>().join(" ")
                )
            }
            Shortfall::VoidedMisses(_) => {
                "Enter their right results, or restore the voided ones.".into()
            }
            Shortfall::WaitingFailures(_) => {
                "See `psqa measurements waiting`, and assign or discard them.".into()
            }
            Shortfall::MissNeedsReason | Shortfall::DeviationsNeedReason => {
                "Review them. To pass all the same, give your reason with --why.".into()
            }
            Shortfall::TooManyMisses | Shortfall::Shifted => {
                let check = if findings.kind == CheckKind::EndToEnd {
                    "activate"
                } else {
                    "revalidate"
                };
                format!(
                    "Find and mend the cause, record that with `psqa qa event`, measure {VALIDATION_PLANS} new plans and {check} it. \
                     Or train a new model on plans measured since the change."
                )
            }
            Shortfall::Held(cause) => way_back(cause.way_back(), model, standing),
        };
        if !advice.contains(&next) {
            advice.push(next);
        }
    }
    advice
}
