//! What the end-to-end test, the monthly check and revalidation share: choosing the machines,
//! judging each, and recording the outcome with a page to sign.

use serde::{Deserialize, Serialize};

use crate::app::base::{CheckedMachine, News, Refusal, Result, audit, failed};
use crate::app::facts::{Outlook, waiting_failures};
use crate::app::reporting::decide;
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::time::to_the_minute;
use crate::formats::report::check::{self, CheckRecord};
use crate::formats::report::html;
use crate::learn::model::{ModelCard, ModelId};
use crate::qa::clearance::checks::{self, Findings, Outcome, Request};
use crate::qa::clearance::terms::{Breach, Terms};
use crate::qa::clearance::{Act, Cause, CheckKind, Dossier, Page, Signature, Standing};
use crate::store::format::ModelRecord;
use crate::store::{Change, Records};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub passed: bool,
    pub news: Vec<News>,
    /// One for each model of which a machine passed or failed.
    pub pages: Vec<CheckPage>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CheckPage {
    pub model: ModelId,
    pub kind: CheckKind,
    pub page: Page,
}

/// One machine's check.
pub(super) struct Judged<'a> {
    pub dossier: &'a Dossier<'a>,
    pub standing: Standing,
    pub findings: Findings,
}

impl<'a> Judged<'a> {
    pub fn of(dossier: &'a Dossier<'a>, standing: Standing, request: &Request) -> Self {
        let findings = checks::judge(dossier, &standing, request);
        Self {
            dossier,
            standing,
            findings,
        }
    }

    pub fn has_passed(&self) -> bool {
        self.findings.outcome() == Outcome::Passed
    }
}

/// A check by the signer, now.
pub(super) fn request(
    records: &Records,
    outlook: &Outlook,
    kind: CheckKind,
    signature: &Signature,
) -> Result<Request> {
    Ok(Request {
        kind,
        now: signature.at,
        has_reason: !signature.why.is_empty(),
        waiting_failures: waiting_failures(records, outlook.clinic(), signature.at)?,
    })
}

/// The dossiers of the machines that `wanted` names; all of them, if it names none.
pub(super) fn choose<'a>(
    dossiers: &'a [Dossier<'a>],
    wanted: &[MachineName],
    clinic: &Clinic,
) -> Result<Vec<&'a Dossier<'a>>> {
    if wanted.is_empty() {
        return Ok(dossiers.iter().collect());
    }
    let mut chosen: Vec<&Dossier> = Vec::new();
    for name in wanted {
        let named = named(dossiers, name);
        if named.is_empty() {
            let name = name.clone();
            let known = dossiers
                .iter()
                .map(|dossier| dossier.name.clone())
                .collect();
            return Err(match clinic.machine(&name) {
                Some(_) => Refusal::NothingPredictedOn { name, known }.into(),
                None => Refusal::NotTheModelsMachine { name, known }.into(),
            });
        }
        for dossier in named {
            if chosen.iter().all(|other| other.name != dossier.name) {
                chosen.push(dossier);
            }
        }
    }
    Ok(chosen)
}

/// The machine that plans name so or, failing that, all aliases of the one that the settings do.
fn named<'a>(dossiers: &'a [Dossier<'a>], name: &MachineName) -> Vec<&'a Dossier<'a>> {
    if let Some(dossier) = dossiers.iter().find(|dossier| dossier.name == *name) {
        return vec![dossier];
    }
    dossiers
        .iter()
        .filter(|dossier| dossier.machine == *name)
        .collect()
}

/// On at least one of its machines: one that has left the clinic does not stop the others.
pub(super) fn check_model_can_predict(card: &ModelCard, outlook: &Outlook) -> Result<()> {
    if let Some(feature) = card.outdated_feature() {
        return Err(Refusal::MetricRevised(feature.id.to_string()).into());
    }
    let terms = Terms::of(card);
    let names = card.scope.machine_names();
    for name in &names {
        if !terms
            .breaches(name, outlook.clinic(), outlook.purpose)
            .contains(&Breach::MachineChanged)
        {
            return Ok(());
        }
    }
    Err(Refusal::MachinesChanged(names.iter().map(ToString::to_string).collect()).into())
}

/// Tells how each machine's check went. Stores those that passed or failed, with one page for them
/// all; an incomplete check decides nothing.
pub(super) fn record_checks(
    change: &mut Change,
    record: &ModelRecord,
    judged: &[Judged],
    signature: &Signature,
    checked: &mut Checked,
) -> Result<()> {
    for machine in judged {
        checked.news.push(News::Checked(Box::new(CheckedMachine {
            model: record.id,
            level: record.level,
            device: record.scope.device.clone(),
            standing: machine.standing.clone(),
            findings: machine.findings.clone(),
        })));
    }
    let is_decided = |machine: &&Judged| machine.findings.outcome() != Outcome::Incomplete;
    let Some(decided) = judged.iter().find(is_decided) else {
        return Ok(());
    };

    let kind = decided.findings.kind;
    let evidence = CheckRecord {
        kind,
        model: record.id,
        device: record.scope.device.clone(),
        simulated: record.simulated,
        signature: signature.clone(),
        machines: judged
            .iter()
            .map(|machine| machine.findings.clone())
            .collect(),
        background: judged.iter().flat_map(background).collect(),
    };
    let page = store_page(change.committed(), &evidence)?;
    checked.pages.push(CheckPage {
        model: record.id,
        kind,
        page,
    });

    for Judged { findings, .. } in judged {
        let Some(check) = findings.to_check(Some(page)) else {
            continue;
        };
        let action = if kind == CheckKind::Revalidation && check.passed {
            "revalidated".into()
        } else {
            kind.to_string()
        };
        let outcome = if check.passed { "passed" } else { "failed" };
        let detail = format!(
            "{outcome} on {}, with {}",
            findings.machine,
            check::evidence(findings)
        );
        audit(change, signature, &action, record.id, detail)?;
        decide(change, Some(record.id), signature, Act::Checked(check))?;
    }
    Ok(())
}

fn store_page(records: &Records, evidence: &CheckRecord) -> Result<Page> {
    let html = html::page(&check::article(evidence)).map_err(failed)?;
    Ok(Page {
        evidence: records.objects.put_json(evidence)?,
        report: records.objects.put(html.as_bytes())?,
    })
}

/// For the stored page: what has happened on the machine since its last good check.
fn background(machine: &Judged) -> Vec<String> {
    let validation = machine.standing.validation.as_ref();
    let since = validation
        .map(|validation| validation.last_check.place)
        .unwrap_or_default();
    let name = &machine.dossier.name;
    let mut lines = Vec::new();
    for decision in machine
        .dossier
        .decisions
        .iter()
        .filter(|decision| decision.place > since)
    {
        let Signature { by, at, why } = &decision.signature;
        let when = to_the_minute(*at);
        match &decision.act {
            Act::Event(changed) => lines.push(format!(
                "{name}, {when}: {by} recorded an event for {changed}: {why}"
            )),
            Act::Checked(check) => {
                let outcome = if check.passed {
                    "passed, and a void has opened it again"
                } else {
                    "failed"
                };
                lines.push(format!(
                    "{name}, {when}: the {} by {by} {outcome}.",
                    check.kind
                ));
            }
            _ => {}
        }
    }
    for hold in &machine.standing.holds {
        // Events are listed above.
        if !matches!(hold.cause, Cause::Event(_)) {
            lines.push(format!(
                "{name}, {}: {}.",
                to_the_minute(hold.since.at),
                hold.in_full()
            ));
        }
    }
    lines
}
