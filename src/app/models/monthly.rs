//! The monthly check.

use serde::{Deserialize, Serialize};

use super::checking::{self, Checked, Judged};
use crate::app::base::{App, News, Op, Refusal, Result, find_model, sign};
use crate::app::consequences::{catch_up, review_models};
use crate::app::facts::{ModelFacts, Outlook};
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::qa::clearance::{CheckKind, Signature, Stage, Standing, Summary, WayBack};
use crate::qa::routine::just_passed_monthly_check;
use crate::store::format::ModelRecord;
use crate::system::settings::known_machines;

/// Judges what has been measured on each machine since its last check.
#[derive(Default, Serialize, Deserialize)]
pub struct MonthlyCheck {
    /// All live models, if none is named.
    pub model: Option<String>,
    /// All that are live, if none is named.
    pub machines: Vec<MachineName>,
    pub by: String,
    pub why: String,
}

/// How the machines have done, over all models.
#[derive(Default)]
struct Tally {
    passed: usize,
    /// They passed a few days ago, and have nothing new to show.
    done_already: usize,
    not_passed: usize,
}

impl Op for MonthlyCheck {
    /// It has passed if every machine has.
    type Reply = Checked;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut checked = Checked {
            news: catch_up(app, now)?,
            ..Checked::default()
        };
        let records = match &self.model {
            Some(start) => vec![find_model(&app.store, start)?],
            None => self.live_models(Outlook::of(app)?)?,
        };
        let mut tally = Tally::default();
        for record in &records {
            self.check_model(app, record, &signature, &mut checked, &mut tally)?;
        }
        // With nothing new anywhere, running the check again is no pass.
        let is_mere_repeat = tally.passed == 0 && tally.done_already > 0;
        checked.passed = tally.not_passed == 0 && !is_mere_repeat;
        checked.news.extend(review_models(app, now)?);
        Ok(checked)
    }
}

impl MonthlyCheck {
    /// Those that are for all the named machines, and not replaced on all of them.
    fn live_models(&self, outlook: Outlook) -> Result<Vec<ModelRecord>> {
        let named =
            known_machines(&self.machines, outlook.clinic()).map_err(Refusal::NotInSettings)?;
        let mut records = Vec::new();
        for model in outlook.models {
            let has_the_machines = named
                .iter()
                .all(|name| model.record.scope.machine(name).is_some());
            let is_retired_on = |name: &MachineName| model.stage_on(name) == Some(Stage::Retired);
            let is_replaced_there =
                !self.machines.is_empty() && self.machines.iter().all(is_retired_on);
            if model.summary.stage() == Stage::Live && has_the_machines && !is_replaced_there {
                records.push(model.record);
            }
        }
        Ok(records)
    }

    /// Beside the live machines, one on which the model was live once is checked if the request
    /// plainly means it, so that the model can be put back there.
    fn is_for(&self, summary: &Summary, standing: &Standing) -> bool {
        if standing.stage == Stage::Live {
            return true;
        }
        let is_meant = summary.stage() != Stage::Live || !self.machines.is_empty();
        self.model.is_some() && is_meant && standing.validation.is_some()
    }

    fn check_model(
        &self,
        app: &App,
        record: &ModelRecord,
        signature: &Signature,
        checked: &mut Checked,
        tally: &mut Tally,
    ) -> Result<()> {
        let now = signature.at;
        let mut change = app.store.change();
        let outlook = Outlook::of(app)?;
        let mut facts = ModelFacts::load(app, record.id)?;
        let summary = outlook.summary_of(record)?;
        let dossiers = facts.take_dossiers();
        let request = checking::request(&app.store, &outlook, CheckKind::Monthly, signature)?;

        let mut judged = Vec::new();
        let mut has_a_machine = false;
        for dossier in checking::choose(&dossiers, &self.machines, outlook.clinic())? {
            let standing = outlook.standing(summary, &dossier.name, now);
            if !self.is_for(summary, &standing) {
                continue;
            }
            has_a_machine = true;
            let machine = Judged::of(dossier, standing, &request);
            match just_passed_monthly_check(&machine.standing, &machine.findings, now) {
                Some(at) => {
                    checked.news.push(News::JustChecked {
                        model: record.id,
                        machine: dossier.name.clone(),
                        on: at.date_naive(),
                    });
                    tally.done_already += 1;
                }
                None => judged.push(machine),
            }
        }
        if !has_a_machine {
            checked.news.push(News::NeverLive(record.id));
            tally.not_passed += 1;
        }

        checking::record_checks(&mut change, record, &judged, signature, checked)?;
        for machine in &judged {
            if !machine.has_passed() {
                tally.not_passed += 1;
                continue;
            }
            tally.passed += 1;
            if machine.standing.ways_back() == [WayBack::MonthlyCheck] {
                checked
                    .news
                    .push(News::SuspensionLifted(machine.dossier.name.clone()));
            }
        }
        app.commit(change)
    }
}
