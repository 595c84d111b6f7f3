//! Putting a model in shadow, and making it live.

use serde::{Deserialize, Serialize};

use super::checking::{self, Checked, Judged, check_model_can_predict};
use super::daily::reproduce_reference_set;
use crate::app::base::{App, LoadedModels, News, Op, Refusal, Result, audit, find_model, sign};
use crate::app::consequences::{catch_up, review_models};
use crate::app::facts::{ModelFacts, Outlook, StoredModel};
use crate::app::reporting::decide;
use crate::domain::clinic::Purpose;
use crate::domain::names::MachineName;
use crate::domain::time::{Moment, Stamp};
use crate::qa::clearance::{Act, CheckKind, Dossier, Signature, Stage, Standing, Summary};
use crate::qa::routine;
use crate::store::format::ModelRecord;
use crate::store::{Change, Records};

#[derive(Default, Serialize, Deserialize)]
pub struct Activate {
    pub id: String,
    /// All of the model's, if none is named.
    pub machines: Vec<MachineName>,
    pub shadow: bool,
    pub by: String,
    /// It may excuse deviations and a single miss in the end-to-end test, but never missing plans.
    pub why: String,
}

impl Op for Activate {
    /// It has passed if a machine went live, or if all were live already.
    type Reply = Checked;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        catch_up(app, now)?;

        let mut change = app.store.change();
        let record = find_model(&app.store, &self.id)?;
        let outlook = Outlook::of(app)?;
        if record.simulated && outlook.purpose == Purpose::Clinic {
            return Err(Refusal::SimulatedModel.into());
        }
        let mut facts = ModelFacts::load(app, record.id)?;
        check_model_can_predict(&facts.model.card, &outlook)?;
        let dossiers = facts.take_dossiers();
        let chosen = checking::choose(&dossiers, &self.machines, outlook.clinic())?;

        let mut activation = Activation {
            loaded_models: &app.loaded_models,
            outlook: &outlook,
            record: &record,
            summary: outlook.summary_of(&record)?,
            signature: &signature,
            checked: Checked {
                passed: true,
                ..Checked::default()
            },
        };
        if !self.shadow {
            activation.go_live(&mut change, &chosen)?;
        } else if self.machines.is_empty() {
            activation.put_in_shadow(&mut change, None)?;
        } else {
            for dossier in chosen {
                activation.put_in_shadow(&mut change, Some(dossier.name.clone()))?;
            }
        }
        app.commit(change)?;

        let mut checked = activation.checked;
        checked.news.extend(review_models(app, now)?);
        Ok(checked)
    }
}

struct Activation<'a> {
    loaded_models: &'a LoadedModels,
    outlook: &'a Outlook,
    record: &'a ModelRecord,
    summary: &'a Summary,
    signature: &'a Signature,
    checked: Checked,
}

impl<'a> Activation<'a> {
    fn tell(&mut self, news: News) {
        self.checked.news.push(news);
    }

    /// None stands for every machine, also those that plans will name later.
    fn put_in_shadow(&mut self, change: &mut Change, machine: Option<MachineName>) -> Result<()> {
        let model = self.record.id;
        let detail = machine
            .as_ref()
            .map(|name| format!("on {name}"))
            .unwrap_or_default();
        audit(
            change,
            self.signature,
            "put in shadow",
            model,
            detail.trim(),
        )?;
        self.tell(News::PutInShadow {
            model,
            machine: machine.clone(),
        });
        decide(
            change,
            Some(model),
            self.signature,
            Act::PutInShadow { machine },
        )
    }

    /// Each machine goes live on its own evidence: an end-to-end test that passes now, or an
    /// earlier one that still holds.
    fn go_live(&mut self, change: &mut Change, machines: &[&Dossier]) -> Result<()> {
        let records = change.committed();
        let model = self.record.id;
        if self.summary.deciding().is_empty() {
            return Err(Refusal::NotCommissioned(model).into());
        }
        let request =
            checking::request(records, self.outlook, CheckKind::EndToEnd, self.signature)?;

        let mut tested = Vec::new();
        let mut put_back = Vec::new();
        for &dossier in machines {
            let machine = dossier.name.clone();
            let standing = self
                .outlook
                .standing(self.summary, &machine, self.signature.at);
            if standing.may_clear() {
                self.tell(News::LiveAlready { model, machine });
            } else if let Some(last_check) = self.earlier_test_holds(records, &standing)? {
                put_back.push((machine, last_check));
            } else {
                let test = Judged::of(dossier, standing, &request);
                if test.standing.is_suspended() && !test.has_passed() {
                    self.tell(News::StillSuspended {
                        model,
                        standing: Box::new(test.standing.clone()),
                    });
                }
                tested.push(test);
            }
        }
        checking::record_checks(
            change,
            self.record,
            &tested,
            self.signature,
            &mut self.checked,
        )?;

        let (passed, not_passed): (Vec<_>, Vec<_>) =
            tested.into_iter().partition(Judged::has_passed);
        self.checked.passed = !passed.is_empty() || !put_back.is_empty() || not_passed.is_empty();
        for test in passed {
            self.make_live(change, &test.dossier.name, None)?;
        }
        for (machine, last_check) in put_back {
            self.tell(News::EarlierTestHolds {
                model,
                machine: machine.clone(),
            });
            self.make_live(change, &machine, Some(last_check))?;
        }
        for test in not_passed {
            if self.checked.passed && test.standing.stage == Stage::Shadow {
                self.tell(News::StaysInShadow {
                    model,
                    machine: test.dossier.name.clone(),
                });
            }
        }
        Ok(())
    }

    /// Gives the machine's latest good check, if the model can be put back without a new test.
    fn earlier_test_holds(&self, records: &Records, standing: &Standing) -> Result<Option<Stamp>> {
        let now = self.signature.at;
        let Some(last_check) = earlier_check_that_holds(self.outlook, self.record, standing, now)
        else {
            return Ok(None);
        };
        let model = self.record.id;
        let fault = reproduce_reference_set(
            records,
            self.loaded_models,
            self.outlook,
            model,
            standing,
            now,
        )?;
        if let Some(fault) = fault {
            return Err(Refusal::FailsDailyCheck {
                model,
                fault,
                standing: standing.clone(),
            }
            .into());
        }
        Ok(Some(last_check))
    }

    fn other_models(&self) -> impl Iterator<Item = &'a StoredModel> + use<'a> {
        let id = self.record.id;
        self.outlook
            .models
            .iter()
            .filter(move |other| other.record.id != id)
    }

    fn make_live(
        &mut self,
        change: &mut Change,
        machine: &MachineName,
        monthly_check: Option<Stamp>,
    ) -> Result<()> {
        let model = self.record.id;
        audit(
            change,
            self.signature,
            "activated",
            model,
            format!("on {machine}"),
        )?;
        let act = Act::Activated {
            machine: machine.clone(),
            monthly_check,
        };
        decide(change, Some(model), self.signature, act)?;
        self.tell(News::WentLive {
            model,
            machine: machine.clone(),
            device: self.record.scope.device.clone(),
        });

        for other in self.other_models() {
            self.pass_over_suspension(other, machine)?;
        }
        for old in replaced_on(self.outlook, self.record, machine) {
            self.retire(change, old, machine)?;
        }
        Ok(())
    }

    /// It takes a reason to go live where a physicist has suspended another model.
    fn pass_over_suspension(&mut self, other: &StoredModel, machine: &MachineName) -> Result<()> {
        let Some(hold) = routine::suspension_by_hand(&other.summary, machine) else {
            return Ok(());
        };
        let model = other.record.id;
        let machine = machine.clone();
        let hold = hold.clone();
        if self.signature.why.is_empty() {
            return Err(Refusal::OtherModelSuspended {
                model,
                machine,
                hold,
            }
            .into());
        }
        self.tell(News::SuspensionPassedOver {
            model,
            machine,
            hold: Box::new(hold),
        });
        Ok(())
    }

    fn retire(
        &mut self,
        change: &mut Change,
        old: &StoredModel,
        machine: &MachineName,
    ) -> Result<()> {
        let old_model = old.record.id;
        let detail = format!("on {machine}, replaced by {}", self.record.id.short());
        audit(change, self.signature, "retired", old_model, detail)?;
        decide(
            change,
            Some(old_model),
            self.signature,
            Act::Retired {
                machine: machine.clone(),
            },
        )?;
        self.tell(News::Retired {
            model: old_model,
            machine: machine.clone(),
        });

        let saving_of = |summary: &Summary| summary.commissioning.as_ref()?.saving_on(machine);
        if let (Some(saving), Some(old_saving)) = (saving_of(self.summary), saving_of(&old.summary))
            && saving < old_saving
        {
            self.tell(News::SavesLess {
                model: self.record.id,
                machine: machine.clone(),
                saving,
                old_model,
                old_saving,
            });
        }
        Ok(())
    }
}

/// The live models that this one retires on the machine.
pub(super) fn replaced_on<'a>(
    outlook: &'a Outlook,
    record: &ModelRecord,
    machine: &MachineName,
) -> Vec<&'a StoredModel> {
    let is_replaced = |old: &&StoredModel| {
        old.record.id != record.id
            && old.stage_on(machine) == Some(Stage::Live)
            && routine::replaces(&record.scope, &old.record.scope)
    };
    outlook.models.iter().filter(is_replaced).collect()
}

/// The machine's latest good check, if the model's earlier test there still holds.
pub(super) fn earlier_check_that_holds(
    outlook: &Outlook,
    record: &ModelRecord,
    standing: &Standing,
    now: Moment,
) -> Option<Stamp> {
    let summary = outlook.summary(record.id)?;
    let replaced = replaced_on(outlook, record, &standing.machine);
    let replaced: Vec<&Summary> = replaced.iter().map(|old| &old.summary).collect();
    routine::check_to_put_back_with(summary, standing, &replaced, outlook.circumstances(now))
}
