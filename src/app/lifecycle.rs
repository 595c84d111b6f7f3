//! How a model earns the right to clear plans on each machine, and regains it. Every refusal says what to do next.

use serde::{Deserialize, Serialize};

pub use super::checking::Checked;
use super::checking::{self, Judged};
use super::models::SIMULATED_ELSEWHERE;
use super::standing::Outlook;
use super::{Op, Ops, Result, advice, audit, refused, sign};
use crate::domain::clinic::{MachineName, Purpose};
use crate::domain::time::{Moment, Stamp};
use crate::formats::report::commissioning::{self, Signed};
use crate::formats::report::numbers::percent;
use crate::learn::model::ModelCard;
use crate::qa::clearance::checks::{self, Outcome};
use crate::qa::clearance::terms::{Breach, Terms};
use crate::qa::clearance::{
    Act, Approval, Cause, CheckKind, Dossier, Page, Stage, Standing, Summary, WayBack,
};
use crate::qa::commissioning::{Background, Commissioning, EarlierAttempt};
use crate::store::{Change, MODELS, ModelRecord, Signature};

const COMMISSIONED: &str = "commissioned";
const FELL_SHORT: &str = "fell short";

/// What commissioning a model needs from the node, beside the history.
#[derive(Serialize, Deserialize)]
pub struct FetchObserved(pub String);

impl Op for FetchObserved {
    type Reply = Background;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let record = ops.model_record(&self.0)?;
        let mut facts = ops.facts(record.id)?;
        ops.check_model_can_predict(&facts.model.card)?;
        let observed = facts
            .dossiers()
            .into_iter()
            .flat_map(|dossier| dossier.observed)
            .collect();
        facts.decisions.retain(|decision| decision.model.is_none());
        Ok(Background {
            model: record.id,
            observed,
            decisions: facts.decisions,
            earlier_attempts: ops.earlier_attempts(&record)?,
            sample_share: ops.settings().clinic.sample_share,
        })
    }
}

/// Records evidence that was gathered outside the node, since the refits take a while.
#[derive(Serialize, Deserialize)]
pub struct RecordCommissioning {
    pub commissioning: Commissioning,
    pub by: String,
}

impl Op for RecordCommissioning {
    type Reply = Approval;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let commissioning = self.commissioning;
        let model = ops.model(commissioning.model)?;
        let signed = Signed {
            commissioning: &commissioning,
            card: &model.card,
            by: &signature.by,
            at: now,
        };
        let html = commissioning::html(&signed).map_err(refused)?;
        let objects = &ops.store.objects;
        let approval = Approval {
            by: signature.by.clone(),
            at: now,
            deciding: commissioning.deciding(),
            page: Page {
                evidence: objects.put_json(&commissioning)?,
                report: objects.put(html.as_bytes())?,
            },
            savings: commissioning
                .machines()
                .iter()
                .map(|machine| (machine.name.clone(), machine.saving))
                .collect(),
        };
        let mut change = ops.store.change();
        let mut record = ops.model_record(&commissioning.model.to_string())?;
        if let Some(overview) = commissioning
            .overview
            .as_ref()
            .filter(|overview| !overview.setup_traits.is_empty())
        {
            record
                .scope
                .setup_traits
                .get_or_insert(overview.setup_traits.clone());
            change.put(MODELS, record.id, &record)?;
        }
        let deciding: Vec<String> = approval
            .deciding
            .iter()
            .map(|criterion| criterion.name())
            .collect();
        let outcome = if deciding.is_empty() {
            FELL_SHORT.into()
        } else {
            format!("passed for {}", deciding.join(", "))
        };
        audit(&mut change, &signature, COMMISSIONED, record.id, outcome)?;
        let act = Act::Commissioned {
            approval: approval.clone(),
            failures: commissioning.past_failures(),
        };
        ops.decide(&mut change, Some(record.id), &signature, act)?;
        ops.commit(change)?;
        ops.review_models(now)?;
        Ok(approval)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Activate {
    pub id: String,
    /// All of the model's, if none is named.
    pub machines: Vec<String>,
    pub shadow: bool,
    pub by: String,
    /// May excuse deviations and a single miss in the end-to-end test, never missing plans.
    pub why: String,
}

impl Op for Activate {
    /// It has passed if a machine went live, or all were live already.
    type Reply = Checked;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        ops.catch_up(now)?;
        let mut change = ops.store.change();
        let record = ops.model_record(&self.id)?;
        if record.simulated && ops.store.installation.purpose == Purpose::Clinic {
            return Err(refused(SIMULATED_ELSEWHERE));
        }
        let (outlook, mut facts) = (ops.outlook()?, ops.facts(record.id)?);
        ops.check_model_can_predict(&facts.model.card)?;
        let (summary, dossiers) = (outlook.summary_of(&record)?, facts.dossiers());
        let chosen = checking::choose(&dossiers, &self.machines, &outlook.settings.clinic)?;
        let activation = Activation {
            ops,
            outlook: &outlook,
            record: &record,
            summary,
            signature: &signature,
        };
        let mut checked = if self.shadow {
            activation.put_in_shadow(&mut change, (!self.machines.is_empty()).then_some(&chosen))?
        } else {
            activation.go_live(&mut change, &chosen)?
        };
        ops.commit(change)?;
        checked.said.extend(ops.review_models(now)?);
        Ok(checked)
    }
}

struct Activation<'a> {
    ops: &'a Ops,
    outlook: &'a Outlook,
    record: &'a ModelRecord,
    summary: &'a Summary,
    signature: &'a Signature,
}

impl Activation<'_> {
    /// None stands for every machine.
    fn put_in_shadow(&self, change: &mut Change, machines: Option<&[&Dossier]>) -> Result<Checked> {
        let names: Vec<Option<MachineName>> = match machines {
            Some(machines) => machines
                .iter()
                .map(|dossier| Some(dossier.name.clone()))
                .collect(),
            None => vec![None],
        };
        let mut said = Vec::new();
        for machine in names {
            let place = machine
                .as_ref()
                .map(|name| format!(" on {name}"))
                .unwrap_or_default();
            audit(
                change,
                self.signature,
                "put in shadow",
                self.record.id,
                place.trim(),
            )?;
            self.ops.decide(
                change,
                Some(self.record.id),
                self.signature,
                Act::PutInShadow { machine },
            )?;
            said.push(format!(
                "Model {} runs in shadow{place}: it predicts each new plan in its scope, and clears none.",
                self.record.id.short()
            ));
        }
        Ok(Checked {
            passed: true,
            said,
            pages: Vec::new(),
        })
    }

    fn go_live(&self, change: &mut Change, machines: &[&Dossier]) -> Result<Checked> {
        let (id, now) = (self.record.id.short(), self.signature.at);
        if self.summary.deciding().is_empty() {
            return Err(refused(format!(
                "model {id} has not passed commissioning. Run `psqa models commission {id} --by NAME`; --shadow needs none"
            )));
        }
        let (mut checked, mut judged, mut put_back) = (Checked::default(), Vec::new(), Vec::new());
        let request = self
            .ops
            .request(CheckKind::EndToEnd, !self.signature.why.is_empty(), now)?;
        for &dossier in machines {
            let standing = self
                .summary
                .standing(&dossier.name, self.outlook.circumstances(now));
            if standing.may_clear() {
                checked
                    .said
                    .push(format!("Model {id} is live on {} already.", dossier.name));
            } else if let Some(monthly_check) = self.earlier_test_holds(&standing)? {
                put_back.push((dossier.name.clone(), monthly_check));
            } else {
                let findings = checks::judge(dossier, &standing, &request);
                if standing.is_suspended() && findings.outcome() != Outcome::Passed {
                    checked
                        .said
                        .push(describe_suspension(self.record, &standing));
                }
                judged.push(Judged {
                    findings,
                    dossier,
                    standing,
                });
            }
        }
        self.ops
            .record_checks(change, self.record, &judged, self.signature, &mut checked)?;
        let (passed, others): (Vec<_>, Vec<_>) = judged
            .iter()
            .partition(|machine| machine.findings.outcome() == Outcome::Passed);
        checked.passed = !passed.is_empty() || !put_back.is_empty() || others.is_empty();
        for machine in passed {
            self.make_live(change, &machine.dossier.name, None, &mut checked.said)?;
        }
        for (name, monthly_check) in put_back {
            checked.said.push(format!(
                "Model {id} on {name}: its earlier end-to-end test still holds."
            ));
            self.make_live(change, &name, Some(monthly_check), &mut checked.said)?;
        }
        for machine in others
            .iter()
            .filter(|machine| checked.passed && machine.standing.stage == Stage::Shadow)
        {
            checked.said.push(format!(
                "Model {id} stays in shadow on {}.",
                machine.dossier.name
            ));
        }
        Ok(checked)
    }

    /// Gives the machine's latest good check, if the model can be put back without a new test.
    fn earlier_test_holds(&self, standing: &Standing) -> Result<Option<Stamp>> {
        let Some(validation) = &standing.validation else {
            return Ok(None);
        };
        let circumstances = self.outlook.circumstances(self.signature.at);
        let mut latest = validation.clone();
        for (_, replaced) in self.replaced_on(&standing.machine) {
            let check = replaced
                .standing(&standing.machine, circumstances)
                .validation
                .map(|other| other.last_check);
            latest.last_check = check
                .filter(|check| check.place > latest.last_check.place)
                .unwrap_or(latest.last_check);
        }
        let has_taken_over_a_check = latest.last_check != validation.last_check;
        let is_held = standing
            .holds
            .iter()
            .any(|hold| !(has_taken_over_a_check && hold.cause == Cause::MonthlyOverdue));
        let is_doubted = standing
            .other_models
            .doubted_since
            .is_some_and(|doubt| doubt.place > validation.stamp.place);
        let would_fail = self
            .summary
            .machine(&standing.machine)
            .is_some_and(|own| own.failing_since.is_some());
        if is_held || is_doubted || would_fail || !latest.time_out(circumstances).is_empty() {
            return Ok(None);
        }
        if let Err(why) =
            self.ops
                .reproduce_reference_set(self.record, standing, self.signature.at)?
        {
            let next = advice::way_back(WayBack::Revalidate, self.record.id, standing);
            return Err(refused(format!(
                "model {} fails its daily check: {why}. {next}",
                self.record.id.short()
            )));
        }
        Ok(Some(latest.last_check))
    }

    /// The live models for the same QA device and beams. Where models overlap only in part, both stay and both must clear.
    fn replaced_on(&self, name: &MachineName) -> impl Iterator<Item = &(ModelRecord, Summary)> {
        let new = &self.record.scope;
        self.outlook.models.iter().filter(move |(other, summary)| {
            let old = &other.scope;
            let shares_a_system = old
                .planning_systems
                .iter()
                .any(|old| new.planning_systems.iter().any(|new| new.name == old.name));
            other.id != self.record.id
                && summary
                    .machine(name)
                    .is_some_and(|machine| machine.stage == Stage::Live)
                && new.has_device(&old.device)
                && !old.beam_kinds.is_disjoint(&new.beam_kinds)
                && shares_a_system
        })
    }

    /// A physicist may have suspended the old model for a doubt about the machine, which a new model does not answer.
    fn pass_over_suspension(&self, name: &MachineName, old: &Summary) -> Result<Option<String>> {
        let in_use = old
            .machine(name)
            .filter(|machine| machine.stage != Stage::Retired && machine.validation.is_some());
        let mut holds = in_use.into_iter().flat_map(|machine| machine.open_holds());
        let Some(hold) = holds.find(|hold| hold.cause == Cause::ByHand) else {
            return Ok(None);
        };
        let suspension = format!(
            "model {} is suspended on {name}: {}",
            old.model.short(),
            hold.in_full()
        );
        let advice = "If the doubt is about the machine, record that with `psqa qa event`";
        if self.signature.why.is_empty() {
            return Err(refused(format!(
                "{suspension}. {advice}. If it is only about that model, say so with --why"
            )));
        }
        Ok(Some(format!(
            "Warning: {suspension}. This model clears plans there all the same. {advice}."
        )))
    }

    fn make_live(
        &self,
        change: &mut Change,
        name: &MachineName,
        monthly_check: Option<Stamp>,
        said: &mut Vec<String>,
    ) -> Result<()> {
        let id = self.record.id.short();
        audit(
            change,
            self.signature,
            "activated",
            self.record.id,
            format!("on {name}"),
        )?;
        self.ops.decide(
            change,
            Some(self.record.id),
            self.signature,
            Act::Activated {
                machine: name.clone(),
                monthly_check,
            },
        )?;
        said.push(format!(
            "Model {id} is live for {name} on {}.",
            self.record.scope.device
        ));
        let saving = |summary: &Summary| {
            summary
                .commissioning
                .as_ref()
                .and_then(|approval| approval.saving_on(name))
        };
        for (_, other) in self
            .outlook
            .models
            .iter()
            .filter(|(other, _)| other.id != self.record.id)
        {
            said.extend(self.pass_over_suspension(name, other)?);
        }
        for (old, old_summary) in self.replaced_on(name) {
            audit(
                change,
                self.signature,
                "retired",
                old.id,
                format!("on {name}, replaced by {id}"),
            )?;
            self.ops.decide(
                change,
                Some(old.id),
                self.signature,
                Act::Retired {
                    machine: name.clone(),
                },
            )?;
            said.push(format!(
                "Model {0} is retired on {name}; `psqa models activate {0}` puts it back.",
                old.id.short()
            ));
            if let (Some(new_saving), Some(old_saving)) =
                (saving(self.summary), saving(old_summary))
                && new_saving < old_saving
            {
                said.push(format!(
                    "Warning: model {id} saves less on {name}: {} of the measurements, where model {} saved {}.",
                    percent(new_saving),
                    old.id.short(),
                    percent(old_saving)
                ));
            }
        }
        Ok(())
    }
}

fn describe_suspension(record: &ModelRecord, standing: &Standing) -> String {
    let causes: Vec<String> = standing
        .holds
        .iter()
        .map(|hold| hold.cause.to_string())
        .collect();
    let next = advice::ways_back(record.id, standing);
    format!(
        "Model {} is suspended on {}: {}. {next}",
        record.id.short(),
        standing.machine,
        causes.join("; ")
    )
}

impl Ops {
    /// On at least one of its machines: one that has left the clinic does not stop the others.
    fn check_model_can_predict(&self, card: &ModelCard) -> Result<()> {
        if let Some(feature) = card.outdated_feature() {
            return Err(refused(format!(
                "the metric {} has been revised since this model was trained. Train again",
                feature.id
            )));
        }
        let (terms, settings, names) =
            (Terms::of(card), self.settings(), card.scope.machine_names());
        let purpose = self.store.installation.purpose;
        if names.iter().all(|name| {
            terms
                .breaches(name, &settings.clinic, purpose)
                .contains(&Breach::MachineChanged)
        }) {
            return Err(refused(format!(
                "the settings have no machine {:?} with the limits on this model's card. Add or restore it, or train again",
                names.join(" or ")
            )));
        }
        Ok(())
    }

    /// Models for the same machine and QA device were judged on the same plans.
    fn earlier_attempts(&self, record: &ModelRecord) -> Result<Vec<EarlierAttempt>> {
        let mut rivals = self.store.all(MODELS, "")?;
        rivals.retain(|other| {
            other.scope.has_device(&record.scope.device)
                && other
                    .scope
                    .machines
                    .iter()
                    .any(|machine| record.scope.machine(&machine.name).is_some())
        });
        let mut attempts = Vec::new();
        for entry in self.audit_of(rivals.iter().map(|rival| rival.id.0))? {
            let rival = rivals
                .iter()
                .find(|rival| rival.id.to_string() == entry.subject);
            if let Some(rival) = rival.filter(|_| entry.action == COMMISSIONED) {
                let passed = entry.detail != FELL_SHORT;
                attempts.push(EarlierAttempt {
                    model: rival.id,
                    on: entry.at.date_naive(),
                    by: entry.by,
                    passed,
                });
            }
        }
        Ok(attempts)
    }
}

/// Lifts a suspension, starts a new year, or adds a planning-system version.
#[derive(Default, Serialize, Deserialize)]
pub struct Revalidate {
    pub id: String,
    /// If none is named: those that need it, or else all that have been live.
    pub machines: Vec<String>,
    pub by: String,
    pub why: String,
}

impl Op for Revalidate {
    /// It has passed if a machine passed, and none failed.
    type Reply = Checked;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        ops.catch_up(now)?;
        let mut change = ops.store.change();
        let record = ops.model_record(&self.id)?;
        let (outlook, mut facts) = (ops.outlook()?, ops.facts(record.id)?);
        ops.check_model_can_predict(&facts.model.card)?;
        let (summary, dossiers) = (outlook.summary_of(&record)?, facts.dossiers());
        let request = ops.request(CheckKind::Revalidation, !signature.why.is_empty(), now)?;
        let mut judged = Vec::new();
        for dossier in checking::choose(&dossiers, &self.machines, &outlook.settings.clinic)? {
            let standing = summary.standing(&dossier.name, outlook.circumstances(now));
            judged.push(Judged {
                findings: checks::judge(dossier, &standing, &request),
                dossier,
                standing,
            });
        }
        if self.machines.is_empty() {
            keep_those_in_need(&mut judged);
        }
        let mut checked = Checked::default();
        ops.record_checks(&mut change, &record, &judged, &signature, &mut checked)?;
        let has = |outcome| {
            judged
                .iter()
                .any(|machine| machine.findings.outcome() == outcome)
        };
        checked.passed = has(Outcome::Passed) && !has(Outcome::Failed);
        ops.commit(change)?;
        checked.said.extend(ops.review_models(now)?);
        let outlook = ops.outlook()?;
        for machine in judged
            .iter()
            .filter(|machine| machine.findings.outcome() == Outcome::Passed)
        {
            let standing = outlook
                .summary(record.id)
                .map(|summary| summary.standing(&machine.dossier.name, outlook.circumstances(now)));
            checked
                .said
                .extend(standing.map(|standing| describe_after_revalidation(&record, &standing)));
        }
        Ok(checked)
    }
}

/// A machine that is running well must not pass in the place of the one that is suspended.
fn keep_those_in_need(judged: &mut Vec<Judged>) {
    let preferences: [fn(&Standing) -> bool; 3] = [
        |standing| {
            standing.stage == Stage::Live && standing.ways_back().contains(&WayBack::Revalidate)
        },
        |standing| standing.stage == Stage::Live,
        |standing| standing.ways_back().contains(&WayBack::Revalidate),
    ];
    if let Some(is_in_need) = preferences
        .into_iter()
        .find(|fits| judged.iter().any(|machine| fits(&machine.standing)))
    {
        judged.retain(|machine| is_in_need(&machine.standing));
    }
}

fn describe_after_revalidation(record: &ModelRecord, standing: &Standing) -> String {
    let (id, machine) = (record.id.short(), &standing.machine);
    if standing.may_clear() {
        format!("Model {id} is live on {machine}.")
    } else if standing.stage == Stage::Live {
        format!(
            "Model {id} still clears no plan on {machine}. {}",
            advice::ways_back(record.id, standing)
        )
    } else {
        format!(
            "Model {id} is not live on {machine}; `psqa models activate {id} --by NAME` makes it so."
        )
    }
}
