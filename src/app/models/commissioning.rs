//! What commissioning needs from the store, and what it leaves there. `jobs::commission` does the
//! refitting in between, which takes too long to hold the store for.

use serde::{Deserialize, Serialize};

use super::checking::check_model_can_predict;
use crate::app::base::{App, Op, Result, audit, audit_of, failed, find_model, sign};
use crate::app::consequences::review_models;
use crate::app::facts::{ModelFacts, Outlook};
use crate::app::reporting::decide;
use crate::domain::time::Moment;
use crate::formats::report::commissioning::{self as report, Signed};
use crate::learn::model::Scope;
use crate::qa::clearance::{Act, Approval, Page};
use crate::qa::commissioning::{Background, Commissioning, EarlierAttempt};
use crate::store::Records;
use crate::store::format::{AuditEntry, MODELS};

/// The audit log's action and detail, from which the earlier attempts are read back.
const COMMISSIONED: &str = AuditEntry::COMMISSIONED;
const FELL_SHORT: &str = "fell short";

/// What commissioning a model needs beside the history, by the start of the model's id.
#[derive(Serialize, Deserialize)]
pub struct FetchBackground(pub String);

impl Op for FetchBackground {
    type Reply = Background;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let record = find_model(&app.store, &self.0)?;
        let outlook = Outlook::without_models(app);
        let mut facts = ModelFacts::load(app, record.id)?;
        check_model_can_predict(&facts.model.card, &outlook)?;
        let observed = facts
            .take_dossiers()
            .into_iter()
            .flat_map(|dossier| dossier.observed)
            .collect();
        let mut events = facts.decisions.to_vec();
        events.retain(|decision| decision.model.is_none());
        Ok(Background {
            model: record.id,
            observed,
            decisions: events,
            earlier_attempts: earlier_attempts(&app.store, &record.scope)?,
            sample_share: outlook.clinic().sample_share,
        })
    }
}

/// Those of all models for the same machine and QA device, since they were judged on the same plans.
fn earlier_attempts(records: &Records, scope: &Scope) -> Result<Vec<EarlierAttempt>> {
    let mut rivals = Vec::new();
    for other in records.all(MODELS)? {
        let shares_a_machine = other
            .scope
            .machines
            .iter()
            .any(|machine| scope.machine(&machine.name).is_some());
        if shares_a_machine && other.scope.has_device(&scope.device) {
            rivals.push(other.id);
        }
    }
    let mut attempts = Vec::new();
    for entry in audit_of(records, rivals.iter().map(|rival| rival.0))? {
        if entry.action == COMMISSIONED
            && let Some(&model) = rivals
                .iter()
                .find(|rival| rival.to_string() == entry.subject)
        {
            attempts.push(EarlierAttempt {
                model,
                on: entry.at.date_naive(),
                by: entry.by,
                passed: entry.detail != FELL_SHORT,
            });
        }
    }
    Ok(attempts)
}

/// Stores the evidence and its report, whether the model passed or not.
#[derive(Serialize, Deserialize)]
pub struct RecordCommissioning {
    pub commissioning: Commissioning,
    pub by: String,
}

impl Op for RecordCommissioning {
    type Reply = Approval;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, "", now)?;
        let commissioning = self.commissioning;
        let model = app.loaded_models.get(&app.store, commissioning.model)?;
        let signed = Signed {
            commissioning: &commissioning,
            card: &model.card,
            by: &signature.by,
            at: now,
        };
        let html = report::html(&signed).map_err(failed)?;
        let _adding = app.store.adding_files();
        let machines = commissioning.machines().iter();
        let approval = Approval {
            by: signature.by.clone(),
            at: now,
            deciding: commissioning.deciding(),
            page: Page {
                evidence: app.store.objects.put_json(&commissioning)?,
                report: app.store.objects.put(html.as_bytes())?,
            },
            savings: machines
                .map(|machine| (machine.name.clone(), machine.saving))
                .collect(),
        };

        let mut change = app.store.change();
        let mut record = find_model(&app.store, &commissioning.model.to_string())?;
        // A model from an earlier release does not know its set-up traits, and learns them here.
        if record.scope.setup_traits.is_none()
            && let Some(overview) = &commissioning.overview
            && !overview.setup_traits.is_empty()
        {
            record.scope.setup_traits = Some(overview.setup_traits.clone());
            change.put(MODELS, record.id, &record)?;
        }
        audit(
            &mut change,
            &signature,
            COMMISSIONED,
            record.id,
            outcome(&approval),
        )?;
        let act = Act::Commissioned {
            approval: approval.clone(),
            failures: commissioning.past_failures(),
        };
        decide(&mut change, Some(record.id), &signature, act)?;
        app.commit(change)?;
        review_models(app, now)?;
        Ok(approval)
    }
}

fn outcome(approval: &Approval) -> String {
    if approval.deciding.is_empty() {
        return FELL_SHORT.into();
    }
    let names: Vec<String> = approval
        .deciding
        .iter()
        .map(|criterion| criterion.name())
        .collect();
    format!("passed for {}", names.join(", "))
}
