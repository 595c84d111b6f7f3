//! A model's state, as the decisions that lead to it. A live model keeps the machines for which it
//! has evidence.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::places::Places;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem, SetupTrait};
use crate::domain::time::{Moment, Place};
use crate::formats::dicom::rtplan;
use crate::learn::model::{Model, ModelCard, ModelId};
use crate::learn::train;
use crate::qa::clearance::checks::{self, Candidates, MONTHLY_PLANS, VALIDATION_PLANS};
use crate::qa::clearance::{
    Act, Approval, Changed, Check, CheckKind, Decision, Dossier, PastFailure, Signature, Stage,
    Stop,
};
use crate::qa::commissioning::{Commissioning, Source};
use crate::store::error::Result;
use crate::store::format::{
    ALERTS, AUDIT, Alert, AlertKind, DECISIONS, DecisionKey, MODELS, ModelRecord, PLANS, Table,
    UNANNOUNCED,
};
use crate::store::{Change, Store};

/// The same records as [`MODELS`]. One without a stage has been migrated already.
const OLD_STATES: Table<ModelId, OldState> = Table::new("models");

#[derive(Deserialize)]
struct OldState {
    stage: Option<Stage>,
    commissioning: Option<Approval>,
    validation: Option<OldValidation>,
    suspension: Option<OldSuspension>,
    #[serde(default)]
    added_systems: BTreeSet<PlanningSystem>,
    #[serde(default)]
    doubted: Vec<(Moment, Moment)>,
}

#[derive(Deserialize)]
struct OldValidation {
    at: Moment,
    reference_set: Vec<PlanId>,
    last_daily: Moment,
    last_monthly: Moment,
}

#[derive(Deserialize)]
struct OldSuspension {
    cause: String,
    #[serde(flatten)]
    signature: Signature,
}

/// One model's new decisions.
struct Conversion<'a> {
    store: &'a Store,
    places: &'a Places,
    model: ModelId,
    decisions: Vec<Decision>,
}

pub fn migrate(store: &Store, places: &Places) -> Result<()> {
    let mut change = store.change();
    let events = events(store)?;
    for event in &events {
        change.put(DECISIONS, DecisionKey::at(event.place), event)?;
    }
    for mut record in store.all(MODELS)? {
        if let Some(old) = store
            .get(OLD_STATES, record.id)?
            .filter(|old| old.stage.is_some())
        {
            let conversion = Conversion {
                store,
                places,
                model: record.id,
                decisions: Vec::new(),
            };
            conversion.run(&mut change, &mut record, &old, &events)?;
            change.put(MODELS, record.id, &record)?;
        }
    }
    change.commit()
}

/// Format 2 kept them only in the audit log.
fn events(store: &Store) -> Result<Vec<Decision>> {
    let mut events = Vec::new();
    for entry in store.entries(AUDIT) {
        let (place, entry) = entry?;
        if entry.action == "event" {
            events.push(Decision {
                place,
                signature: Signature {
                    by: entry.by,
                    at: entry.at,
                    why: entry.detail,
                },
                model: None,
                act: Act::Event(Changed::Machine(vec![MachineName::new(&entry.subject)])),
            });
        }
    }
    Ok(events)
}

impl Conversion<'_> {
    fn run(
        mut self,
        change: &mut Change,
        record: &mut ModelRecord,
        old: &OldState,
        events: &[Decision],
    ) -> Result<()> {
        // A model whose file is damaged has no evidence, and so keeps no machine.
        let model = self
            .store
            .objects
            .get(self.model.0)
            .ok()
            .and_then(|file| Model::from_bytes(&file).ok());
        let card = model.map(|model| model.card);
        let commissioning: Option<Commissioning> = old
            .commissioning
            .as_ref()
            .and_then(|approval| self.store.objects.get_json(approval.page.evidence).ok());
        if old.stage != Some(Stage::Trained) {
            self.decide(record.added_at, Act::PutInShadow { machine: None });
        }
        if let Some(approval) = &old.commissioning {
            let failures = match (&card, &commissioning) {
                (Some(card), Some(commissioning)) => self.past_failures(card, commissioning)?,
                _ => Vec::new(),
            };
            self.decide(
                approval.at,
                Act::Commissioned {
                    approval: approval.clone(),
                    failures,
                },
            );
        }
        let mut names = record.scope.machine_names();
        let mut kept = Vec::new();
        if let Some(card) = &card {
            record.scope.setup_traits = self.setup_traits(card, commissioning.as_ref())?;
            (names, kept) = self.keep_machines_with_evidence(change, card, old, events)?;
        }
        record.last_daily = old
            .validation
            .as_ref()
            .map(|validation| self.places.stamp(validation.last_daily));
        self.set_stages(change, record, old, &names, &kept)?;
        self.keep_suspension(old, &kept);
        for (index, decision) in self.decisions.iter().enumerate() {
            change.put(
                DECISIONS,
                DecisionKey::migrated(decision.place, self.model, index),
                decision,
            )?;
        }
        Ok(())
    }

    fn decide(&mut self, at: Moment, act: Act) {
        self.decide_as(
            Signature {
                by: "psqa".into(),
                at,
                why: String::new(),
            },
            act,
        );
    }

    fn decide_as(&mut self, signature: Signature, act: Act) {
        let place = self.places.stamp(signature.at).place;
        self.decisions.push(Decision {
            place,
            signature,
            model: Some(self.model),
            act,
        });
    }

    fn past_failures(
        &self,
        card: &ModelCard,
        commissioning: &Commissioning,
    ) -> Result<Vec<PastFailure>> {
        let mut failures: Vec<PastFailure> = Vec::new();
        for (judgement, goal) in commissioning.judgements.iter().zip(card.goals()) {
            for trial in judgement
                .trials
                .iter()
                .filter(|trial| goal.limit.is_failed_by(trial.measured))
            {
                let witness = &commissioning.witnesses[trial.plan];
                let fails_action_limit = goal.action_limit.is_failed_by(trial.measured);
                if let Some(known) = failures.iter_mut().find(|known| known.plan == witness.plan) {
                    known.fails_action_limit |= fails_action_limit;
                } else if let Some(plan) = self.store.get(PLANS, witness.plan)?
                    && witness.source != Source::Shadow
                    && plan.selection.is_of_a_time_without_clearing()
                {
                    let results = self.store.results_of(plan.id)?;
                    failures.push(PastFailure {
                        plan: plan.id,
                        machine: plan.name_in_plan(),
                        measured_on: witness.date,
                        entered: results
                            .first()
                            .map(|result| Place::of_key(&result.order))
                            .unwrap_or_default(),
                        fails_action_limit,
                        flagged: trial.flagged,
                    });
                }
            }
        }
        Ok(failures)
    }

    /// None if too few plans are stored to tell; commissioning then works them out.
    fn setup_traits(
        &self,
        card: &ModelCard,
        commissioning: Option<&Commissioning>,
    ) -> Result<Option<BTreeSet<SetupTrait>>> {
        let witnesses = commissioning
            .iter()
            .flat_map(|commissioning| &commissioning.witnesses);
        let trained_on = &card.training.plans;
        let tested_on = witnesses
            .map(|witness| witness.plan)
            .filter(|plan| !trained_on.contains(plan));
        let traits = train::setup_traits_of(
            &self.traits_of(trained_on.iter().copied())?,
            &self.traits_of(tested_on)?,
        );
        Ok(Some(traits).filter(|traits| !traits.is_empty()))
    }

    fn traits_of(&self, plans: impl Iterator<Item = PlanId>) -> Result<Vec<BTreeSet<SetupTrait>>> {
        let mut traits = Vec::new();
        for id in plans {
            if let Some(record) = self.store.get(PLANS, id)?
                && let Ok(file) = self.store.objects.get(record.object)
                && let Ok((_, plan)) = rtplan::read_plan(&file)
            {
                traits.push(plan.setup_traits());
            }
        }
        Ok(traits)
    }

    /// Gives all the machines' names, and those that keep the model's validation.
    fn keep_machines_with_evidence(
        &mut self,
        change: &mut Change,
        card: &ModelCard,
        old: &OldState,
        events: &[Decision],
    ) -> Result<(Vec<MachineName>, Vec<MachineName>)> {
        // An event since the validation suspends its machine, but takes nothing from the
        // evidence before it.
        let validated = old
            .validation
            .as_ref()
            .map(|validation| self.places.stamp(validation.at).place);
        let mut decisions: Vec<Decision> = events
            .iter()
            .filter(|event| Some(event.place) < validated)
            .cloned()
            .collect();
        decisions.extend(self.decisions.iter().cloned());
        let mut names = Vec::new();
        let mut kept = Vec::new();
        for dossier in Dossier::all(
            self.model,
            card,
            &decisions,
            self.store.followed(self.model, card)?,
        ) {
            self.keep_alerts(change, &dossier)?;
            names.push(dossier.name.clone());
            let evidence = Candidates::of(&dossier, &[]).usable;
            let Some(validation) = old
                .validation
                .as_ref()
                .filter(|_| evidence.len() >= VALIDATION_PLANS)
            else {
                continue;
            };
            let is_reference = |plan: &PlanId| validation.reference_set.contains(plan);
            let mut plans: Vec<PlanId> = dossier
                .plans
                .iter()
                .map(|plan| plan.frozen.plan)
                .filter(is_reference)
                .collect();
            if plans.len() < MONTHLY_PLANS {
                plans = checks::latest(&evidence, VALIDATION_PLANS)
                    .iter()
                    .map(|plan| plan.frozen.plan)
                    .collect();
            }
            let tested = dossier
                .observed
                .iter()
                .filter(|plan| is_reference(&plan.frozen.plan));
            let test = Check {
                kind: CheckKind::EndToEnd,
                machine: dossier.name.clone(),
                passed: true,
                rests_on: tested
                    .flat_map(|plan| &plan.pairs)
                    .map(|pair| pair.result)
                    .collect(),
                plans,
                added_systems: old.added_systems.clone(),
                missed: Vec::new(),
                caught: 0,
                was_shifted: false,
                page: None,
            };
            let monthly = Check {
                kind: CheckKind::Monthly,
                rests_on: Vec::new(),
                plans: Vec::new(),
                ..test.clone()
            };
            self.decide(validation.at, Act::Checked(test));
            if validation.last_monthly > validation.at {
                self.decide(validation.last_monthly, Act::Checked(monthly));
            }
            kept.push(dossier.name.clone());
        }
        Ok((names, kept))
    }

    /// A miss that has had its alert must not raise it again under its new id.
    fn keep_alerts(&self, change: &mut Change, dossier: &Dossier) -> Result<()> {
        for plan in &dossier.observed {
            let old_id = Alert::id_of(
                AlertKind::MissedFailure,
                format!("{} {}", self.model, plan.frozen.plan),
            );
            if let (Some(failure), Some(alert)) = (plan.failure, change.get(ALERTS, old_id)?) {
                let id = Alert::id_of_miss(self.model, plan.frozen.plan, failure.result);
                change.remove(ALERTS, old_id);
                change.put(
                    ALERTS,
                    id,
                    &Alert {
                        id,
                        model: Some(self.model),
                        ..alert
                    },
                )?;
            }
        }
        Ok(())
    }

    fn set_stages(
        &mut self,
        change: &mut Change,
        record: &ModelRecord,
        old: &OldState,
        names: &[MachineName],
        kept: &[MachineName],
    ) -> Result<()> {
        let at = old
            .validation
            .as_ref()
            .map_or(record.added_at, |validation| validation.at);
        for machine in names.iter().cloned() {
            match old.stage {
                Some(Stage::Retired) => self.decide(at, Act::Retired { machine }),
                Some(Stage::Live) if kept.contains(&machine) => self.decide(
                    at,
                    Act::Activated {
                        machine,
                        monthly_check: None,
                    },
                ),
                Some(Stage::Live) => self.announce_shadow(change, &machine, at)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn announce_shadow(
        &self,
        change: &mut Change,
        machine: &MachineName,
        at: Moment,
    ) -> Result<()> {
        let kind = AlertKind::MachineInShadow;
        let id = self.model.short();
        let alert = Alert {
            id: Alert::id_of(kind, format!("{} {machine}", self.model)),
            at: self.places.latest_time().unwrap_or(at),
            kind: kind.as_str().into(),
            text: format!(
                "Since psqa was upgraded, model {id} runs in shadow on {machine}, where fewer \
                 than {VALIDATION_PLANS} plans were predicted and then measured. Measure the rest, \
                 then run `psqa models activate {id} --by NAME`."
            ),
            acknowledged: None,
            model: None,
        };
        change.put(ALERTS, alert.id, &alert)?;
        change.push(UNANNOUNCED, &alert)?;
        Ok(())
    }

    /// Format 2 kept only the last cause of a suspension, so the suspension stays on every machine.
    fn keep_suspension(&mut self, old: &OldState, kept: &[MachineName]) {
        for &(from, until) in &old.doubted {
            let act = Act::Doubted {
                from: self.places.stamp(from).place,
                until: self.places.stamp(until).place,
            };
            self.decide(until, act);
        }
        match (&old.suspension, &old.validation) {
            (Some(suspension), Some(validation)) if suspension.cause == "monthly_overdue" => {
                let after = self.places.stamp(validation.last_monthly).place;
                for machine in kept.iter().cloned() {
                    self.decide_as(
                        suspension.signature.clone(),
                        Act::Lapsed {
                            machine,
                            due: CheckKind::Monthly,
                            after,
                        },
                    );
                }
            }
            (Some(suspension), _) => self.decide_as(
                suspension.signature.clone(),
                Act::Suspended {
                    machine: None,
                    stop: Stop::BeforeUpgrade,
                },
            ),
            (None, _) => {}
        }
    }
}
