//! What the end-to-end test, the monthly check and revalidation share: recording a check, its page, and its words.

use serde::{Deserialize, Serialize};

use super::{Ops, Result, advice, audit, refused};
use crate::domain::clinic::{Clinic, MachineName};
use crate::domain::time::{Moment, to_the_minute};
use crate::formats::report::check::{self, CheckRecord};
use crate::formats::report::html;
use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{Findings, Outcome, Request, Shortfall};
use crate::qa::clearance::{Act, Cause, CheckKind, Dossier, Page, Standing};
use crate::store::{Change, ModelRecord, Signature};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub passed: bool,
    pub said: Vec<String>,
    /// One for each model of which a machine passed or failed.
    pub pages: Vec<(ModelId, CheckKind, Page)>,
}

/// One machine's check.
pub(super) struct Judged<'a> {
    pub dossier: &'a Dossier<'a>,
    pub standing: Standing,
    pub findings: Findings,
}

/// The machines that `wanted` names, each by a name in plans or by the settings' name; all if it names none.
pub(super) fn choose<'a>(
    dossiers: &'a [Dossier<'a>],
    wanted: &[String],
    clinic: &Clinic,
) -> Result<Vec<&'a Dossier<'a>>> {
    if wanted.is_empty() {
        return Ok(dossiers.iter().collect());
    }
    let mut chosen: Vec<&Dossier> = Vec::new();
    for name in wanted {
        let is_alias = |dossier: &&Dossier| dossier.name == MachineName::new(name);
        let is_machine = |dossier: &&Dossier| dossier.machine.eq_ignore_ascii_case(name);
        let mut named: Vec<&Dossier> = dossiers.iter().filter(is_alias).collect();
        if named.is_empty() {
            named = dossiers.iter().filter(is_machine).collect();
        }
        if named.is_empty() {
            let known: Vec<&str> = dossiers
                .iter()
                .map(|dossier| dossier.name.as_str())
                .collect();
            let hint = if clinic.machine(name).is_some() {
                "has predicted no plan of"
            } else {
                "has no machine"
            };
            return Err(refused(format!(
                "this model {hint} {name:?}; its machines are {}",
                known.join(", ")
            )));
        }
        named.retain(|dossier| chosen.iter().all(|other| other.name != dossier.name));
        chosen.extend(named);
    }
    Ok(chosen)
}

impl Ops {
    pub(super) fn request(
        &self,
        kind: CheckKind,
        has_reason: bool,
        now: Moment,
    ) -> Result<Request> {
        Ok(Request {
            kind,
            now,
            has_reason,
            waiting_failures: self.waiting_failures(now)?,
        })
    }

    /// Stores each machine's check that passed or failed, with one page for them all, and says how each went.
    pub(super) fn record_checks(
        &self,
        change: &mut Change,
        record: &ModelRecord,
        judged: &[Judged],
        signature: &Signature,
        checked: &mut Checked,
    ) -> Result<()> {
        for machine in judged {
            checked.said.extend(describe(record, machine));
        }
        let Some(decided) = judged
            .iter()
            .find(|machine| machine.findings.outcome() != Outcome::Incomplete)
        else {
            return Ok(());
        };
        let kind = decided.findings.kind;
        let page = self.store_page(&CheckRecord {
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
        })?;
        checked.pages.push((record.id, kind, page));
        for findings in judged.iter().map(|machine| &machine.findings) {
            let Some(check) = findings.to_check(Some(page)) else {
                continue;
            };
            let action = match (kind, check.passed) {
                (CheckKind::Revalidation, true) => "revalidated".into(),
                _ => kind.to_string(),
            };
            let outcome = if check.passed { "passed" } else { "failed" };
            let detail = format!(
                "{outcome} on {}, with {}",
                findings.machine,
                check::evidence(findings)
            );
            audit(change, signature, &action, record.id, detail)?;
            self.decide(change, Some(record.id), signature, Act::Checked(check))?;
        }
        Ok(())
    }

    fn store_page(&self, record: &CheckRecord) -> Result<Page> {
        let html = html::page(&check::article(record)).map_err(refused)?;
        Ok(Page {
            evidence: self.store.objects.put_json(record)?,
            report: self.store.objects.put(html.as_bytes())?,
        })
    }
}

fn describe(record: &ModelRecord, machine: &Judged) -> Vec<String> {
    let findings = &machine.findings;
    let subject = format!(
        "Model {} on {}: the {}",
        record.id.short(),
        findings.machine,
        findings.kind
    );
    let shortfalls = check::shortfalls(findings).join("; ");
    let mut lines = vec![match findings.outcome() {
        Outcome::Passed => format!("{subject} passes, with {}.", check::evidence(findings)),
        Outcome::Incomplete => format!("{subject} is not complete: {shortfalls}."),
        Outcome::Failed => format!("{subject} fails: {shortfalls}."),
    }];
    let mut details = check::remarks(findings);
    if findings
        .shortfalls
        .contains(&Shortfall::DeviationsNeedReason)
    {
        details.extend(findings.deviations().map(ToString::to_string));
    }
    let results = format!("{} results on {}", record.level, record.scope.device);
    details.extend(advice::after_check(
        record.id,
        &machine.standing,
        findings,
        &results,
    ));
    lines.extend(details.into_iter().map(|detail| format!("  {detail}")));
    lines
}

/// What has happened on the machine since its last good check.
fn background(machine: &Judged) -> Vec<String> {
    let since = machine
        .standing
        .validation
        .as_ref()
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
    for hold in machine
        .standing
        .holds
        .iter()
        .filter(|hold| !matches!(hold.cause, Cause::Event(_)))
    {
        lines.push(format!(
            "{name}, {}: {}.",
            to_the_minute(hold.since.at),
            hold.in_full()
        ));
    }
    lines
}
